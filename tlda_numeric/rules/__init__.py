"""The paper's rules as array code: from a `Summary` to spectra, weights, direction and intercept.

Every step works over leading batch axes, so simulations and the fits of `TLDAO` and `TLDAE` run the
same code. `TransferLDA` works on rows, and takes only general routines from here.
"""

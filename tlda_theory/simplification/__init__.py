"""Algebra on results, which knows nothing of how they were derived.

`terms` and `monomials` are the polynomials under sums that the calculus computes with, and `sums`
and `tidy` turn them back into SymPy. `shortening` and `equality` work on finished results, through
the normal form of `fractions`.
"""

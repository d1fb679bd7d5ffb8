"""Figures 1 to 4 of the paper.

`data` draws one sample, `methods` measures each method's error on it, and `runs` repeats that
along each figure's axis. `findings` then tests what the paper says of the curves, and `figures`
draws them.
"""

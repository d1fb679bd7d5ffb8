"""Comparing the classifiers on held-out rows of a user's table, as section 4 of the paper does.

`protocol` draws `splits`, fits the `methods` and `baselines`, and takes `scores` for `layout`.
"""

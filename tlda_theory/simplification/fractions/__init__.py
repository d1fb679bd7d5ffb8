"""A result as one fraction of polynomials, and back.

1. `reading` turns a result into a fraction of `polynomials` in independent variables. It splits
   sums by `summation`, and `algebra` applies the equations. `signs` tracks what is positive.
2. `writing` turns a fraction into a short expression. For that, `exchange` tries other variables:
   the `synonyms` that the literature's `vocabulary` offers.
"""

"""The value of a form in simulated samples, by plain linear algebra.

This is the second reading of a form. It shares no code with the calculus, which gives the first,
so that comparing the two tests both.
"""

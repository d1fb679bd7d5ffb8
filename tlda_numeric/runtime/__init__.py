"""What generated code calls. It needs no SymPy, and nothing else of tlda.

It is all of `tlda_numeric` that `tlda_theory` may import. `to_source` copies these modules into the
text that it gives, so that the text stands alone.
"""

"""What the generated formulas give for a scenario: limits, and the error at a given p.

Nothing here is random, and no formula is written here. `parameters` lays a scenario out as the
formulas' arguments, and `limits` and `expected_error` call them.
"""

"""Random samples of a scenario at one dimension p. No limit formula enters a drawn value.

A `design` says what to draw. Three samplers draw it with the same distribution: `dense` from raw
rows, and `reduced` and `lazy` at a cost that does not grow with p. `replicate` chooses among them,
and repeats a statistic over many draws.
"""

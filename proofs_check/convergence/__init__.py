"""Whether simulated values converge to a claimed limit, decided in stages.

| Module | Takes | Gives |
|---|---|---|
| `ladder`, `onset` | a scenario | the dimensions p to sample, and how often |
| `readings` | `quantities` and a ladder | their samples at each p |
| `interval` | those samples | the range of limits that they allow |
| `measure` | quantities and a scenario | intervals, by the three stages above |
| `judging` | an interval and a claim | a `verdict`: confirmed, refuted or inconclusive |

`criteria` holds the constants that decide a verdict.
"""

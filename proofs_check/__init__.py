"""Where theory meets numbers: exact values, convergence verdicts, and the paper's claims.

The modules at this level are what users call. They use `tlda_theory` and `tlda_numeric` only
through the public names and the `interface` module of each.
"""

from .convergence.verdict import Verdict
from .form_check import check_limit, sample
from .scenarios import built_in
from .tuning import Optimum, best_values
from .values import limit_value

__all__ = ["limit_value", "best_values", "Optimum", "check_limit", "sample", "Verdict", "built_in"]

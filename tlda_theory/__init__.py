"""The symbolic side: the model, its limits, the named results, and their LaTeX and NumPy code.

`spike` and `general_spike` derive a spike's outlier and overlap, and `generate` writes the formulas
of `tlda_numeric`. Each folder is one stage from a form to its result, and says so in its docstring.
"""

from .codegen.source import to_numpy, to_source
from .derivations.limits import Derivation, derive, limit
from .derivations.linear_rule import LinearRule
from .derivations.moments import SecondOrder, second_order
from .estimation.steps import derive_estimator, estimator
from .expressions.functions import Phi
from .expressions.indices import K, j, k, k2
from .model.definition import Model
from .model.forms import trace
from .model.instantiation import instantiate
from .printing.latex import latex
from .refusal import Refusal
from .results.finite_p import finite_p
from .results.paper import c_j, heterogeneous, homogeneous
from .results.pooling import pooled_transfer
from .results.variants import (
    classical_lda,
    closed_form_weights,
    matrix_ridge_transfer,
    optimal_shrinkage,
    pooled_ridge_transfer,
    rho,
    ridge_lda,
    ridge_transfer,
    shorter_c,
    subcritical,
    target_covariance,
)
from .simplification.equality import equal, in_basic_parameters, normal_form
from .simplification.shortening import shorten
from .spike import a_j, b_j, gamma, lambda_j, theta_j

__all__ = [
    "Model",
    "limit",
    "trace",
    "derive",
    "Derivation",
    "estimator",
    "derive_estimator",
    "second_order",
    "SecondOrder",
    "finite_p",
    "LinearRule",
    "Refusal",
    "Phi",
    "equal",
    "shorten",
    "normal_form",
    "in_basic_parameters",
    "instantiate",
    "latex",
    "to_numpy",
    "to_source",
    "a_j",
    "b_j",
    "c_j",
    "theta_j",
    "lambda_j",
    "gamma",
    "K",
    "j",
    "k",
    "k2",
    "rho",
    "homogeneous",
    "heterogeneous",
    "shorter_c",
    "closed_form_weights",
    "optimal_shrinkage",
    "target_covariance",
    "subcritical",
    "classical_lda",
    "ridge_lda",
    "ridge_transfer",
    "pooled_ridge_transfer",
    "matrix_ridge_transfer",
    "pooled_transfer",
]

"""The second-order results that `tlda_numeric.limits` computes with."""

import sympy as sp

from ..codegen.function import Kernel
from ..derivations import gaussian_error
from ..derivations.moments import second_order
from ..expressions.conditions import unguarded
from .finite_p import outlier_form
from .paper import PaperRule, heterogeneous, homogeneous


def _moments(form: sp.Expr) -> list[sp.Expr]:
    """With no conditions, since the caller checks stricter ones."""
    found = second_order(form, short=False)
    return [unguarded(result)[0] for result in (found.bias, found.variance)]


def _of_error(rule: PaperRule) -> list[sp.Expr]:
    forms = dict(zip(gaussian_error.MOMENTS, (*rule.margin_forms, rule.variance_form)))
    return _moments(gaussian_error.error.xreplace(forms))


_ERROR = "p times the bias and the variance of {}'s error, with `shift` added to the intercept."
_OUTLIER = "p times the bias and the variance of each outlier of a covariance that K domains share."

KERNELS = [
    Kernel("outlier_moments", _OUTLIER, _moments(outlier_form(homogeneous.model))),
    Kernel("homogeneous_error_moments", _ERROR.format("TLDA-O"), _of_error(homogeneous)),
    Kernel("heterogeneous_error_moments", _ERROR.format("TLDA-E"), _of_error(heterogeneous)),
]

"""The steps of a second-order expansion, from the objects that it computes with."""

import sympy as sp

from ..calculus.vectors import Combination
from ..expressions.named import definitions
from ..expressions.tree import size
from ..fluctuation import spike as secular
from ..fluctuation.sources import FreshAlong, FreshPair, Sampled, Secular, Source, Tilt
from ..model.forms import Inner
from ..simplification.sums import to_expr
from .latex import Equation, formula
from .residue import step
from .steps import Step

_LONGEST_SHOWN = 300  # symbols, in all the coefficients of a form's noise
_WICK = (
    r"\operatorname{Cov}(x^{\top} y, u^{\top} v)",
    sp.Symbol(r"\bigl((x^{\top} u)(y^{\top} v) + (x^{\top} v)(y^{\top} u)\bigr) / p"),
)


def spike_steps() -> list[Step]:
    """From the secular equation to the moments of an outlier l and of its overlap A."""
    found = secular.expansion()
    (outlier_variance, mixed), (_, ratio_variance) = found.covariance
    return [
        step(
            "The secular equation is a Gaussian quadratic form in B, with these first two moments",
            "as in Lemma 1, with the noise level as the unit",
            (r"\operatorname{tr} B / \nu", sp.factor(secular.beta)),
            (r"\operatorname{tr} B B_2 / \nu", secular.beta2()),
        ),
        step(
            "Its mean is off by w / p. The bulk lacks r dimensions and d rows, and each other "
            "spike repels",
            "the mean of a linear statistic of a real Wishart matrix",
            (r"w_{\mathrm{bulk}}", secular.bulk_mean()),
            (r"w_{\ell}", secular.repulsion()),
        ),
        step(
            "Expand the outlier l and the overlap A about the pole; each moment is times p",
            "the delta method",
            (r"\mathrm{Var}\, l", outlier_variance),
            (r"\mathrm{Cov}", mixed),
            (r"\mathrm{Var}\, \frac{a}{A}", ratio_variance),
        ),
        step(
            "Each bias has a part B1 of its own, and a part B2 for each other spike",
            "the delta method",
            (r"B^{(1)}(l)", found.outlier.own_bias),
            (r"B^{(2)}(l)", found.outlier.bias_from_other),
            (r"B^{(1)}(a / A)", found.ratio.own_bias),
            (r"B^{(2)}(a / A)", found.ratio.bias_from_other),
        ),
    ]


def steps_of(form: sp.Expr, noise: Combination, results: list[Equation]) -> list[Step]:
    kinds = {type(part.direction.leaf) for part in noise}
    steps = [step("The form", "its definition", ("X", form))]
    if kinds & {FreshPair, FreshAlong}:
        text = "Inner products of deviations, mean noises and bulk parts f are Gaussian"
        steps.append(Step(text, "Wick's rule", ((_WICK[0], rf"\simeq {_WICK[1].name}"),)))
    if kinds & {Secular, Tilt}:
        steps += spike_steps()
    if Sampled in kinds:
        text = "A function of S differs from its equivalent by a Gaussian remainder and a bias"
        steps.append(Step(text, "Stein's identity for a Wishart matrix", ()))
    slopes = [(_slope(x.direction.leaf), to_expr(x.coefficient)) for x in noise]
    values = [value for _, value in slopes]
    length = sum(map(size, [*values, *(name.body for name in definitions(*values))]))
    text = "To first order, the form is linear in such noise"
    steps.append(step(text, "the delta method", *(slopes if length <= _LONGEST_SHOWN else ())))
    text = "The variance is that of this sum; the bias adds each mean and each second derivative"
    return [*steps, step(text, "the steps above", *results)]


def _slope(source: Source) -> str:
    first, second = source.args[:2]
    if isinstance(source, Secular):
        shown = formula(first).replace(r"\boldsymbol{h}", r"(a/A)" if second else "l")
    elif isinstance(source, Tilt):
        shown = rf"\mathrm{{tilt}}({formula(first)}, {formula(second)})"
    else:
        shown = formula(Inner(first, second))
        shown = rf"\mathrm{{rest}}({shown})" if isinstance(source, Sampled) else f"({shown})"
    return rf"\partial X / \partial {shown}"

"""What a sample shows, and what can be estimated from it."""

from functools import lru_cache

import sympy as sp

from ..expressions.families import Member
from ..expressions.functions import Indicator
from ..expressions.indices import ScalarParameter
from ..expressions.named import Named, all_nodes, name
from ..expressions.tree import is_random, parts
from ..model import atoms
from ..model.forms import Identity, Inverse, Leaf, Limit, PseudoInverse
from ..model.notation import Writer
from ..model.scope import models_of
from ..refusal import Refusal

TRUE_MEANS = (atoms.MeanDifference, atoms.ClassMean, atoms.MeanNoise)
_OBSERVED = (Identity, atoms.SampleCovariance, atoms.EstimatedDifference, atoms.EstimatedMean)
_ESTIMATED = (*TRUE_MEANS, atoms.TrueCovariance, Limit)
_SIZES_AND_WEIGHTS = {"gamma", "gamma_pos", "gamma_neg", "tau", "Delta", "w"}
_SPECTRAL = (
    *(atoms.SampleProjector, atoms.CorrectedCovariance),
    *(atoms.PooledProjector, atoms.PooledCorrectedCovariance),
)
_ROUNDING = sp.Rational(1, 10**6)


class _Floor(sp.Function):
    """(leverage, ratio): the floor of a leverage's limit, for a sum with this ratio p / n.

    In a formula whose covariances are all regular, the ratio tells it more plainly.
    """

    @classmethod
    def eval(cls, leverage: sp.Expr, ratio: sp.Expr) -> sp.Expr | None:
        if is_random(leverage):
            return None
        if leverage.is_number or any(model.bulk == "matrix" for model in models_of(leverage)):
            return name("full", sp.floor(leverage + _ROUNDING), "e")
        return Indicator(ratio > 1)


class IsFull(Limit):
    """1 if a leverage is 1, and otherwise 0.

    Each row adds to the rank of a sample covariance, or none does. So the leverage under its
    pseudo-inverse is exactly 1 in the sample, or stays away from 1: a sample shows this limit.
    """

    @classmethod
    def of(cls, leverage: sp.Expr, ratio: sp.Expr) -> "IsFull":
        return cls(_Floor(Limit(leverage), ratio))

    @property
    def leverage(self) -> sp.Expr:
        return self.args[0].args[0].args[0]

    @property
    def in_a_sample(self) -> sp.Expr:
        return sp.floor(self.leverage + _ROUNDING)

    def written(self, writer: Writer) -> str:
        test = f"{writer.scalar(self.leverage)} = 1"
        return rf"\mathbf{{1}}_{{\{{{test}\}}}}" if writer.notation.is_latex else f"[{test}]"


@lru_cache(maxsize=1 << 16)
def unobserved(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    """The factors and parameters of `expr` that are not sample means, covariances or sizes."""
    if isinstance(expr, IsFull):
        return ()
    inside = (expr.definition.body,) if isinstance(expr, Named) else parts(expr)
    found = dict.fromkeys(node for part in inside for node in unobserved(part))
    return (expr, *found) if _is_unobserved(expr) else tuple(found)


def has_true_means(form: sp.Basic) -> bool:
    return any(isinstance(node, TRUE_MEANS) for node in unobserved(form))


def _is_unobserved(node: sp.Basic) -> bool:
    if isinstance(node, Member):
        return node.head not in _SIZES_AND_WEIGHTS
    return isinstance(node, Leaf | Limit | ScalarParameter) and not isinstance(node, _OBSERVED)


def check_estimable(form: sp.Basic) -> None:
    """Refuse a form that has no estimator by holding rows out."""
    for node in unobserved(form):
        if not isinstance(node, _ESTIMATED):
            raise Refusal(f"there is no estimator for {node}: {_why_not(node)}")


def check_inverses(form: sp.Basic) -> None:
    """Refuse an inverse of something unknown. Its coefficients must be estimated already."""
    if isinstance(form, Inverse | PseudoInverse):
        raise Refusal(
            f"there is no estimator for {form}: it has {unobserved(form)[0]} inside an inverse, "
            "and holding out a row estimates only what is linear in each true quantity"
        )
    for part in filter(unobserved, parts(form)):
        check_inverses(part)


def check_computable(direction: sp.Basic) -> None:
    """Refuse a rule whose direction cannot be computed from rows."""
    found = unobserved(direction)
    if spectral := [node for node in found if isinstance(node, _SPECTRAL)]:
        raise Refusal(
            f"this rule needs {spectral[0]}, which rests on the true spikes. The paper's rules "
            "estimate those first: use the classifiers TLDAO and TLDAE"
        )
    if sp.I in all_nodes(direction):
        raise Refusal("a rule's direction must be real, and this one has a complex coefficient")
    if found:
        raise Refusal(
            f"this rule needs {', '.join(map(str, found[:4]))}, which rows do not show. Write it "
            "in the sample's S, mu_hat and mean_hat, their traces and the sizes"
        )


def _why_not(node: sp.Basic) -> str:
    if isinstance(node, atoms.SharedSignal | atoms.Deviation):
        return "a domain's rows show mu[k], but not how it splits into mu_bar and delta[k]"
    if isinstance(node, _SPECTRAL):
        return (
            "it is not rational in the sample covariances. The paper's rules have estimators of "
            "their own, homogeneous.plug_in and heterogeneous.plug_in"
        )
    if isinstance(node, Leaf):
        return "it rests on a spike's direction, and an estimator holds for any covariances"
    return (
        "it is a parameter of the population. Write it as a form, such as trace(Sigma[k]) / p, "
        "and give a form in place of its limit"
    )

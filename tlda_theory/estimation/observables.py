"""What a sample shows, and what can be estimated from it."""

from collections.abc import Iterator

import sympy as sp

from ..expressions.families import Member
from ..expressions.indices import ScalarParameter
from ..expressions.named import all_nodes
from ..model import atoms
from ..model.forms import Identity, Inverse, Leaf, Limit, PseudoInverse
from ..refusal import Refusal

TRUE_MEANS = (atoms.MeanDifference, atoms.ClassMean, atoms.MeanNoise)
_OBSERVED = (Identity, atoms.SampleCovariance, atoms.EstimatedDifference, atoms.EstimatedMean)
_ESTIMATED = (*TRUE_MEANS, atoms.TrueCovariance, Limit)
_SIZES_AND_WEIGHTS = {"gamma", "gamma_pos", "gamma_neg", "tau", "Delta", "w"}
_SPECTRAL = (atoms.SampleProjector, atoms.CorrectedCovariance)


def unobserved(expr: sp.Basic) -> Iterator[sp.Basic]:
    """The factors and parameters of `expr` that are not sample means, covariances or sizes."""
    return filter(_is_unobserved, all_nodes(expr))


def _is_unobserved(node: sp.Basic) -> bool:
    if isinstance(node, Member):
        return node.head not in _SIZES_AND_WEIGHTS
    return isinstance(node, Leaf | Limit | ScalarParameter) and not isinstance(node, _OBSERVED)


def is_observable(expr: sp.Basic) -> bool:
    return next(unobserved(expr), None) is None


def check_estimable(form: sp.Basic) -> None:
    """Refuse a form that has no estimator by holding rows out."""
    for node in unobserved(form):
        if not isinstance(node, _ESTIMATED):
            raise Refusal(f"there is no estimator for {node}: {_why_not(node)}")


def check_inverses(form: sp.Basic) -> None:
    """Refuse an inverse of something unknown. Its coefficients must be estimated already."""
    for inverse in (x for x in all_nodes(form) if isinstance(x, Inverse | PseudoInverse)):
        for node in unobserved(inverse):
            raise Refusal(
                f"there is no estimator for {inverse}: it has {node} inside an inverse, and "
                "holding out a row estimates only what is linear in each true quantity"
            )


def check_computable(direction: sp.Basic) -> None:
    """Refuse a rule whose direction cannot be computed from rows."""
    found = list(unobserved(direction))
    if spectral := [node for node in found if isinstance(node, _SPECTRAL)]:
        raise Refusal(
            f"this rule needs {spectral[0]}, which rests on the true spikes. The paper's rules "
            "estimate those first: use the classifiers TLDAO and TLDAE"
        )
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

"""Which scenarios a result or a form holds in.

Each model has parameters of its own, so a result names its model by any one of them. A form is
derived anew for a scenario's bulk and deviations, unless it holds a finished limit.
"""

from functools import lru_cache

import sympy as sp

from tlda_numeric.runtime.models import Misfit, ModelOptions, misfit

from ..expressions.conditions import Provided
from ..expressions.families import Member
from ..expressions.indices import ScalarParameter
from ..expressions.named import all_nodes, transformed, with_definitions
from ..expressions.roots import Root
from ..expressions.tree import is_random
from ..refusal import Refusal
from . import parameters
from .forms import layout_of
from .options import OPTIONS, Layout

_KNOWN_TO_A_RULE = {
    *("sigma2", "gamma", "gamma_pos", "gamma_neg", "lam", "a", "b", "theta", "level"),
    *("lam_pooled", "a_pooled", "theta_pooled"),
}
"""The parameters that rules are written in. Any other is taken for part of a finished limit."""
_POOLING = (
    ". A pooled model has one covariance, and its own gamma; dataclasses.replace(scenario, "
    "covariance=...) converts a scenario. Where the covariances differ, pool them in a "
    "per-domain model, with S_pooled or Sigma_hat_pooled"
)


@lru_cache(maxsize=1 << 10)
def models_of(expr: sp.Basic) -> dict[ModelOptions, sp.Expr]:
    """Each model that has a parameter in `expr`, with one such parameter."""
    return {model: node for node in all_nodes(expr) if (model := getattr(node, "model", None))}


@lru_cache(maxsize=1 << 10)
def _finished_part(form: sp.Basic) -> sp.Expr | None:
    """A part of a form that shows that a finished limit stands in it."""
    for node in all_nodes(form):
        if isinstance(node, Root | Provided) and not is_random(node):
            return node
        if getattr(node, "model", None) and node.head not in _KNOWN_TO_A_RULE:
            return node
    return None


def check_holds(expr: sp.Basic, scenario: Layout) -> None:
    """Refuse a result or a form that has no value, or another one, in such a scenario."""
    own, subject = layout_of(expr), "this result"
    if own is not None:
        check_one_model(expr, own)
        written_for = ModelOptions(
            own.spikes or scenario.spikes, own.covariance, scenario.bulk, scenario.deviations
        )
        if reason := _misfit(written_for, scenario):
            raise Refusal(reason.of("this form") + _POOLING * ("covariance" in reason.found))
        if (finished := _finished_part(expr)) is None:
            return
        subject = f"this form holds a limit, as {finished} shows, and that limit"
    for model in models_of(expr):
        if reason := _misfit(model, scenario):
            hint = "" if own else ", or give the form in place of its limit"
            raise Refusal(f"{reason.of(subject)}. Derive it in {scenario}{hint}")


def check_one_model(form: sp.Basic, own: Layout) -> None:
    """Refuse a parameter of another model, unless that model includes the form's."""
    for model, parameter in models_of(form).items():
        reason = _misfit(model, own)
        if reason or (model.spikes and not own.spikes):
            raise Refusal(
                f"{parameter} belongs to a model with {reason.assumed if reason else 'spikes='}, "
                f"and not to {own}. Objects from two models cannot meet in one form"
            )


def narrowest_layout(expr: sp.Basic, spikes: tuple[int, ...]) -> Layout:
    """The model with these spike counts that assumes all that `expr` assumes."""
    if own := layout_of(expr):
        return own.with_spikes(spikes)
    models = list(models_of(expr)) or [ModelOptions()]
    return Layout(
        spikes,
        next((model.covariance for model in models if model.covariance), "per_domain"),
        min((model.bulk for model in models), key=OPTIONS["bulk"].index),
        min((model.deviations for model in models), key=OPTIONS["deviations"].index),
    )


def in_one_model(expr: sp.Expr) -> sp.Expr:
    """`expr` with one symbol for a parameter of several models, wherever it means the same."""
    if len({model._replace(covariance=None) for model in models_of(expr)}) < 2:
        return expr

    def shared(node: sp.Basic) -> sp.Basic:
        if isinstance(node, ScalarParameter):
            return parameters.mu_norm2(ModelOptions())
        if not (isinstance(node, Member) and node.model):
            return node
        model = ModelOptions(covariance=node.model.covariance)
        if node.head in ("a", "theta"):
            model = model._replace(bulk=node.model.bulk)
        if node.head in ("gamma", "a", "theta") and model.covariance == "pooled":
            model = model._replace(spikes=node.model.spikes and (0,) * len(node.model.spikes))
        return parameters.family(node.head, model)(*node.indices)

    renewed = with_definitions(expr, lambda old, body: old.with_body(transformed(body, shared)))
    return transformed(renewed, shared)


def _misfit(model: ModelOptions, layout: Layout) -> Misfit | None:
    return misfit(model, len(layout.spikes) if layout.spikes else None, *layout.options)

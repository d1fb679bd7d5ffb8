"""`second_order`: how far a form is from its limit at a finite p, on average and in spread."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp

from .. import spike
from ..calculus.result import (
    bare_limit,
    finished,
    finished_limit,
    reduction,
    with_limits_taken,
)
from ..calculus.vectors import Combination
from ..calculus.workspace import collector_paused
from ..expressions.conditions import Condition, Supercritical
from ..expressions.indices import delta
from ..expressions.named import all_nodes, definitions, room_for
from ..fluctuation.expansion import Expansion, shortened
from ..fluctuation.jets import Jet
from ..fluctuation.statistics import ExactCalculus, Remainder
from ..model.atoms import (
    CorrectedCovariance,
    PooledCorrectedCovariance,
    PooledProjector,
    SampleProjector,
)
from ..model.forms import Leaf, Scalar, layout_of, scalar
from ..model.options import Layout
from ..printing.fluctuation import steps_of
from ..printing.latex import Equation
from ..printing.steps import Step, WithSteps
from ..refusal import Refusal
from ..simplification.sums import to_expr
from ..simplification.terms import Terms


@dataclass(frozen=True)
class SecondOrder(WithSteps):
    """A form has the mean `limit + bias / p` and the variance `variance / p`, to order 1/p.

    `second_order` returns it. `steps` and `latex()` show the derivation.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(0,))
    >>> second_order(m.delta[1].T @ m.mu_bar).covariance(m.mu[1].T @ m.mu[1])
    2*mu_norm2*alpha2
    """

    form: sp.Expr
    limit: sp.Expr
    bias: sp.Expr
    variance: sp.Expr

    def covariance(self, other: "Scalar | SecondOrder") -> sp.Expr:
        """p times the covariance of this form with another one in the same sample."""
        both = sp.Tuple(self.form, other.form if isinstance(other, SecondOrder) else scalar(other))
        layout = layout_of(both)
        if layout is None:
            return sp.S.Zero
        expanded = _Expanded(both, layout)
        return expanded.finished(expanded.covariance(*expanded.jets))

    def equations(self) -> list[Equation]:
        """The limit, the bias and the variance, each with its name in LaTeX."""
        sides = (r"\lim X", r"p\, \mathrm{Bias}", r"p\, \mathrm{Var}")
        return list(zip(sides, (self.limit, self.bias, self.variance)))

    @cached_property
    def steps(self) -> list[Step]:
        layout = layout_of(self.form)
        noise = _Expanded(sp.Tuple(self.form), layout).noise() if layout else Combination()
        return steps_of(self.form, noise, self.equations())


def second_order(form: Scalar, short: bool = True) -> SecondOrder:
    """The limit of a form, its bias of order 1/p, and its variance, for Gaussian data.

    The bulk must be white, and each class has exactly p / gamma rows. The form may be any smooth
    function of the means, the true and the sample projectors, `Sigma_hat`, and `S` beside its own
    projector. It may also hold rational functions of one `S` at a time, such as a ridge resolvent,
    if it has no `P_hat` or `Sigma_hat` of that sample. A scenario must have no sub-critical
    sample projector. Anything else raises a `Refusal`. `short=False` skips `shorten`.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(1,))
    >>> second_order(m.mu_hat[1].T @ m.mu_hat[1]).bias
    lam[1]*sigma2*tau
    """
    return _second_order(scalar(form), short)


@lru_cache(maxsize=64)
@collector_paused()
def _second_order(form: sp.Expr, short: bool) -> SecondOrder:
    limit, layout = finished_limit(form, short), layout_of(form)
    if layout is None:
        return SecondOrder(form, limit, sp.S.Zero, sp.S.Zero)
    expanded = _Expanded(sp.Tuple(form), layout)
    (jet,) = expanded.jets
    variance = expanded.covariance(jet, jet)
    return SecondOrder(form, limit, *(expanded.finished(x, short) for x in (jet.bias, variance)))


class _Expanded:
    """Some forms of one model, expanded in the same sources."""

    def __init__(self, forms: sp.Tuple, layout: Layout) -> None:
        if layout.bulk != "white":
            raise Refusal(
                "second_order needs a white bulk: on any other, a sample eigenvector's bulk "
                "part is not uniformly random. `sample` gives the distribution at any p"
            )
        if any(isinstance(node, _POOLED) for node in all_nodes(forms)):
            raise Refusal("second_order has no rule for the pooled eigenvectors of unequal domains")
        if sp.I in all_nodes(forms):
            raise Refusal("second_order takes real forms; `sample` draws complex ones")
        self._forms, self._expansion = forms, Expansion(layout)
        self._conditions = [x for form in forms for x in bare_limit(form).trail.conditions]
        forms = sp.Tuple(*map(with_limits_taken, forms))
        exact = [reduction(form, layout, ExactCalculus).value for form in forms]
        projected = [x for x in all_nodes(forms) if isinstance(x, _WITH_EIGENVECTORS)]
        _refuse_dependence(projected, exact)
        self._conditions += [x for leaf in projected for x in _supercritical(leaf)]
        with room_for(*definitions(*exact)):
            self.jets = [shortened(self._expansion.outermost(form)) for form in exact]

    def noise(self) -> Combination:
        return self._expansion.unbundled(self.jets[0].noise)

    def covariance(self, first: Jet, second: Jet) -> Terms:
        return self._expansion.covariance(first.noise, second.noise)

    def finished(self, terms: Terms, short: bool = True) -> sp.Expr:
        conditions = (*self._conditions, *self._expansion.space.trail.conditions)
        return finished(to_expr(terms), self._forms, conditions, short)


_POOLED = PooledProjector | PooledCorrectedCovariance
_WITH_EIGENVECTORS = SampleProjector | CorrectedCovariance


def _supercritical(leaf: Leaf) -> list[Condition]:
    own = leaf.covariance
    spikes = [j for _, j in own.spikes()] if isinstance(leaf, CorrectedCovariance) else [leaf.spike]
    at = ({spike.lambda_j: own.spike("lam", j), spike.gamma: own.gamma} for j in spikes)
    return [Condition(spike.is_supercritical.xreplace(x), Supercritical, leaf) for x in at]


def _refuse_dependence(projected: list[Leaf], exact: list[sp.Expr]) -> None:
    whole = {node.args[2] for node in all_nodes(*exact) if isinstance(node, Remainder)}
    for leaf in projected:
        if any(delta(label, leaf.covariance.label) != 0 for label in whole):
            raise Refusal(
                f"second_order has no rule for {leaf} together with a function of the same sample "
                "covariance that does not stand beside its own projector"
            )

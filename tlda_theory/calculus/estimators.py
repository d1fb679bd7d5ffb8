"""The same reduction with no limit taken: an estimator in the statistics of one sample."""

import sympy as sp

from ..expressions.indices import K, delta, k, k2
from ..expressions.named import Definition, Named, name
from ..model import parameters
from ..model.atoms import EstimatedDifference, SampleColumn, SampleDirection, SampleProjector
from ..model.forms import Form, Inner, Product, layout_of
from ..refusal import Refusal
from ..simplification.sums import to_expr
from ..simplification.terms import ZERO, Terms
from .engine import Calculus
from .geometry import Pairing
from .vectors import Combination, Direction

_distinct = Definition("distinct", (k, k2), 1 - delta(k, k2))


def in_statistics(*estimators: sp.Expr) -> list[sp.Expr]:
    """Forms in mu_hat and P_hat, exactly, in the inner products of mu_hat and the v_hat."""
    layout = layout_of(sp.Tuple(*estimators))
    assert layout is not None
    calculus = _SampleCalculus(layout, naming=False)
    return [calculus.expression(estimator) for estimator in estimators]


class _SampleCalculus(Calculus):
    """Here g and h are both the unit eigenvector."""

    def expansion(self, form: Form) -> Form | None:
        return None if form.is_vector else super().expansion(form)

    def named(self, entry: Named) -> sp.Expr:
        definition = entry.definition
        return definition.with_body(self.expression(definition.body))(*entry.indices)

    def product(self, x: Direction, y: Direction) -> Pairing:
        means = [side.leaf for side in (x, y) if isinstance(side.leaf, EstimatedDifference)]
        spikes = [side.leaf for side in (x, y) if isinstance(side.leaf, SampleDirection)]
        if x.chain or y.chain or len(means + spikes) < 2:
            raise Refusal("an estimator may use only mu_hat, P_hat and Sigma_hat")
        statistic = (parameters.gram, parameters.projection, parameters.R_hat)[len(spikes)]
        indices = (index for leaf in spikes + means for index in leaf.indices)
        return Pairing(ZERO, Terms.of(statistic(*indices)))

    def reduced(self, node: sp.Expr) -> Terms | None:
        """Keeps two things whole that would multiply the terms of the generated code."""
        unequal = 1 - node
        if isinstance(unequal, sp.KroneckerDelta) and K not in unequal.args:
            return Terms.of(_distinct(*unequal.args))
        word = node.args[1].args if isinstance(node, Inner) else ()
        for at, factor in enumerate(word):
            if isinstance(factor, SampleProjector) and len(word) > 2:
                left = Product(*word[:at]).T @ node.args[0] if at else node.args[0]
                return self._along(factor, left) * self._along(factor, Product(*word[at + 1 :]))
        return super().reduced(node)

    def _along(self, projector: SampleProjector, vector: Form) -> Terms:
        eigenvector = Combination.of(SampleColumn(*projector.args))
        return Terms.of(name("along_spike", to_expr(self.inner(eigenvector, self.vector(vector)))))

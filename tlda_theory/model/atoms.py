"""The model's own vectors and operators: a class for each kind.

A kind has its indices, its two notations, and, unless it is basic, its `expansion` in simpler
ones: equations (2), (3), (4) and (38). The limits of the basic ones are in `calculus/geometry.py`.
"""

from collections.abc import Callable
from typing import ClassVar

import sympy as sp

from ..expressions.functions import Indicator
from ..expressions.indices import DomainIndex, PooledIndex, band
from ..expressions.matrices import is_matrix, transposed
from ..expressions.named import name
from ..expressions.tree import summed, symbols_in
from ..spike import b_j, lambda_j
from .forms import Form, Identity, Leaf, LeafOperator, LeafVector, Outer, Plus, total
from .notation import Writer
from .options import Covariance, Layout
from .parameters import COVARIANCE, DOMAIN, POOLED_SPIKE, SPIKE

_MU, _MU_HAT = r"\boldsymbol{\mu}", r"\widehat{\boldsymbol{\mu}}"


class SharedSignal(LeafVector):
    text, latex = "mu_bar", r"\bar{\boldsymbol{\mu}}"


class Deviation(LeafVector):
    slots, text, latex = DOMAIN, "delta[@]", r"\boldsymbol{\delta}_{@}"


class MeanDifference(LeafVector):
    slots, text, latex = DOMAIN, "mu[@]", _MU + "_{@}"

    def expansion(self) -> Form | None:
        if self.layout.deviations == "fixed":
            return None
        return SharedSignal(self.layout) + Deviation(*self.args)


class EstimatedDifference(LeafVector):
    slots, text, latex = DOMAIN, "mu_hat[@]", _MU_HAT + "_{@}"

    def expansion(self) -> Form:
        noises = MeanNoise.of(+1)(*self.args) - MeanNoise.of(-1)(*self.args)
        return MeanDifference(*self.args) + noises


class OfOneClass(LeafVector):
    """A vector that each of the two classes has. `of` gives the kind for one of them."""

    slots = DOMAIN
    sign: ClassVar[int]

    @classmethod
    def of(cls, sign: int) -> type["OfOneClass"]:
        return next(kind for kind in cls.__subclasses__() if kind.sign == sign)


class MeanNoise(OfOneClass):
    """A class's sample mean less its true one."""


class PositiveNoise(MeanNoise):
    sign, text, latex = +1, "noise[+1,@]", r"\boldsymbol{\eta}_{@,+}"


class NegativeNoise(MeanNoise):
    sign, text, latex = -1, "noise[-1,@]", r"\boldsymbol{\eta}_{@,-}"


class ClassMean(OfOneClass):
    def expansion(self) -> Form:
        # The paper leaves the midpoint of the class means free; like its simulations, we take 0.
        return MeanDifference(*self.args) * sp.Rational(self.sign, 2)


class PositiveMean(ClassMean):
    sign, text, latex = +1, "mean[+1,@]", _MU + "_{+1,@}"


class NegativeMean(ClassMean):
    sign, text, latex = -1, "mean[-1,@]", _MU + "_{-1,@}"


class EstimatedMean(OfOneClass):
    def expansion(self) -> Form:
        return ClassMean.of(self.sign)(*self.args) + MeanNoise.of(self.sign)(*self.args)


class PositiveEstimate(EstimatedMean):
    sign, text, latex = +1, "mean_hat[+1,@]", _MU_HAT + "_{+1,@}"


class NegativeEstimate(EstimatedMean):
    sign, text, latex = -1, "mean_hat[-1,@]", _MU_HAT + "_{-1,@}"


class SpikeDirection(LeafVector):
    slots, text, latex = SPIKE, "v[@]", r"\boldsymbol{v}_{@}"


class SampleDirection(LeafVector):
    """A multiple of a sample eigenvector. Users write P_hat, which has no sign to choose."""

    slots = SPIKE


class SampleColumn(SampleDirection):
    """g of Lemma 9: the eigenvector times sqrt(a). It vanishes for a sub-critical spike."""

    text, latex = "g[@]", r"\boldsymbol{g}_{@}"


class SampleRow(SampleDirection):
    """h: the eigenvector over sqrt(a), so that P_hat = g h'."""

    text, latex = "h[@]", r"\boldsymbol{h}_{@}"


class Projector(LeafOperator):
    slots, text, latex = SPIKE, "P[@]", r"\boldsymbol{P}_{@}"

    def expansion(self) -> Form:
        return Outer(SpikeDirection(*self.args), SpikeDirection(*self.args))


class SampleProjector(LeafOperator):
    slots, text, latex = SPIKE, "P_hat[@]", r"\widehat{\boldsymbol{P}}_{@}"

    def expansion(self) -> Form:
        return Outer(SampleColumn(*self.args), SampleRow(*self.args))


class SampleCovariance(LeafOperator):
    slots, text, latex = COVARIANCE, "S[@]", r"\boldsymbol{S}_{@}"


class Banded(Form):
    """(layout, eigenvalue): the operator with this eigenvalue in each band, or this matrix."""

    variables = (band,)

    def _is_vector(self) -> bool:
        return False

    def transposed(self) -> Form:
        return Banded(self.layout, transposed(self.args[1]))

    def written(self, writer: Writer) -> str:
        if is_matrix(self.args[1]):
            text = writer.scalar(self.args[1])
            return writer.notation.brackets.format(text) if self.args[1].is_Add else text
        name = r"\operatorname{diag}" if writer.notation.is_latex else "diag"
        return name + writer.notation.brackets.format(writer.scalar(self.args[1]))


def banded(layout: Layout, eigenvalue: sp.Expr) -> Form:
    if band in symbols_in(eigenvalue) or is_matrix(eigenvalue):
        return Banded(layout, eigenvalue)
    return Identity(layout) * eigenvalue


def spiked(
    covariance: Covariance,
    projector: type[Leaf],
    bulk: sp.Expr,
    excess: Callable[[sp.Expr], sp.Expr],
) -> Form:
    """The eigenvalue `bulk`, plus excess(j) times the projector on each spike j."""
    terms = []
    for bound, spike in covariance.spikes():
        term = projector(covariance.layout, spike, covariance.label) * excess(spike)
        terms.append(total(term, *bound[0]) if bound else term)
    return Plus(banded(covariance.layout, bulk), *terms)


class TrueCovariance(LeafOperator):
    slots, text, latex = COVARIANCE, "Sigma[@]", r"\boldsymbol{\Sigma}_{@}"

    def expansion(self) -> Form | None:
        own = self.covariance
        if self.layout.has_matrices:
            return None
        return own.sigma2 * spiked(own, Projector, own.level, lambda j: own.spike("lam", j))

    def inverse_expansion(self) -> Form | None:
        own = self.covariance
        if self.layout.has_matrices:
            return None
        return spiked(own, Projector, 1 / own.level, lambda j: -own.spike("b", j)) / own.sigma2


class CorrectedCovariance(LeafOperator):
    """Equation (4): the true spikes on the sample's eigenvectors, over a white bulk."""

    slots, text, latex = COVARIANCE, "Sigma_hat[@]", r"\widehat{\boldsymbol{\Sigma}}_{@}"

    def expansion(self) -> Form:
        own = self.covariance
        return own.sigma2 * spiked(own, SampleProjector, sp.S.One, lambda j: own.spike("lam", j))

    def inverse_expansion(self) -> Form:
        own = self.covariance
        return spiked(own, SampleProjector, sp.S.One, lambda j: -own.spike("b", j)) / own.sigma2


# The pooled sample of domains whose covariances differ.


class PooledDirection(LeafVector):
    """A multiple of an eigenvector of the pooled sample covariance."""

    slots = POOLED_SPIKE


class PooledColumn(PooledDirection):
    text, latex = "g_pooled[@]", r"\bar{\boldsymbol{g}}_{@}"


class PooledRow(PooledDirection):
    text, latex = "h_pooled[@]", r"\bar{\boldsymbol{h}}_{@}"


class PooledProjector(LeafOperator):
    """On the eigenvector that has the rank of a spike of the averaged covariance."""

    slots, text, latex = POOLED_SPIKE, "P_hat_pooled[@]", r"\bar{\boldsymbol{P}}_{@}"

    def expansion(self) -> Form:
        is_spike = Indicator(sp.Ne(self.layout.family("lam_pooled")(self.spike), 0))
        return Outer(PooledColumn(*self.args), PooledRow(*self.args)) * is_spike


class PooledCorrectedCovariance(LeafOperator):
    """Equation (4) with the averaged covariance's spikes, on the pooled sample's eigenvectors."""

    text, latex = "Sigma_hat_pooled", r"\widehat{\boldsymbol{\Sigma}}_{\mathrm{pool}}"

    def expansion(self) -> Form:
        return self._spiked(lambda lam: lam) * averaged_sigma2(self.layout)

    def inverse_expansion(self) -> Form:
        return self._spiked(lambda lam: -b_j.xreplace({lambda_j: lam})) / averaged_sigma2(
            self.layout
        )

    def _spiked(self, excess: Callable[[sp.Expr], sp.Expr]) -> Form:
        layout, count = self.layout, self.layout.n_pooled

        def term(spike: sp.Expr) -> Form:
            projector = Outer(PooledColumn(layout, spike), PooledRow(layout, spike))
            return projector * excess(layout.family("lam_pooled")(spike))

        if count.is_Integer:
            return Plus(Identity(layout), *map(term, map(sp.Integer, range(1, count + 1))))
        index = PooledIndex.fresh()
        return Identity(layout) + total(term(index), index, count)


def averaged_sigma2(layout: Layout) -> sp.Expr:
    """The mean of the domains' sigma2, each weighted by its rows."""

    def over_rows(term: Callable[[Covariance], sp.Expr]) -> sp.Expr:
        index = DomainIndex.called("k", summed=True)
        domains = map(sp.Integer, range(1, layout.K + 1)) if layout.spikes else (index,)
        own = [layout.covariance_of(domain) for domain in domains]
        found = sp.Add(*(term(covariance) / covariance.gamma for covariance in own))
        return found if layout.spikes else summed(found, ((index, layout.K),))

    mean = over_rows(lambda covariance: covariance.sigma2) / over_rows(lambda _: sp.S.One)
    return name("sigma2_pooled", mean, r"\bar{\sigma}^2")

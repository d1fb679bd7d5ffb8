"""The shape of a model: its domains, its covariances, and what is assumed of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.printing.printer import Printer

from tlda_numeric.runtime.models import ModelOptions

from ..expressions.families import Family, Indices, Slot, spike_count
from ..expressions.indices import N_POOLED, POOL, SOLE, K, Label, SpikeIndex, band, shown
from ..expressions.tree import Limits, summed, with_readable_indices
from ..refusal import Refusal
from . import parameters

OPTIONS = {
    "covariance": ("per_domain", "pooled"),
    "bulk": ("white", "general", "matrix"),
    "deviations": ("independent", "correlated", "fixed"),
}
"""The choices that a model makes; the first of each is the default."""

_OF_SPIKES = {"sigma2", "lam", "a", "b", "theta", "m", "R", "v", "P", "P_hat", "Sigma_hat"}
_OF_BANDS = {"share", "level", "signal"}
_OF_A_SHARED_SIGNAL = {"mu_bar", "mu_norm2", "delta", "alpha2", "correlation"}


class Layout(sp.Atom):
    """`spikes` has a count for each domain, or is None for symbolic K and symbolic counts."""

    spikes: tuple[int, ...] | None
    covariance: str
    bulk: str
    deviations: str

    def __new__(
        cls,
        spikes: tuple[int, ...] | None,
        covariance: str = "per_domain",
        bulk: str = "white",
        deviations: str = "independent",
    ) -> "Layout":
        self = super().__new__(cls)
        self.spikes, self.bulk, self.deviations = spikes, bulk, deviations
        self.covariance = "per_domain" if spikes and len(spikes) == 1 else covariance
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.spikes, self.covariance, self.bulk, self.deviations)

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.spikes or (), self.covariance, self.bulk, self.deviations)

    def _sympystr(self, printer: Printer) -> str:
        chosen = [f"spikes={self.spikes}"] if self.spikes else []
        for option, (default, *_) in OPTIONS.items():
            if getattr(self, option) != default or option == "covariance":
                chosen.append(f"{option}={getattr(self, option)!r}")
        return f"Model({', '.join(chosen)})"

    def with_spikes(self, spikes: tuple[int, ...] | None) -> "Layout":
        return Layout(spikes, self.covariance, self.bulk, self.deviations)

    @property
    def options(self) -> ModelOptions:
        return ModelOptions(self.spikes, self.covariance, self.bulk, self.deviations)

    @property
    def mu_norm2(self) -> sp.Symbol:
        return parameters.mu_norm2(self.options)

    @property
    def K(self) -> sp.Expr:
        return sp.Integer(len(self.spikes)) if self.spikes else K

    @property
    def pool(self) -> sp.Expr | None:
        """The number of domains that share the one covariance; None if each has its own."""
        return self.K if self.covariance == "pooled" else None

    @property
    def has_matrices(self) -> bool:
        return self.bulk == "matrix"

    @property
    def n_pooled(self) -> sp.Expr:
        return N_POOLED if self.spikes is None else sp.Integer(sum(self.spikes))

    def check_has(self, name: str) -> None:
        """Refuse a parameter or a factor that means nothing in this model."""
        if name.endswith("_pooled") and (self.bulk != "white" or self.pool):
            raise Refusal(
                f"{name} is for a per-domain model or scenario with a white bulk. With one "
                "covariance in all domains, write P_hat and Sigma_hat in a pooled model"
            )
        if self.has_matrices and name in _OF_SPIKES | _OF_BANDS:
            raise Refusal(f"{name} belongs to spiked covariances, and matrices have no such part")
        if self.deviations == "fixed" and name in _OF_A_SHARED_SIGNAL:
            raise Refusal(
                f"{name} needs a shared signal and random deviations. Here each mu[k] is fixed"
            )

    def family(self, name: str) -> Family:
        return _family(self, name)

    def domain(self, index: sp.Expr) -> sp.Expr:
        """How this model indexes a domain."""
        return SOLE if self.K == 1 else index

    def covariance_of(self, domain: sp.Expr) -> "Covariance":
        """The covariance that a domain has. This is where pooled and per-domain models differ."""
        return Covariance(self, POOL if self.pool else self.domain(domain))

    def placed(self, name: str, slots: tuple[Slot, ...], given: Indices) -> Indices:
        """The indices of a parameter or a factor as this model writes them, if it has them."""
        self.check_has(name)
        indices = list(given)

        def check_range(kind: str, value: sp.Expr, last: sp.Expr) -> None:
            if fault := self._range_fault(kind, value, last):
                subject = f"{name}[{', '.join(map(str, shown(given)))}]".removesuffix("[]")
                raise Refusal(f"{subject}: {fault}")

        for position, slot in enumerate(slots):
            if slot in (Slot.DOMAIN, Slot.COVARIANCE):
                check_range("domain", given[position], self.K)
                indices[position] = self.domain(given[position])
            if slot is Slot.POOLED_SPIKE:
                check_range("spike", given[position], self.n_pooled)
            if slot is Slot.COVARIANCE:
                indices[position] = self.covariance_of(given[position]).label
        for position, slot in enumerate(slots):
            if slot is Slot.SPIKE:
                count = Covariance(self, indices[position + 1]).spike_count
                check_range("spike", given[position], count)
        return tuple(indices)

    def _range_fault(self, kind: str, value: sp.Expr, last: sp.Expr) -> str | None:
        if isinstance(value, Label) or (value.is_Symbol and self.spikes is None):
            return None
        from_target = kind == "domain" and (last - value).is_Integer
        if not (value.is_Integer or from_target):
            return (
                f"{value} is not a {kind} of {self}. Use an integer, or, in a model without "
                "spikes=, a symbol"
            )
        if (value - 1).is_negative or (last - value).is_negative:
            return f"{kind} {value} is out of range; {kind}s run from 1 to {last}"
        return None


@lru_cache(maxsize=1 << 12)
def _family(layout: Layout, name: str) -> Family:
    return parameters.family(name, layout.options)


@dataclass(frozen=True)
class Covariance:
    """One covariance of a model, sigma2 (levels + sum lam v v'), with its sample.

    A matrix has sigma2 = 1 and no spikes, and is its own level.
    """

    layout: Layout
    label: sp.Expr

    @property
    def sigma2(self) -> sp.Expr:
        return sp.S.One if self.layout.has_matrices else self.layout.family("sigma2")(self.label)

    @property
    def gamma(self) -> sp.Expr:
        return self.layout.family("gamma")(self.label)

    @property
    def level(self) -> sp.Expr:
        """The bulk's eigenvalue over sigma2, as a function of the index `band`."""
        if self.layout.has_matrices:
            return self.layout.family("Sigma")(self.label)
        is_white = self.layout.bulk == "white"
        return sp.S.One if is_white else self.layout.family("level")(band, self.label)

    @property
    def n_domains(self) -> sp.Expr:
        """How many domains give it their rows."""
        return self.layout.pool or sp.S.One

    @property
    def spike_count(self) -> sp.Expr:
        if self.layout.has_matrices:
            return sp.S.Zero
        if self.layout.spikes is None:
            return spike_count(self.label)
        return sp.Integer(self.layout.spikes[self.label - 1 if self.label.is_Integer else 0])

    def spike(self, name: str, index: sp.Expr) -> sp.Expr:
        """The parameter `lam`, `a`, `b`, `theta` or `m` of one spike."""
        return self.layout.family(name)(index, self.label)

    def spikes(self) -> list[tuple[Limits, sp.Expr]]:
        """Each spike; or for a symbolic count, one new index with its range."""
        count = self.spike_count
        if count.is_Integer:
            return [((), sp.Integer(n)) for n in range(1, count + 1)]
        index = SpikeIndex.fresh()
        return [(((index, count),), index)]

    def over_spikes(self, term: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        """The sum of a scalar over the spikes."""
        terms = (with_readable_indices(term(spike), bound) for bound, spike in self.spikes())
        return sp.Add(*(summed(*term) for term in terms))

    def outlier_source(self, index: sp.Expr) -> sp.Expr:
        return parameters.outlier_source(self.layout.options)(index, self.label)

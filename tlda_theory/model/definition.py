"""The model of Assumptions 1 to 7, as objects to write forms with."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import sympy as sp

from ..expressions.families import Family, Indices, Member, Slot
from ..expressions.indices import N_BANDS, POOL, SOLE, index_type
from ..expressions.tree import nodes, with_readable_indices
from ..refusal import Refusal
from . import atoms
from .forms import Dimension, Form, Identity, Leaf, Scalar, scalar, total
from .options import OPTIONS, Layout
from .running_index import RunningIndex

MAX_LISTED_DOMAINS = 200
MAX_LISTED_SPIKES = 100

Key: TypeAlias = int | sp.Expr | tuple[int | sp.Expr, ...]
Term: TypeAlias = Callable[[sp.Expr], Form | Scalar]


def _placed(layout: Layout, name: str, slots: tuple[Slot, ...], key: Key) -> Indices:
    """A user's indices as the model writes them. A covariance's may be left out if there is one."""
    given = key if isinstance(key, tuple) else (key,)
    if not all(isinstance(value, Integral | sp.Expr | RunningIndex) for value in given):
        raise Refusal(f"{name}{list(given)}: an index is an integer or a symbol")
    indices = list(map(sp.sympify, given))
    only = layout.covariance_of(sp.S.One).label
    if only in (POOL, SOLE) and len(indices) == len(slots) - slots.count(Slot.COVARIANCE):
        for position in (n for n, slot in enumerate(slots) if slot is Slot.COVARIANCE):
            indices.insert(position, only)
    if len(indices) != len(slots):
        words = ", ".join("domain" if slot is Slot.COVARIANCE else slot.value for slot in slots)
        raise Refusal(f"{name} is indexed by [{words}]; got {list(given)}")
    return layout.placed(name, slots, tuple(indices))


class Scalars:
    """`m.a`, `m.alpha2` and the like. Index it for an entry; as it is, it is the whole family."""

    __iter__ = None  # indices start at 1, so Python's fallback iteration would mislead

    def __init__(self, layout: Layout, name: str) -> None:
        self.layout, self.name = layout, name

    def __getitem__(self, key: Key) -> sp.Expr:
        family = self._sympy_()
        indices = _placed(self.layout, self.name, family.slots, key)
        if self.name == "r":
            return self.layout.covariance_of(indices[0]).spike_count
        return family(*indices)

    def _sympy_(self) -> Family:
        return self.layout.family(self.name)

    def __hash__(self) -> int:
        return hash(self._sympy_())

    def __eq__(self, other: object) -> bool:
        return bool(self._sympy_() == (other._sympy_() if isinstance(other, Scalars) else other))

    def __repr__(self) -> str:
        return self.name


class Factors:
    """`m.mu_hat`, `m.S` and the like. Index it for a vector or an operator."""

    __iter__ = None

    def __init__(self, layout: Layout, name: str, kind: type[Leaf]) -> None:
        self.layout, self.name, self.kind = layout, name, kind

    def __getitem__(self, key: Key) -> Form:
        kind = self.kind
        if issubclass(kind, atoms.OfOneClass):
            if not (isinstance(key, tuple) and len(key) == 2 and key[0] in (1, -1)):
                raise Refusal(
                    f"{self.name} takes a class, +1 or -1, and a domain: {self.name}[+1, k]"
                )
            kind, key = kind.of(int(key[0])), key[1]
        return kind(self.layout, *_placed(self.layout, self.name, kind.slots, key))

    def __repr__(self) -> str:
        return self.name


class Model:
    """K domains with spiked covariances. Domains are 1 to K, and the target is K.

    Its attributes are the parameters, vectors and operators that forms are written in; the
    manual's page on the model lists them.

    Parameters
    ----------
    spikes : sequence of int, optional
        The number of spikes in each domain. Without it, K (at least 2) and the counts are symbolic.
    covariance : {"per_domain", "pooled"}
        "pooled" is Assumption 3: one covariance, estimated from all domains. The domain index of
        a covariance, a spike or gamma then makes no difference.
    bulk : {"white", "general", "matrix"}
        With "general", each covariance has any spectrum, and all share their eigenvectors. With
        "matrix", each is any matrix, and has no spikes.
    deviations : {"independent", "correlated", "fixed"}
        With "correlated", `delta[k]` and `delta[k2]` have the correlation `correlation[k, k2]`.
        With "fixed", which needs `bulk="matrix"`, each `mu[k]` is any vector.

    Raises
    ------
    Refusal
        If an option is unknown, a count is not a whole number, or pooled counts differ.

    Examples
    --------
    >>> m = Model(spikes=(2, 2, 3))
    >>> d = m.Sigma_hat[3].inv() @ m.mu_hat[3]
    >>> d.T @ m.mu[m.K]
    (Sigma_hat[3].inv() @ mu_hat[3]).T @ mu[3]
    """

    def __init__(
        self,
        spikes: Sequence[int] | None = None,
        covariance: str = "per_domain",
        bulk: str = "white",
        deviations: str = "independent",
    ) -> None:
        for (option, choices), chosen in zip(OPTIONS.items(), (covariance, bulk, deviations)):
            if chosen not in choices:
                listed = " or ".join(f'"{choice}"' for choice in choices)
                raise Refusal(f"{option} must be {listed}; got {chosen!r}")
        counts = None if spikes is None else _counts(spikes, covariance)
        if bulk == "matrix" and any(counts or ()):
            raise Refusal(
                f"spikes={counts}: a matrix holds its own spikes, so each count must be 0"
            )
        if deviations == "fixed" and bulk != "matrix":
            raise Refusal('deviations="fixed" needs bulk="matrix", which includes every other bulk')
        layout = self.layout = Layout(counts, covariance, bulk, deviations)
        self.K: int | sp.Expr = len(counts) if counts else layout.K
        self.p = Dimension()
        self.n_bands = N_BANDS

        self.mu_norm2 = layout.mu_norm2
        self.w = Scalars(layout, "w")
        self.alpha2 = Scalars(layout, "alpha2")
        self.correlation = Scalars(layout, "correlation")
        self.gamma_pos = Scalars(layout, "gamma_pos")
        self.gamma_neg = Scalars(layout, "gamma_neg")
        self.tau = Scalars(layout, "tau")
        self.Delta = Scalars(layout, "Delta")
        self.sigma2 = Scalars(layout, "sigma2")
        self.gamma = Scalars(layout, "gamma")
        self.r = Scalars(layout, "r")
        self.lam = Scalars(layout, "lam")
        self.a = Scalars(layout, "a")
        self.b = Scalars(layout, "b")
        self.theta = Scalars(layout, "theta")
        self.m = Scalars(layout, "m")
        self.R = Scalars(layout, "R")
        self.share = Scalars(layout, "share")
        self.level = Scalars(layout, "level")
        self.signal = Scalars(layout, "signal")
        self.lam_pooled = Scalars(layout, "lam_pooled")
        self.theta_pooled = Scalars(layout, "theta_pooled")
        self.a_pooled = Scalars(layout, "a_pooled")

        self.mu_bar = atoms.SharedSignal(layout)
        self.delta = Factors(layout, "delta", atoms.Deviation)
        self.mu = Factors(layout, "mu", atoms.MeanDifference)
        self.mu_hat = Factors(layout, "mu_hat", atoms.EstimatedDifference)
        self.mean = Factors(layout, "mean", atoms.ClassMean)
        self.mean_hat = Factors(layout, "mean_hat", atoms.EstimatedMean)
        self.noise = Factors(layout, "noise", atoms.MeanNoise)
        self.v = Factors(layout, "v", atoms.SpikeDirection)

        self.I = Identity(layout)
        self.P = Factors(layout, "P", atoms.Projector)
        self.P_hat = Factors(layout, "P_hat", atoms.SampleProjector)
        self.Sigma = Factors(layout, "Sigma", atoms.TrueCovariance)
        self.Sigma_hat = Factors(layout, "Sigma_hat", atoms.CorrectedCovariance)
        self.P_hat_pooled = Factors(layout, "P_hat_pooled", atoms.PooledProjector)
        self.S = Factors(layout, "S", atoms.SampleCovariance)

    @classmethod
    def of(cls, layout: Layout) -> "Model":
        return cls(layout.spikes, layout.covariance, layout.bulk, layout.deviations)

    @property
    def domains(self) -> range:
        """1 to K, for a concrete K."""
        if self.layout.spikes is None:
            raise Refusal(
                "K is symbolic, so the domains cannot be listed; use m.sum(lambda k: ...)"
            )
        return range(1, self.K + 1)

    @property
    def S_pooled(self) -> Form:
        """The sample covariance of all domains' rows, whose true covariances may differ."""
        if self.layout.pool:
            return self.S[self.K]
        return self.sum(lambda k: self.S[k] / self.gamma[k]) / self.sum(lambda k: 1 / self.gamma[k])

    @property
    def Sigma_hat_pooled(self) -> Form:
        """TLDA-O's covariance estimate, from all domains' rows, whose covariances may differ."""
        if self.layout.pool or self.K == 1:
            return self.Sigma_hat[self.K]
        self.layout.check_has("Sigma_hat_pooled")
        return atoms.PooledCorrectedCovariance(self.layout)

    def sum(self, term: Term) -> Form | sp.Expr:
        """The sum over all domains k of `term(k)`, which is a scalar, a vector or an operator.

        If K is symbolic, `term` cannot compare k with anything; use `sympy.KroneckerDelta`.

        >>> m = Model(spikes=(0, 0))
        >>> m.sum(lambda k: m.w[k] * m.mu_hat[k])
        w[1] * mu_hat[1] + w[2] * mu_hat[2]
        """
        return _total(term, self.layout.K)

    def sum_spikes(self, domain: int | sp.Expr, term: Term) -> Form | sp.Expr:
        """The sum of `term(j)` over the spikes j of one domain, which is 0 if it has none.

        >>> m = Model()
        >>> m.sum_spikes(m.K, lambda j: m.lam[j, m.K])
        Sum(lam[j, K], (j, 1, r[K]))
        """
        return _total(term, self.r[domain])

    def sum_pooled_spikes(self, term: Term) -> Form | sp.Expr:
        """The sum of `term(j)` over the spikes j of the averaged covariance.

        >>> m = Model(spikes=(1, 1))
        >>> m.sum_pooled_spikes(lambda j: m.lam_pooled[j] * m.P_hat_pooled[j])
        lam_pooled[1] * P_hat_pooled[1] + lam_pooled[2] * P_hat_pooled[2]
        """
        return _total(term, self.layout.n_pooled)

    def __repr__(self) -> str:
        return str(self.layout)


def _total(term: Term, last: sp.Expr) -> Any:
    if last.is_Integer:
        terms = [term(index) for index in range(1, last + 1)]
        if any(isinstance(term, Form) for term in terms):
            return sum(terms)
        return sp.Add(*map(scalar, terms))
    kind = index_type(last)
    index = kind.fresh()
    body = term(RunningIndex(index, kind.letters[0]))
    body = body if isinstance(body, Form) else scalar(body)
    body, ((index, last),) = with_readable_indices(body, ((index, last),))
    _check_range(body, index, last)
    return total(body, index, last)


def _check_range(body: sp.Basic, index: sp.Symbol, last: sp.Expr) -> None:
    """A summed index must stand only where its whole range exists."""
    for node in nodes(body):
        if isinstance(node, Leaf | Member):
            for place, own in zip(node.indices, node.lasts):
                if place == index and own != last:
                    raise Refusal(
                        f"{node}: the index {index} runs to {last}, and may be out of range in "
                        f"domain {node.indices[-1]}, where it runs to {own}"
                    )


def _counts(spikes: Any, covariance: str) -> tuple[int, ...]:
    counts = tuple(spikes) if hasattr(spikes, "__iter__") else ()
    if not counts or not all(isinstance(n, Integral) and int(n) >= 0 for n in counts):
        raise Refusal(f"spikes must give a count for each domain, as in (2, 0); got {spikes!r}")
    if len(counts) > MAX_LISTED_DOMAINS or max(counts) > MAX_LISTED_SPIKES:
        raise Refusal(
            f"a model has at most {MAX_LISTED_DOMAINS} domains and {MAX_LISTED_SPIKES} spikes a "
            "domain; leave spikes= out to keep them symbolic"
        )
    if covariance == "pooled" and len(set(counts)) > 1:
        raise Refusal(
            f"spikes={counts}: pooling needs one covariance in all domains (Assumption 3), "
            "so the counts must be equal"
        )
    return tuple(map(int, counts))

"""A scenario: every parameter of the model except p."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from . import file
from .assumptions import MAX_DOMAINS, MAX_P, whole_number
from .density import Profile
from .fields import Number, Written, for_each_domain, listed, numbers, padded
from .matrices import Matrices
from .parts import MAX_FRAME, ORTHONORMAL_TOLERANCE, Band, Domain
from .population import Population
from .spectrum import Spectrum, spectrum_from
from .tables import REQUIRED_FIELDS, fields_of, part_from, parts_from

MAX_BANDS = 100

_CORRELATION_TOLERANCE = 1e-12


@dataclass(frozen=True, init=False, repr=False)
class Scenario:
    """The shared signal and the domains, of which the last is the target.

    A value that is out of range raises a ValueError, which names the domain or band and the field.

    Parameters
    ----------
    mu_bar : list of numbers
        The first few coordinates of the shared signal; the rest are zero.
    domains : list of Domain, or of dicts with the same fields
    covariance : {"per_domain", "pooled"}
        Whether each domain's covariance is estimated on its own (TLDA-E) or all are pooled
        (TLDA-O). Pooled covariances may differ only if the bulk is white.
    bands : list of Band, or of dicts with the same fields
        Without any, the bulk of each covariance is white.
    correlation : K x K matrix, optional
        Of the domains' deviations: delta_k' delta_l tends to
        correlation[k][l] * sqrt(alpha2_k * alpha2_l). By default they are independent.
    spectrum : dict with `eigenvalues`, optional
        The bulk's eigenvalues, in place of bands. `with_spectrum` is the usual way to set them.
    matrices : dict with `covariances`, optional
        Any covariance matrices, in place of spikes and bands. Use `from_matrices` to set them.

    Examples
    --------
    >>> spiked = {"spikes": [3], "directions": [["3/5", "4/5"]]}
    >>> source, target = Domain(1, 1, "1/4", **spiked), Domain(4, 2, "1/2", **spiked)
    >>> scenario = Scenario([2, 1], [source, target], "pooled", bands=[Band("1/4", 2)])
    >>> scenario.spike_counts, scenario.shares
    ((1, 1), (Fraction(3, 4), Fraction(1, 4)))
    """

    mu_bar: tuple[Number, ...]
    domains: tuple[Domain, ...]
    covariance: str
    bands: tuple[Band, ...]
    correlation: tuple[tuple[Number, ...], ...] | None
    spectrum: Spectrum | None
    matrices: Matrices | None

    def __init__(
        self,
        mu_bar: Iterable[Written],
        domains: Iterable[Domain | Mapping[str, object]],
        covariance: str = "per_domain",
        bands: Iterable[Band | Mapping[str, object]] = (),
        correlation: Iterable[Iterable[Written]] | None = None,
        spectrum: Spectrum | Mapping[str, object] | None = None,
        matrices: Matrices | Mapping[str, object] | None = None,
    ) -> None:
        if covariance not in ("pooled", "per_domain"):
            raise ValueError(f'covariance must be "pooled" or "per_domain"; got {covariance!r}')
        vars(self).update(
            mu_bar=numbers("mu_bar", mu_bar, MAX_FRAME),
            domains=parts_from(Domain, domains, MAX_DOMAINS),
            covariance=covariance,
            bands=parts_from(Band, bands, MAX_BANDS),
            spectrum=None,
            matrices=None,
        )
        if not self.domains:
            raise ValueError("a scenario needs at least one domain")
        vars(self).update(correlation=_correlation_matrix(correlation, self.K))
        if matrices is not None:
            self._take_matrices(part_from(Matrices, matrices, "matrices"))
        if spectrum is not None:
            self._take_spectrum(part_from(Spectrum, spectrum, "spectrum"))
        self._check_bands()
        if self.pooled and self.bulk != "white" and self._first_difference:
            raise ValueError(
                'with bands, a spectrum or matrices, covariance = "pooled" needs one covariance '
                f"in all domains (Assumption 3), but {self._first_difference} differs from "
                'domain 1. Use "per_domain", whose forms can pool the samples with S_pooled'
            )

    @classmethod
    def from_matrices(
        cls,
        covariances: Iterable[ArrayLike],
        *,
        n_pos: Iterable[int] | int,
        n_neg: Iterable[int] | int,
        mu: ArrayLike | None = None,
        mu_bar: Iterable[Written] | None = None,
        alpha2: Iterable[Written] | Written | None = None,
        correlation: Iterable[Iterable[Written]] | None = None,
        covariance: str = "per_domain",
    ) -> "Scenario":
        """A scenario with your own covariance matrices, which need not share their eigenvectors.

        Matrices of size p0 stand for a family of problems. At p = N p0, each covariance has N
        copies of its matrix on the diagonal, the signal lies in the first copy, and each class has
        N times its rows. So p = p0 is your own problem, and a limit is its deterministic
        equivalent. The arrays are copied.

        Parameters
        ----------
        covariances : K matrices of size p0 x p0
            Each is symmetric and positive semi-definite, and may be singular. The last is the
            target's. They may have up to 5,000 rows, and 250 million entries together.
        n_pos, n_neg : K whole numbers, or one for all domains
            The class sizes.
        mu : K vectors of length p0
            Each domain's difference of class means. Give either this, or `mu_bar` and `alpha2`.
        mu_bar : vector of length p0
            The shared signal, from which each domain deviates at random.
        alpha2 : K numbers, or one for all domains
            The expected squared norm of each deviation.
        correlation, covariance
            As for `Scenario`. Only equal matrices can be "pooled".

        Raises
        ------
        ValueError
            If a matrix is too large, not finite, not symmetric or not positive semi-definite, or
            the shapes do not match.

        Examples
        --------
        >>> matrices, mu = [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], [[1, 1], [2, -0.5]]
        >>> Scenario.from_matrices(matrices, mu=mu, n_pos=[4, 1], n_neg=[4, 2])
        <Scenario: 2 domains, 2 x 2 matrices, fixed deviations, covariance='per_domain'>
        """
        if (mu is None) == (mu_bar is None) or (mu_bar is None) != (alpha2 is None):
            raise ValueError(
                "give either mu, with each domain's mean difference, or both a shared signal "
                "mu_bar and the deviations' sizes alpha2"
            )
        matrices = Matrices(covariances, mu)
        K, p0 = len(matrices.covariances), matrices.size
        ratios = [
            [Fraction(p0, whole_number(name, n, MAX_P)) for n in for_each_domain(name, rows, K)]
            for name, rows in (("n_pos", n_pos), ("n_neg", n_neg))
        ]
        sizes = for_each_domain("alpha2", 0 if alpha2 is None else alpha2, K)
        domains = [dict(zip(REQUIRED_FIELDS[Domain], own)) for own in zip(*ratios, sizes)]
        signal = () if mu_bar is None else mu_bar
        return cls(signal, domains, covariance, correlation=correlation, matrices=matrices)

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Scenario":
        """Read a scenario file. If it is not valid, the ValueError starts with its name."""
        try:
            table = file.read(Path(path))
            table.pop("version", None)
            return cls(domains=table.pop("domain"), bands=table.pop("band", ()), **table)
        except ValueError as error:
            raise ValueError(f"{Path(path)}: {error}") from None

    def to_toml(self) -> str:
        """The text of a file that reads back as this scenario, in the oldest format that fits."""
        return file.text(
            {
                "covariance": self.covariance,
                "mu_bar": self.mu_bar,
                "correlation": self.correlation,
                "band": [fields_of(band) for band in self.bands],
                "domain": [fields_of(domain) for domain in self.domains],
                "spectrum": self.spectrum and fields_of(self.spectrum),
                "matrices": self.matrices and self.matrices.to_table(),
            }
        )

    def with_spectrum(
        self,
        spectrum: ArrayLike | Profile,
        support: tuple[float, float] | None = None,
        *,
        signal: float | ArrayLike | Profile | None = None,
        bands: int = 1,
    ) -> "Scenario":
        """This scenario with any spectrum in place of its white bulk.

        Each domain's bulk gets the eigenvalues sigma2 * spectrum. The spikes keep their
        eigenvalues, and the signal keeps its norm and its parts along the spikes. The eigenvalue
        nearest to 1 becomes the base level, so `sigma2` and `spikes` are restated relative to it.

        Parameters
        ----------
        spectrum : list of eigenvalues, or their density
            A density is a function of an array, and need not integrate to 1.
        support : (lowest, highest)
            For a density, the range of its eigenvalues.
        signal : number, list or function, optional
            Where the rest of the signal lies. By default it is spread evenly over the eigenvectors.
            A number puts it on that eigenvalue. A list with an entry for each eigenvalue, or a
            function of the eigenvalue, gives its squared coordinates, up to a factor.
        bands : int
            The least number of points at which a density is read. It is always read at 65,536, so
            only an extremely narrow peak needs more. A list is always kept whole.

        Raises
        ------
        ValueError
            If the bulk is not white, an eigenvalue is not positive, or a density cannot be
            integrated to six digits.

        Examples
        --------
        >>> Scenario([2], [Domain(1, 1, 0)]).with_spectrum([0.5, 1, 4]).spectrum.eigenvalues
        (0.5, 1.0, 4.0)
        """
        if self.spectrum:
            raise ValueError("this scenario has a spectrum already; start from one without")
        return replace(self, spectrum=spectrum_from(spectrum, support, signal, bands))

    def __repr__(self) -> str:
        if self.matrices:
            size = f"{self.matrices.size:,}"
            return (
                f"<Scenario: {self.K} domain{'s' * (self.K > 1)}, {size} x {size} matrices, "
                f"{self.deviations} deviations, covariance={self.covariance!r}>"
            )
        shown = (field.name for field in fields(self) if field.name != "matrices")
        return f"Scenario({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def K(self) -> int:
        """The number of domains."""
        return len(self.domains)

    @property
    def pooled(self) -> bool:
        """Whether one covariance is estimated from all domains."""
        return self.covariance == "pooled"

    @property
    def has_one_covariance(self) -> bool:
        """Whether the scenario is pooled and all its covariances are equal (Assumption 3).

        Forms are then those of the pooled model, and otherwise those of the per-domain one.
        """
        return self.pooled and not self._first_difference

    @property
    def bulk(self) -> str:
        """One of "white", "general" and "matrix", as `Model(bulk=...)` takes it."""
        if self.matrices:
            return "matrix"
        return "general" if self.bands or self.spectrum else "white"

    @property
    def deviations(self) -> str:
        """One of "independent", "correlated" and "fixed", as `Model(deviations=...)` takes it."""
        if self.matrices and self.matrices.mu is not None:
            return "fixed"
        return "correlated" if self.correlation else "independent"

    @property
    def spike_counts(self) -> tuple[int, ...]:
        """The number of spikes in each domain, as `Model(spikes=...)` takes it."""
        return tuple(len(domain.spikes) for domain in self.domains)

    @property
    def frame(self) -> int:
        """How many coordinates `mu_bar` and the spike directions list, or the matrices have."""
        if self.matrices:
            return self.matrices.size
        lengths = [len(vector) for domain in self.domains for vector in domain.directions]
        return max(len(self.mu_bar), *lengths, 1)

    @cached_property
    def shares(self) -> tuple[Number, ...]:
        """Each band's share of the dimensions, with the base band first.

        With a spectrum, each distinct eigenvalue is a band.
        """
        if self.spectrum:
            return tuple(self.spectrum.bands.shares.tolist())
        listed_shares = [band.share for band in self.bands]
        return (Fraction(1) - sum(listed_shares), *listed_shares)

    @cached_property
    def levels(self) -> tuple[tuple[Number, ...], ...]:
        """For each domain, the level of each band, with the base band first."""
        if self.spectrum:
            return (tuple(self.spectrum.bands.eigenvalues.tolist()),) * self.K
        by_band = [
            band.level if isinstance(band.level, tuple) else (band.level,) * self.K
            for band in self.bands
        ]
        return tuple((Fraction(1), *(levels[k] for levels in by_band)) for k in range(self.K))

    @cached_property
    def compressed(self) -> "Scenario":
        """With a long spectrum cut to a few hundred eigenvalues, for the paper's rules.

        Their integrals have no pole within the spectrum, and so keep about 12 digits.
        """
        return replace(self, spectrum=self.spectrum.fine) if self.spectrum else self

    def signal_by_band(self, mu_bar: Array) -> Array:
        """The signal's squared norm (..., B) in each band, for its listed coordinates `mu_bar`."""
        if not self.spectrum:
            in_bands = [float(band.signal) for band in self.bands]
            return np.stack(np.broadcast_arrays(np.vecdot(mu_bar, mu_bar), *in_bands), axis=-1)
        along_spikes, rest = self.population.signal_parts(mu_bar)
        signal = rest[..., None] * self.spectrum.bands.signal
        signal[..., 0] += np.vecdot(along_spikes, along_spikes)
        return signal

    @cached_property
    def signals(self) -> tuple[float, ...]:
        """The signal's squared norm in each band, with the base band first."""
        return tuple(self.signal_by_band(self.population.mu_bar[: self.frame]).tolist())

    @cached_property
    def population(self) -> Population:
        """The scenario as arrays of floats."""
        owners = self.domains[:1] if self.has_one_covariance else self.domains
        signals = {i: band.signal for i, band in enumerate(self.bands, 1) if band.signal}
        in_bands = np.sqrt(np.array(list(signals.values()), float))
        r, frame = max(self.spike_counts), self.frame + len(signals)
        levels = np.array(self.levels[: 1 if self.spectrum else len(owners)], float)
        return Population(
            mu_bar=np.r_[padded([self.mu_bar], (1, self.frame))[0], in_bands],
            alpha2=np.array([domain.alpha2 for domain in self.domains], float),
            ratios=np.array([(d.gamma_pos, d.gamma_neg) for d in self.domains], float),
            sigma2=np.array([domain.sigma2 for domain in owners], float),
            spikes=padded([domain.spikes for domain in owners], (len(owners), r)),
            directions=np.array([padded(domain.directions, (r, frame)) for domain in owners]),
            shares=np.array(self.shares, float),
            levels=np.broadcast_to(levels, (len(owners), len(self.shares))),
            frame_bands=np.array([0] * self.frame + list(signals)),
            correlation=None if self.correlation is None else np.array(self.correlation, float),
            matrices=self.matrices.covariances[: len(owners)] if self.matrices else None,
            fixed_deviations=self.matrices.mu if self.matrices else None,
        )

    def _take_matrices(self, given: Matrices) -> None:
        if len(given.covariances) != self.K:
            raise ValueError(
                f"there are {len(given.covariances)} covariance matrices for {self.K} domains"
            )
        if self.bands or any(domain.spikes or domain.sigma2 != 1 for domain in self.domains):
            raise ValueError(
                "the matrices are the whole covariances, so this scenario cannot also have bands, "
                "spikes or sigma2"
            )
        if given.mu is None:
            given = given.with_shared_signal(self.mu_bar)
        elif self.mu_bar or self.correlation or any(domain.alpha2 for domain in self.domains):
            raise ValueError(
                "mu fixes each domain's mean difference, so this scenario cannot also have mu_bar, "
                "alpha2 or a correlation"
            )
        vars(self).update(matrices=given)

    def _take_spectrum(self, given: Spectrum) -> None:
        """Restate the domains relative to the base band, which the spectrum must have at 1."""
        if self.bands or self.matrices:
            other = "bands" if self.bands else "covariance matrices"
            raise ValueError(f"this scenario has {other} already, so it cannot take a spectrum")
        spectrum, unit = given.rebased()
        if unit != 1:
            vars(self).update(domains=tuple(_restated(domain, unit) for domain in self.domains))
        if len(spectrum.table.eigenvalues) > 1:
            vars(self).update(spectrum=spectrum)

    def _check_bands(self) -> None:
        for i, band in enumerate(self.bands, 1):
            if isinstance(band.level, tuple) and len(band.level) != self.K:
                raise ValueError(
                    f"band {i}: level must be one number, or one for each of the {self.K} "
                    f"domains; got {len(band.level)}"
                )
        if self.bands and self.shares[0] < 1e-12:  # floats that should sum to 1 may fall short
            raise ValueError(
                f"the bands' shares sum to {float(1 - self.shares[0]):g}, but must leave a share "
                "for the base band, at level 1. Leave one band out, and set sigma2 to its variance"
            )

    @cached_property
    def _first_difference(self) -> str | None:
        """Where a covariance first differs from that of domain 1, if one does."""
        if self.matrices:
            stack = self.matrices.covariances
            others = (k for k in range(1, self.K) if not np.array_equal(stack[k], stack[0]))
            return next((f"the matrix of domain {k + 1}" for k in others), None)
        first = self.domains[0]
        shape = len(first.spikes), self.frame
        vectors = padded(first.directions, shape)

        def differs_up_to_sign(domain: Domain) -> bool:
            own = padded(domain.directions, shape)
            gap = np.minimum(np.abs(own - vectors).max(axis=1), np.abs(own + vectors).max(axis=1))
            return bool((gap > ORTHONORMAL_TOLERANCE).any())

        for k, (domain, levels) in enumerate(zip(self.domains, self.levels), 1):
            if float(domain.sigma2) != float(first.sigma2):
                field = "sigma2"
            elif list(map(float, domain.spikes)) != list(map(float, first.spikes)):
                field = "spikes"
            elif differs_up_to_sign(domain):
                field = "directions"
            elif list(map(float, levels)) != list(map(float, self.levels[0])):
                field = "a band's level"
            else:
                continue
            return f"{field} of domain {k}"
        return None


def _restated(domain: Domain, unit: float) -> Domain:
    spikes = tuple((1 + spike) / unit - 1 for spike in domain.spikes)
    if 0 in spikes:
        raise ValueError(f"a spike has the eigenvalue {unit:g} of the bulk, so it is no spike")
    return replace(domain, sigma2=domain.sigma2 * unit, spikes=spikes)


def _correlation_matrix(given: object, K: int) -> tuple[tuple[Number, ...], ...] | None:
    """The checked matrix. The identity is the same as none, and is stored as None."""
    if given is None:
        return None
    rows = tuple(
        numbers("each row of correlation", row, MAX_DOMAINS)
        for row in listed("correlation", given, MAX_DOMAINS)
    )
    if [len(row) for row in rows] != [K] * K:
        raise ValueError(f"correlation must have {K} rows of {K} numbers, one for each domain")
    matrix = np.array(rows, float)
    if np.abs(np.diag(matrix) - 1).max() > _CORRELATION_TOLERANCE:
        raise ValueError("correlation must have 1 on its diagonal; the sizes are in alpha2")
    if np.abs(matrix - matrix.T).max() > _CORRELATION_TOLERANCE:
        raise ValueError("correlation must be symmetric")
    if (smallest := np.linalg.eigvalsh(matrix)[0]) < -_CORRELATION_TOLERANCE:
        raise ValueError(
            f"correlation must be positive semi-definite, but has the eigenvalue {smallest:.3g}"
        )
    return None if np.array_equal(matrix, np.eye(K)) else rows

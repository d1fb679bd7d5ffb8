"""TLDAO and TLDAE: the paper's two classifiers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..messages import first_few
from ..rules import linear, spiked
from ..rules.safeguards import modelled_noise, safeguarded_weights
from ..rules.spectrum_estimation import padded_spectra
from ..rules.summaries import Spectra, Summary
from ..rules.weights import best_weights
from .base import TransferClassifier
from .candidates import Candidates, ChosenDirection
from .domains import Domains, cautious_sampling
from .spiked.held_out import spiked_candidates
from .spiked.spectrum import fit_spectrum


class SpikedClassifier(TransferClassifier):
    """TLDAO and TLDAE differ only in whether the covariance is pooled."""

    pooled: ClassVar[bool]

    def __init__(
        self,
        target: Hashable = None,
        *,
        weights: str | Mapping[Hashable, float] = "safeguarded",
        n_spikes: tuple[int, int] | Mapping[Hashable, tuple[int, int]] | None = None,
        spikes: Sequence[float] | Mapping[Hashable, Sequence[float]] | None = None,
        sigma2: float | Mapping[Hashable, float] | None = None,
        standardize: bool = True,
        correct_intercept: bool = True,
        priors: Sequence[float] | None = None,
    ) -> None:
        super().__init__(target, priors=priors)
        self.weights = weights
        self.n_spikes = n_spikes
        self.spikes = spikes
        self.sigma2 = sigma2
        self.standardize = standardize
        self.correct_intercept = correct_intercept

    def _standardizes(self) -> bool:
        # A given spectrum describes the features as they are.
        return self.standardize and self.spikes is None and self.sigma2 is None

    def _cleans(self) -> bool:
        # With weights of the user's choice on unscaled features, the rule is the paper's exactly.
        return self._standardizes() or self._safeguarded()

    def _safeguarded(self) -> bool:
        return isinstance(self.weights, str) and self.weights == "safeguarded"

    def _direction(self, domains: Domains) -> ChosenDirection:
        summary, spectra = self._fit_spectra(domains)
        candidates, covariance = spiked_candidates(domains, summary, spectra)
        shown = self._weights(domains, summary, spectra, candidates)
        weights = shown / (np.abs(shown).max() or 1)
        shift = None
        if domains.has_target and not self.correct_intercept:
            shift = 0.0
        elif domains.has_target and not self._cleans():
            shift = float(linear.correction(summary, weights))
        return ChosenDirection(
            candidates, weights, float(weights @ covariance @ weights), shown, shift
        )

    def _weights(
        self, domains: Domains, summary: Summary, spectra: Spectra, candidates: Candidates
    ) -> Array:
        noise = candidates.noise.sum(axis=1)
        match self.weights:
            case Mapping():
                return _given_weights(self.weights, domains.names, self._all_domains)
            case str("safeguarded") if not domains.has_target:
                # Nothing tells the sources apart, so each counts by its precision.
                return best_weights(np.ones(len(noise)), np.diag(noise))
            case str("safeguarded"):
                # Noise beyond the model's would pass for signal, so it counts as fewer rows.
                worth = modelled_noise(summary, spectra) / noise
                summary = replace(summary, counts=domains.counts * worth[:, None])
                doubt = (cautious_sampling(domains.counts) / domains.sampling) ** 2
                return safeguarded_weights(summary, spectra, doubt)
            case str("printed"):
                if len(domains.names) == 1 or not domains.has_target:
                    raise ValueError(
                        "the printed weights need at least two domains, and both classes in the "
                        "target"
                    )
                return spiked.printed_weights(summary, spectra)
            case str("equal"):
                return np.ones(len(domains.names))
        raise ValueError(
            'weights must be "safeguarded", "printed", "equal", or a dict of a number '
            f"for each domain; got {self.weights!r}"
        )

    def _fit_spectra(self, domains: Domains) -> tuple[Summary, Spectra]:
        owners: list[Hashable] = ["pooled"] if self.pooled else domains.names
        parts = [domains] if self.pooled else [domains.alone(k) for k in range(len(owners))]
        options = [self._by_owner(name, owners) for name in ("n_spikes", "spikes", "sigma2")]
        found, covariances = zip(*map(fit_spectrum, parts, *options))
        self.spectrum_ = found[0] if self.pooled else dict(zip(owners, found))
        fits = [(np.asarray(one.sigma2), one.spikes) for one in found]
        summary = Summary(max(one.p for one in found), domains.counts, domains.means, covariances)
        return summary, padded_spectra(fits, covariances, [one.gamma for one in found])

    def _by_owner(self, name: str, owners: list[Hashable]) -> list[Any]:
        """A spectral parameter's value for each covariance."""
        value = getattr(self, name)
        if not isinstance(value, Mapping):
            return [value] * len(owners)
        if self.pooled:
            raise ValueError(f"TLDAO has one covariance, so {name} cannot differ by domain")
        _check_keys(name, value, owners, self._all_domains)
        return [value[owner] for owner in owners]


def _check_keys(
    name: str, given: Mapping[Hashable, object], used: list[Hashable], domains: list[Hashable]
) -> None:
    """A domain that was left out of the fit may have a value, and needs none."""
    if not set(used) <= set(given) <= set(domains):
        raise ValueError(
            f"{name} is given for {first_few(given)}, but the domains are {first_few(domains)}"
        )


def _given_weights(
    given: Mapping[Hashable, float], used: list[Hashable], domains: list[Hashable]
) -> Array:
    _check_keys("weights", given, used, domains)
    weights = np.array([given[name] for name in used], float)
    if not (np.isfinite(weights).all() and weights.any()):
        raise ValueError(f"weights must be finite and not all zero; got {given!r}")
    return weights


_SHARED_DOC = """{summary}

    Parameters
    ----------
    target, priors
        As for `TransferLDA`.
    weights : {{"safeguarded", "printed", "equal"}} or dict
        "safeguarded" are plug-in weights that are always defined. "printed" are exactly (14) or
        (24), and raise an error where those are undefined. A dict gives each domain's weight.
    n_spikes : (int, int), optional
        The numbers of upper and lower spikes. By default they are found by tests.
    spikes : sequence of float, optional
        The strengths lambda_j. By default they are estimated.
    sigma2 : float, optional
        The noise level. For TLDAE, these three may each be a dict by domain.
    standardize : bool
        Whether to put features and domains on one scale first. It is off whenever `spikes` or
        `sigma2` is given.
    correct_intercept : bool
        Whether to add the correction of Propositions 1 and 2. With the safeguarded weights, or on
        standardised features, it is estimated from held-out scores.

    Attributes
    ----------
    classes_, coef_, intercept_, target_, weights_, notes_
        As for `TransferLDA`, but the weights are not rescaled.
    spectrum_ : Spectrum, or for TLDAE a dict of them by domain
        `sigma2`, `spikes`, `n_spikes` and all `eigenvalues`, of the scaled features.

    Examples
    --------
    >>> from tlda import {name}
    >>> rng = np.random.default_rng(0)
    >>> site, y = np.repeat(["a", "b", "new"], 200), np.arange(600) % 2
    >>> X = rng.standard_normal((600, 50)) + rng.standard_normal((600, 1))
    >>> X[:, :10] += 0.8 * y[:, None]
    >>> model = {name}(target="new").fit(X, y, sample_domain=site)
    >>> model.spectrum_{own}.n_spikes
    (1, 0)
    >>> model.score(X, y, sample_domain=site) > 0.8
    True
    """


class TLDAO(SpikedClassifier):
    __doc__ = _SHARED_DOC.format(
        summary="TLDA-O, equation (6): one spiked covariance, pooled over domains.",
        name="TLDAO",
        own="",
    )
    pooled = True


class TLDAE(SpikedClassifier):
    __doc__ = _SHARED_DOC.format(
        summary="TLDA-E, equation (19): a spiked covariance for each domain.",
        name="TLDAE",
        own='["new"]',
    )
    pooled = False

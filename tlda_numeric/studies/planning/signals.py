"""The posterior of the sites' signals, given the bands of a pilot.

Along an eigenvector of the covariance with the eigenvalue t, site k's signal is normal with a
variance in proportion to t^s. It is the sum of a part that the sites share, with the loading l_k,
and a part of the site's own, with the variance e_k. A band's `gram` is then a Wishart matrix, whose
mean is l l' + diag(e) times the band's strength, plus the noise.

The prior is written as a function of standard normal numbers. Its constants were chosen on
simulated studies and on five real tables; `docs/plan.md` says what they amount to.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from ...arrays import Array
from .pilot import Bands
from .sampler import posterior_draws
from .spectrum import Spectrum

DRAWS = 1024
_EXPONENT, _EXPONENT_SPREAD = 2.0, 1.2
"""Of s. Real signals lie mostly where the features vary most."""
_REFERENCE_RIDGE = 5.0
"""The size of a signal is the root of mu' (Sigma + this)^-1 mu, which a pilot can measure."""
_SIZE, _SIZE_SPREAD, _SIZE_TAILS = 1.05, 0.35, 0.1
"""Its median, and the spread of its logarithm. The heavy tails let a pilot show any size."""
_SITE_SPREAD, _SITE_SPREAD_DOUBT = 0.22, 0.3
"""The spread of the sites' log sizes, and the spread of that spread's logarithm."""
_SHARED_LOGIT, _SHARED_SPREAD, _SHARED_SITE_SPREAD = 1.5, 1.2, 2.0
"""The shared part of a site's squared size, as a logit that varies by study and by site."""
_NO_SIGNAL, _USELESS_SOURCE, _USELESS_TARGET, _FLIPPED_SITE = 0.08, 0.12, 0.005, 0.03
"""Prior probabilities."""
_TEMPERING = 0.8
"""The power of the likelihood. Real rows mislead more often than the model's do."""
_STUDY_NUMBERS, _SITE_NUMBERS = 6, 3


class Signals(NamedTuple):
    """For N draws, T levels, and K sites of which the last is the target."""

    profile: Array  # (N, T): the expected squared signal at each level, for a variance of 1
    loadings: Array  # (N, K)
    own: Array  # (N, K)
    target: Array  # (N, T): the target's squared signal at each level


def draw_signals(
    bands: Bands, spectrum: Spectrum, own_shares: Array, rng: np.random.Generator
) -> Signals:
    """`own_shares` is below 1 for a mean of sites, in which their own parts partly cancel."""

    def log_likelihood(numbers: Array) -> Array:
        wishart = _Wishart(bands, *_from_prior(numbers, spectrum, own_shares))
        return _TEMPERING * wishart.log_likelihood()

    shape = DRAWS, _STUDY_NUMBERS + _SITE_NUMBERS * len(own_shares)
    numbers = posterior_draws(log_likelihood, shape, rng)
    profile, loadings, own = _from_prior(numbers, spectrum, own_shares)

    # With few features, the signal that the target has may be far from the one to expect of it.
    wishart = _Wishart(bands, profile, loadings, own)
    variances = wishart.draw_target(rng) / (wishart.strength * bands.dimensions[:, None])
    # A level takes the mean of the bands' variances, by the shares of its noise that they have.
    per_noise = bands.dimensions / (bands.filters @ (spectrum.levels * spectrum.counts))
    shares = bands.filters * per_noise[:, None]
    return Signals(profile, loadings, own, profile * (variances.T @ shares) / shares.sum(axis=0))


def _from_prior(numbers: Array, spectrum: Spectrum, own_shares: Array) -> tuple[Array, ...]:
    """The profile, the loadings and the own variances that standard normal `numbers` stand for."""
    exponent, size, has_signal, spread, shared, useful = numbers.T[:_STUDY_NUMBERS, :, None]
    site_size, site_shared, kind = np.split(numbers[:, _STUDY_NUMBERS:], _SITE_NUMBERS, axis=1)

    profile = spectrum.counts * spectrum.levels ** (_EXPONENT + _EXPONENT_SPREAD * exponent)
    profile /= (profile / (spectrum.levels + _REFERENCE_RIDGE)).sum(axis=1, keepdims=True)

    log_sizes = _SIZE_SPREAD * (size + _SIZE_TAILS * size**3)
    log_sizes = log_sizes + _SITE_SPREAD * np.exp(_SITE_SPREAD_DOUBT * spread) * site_size
    useless = np.append(np.full(len(own_shares) - 1, _USELESS_SOURCE), _USELESS_TARGET)
    # Sites are often useless together, as when their labels mean something else.
    present = (has_signal > ndtri(_NO_SIGNAL)) & ((useful + kind) / np.sqrt(2) > ndtri(useless))
    sizes = _SIZE * np.exp(log_sizes.clip(max=20)) * present
    shares = expit(_SHARED_LOGIT + _SHARED_SPREAD * shared + _SHARED_SITE_SPREAD * site_shared)
    signs = np.where(kind > -ndtri(_FLIPPED_SITE), -1, 1)
    return profile, signs * sizes * np.sqrt(shares), sizes**2 * (1 - shares) * own_shares


class _Wishart:
    """Each coordinate of a band has the covariance strength l l' + diagonal across the sites.

    The arrays' axes are the band, the draw and the site. The inverse is Sherman and Morrison's.
    """

    def __init__(self, bands: Bands, profile: Array, loadings: Array, own: Array) -> None:
        self._bands, self._loadings, self._own = bands, loadings, own
        self.strength = bands.filters @ profile.T / bands.dimensions[:, None]
        self._noise = (bands.noise / bands.dimensions[:, None])[:, None]
        self._diagonal = self.strength[..., None] * own + self._noise
        self._weights = loadings / self._diagonal
        self._factor = 1 + self.strength * np.vecdot(self._weights, loadings)

    def log_likelihood(self) -> Array:
        gram, weights = self._bands.gram, self._weights
        squares = np.vecdot(1 / self._diagonal, np.linalg.diagonal(gram)[:, None])
        squares -= self.strength / self._factor * np.vecdot(weights @ gram, weights)
        log_determinants = np.log(self._diagonal).sum(axis=-1) + np.log(self._factor)
        return -(self._bands.dimensions @ log_determinants + squares.sum(axis=0)) / 2

    def draw_target(self, rng: np.random.Generator) -> Array:
        """The target's squared signal in each band, given all sites' mean differences."""
        # Its mean is the target's mean difference less the noise that regression finds in it.
        noise, weights = self._noise[..., -1], self._weights
        gains = (noise * self.strength / self._factor * weights[..., -1])[..., None] * weights
        gains[..., -1] += self.strength * self._own[:, -1] / self._diagonal[..., -1]
        variance = gains[..., -1] * noise
        seen = np.maximum(np.vecdot(gains @ self._bands.gram, gains), 0)
        centre = np.divide(seen, variance, out=np.zeros_like(seen), where=variance > 0)
        return variance * rng.noncentral_chisquare(self._bands.dimensions[:, None], centre)

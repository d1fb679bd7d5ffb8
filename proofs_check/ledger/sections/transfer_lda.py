"""The estimates that TransferLDA rests on are consistent, on a bulk that is not white.

Each sample's rows go through the code that users fit with. For a ridge, the estimates are compared
with the limits that the calculus derives for the true quantities. For the whole classifier, what it
states of itself is compared with the truth in the same sample.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from scipy.special import ndtri

import tlda_numeric
from tlda_numeric import Band, Domain, Scenario
from tlda_numeric.interface import (
    Array,
    Codes,
    Draw,
    Mask,
    Need,
)
from tlda_theory import Model

from ...convergence.ladder import Sampling
from ...convergence.measure import Computed
from ...values import limit_value
from ..claim import Claim, Evidence, Setting, claims_into
from ..facts import Converges, Fact, Quantity

CLAIMS: list[Claim] = []
claim = claims_into(CLAIMS)

_RIDGE = 1


def _scenario(rows_per_feature: Fraction) -> Scenario:
    """Three bands and a spike, with signal in each; one source, and a target of unequal classes."""
    sizes = [(Fraction(1, 4), Fraction(1, 4)), (Fraction(1, 6), Fraction(1, 3))]
    ratios = [[1 / (share * rows_per_feature) for share in pair] for pair in sizes]
    domains = [Domain(positive, negative, 2, 1, [9], [[1]]) for positive, negative in ratios]
    bands = [Band(Fraction(1, 4), 3, 3), Band(Fraction(1, 4), Fraction(1, 3), 1)]
    return Scenario([2, 2], domains, "pooled", bands)


def _rows(draw: Draw) -> Iterator[tuple[Array, Mask, Codes]]:
    """For each replication, (X, y, domain) with its class means and its pooled covariance.

    Given those, the residuals are a uniformly random rotation of any square root of the scatter.
    """
    summary, (covariance,) = draw.summary, draw.samples
    assert covariance is not None
    sizes, dof = summary.counts.astype(int).ravel(), summary.covariances[0].dof
    cells, rank = np.repeat(np.arange(len(sizes)), sizes), int(min(dof, summary.p))
    for means, S in zip(summary.means, covariance.matrix()):
        values, vectors = np.linalg.eigh(S)
        root = (vectors[:, -rank:] * np.sqrt(dof * values[-rank:])).T
        noise = draw.space.rng.standard_normal((len(cells), rank))
        noise -= (np.add.reduceat(noise, np.cumsum(sizes) - sizes) / sizes[:, None])[cells]
        rotation, triangle = np.linalg.qr(noise)
        residuals = rotation * np.sign(triangle.diagonal()) @ root
        X = means.reshape(len(sizes), -1)[cells] + residuals
        yield X, cells % 2 == 0, cells // 2


def _ridge_estimates(draw: Draw) -> Array:
    """For each replication: both signals, both variances, and the target's intercept."""
    # These load scikit-learn, which the default check does without.
    from tlda_numeric.interface import (
        ChosenDirection,
        held_out_scores,
        numbered_domains,
        ridge_path,
    )

    estimates = []
    for rows in _rows(draw):
        domains = numbered_domains(*rows)
        path = ridge_path(domains, np.array([_RIDGE], float))
        own = np.eye(len(domains.names))[-1]
        direction = ChosenDirection(path.candidates(), own, 1.0, own)
        positive, negative = held_out_scores(domains, direction)
        intercept = -(positive.mean() + negative.mean()) / 2
        estimates.append([*path.signals[0, :, -1], *path.variance[0].diagonal(), intercept])
    return np.array(estimates)


def _converges(
    scenario: Scenario,
    name: str,
    function: Callable[[Draw], Array],
    claimed: list[float],
    effort: float,
) -> Converges:
    quantity = Quantity(name, Computed(function, size=1.0, smooth=True), claimed)
    sampling = Sampling("dense", effort=effort)
    return Converges(scenario, [quantity], sampling=sampling, needs=(Need(whole=True),))


@claim(
    "",
    "A ridge's held-out signal, variance and intercept are consistent on a general bulk",
    Evidence.SIMULATED,
    r"d_k = (S + \rho I)^{-1} \widehat\mu_k",
    r"\widehat{u}_k - d_k^\top \mu_K \to 0, \quad \widehat{A}_{kk} - d_k^\top \Sigma d_k \to 0",
    r"\widehat{t} - d_K^\top (\widehat\mu_{K,+} + \widehat\mu_{K,-} - \mu_{K,+} - \mu_{K,-}) / 2"
    r" \to 0",
    slow=True,
)
def held_out_estimates(setting: Setting) -> Iterator[Fact]:
    m = Model(spikes=(1, 1), covariance="pooled", bulk="general")
    Q = (m.S[m.K] + _RIDGE * m.I).inv()
    source, target = Q @ m.mu_hat[1], Q @ m.mu_hat[m.K]
    misplacement = (m.noise[+1, m.K] + m.noise[-1, m.K]) / 2
    forms = [
        *(d.T @ m.mu[m.K] for d in (source, target)),
        *(d.T @ m.Sigma[m.K] @ d for d in (source, target)),
        target.T @ misplacement,
    ]
    # With fewer rows than features, the code decomposes the rows' products instead of S.
    for rows_per_feature in (Fraction(2), Fraction(7, 8)):
        scenario = _scenario(rows_per_feature)
        limits = [float(limit_value(form, scenario)) for form in forms]
        yield _converges(scenario, "u, A, t", _ridge_estimates, limits, effort=0.7)


def _own_account(draw: Draw) -> Array:
    """For each replication: the stated over the true accuracy, and true over stated log-odds."""
    target = len(draw.summary.counts) - 1
    # Named here, since the name loads scikit-learn, which the default check does without.
    fits = [tlda_numeric.TransferLDA(target).fit(*rows) for rows in _rows(draw)]
    coef = np.array([fit.coef_[0] for fit in fits])
    accuracy = 1 - draw.error(coef, np.array([fit.intercept_[0] for fit in fits]))
    # Log-odds are right if the distance between their class means equals their variance.
    signal = np.vecdot(coef, draw.lifted(draw.population.mu_bar) + draw.delta[:, -1])
    separation = -2 * ndtri(draw.error(coef, np.zeros(len(fits))))
    stated = np.array([fit.expected_accuracy_ for fit in fits])
    return np.column_stack([stated / accuracy, separation**2 / signal])


@claim(
    "",
    "TransferLDA's expected accuracy and the scale of its log-odds are consistent",
    Evidence.SIMULATED,
    r"\text{expected accuracy} \,/\, \text{accuracy} \to 1",
    r"c^\top \mu_K \,/\, c^\top \Sigma c \to 1 \text{ for the fitted coefficients } c",
    slow=True,
)
def expected_accuracy(setting: Setting) -> Iterator[Fact]:
    yield _converges(
        _scenario(Fraction(4)), "stated over true", _own_account, [1.0, 1.0], effort=0.25
    )

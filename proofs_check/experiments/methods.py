"""What each experiment measures on one sample: an error for each of its curves.

The paper's classifiers run as printed, on unscaled features, with estimated spectra.
"""

import numpy as np
from numpy.random import Generator

from tlda_numeric import TransferLDA, limits
from tlda_numeric.interface import (
    SPARE_EIGENPAIRS,
    Array,
    PlainLDA,
    Spectra,
    Summary,
    WeightedRidgeTransfer,
    estimate_spectra,
    linear,
    numbered_domains,
    safeguarded_weights,
    sample_covariance,
    spiked,
)

from .data import TARGET, Sample

SIMULATED, LIMIT = "simulated", "deterministic approximation"
LDA, POOLED_LDA, RIDGE = "LDA", "pooled LDA", "weighted ridge transfer"
EQUAL, PLUG_IN, SAFEGUARDED = "equal weights", "plug-in weights", "safeguarded weights"
ORACLE, ALONE, TRANSFER_LDA = "oracle weights", "spiked rule, target only", "TransferLDA"
NO_SOURCE_MEANS = "weights (0, 0, 1)"
UNCORRECTED, CORRECTED = "uncorrected", "corrected"
BEST_IN_TRUTH, BEST_ON_TEST = "oracle (population)", "oracle (test set)"

TRUE_COUNTS = (1, 2)
PRESCRIBED = {counts: f"{counts} spikes" for counts in [(1, 2), (0, 2), (1, 1), (2, 2), (1, 3)]}
TEST_ROWS_PER_CLASS = 500

Errors = dict[str, Array]


def approximation(sample: Sample, rng: Generator) -> Errors:
    """Section 3.1."""
    summary, ones = _summary(sample, sample.truth.pooled), np.ones(len(sample.truth.counts))
    return {
        SIMULATED: sample.truth.error(*_rule(summary, estimate_spectra(summary), ones)),
        LIMIT: limits(sample.truth.scenario()).error(ones, corrected=False),
    }


def comparison(sample: Sample, rng: Generator) -> Errors:
    """Sections 3.2 and 3.3, which share their samples."""
    X, y, truth, own = sample.X, sample.y, sample.truth, sample.domain == TARGET
    models = {
        LDA: PlainLDA().fit(X[own], y[own]),
        POOLED_LDA: PlainLDA().fit(X, y),
        RIDGE: WeightedRidgeTransfer(TARGET, pooled=truth.pooled).fit(X, y, sample.domain),
        TRANSFER_LDA: TransferLDA(TARGET).fit(X, y, sample.domain),
    }
    rules = {name: (model.coef_[0], model.intercept_[0]) for name, model in models.items()}

    summary = _summary(sample, truth.pooled)
    spectra = estimate_spectra(summary)
    weights = {
        EQUAL: np.ones(len(truth.counts)),
        PLUG_IN: _plug_in_weights(summary, spectra),
        SAFEGUARDED: safeguarded_weights(summary, spectra),
        NO_SOURCE_MEANS: np.eye(len(truth.counts))[TARGET],
        ORACLE: limits(truth.scenario()).weights,
    }
    rules |= {name: _rule(summary, spectra, w) for name, w in weights.items()}
    alone = _summary(Sample(X[own], y[own], sample.domain[own], truth), pooled=True)
    rules[ALONE] = _rule(alone, estimate_spectra(alone), np.ones(1))
    for counts, name in PRESCRIBED.items():
        prescribed = estimate_spectra(summary, counts)
        rules[name] = _rule(summary, prescribed, _plug_in_weights(summary, prescribed))
    return {name: truth.error(*rule) for name, rule in rules.items()}


def intercepts(sample: Sample, rng: Generator) -> Errors:
    """Section 3.4. All four are scored on one test set, since an oracle is tuned on it."""
    summary, truth = _summary(sample, sample.truth.pooled), sample.truth
    spectra = estimate_spectra(summary)
    weights = _plug_in_weights(summary, spectra)
    coef, intercept = _rule(summary, spectra, weights)
    # A test row enters only through its score, which is normal.
    noise = np.sqrt(truth.variance(coef)) * rng.standard_normal((2, TEST_ROWS_PER_CLASS))
    positive, negative = np.sort(noise + np.array([[0.5], [-0.5]]) * (coef @ truth.mu[-1]))

    def test_error(threshold: Array) -> Array:
        missed = np.searchsorted(positive, threshold, "right")
        passed = TEST_ROWS_PER_CLASS - np.searchsorted(negative, threshold, "right")
        return (missed + passed) / (2 * TEST_ROWS_PER_CLASS)

    return {
        UNCORRECTED: test_error(-intercept),
        CORRECTED: test_error(-intercept - linear.correction(summary, weights)),
        BEST_IN_TRUTH: test_error(np.zeros(())),
        BEST_ON_TEST: test_error(np.concatenate([positive, negative])).min(),
    }


def _summary(sample: Sample, pooled: bool) -> Summary:
    domains = numbered_domains(sample.X, sample.y, sample.domain - sample.domain.min())
    parts = [(domains.residuals, domains.dof.sum())] if pooled else zip(domains.blocks, domains.dof)
    n_top, n_bottom = (count + SPARE_EIGENPAIRS for count in TRUE_COUNTS)
    covariances = tuple(sample_covariance(rows, dof, n_top, n_bottom) for rows, dof in parts)
    return Summary(sample.X.shape[1], domains.counts, domains.means, covariances)


def _plug_in_weights(summary: Summary, spectra: Spectra) -> Array:
    """A-hat^-1 u-hat. Unlike (14) and (24), it exists even where A-hat is indefinite."""
    u, A, _ = spiked.plug_in(summary, spectra)
    return np.asarray(np.linalg.solve(A, u), float)


def _rule(summary: Summary, spectra: Spectra, weights: Array) -> tuple[Array, Array]:
    return linear.combine(summary, spiked.directions(summary, spectra), weights)

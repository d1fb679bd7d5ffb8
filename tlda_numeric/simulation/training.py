"""Simulate TLDA-O or TLDA-E in a scenario, and score each replication by equation (1)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..asymptotics.limits import limits
from ..asymptotics.weights import checked_weights
from ..parallel import Progress
from ..rules import linear, spiked
from ..rules.safeguards import safeguarded_weights
from ..rules.spectrum_estimation import estimate_spectra
from ..sampling.design import Design, Draw, check_has_eigenvector, design, spike_needs
from ..sampling.noise import Law, law_for
from ..sampling.replicate import replicate
from ..scenario import Scenario
from ..scenario.assumptions import MAX_P, whole_number
from ..scenario.spectrum import LARGEST_EXACT_P

SPARE_EIGENPAIRS = 3
"""Drawn beyond the true spikes at each end, so that estimating can find false ones."""

_ESTIMATED_WEIGHTS = {"printed": spiked.printed_weights, "safeguarded": safeguarded_weights}


@dataclass(frozen=True)
class Simulation:
    """One row a replication. C is 1 if pooled, else K; spikes are padded with zeros.

    Attributes
    ----------
    errors : (reps,)
        Equation (1) on the target.
    weights : (reps, K)
    overlaps, outliers : (reps, C, r)
        (v_hat' v)^2 and the sample eigenvalue, for each spike. Where pooled covariances differ,
        these are the spikes of the averaged covariance, and at a large p an eigenvalue at the edge
        of the bulk is NaN.
    sampler : {"reduced", "lazy", "dense"}
    p : int

    Examples
    --------
    >>> from tlda import Domain
    >>> run = simulate(Scenario([2], [Domain(1, 1, 0, 1, [3], [[1]])] * 2), p=100, reps=50)
    >>> run.errors.shape, run.overlaps.shape, run.sampler
    ((50,), (50, 2, 1), 'reduced')
    """

    errors: Array
    weights: Array
    overlaps: Array
    outliers: Array
    sampler: str
    p: int

    def __repr__(self) -> str:
        reps = len(self.errors)
        spread = f" +- {self.errors.std(ddof=1) / np.sqrt(reps):.2g}" if reps > 1 else ""
        return (
            f"Simulation(mean error {self.errors.mean():.6g}{spread}, p={self.p}, reps={reps}, "
            f"sampler={self.sampler!r})"
        )


def simulate(
    scenario: Scenario,
    p: int,
    reps: int = 200,
    weights: ArrayLike | str = "optimal",
    seed: int | None = 0,
    sampler: str = "auto",
    noise: str | Law = "gaussian",
    n_jobs: int | None = None,
    *,
    corrected: bool = True,
    spectra: str = "known",
    deviations: str | Law = "gaussian",
    progress: Progress | None = None,
) -> Simulation:
    """Train the scenario's classifier on `reps` samples of dimension `p`.

    If the scenario is pooled and its covariances differ, TLDA-O's known spectrum is that of their
    average over all rows. The error is still that on the target's own covariance.

    Parameters
    ----------
    scenario : Scenario
    p : int
        Up to 10**15. Class sizes are round(p / gamma).
    reps : int
    weights : K numbers, "optimal", "printed" or "safeguarded"
        Fixed weights, the limit's w*, or plug-in weights: exactly as in (14) and (24), or with
        the classifiers' safeguards.
    seed : int or None
    sampler : {"auto", "reduced", "lazy", "dense"}
        "auto" takes the fastest one that is exact. Under Gaussian laws its cost does not grow
        with p.
    noise, deviations : str or function (rng, shape)
        The law of the entries of Z and of delta_k: "gaussian", "rademacher", "uniform",
        "exponential", "student_t", or any with mean 0 and variance 1.
    n_jobs : int, optional
        Workers; one, unless `joblib.parallel_config` says otherwise. It changes no number.
    corrected : bool
        Whether to add the correction of Propositions 1 and 2 to the intercept.
    spectra : {"known", "estimated"}
        Whether sigma^2 and the spikes are the true ones, or are estimated from each sample.
    progress : function (done, total), optional
        Called as the tasks finish.

    Raises
    ------
    ValueError
        If p is too small for the scenario or too large for the sampler, if the weights are
        undefined, if a spike lies within the range of the bands' levels, or if the scenario has
        covariance matrices.

    Examples
    --------
    >>> from tlda import Domain
    >>> scenario = Scenario([2], [Domain(1, 1, "1/4"), Domain(4, 2, "1/2")])
    >>> errors = simulate(scenario, p=10**12, reps=10).errors
    >>> bool(abs(errors - limits(scenario).error()).max() < 1e-5)
    True
    """
    plan = design_for_training(scenario, p, spectra, noise, deviations)
    statistic = partial(
        train_and_score,
        weights=_weights_for(scenario, weights),
        corrected=corrected,
        estimated=spectra == "estimated",
    )
    results, sampler = replicate(statistic, sampler, plan, reps, seed, n_jobs, progress)
    return Simulation(**results, sampler=sampler, p=plan.p)


def design_for_training(
    scenario: Scenario, p: float, spectra: str, noise: str | Law, deviations: str | Law
) -> Design:
    """The design whose draws `train_and_score` needs."""
    if not isinstance(scenario, Scenario):
        raise TypeError(f"expected a Scenario, such as Scenario.from_toml(path); got {scenario!r}")
    if scenario.matrices:
        raise ValueError(
            "TLDA-O and TLDA-E need spiked covariances, and this scenario has matrices. To "
            "simulate another rule on them, use `sample`"
        )
    if spectra not in ("known", "estimated"):
        raise ValueError(f'spectra must be "known" or "estimated"; got {spectra!r}')
    if spectra == "known":
        for covariance, spike in np.ndindex(scenario.population.spikes.shape):
            check_has_eigenvector(scenario.population, covariance, spike)
    needs = spike_needs(scenario, SPARE_EIGENPAIRS if spectra == "estimated" else 0)
    if whole_number("p", p, MAX_P) > LARGEST_EXACT_P:
        scenario = scenario.compressed
    return design(scenario, p, needs, law_for("noise", noise), law_for("deviations", deviations))


def _weights_for(scenario: Scenario, given: ArrayLike | str) -> Array | str:
    """K numbers, or the name of an estimator."""
    if not isinstance(given, str):
        weights = checked_weights(given, scenario.K)
        if weights.ndim > 1:
            raise ValueError(f"weights must be {scenario.K} numbers; got shape {weights.shape}")
        return weights
    if given not in ("optimal", *_ESTIMATED_WEIGHTS):
        names = '"optimal", "printed", "safeguarded"'
        raise ValueError(f"weights must be {names} or {scenario.K} numbers; got {given!r}")
    if scenario.K == 1:  # there is nothing to weigh
        return np.ones(1)
    return limits(scenario).weights if given == "optimal" else given


def train_and_score(
    draw: Draw, weights: Array | str, corrected: bool, estimated: bool
) -> dict[str, Array]:
    """The fields of `Simulation` for one batch."""
    seen = draw if draw.pooled is None else draw.as_pooled()
    summary = seen.summary
    spectra = estimate_spectra(summary) if estimated else seen.known_spectra()
    if isinstance(weights, str):
        weights = _ESTIMATED_WEIGHTS[weights](summary, spectra)
    unit = weights / np.abs(weights).max(axis=-1, keepdims=True)  # scale could only overflow
    coef, intercept = linear.combine(summary, spiked.directions(summary, spectra), unit)
    if corrected:
        # The noise of a mean grows with the target's mean variance, which an estimated sigma^2 is
        # taken to be. A known one is that of the base band, and may be an average over domains.
        truth = draw.population
        variance = truth.sigma2[-1] * truth.shares @ truth.levels[-1]
        level = 1.0 if estimated else variance / seen.population.sigma2[-1]
        intercept = intercept + level * linear.correction(summary, unit)
    outliers, vectors = seen.at_spikes()
    return {
        "errors": draw.error(coef, intercept),
        "weights": np.broadcast_to(weights, summary.mu_hat.shape[:2]),
        "overlaps": np.vecdot(vectors, seen.lifted(seen.population.directions)) ** 2,
        "outliers": outliers,
    }

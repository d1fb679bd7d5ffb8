"""The distribution of the paper's error at one p, for the usual weights, beside its limit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..asymptotics.limits import limits
from ..parallel import Progress
from ..sampling.design import Draw
from ..sampling.replicate import replicate
from ..scenario import Scenario
from .training import design_for_training, train_and_score

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class ErrorRow(NamedTuple):
    """`limit` is None where the paper's results do not give one. `spread` is the deviation."""

    limit: float | None
    mean: float
    standard_error: float
    spread: float
    quantiles: dict[float, float]


class ErrorTable(NamedTuple):
    rows: dict[str, ErrorRow]
    sampler: str
    p: int


def error_table(
    scenario: Scenario,
    p: float,
    reps: int,
    seed: int,
    noise: str,
    spectra: str,
    corrected: bool,
    progress: Progress | None = None,
) -> ErrorTable:
    """All rows come from the same samples. The arguments are those of `simulate`."""
    plan = design_for_training(scenario, p, spectra, noise, "gaussian")
    weights: dict[str, Array | str] = {"target_only": np.eye(scenario.K)[-1]}
    if scenario.K > 1:
        weights = {"plug_in": "safeguarded", "equal": np.ones(scenario.K), **weights}
    found = limits(scenario)
    if scenario.K > 1 and found.u.any():
        weights = {"optimal": found.weights} | weights
    limit_errors = {
        name: float(found.error(w, corrected))
        for name, w in weights.items()
        if not isinstance(w, str)
    }
    can_estimate = scenario.bulk == "white" and plan.pooled is None
    if can_estimate:  # unless a spike is sub-critical
        can_estimate = not ((found.parameters["a"] == 0) & (found.parameters["lam"] != 0)).any()
    if "optimal" in limit_errors and can_estimate and not scenario.correlation:  # Theorems 3 and 5
        limit_errors["plug_in"] = limit_errors["optimal"]
    if spectra == "estimated" and not can_estimate:
        limit_errors = {}

    statistic = partial(_errors, weights, corrected, spectra == "estimated")
    errors, sampler = replicate(statistic, "auto", plan, reps, seed, progress=progress)
    rows = {name: _row(errors[name], limit_errors.get(name)) for name in weights}
    return ErrorTable(rows, sampler, plan.p)


def _errors(
    weights: dict[str, Array | str], corrected: bool, estimated: bool, draw: Draw
) -> dict[str, Array]:
    return {
        name: train_and_score(draw, w, corrected, estimated)["errors"]
        for name, w in weights.items()
    }


def _row(errors: Array, limit: float | None) -> ErrorRow:
    spread = float(errors.std(ddof=1))
    quantiles = dict(zip(QUANTILES, np.quantile(errors, QUANTILES).tolist()))
    return ErrorRow(limit, float(errors.mean()), spread / len(errors) ** 0.5, spread, quantiles)

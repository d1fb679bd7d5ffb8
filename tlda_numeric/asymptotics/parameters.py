"""A scenario, or a grid of variations on it, as the arguments of generated formulas.

The *inputs* are what a grid may vary. All other parameters follow from them and the scenario.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..generated import formulas
from ..runtime.matrices import as_objects
from ..scenario import Scenario
from ..scenario.assumptions import check_range
from .pooled_spikes import pooled_spikes

_FEATURE_AXES = {"Sigma": 2, "mu": 1, "mu_bar": 1}


def parameters_of(scenario: Scenario, names: Collection[str]) -> dict[str, Any]:
    """Those of `limits(scenario).parameters` with these names, also where `limits` has none.

    Matrices and their vectors are objects, which keep their eigenvectors from call to call.
    """
    has_pooled = any(name.endswith("_pooled") for name in names)
    found = all_parameters(scenario, inputs_of(scenario, {})[0], has_pooled)
    return {
        name: as_objects(value, _FEATURE_AXES[name]) if name in _FEATURE_AXES else value
        for name, value in found.items()
        if name in names
    }


def with_whole_classes(scenario: Scenario, inputs: dict[str, Array], p: int) -> dict[str, Array]:
    rows = {name: np.round(p / inputs[name]) for name in ("gamma_pos", "gamma_neg")}
    if p <= scenario.frame or any((count < 2).any() for count in rows.values()):
        raise ValueError(
            f"p = {p} is too small: it must exceed the scenario's {scenario.frame} coordinates, "
            "and leave each class at least 2 rows"
        )
    return {name: p / count for name, count in rows.items()}


def for_target(
    scenario: Scenario, target: Mapping[str, Any], grid: dict[str, Any]
) -> dict[str, Any]:
    """`grid`, and for each of `target` a last axis in which the sources keep their values."""
    for name, values in target.items():
        if name not in ("gamma_pos", "gamma_neg", "alpha2") or name in grid:
            raise ValueError(
                f"target cannot set {name!r}: it takes gamma_pos, gamma_neg and alpha2, "
                "unless they are also given for all domains"
            )
        sources = [float(getattr(domain, name)) for domain in scenario.domains[:-1]]
        grid = grid | {name: np.stack(np.broadcast_arrays(*sources, values), axis=-1)}
    return grid


def inputs_of(scenario: Scenario, grid: dict[str, Any]) -> tuple[dict[str, Array], dict[str, Any]]:
    """The scenario's parameters with the grid's in their place, and those arrays' leading axes."""
    population = scenario.population
    own = 0 if scenario.has_one_covariance else slice(None)
    inputs = {
        "gamma_pos": population.ratios[:, 0],
        "gamma_neg": population.ratios[:, 1],
        "alpha2": population.alpha2,
        "mu_bar": population.mu_bar[: scenario.frame],
        "sigma2": population.sigma2[own],
        "spikes": population.spikes[own],
    }
    shapes, fixed = {}, {"sigma2", "spikes", "mu_bar"} if scenario.matrices else set()
    for name, values in grid.items():
        if name not in inputs.keys() - fixed:
            free = ", ".join(x for x in inputs if x not in fixed)
            raise ValueError(f"cannot vary {name!r}; a grid may set {free}")
        array, last = np.array(values, float), inputs[name].shape
        shapes[name] = array.shape[: array.ndim - len(last)]
        if array.shape != shapes[name] + last:
            raise ValueError(f"{name} must end in axes of shape {last}; got shape {array.shape}")
        check_range(name, array)
        if name == "spikes" and (array[..., inputs[name] == 0] != 0).any():
            raise ValueError("spikes must stay 0 where the scenario's domain has no such spike")
        inputs[name] = array
    return inputs, shapes


def all_parameters(
    scenario: Scenario, inputs: dict[str, Array], with_pooled_spikes: bool = False
) -> dict[str, Any]:
    ratios = {name: inputs[name] for name in ("gamma_pos", "gamma_neg")}
    tau, Delta = formulas.tau_and_Delta(**ratios)
    gamma = (formulas.pooled_gamma if scenario.has_one_covariance else formulas.domain_gamma)(
        **ratios
    )
    found = ratios | {
        "K": scenario.K,
        "pooled": scenario.has_one_covariance,
        "alpha2": inputs["alpha2"],
        "correlation": np.array(scenario.correlation or np.eye(scenario.K), float),
        "tau": tau,
        "Delta": Delta,
        "gamma": gamma,
    }
    if matrices := scenario.matrices:
        found["Sigma"] = matrices.covariances[0 if scenario.has_one_covariance else slice(None)]
        if matrices.mu_bar is None:
            return found | {"mu": matrices.mu}
        return found | {"mu_bar": matrices.mu_bar, "mu_norm2": matrices.mu_bar @ matrices.mu_bar}
    found |= _of_spikes(scenario, inputs, gamma)
    if with_pooled_spikes or (scenario.pooled and not scenario.has_one_covariance):
        found |= pooled_spikes(
            scenario.population, gamma, inputs["sigma2"], inputs["spikes"], inputs["mu_bar"]
        )
    return found


def _of_spikes(scenario: Scenario, inputs: dict[str, Array], gamma: Array) -> dict[str, Any]:
    lam, mu_bar = inputs["spikes"], inputs["mu_bar"]
    population, own = scenario.population, 0 if scenario.has_one_covariance else slice(None)
    directions, level = population.directions[own, :, : scenario.frame], population.levels[own]
    signal = scenario.signal_by_band(mu_bar)
    if scenario.bulk != "white":
        bulk = {"share": population.shares, "level": level}
        if scenario.spectrum:  # the same digits, at a cost that a grid can afford
            bulk["level"], bulk["share"], _ = scenario.spectrum.finest.table
        a, theta = formulas.overlap_and_outlier_on_bands(lam=lam, gamma=gamma, **bulk)
    else:
        a = formulas.overlap(lambda_j=lam, gamma=gamma[..., None])
        theta = formulas.outlier(lambda_j=lam, gamma=gamma[..., None])
    return {
        "sigma2": np.asarray(inputs["sigma2"]),
        "lam": lam,
        "a": a,
        "b": formulas.shrinkage(lambda_j=lam),
        "theta": theta,
        "mu_norm2": np.asarray(signal.sum(axis=-1)),
        "m": np.tensordot(mu_bar, directions, (-1, -1)),
        "R": np.tensordot(directions, directions, (-1, -1)),
        "share": population.shares,
        "level": level,
        "signal": signal,
    }

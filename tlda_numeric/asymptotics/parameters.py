"""A scenario, or a grid of variations on it, as the arguments of generated formulas.

The *inputs* are what a grid may vary. All other parameters follow from them and the scenario.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..generated import formulas
from ..scenario import Scenario
from ..scenario.assumptions import check_range


def parameters_of(scenario: Scenario) -> dict[str, Any]:
    """As `limits(scenario).parameters`, also where the paper's own rules are not defined."""
    return all_parameters(scenario, inputs_of(scenario, {})[0])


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
    own = 0 if scenario.pooled else slice(None)
    inputs = {
        "gamma_pos": population.ratios[:, 0],
        "gamma_neg": population.ratios[:, 1],
        "alpha2": population.alpha2,
        "mu_bar": population.mu_bar[: scenario.frame],
        "sigma2": population.sigma2[own],
        "spikes": population.spikes[own],
    }
    shapes = {}
    for name, values in grid.items():
        if name not in inputs:
            raise ValueError(f"cannot vary {name!r}; a grid may set {', '.join(inputs)}")
        array, last = np.array(values, float), inputs[name].shape
        shapes[name] = array.shape[: array.ndim - len(last)]
        if array.shape != shapes[name] + last:
            raise ValueError(f"{name} must end in axes of shape {last}; got shape {array.shape}")
        check_range(name, array)
        if name == "spikes" and (array[..., inputs[name] == 0] != 0).any():
            raise ValueError("spikes must stay 0 where the scenario's domain has no such spike")
        inputs[name] = array
    return inputs, shapes


def all_parameters(scenario: Scenario, inputs: dict[str, Array]) -> dict[str, Any]:
    ratios = {name: inputs[name] for name in ("gamma_pos", "gamma_neg")}
    tau, Delta = formulas.tau_and_Delta(**ratios)
    gamma = (formulas.pooled_gamma if scenario.pooled else formulas.domain_gamma)(**ratios)
    lam, mu_bar = inputs["spikes"], inputs["mu_bar"]
    population, own = scenario.population, 0 if scenario.pooled else slice(None)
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
    return ratios | {
        "K": scenario.K,
        "pooled": scenario.pooled,
        "alpha2": inputs["alpha2"],
        "correlation": np.array(scenario.correlation or np.eye(scenario.K), float),
        "sigma2": np.asarray(inputs["sigma2"]),
        "tau": tau,
        "Delta": Delta,
        "gamma": gamma,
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

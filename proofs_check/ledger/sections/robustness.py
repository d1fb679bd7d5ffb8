"""Slow claims: the limits need only four moments, and survive estimating the spectrum."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from tlda_numeric.interface import SPARE_EIGENPAIRS, Array, Law, Shape, spike_needs

from ...convergence.ladder import Sampling
from ...scenarios import built_in
from ..claim import Claim, Evidence, Setting
from ..facts import Fact
from .eigenvectors import overlap_quantities
from .theorems import CASES, converges, defining_quantities, error_quantity, weight_quantities

_EFFORT = {"homogeneous": 1, "heterogeneous": 6}  # with close spikes, the limit sets in late
_HEAVY_TAILS = ("exponential", "student_t")  # they need half as much again


def lopsided_coin(rng: Generator, shape: Shape) -> Array:
    """A law as a user would write one: 2 with chance 1/5, else -1/2."""
    return np.where(rng.random(shape) < 0.2, 2.0, -0.5)


def _universal(setting: Setting, noise: str | Law, deviations: str | Law) -> Iterator[Fact]:
    for name, classifier in CASES.items():
        scenario = built_in(name)
        effort = _EFFORT[name] * (1.5 if noise in _HEAVY_TAILS else 1)
        yield converges(
            classifier,
            scenario,
            *overlap_quantities(classifier.model),
            *defining_quantities(classifier),
            error_quantity(classifier, scenario, corrected=True),
            sampling=Sampling(noise=noise, deviations=deviations, effort=effort),
        )


def _estimated(setting: Setting, name: str) -> Iterator[Fact]:
    scenario, classifier = built_in(name), CASES[name]
    quantities = weight_quantities(classifier, "printed", estimated=True)
    needs = spike_needs(scenario, SPARE_EIGENPAIRS)
    yield converges(classifier, scenario, *quantities, needs=needs, sampling=Sampling(effort=0.9))


_LAWS: dict[str, tuple[str, str | Law, str | Law]] = {
    "rademacher": ("Rademacher noise", "rademacher", "gaussian"),
    "uniform": ("uniform noise", "uniform", "gaussian"),
    "exponential": ("centred exponential noise", "exponential", "gaussian"),
    "student-t": ("Student t noise with 6 degrees of freedom", "student_t", "gaussian"),
    "own": ("a user's own generator, a lopsided coin", lopsided_coin, "gaussian"),
    "deviations": ("centred exponential deviations", "gaussian", "exponential"),
}

CLAIMS = [
    Claim(
        f"universality-{name}",
        "Assumptions 1 and 2",
        f"Theorems 1, 2 and 4 with {title}",
        [r"a_j, \; u, \; A, \; \Omega \text{ and the error keep their limits}"],
        Evidence.SIMULATED,
        partial(_universal, noise=noise, deviations=deviations),
        slow=True,
    )
    for name, (title, noise, deviations) in _LAWS.items()
] + [
    Claim(
        f"estimated-spectra-{name}",
        f"Remark after Theorem {theorem}",
        "The plug-in weights converge when the noise level and the spikes are estimated",
        [r"\widehat{w}^{*} - w^{*} \to 0"],
        Evidence.SIMULATED,
        partial(_estimated, name=name),
        slow=True,
    )
    for name, theorem in zip(CASES, (3, 5))
]

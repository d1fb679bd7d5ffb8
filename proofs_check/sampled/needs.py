"""What a sampler must compute for some concrete forms: eigenvectors, or whole samples."""

from collections.abc import Iterable

import numpy as np
import sympy as sp

from tlda_numeric import Scenario
from tlda_numeric.interface import Codes, Mask, Need, Population, check_has_eigenvector
from tlda_theory.interface import atoms, forms, nodes

_POOLED = (atoms.PooledProjector, atoms.PooledCorrectedCovariance)


def needs_of(scalars: Iterable[sp.Expr], scenario: Scenario) -> tuple[Need, ...]:
    """One for each covariance, and a last one if the forms name the pooled eigenvectors."""
    population, parts = scenario.population, list(nodes(*scalars))
    has_eigenvector = np.zeros(population.spikes.shape, bool)
    whole = [False] * len(population.spikes)
    for node in parts:
        match node:
            case atoms.SampleProjector():
                has_eigenvector[node.covariance_number - 1, node.spike - 1] = True
            case atoms.CorrectedCovariance():
                has_eigenvector[node.covariance_number - 1] = True
            case atoms.SampleCovariance():
                whole[node.covariance_number - 1] = True
    for covariance, spike in np.argwhere(has_eigenvector):
        check_has_eigenvector(population, covariance, spike)
    needs = tuple(map(_need, has_eigenvector, population.sides, whole))
    if any(isinstance(node, _POOLED) for node in parts):
        return (*needs, _pooled_need(parts, population))
    return needs


def _pooled_need(parts: list[sp.Basic], population: Population) -> Need:
    (sides,) = population.as_pooled().sides
    has_eigenvector = np.zeros(len(sides), bool)
    sees_eigenvalues = False
    for node in parts:
        match node:
            case atoms.PooledProjector():
                has_eigenvector[node.spike - 1] = True
            case atoms.PooledCorrectedCovariance():
                has_eigenvector[:] = True
            case forms.Trace():  # such as that of P_hat_pooled[j] S_pooled
                sees_eigenvalues |= node.has(*_POOLED) and node.has(atoms.SampleCovariance)
    return _need(has_eigenvector, sides, sees_eigenvalues)


def _need(has_eigenvector: Mask, sides: Codes, whole: bool) -> Need:
    """Eigenvectors are found from each end of the spectrum inwards, through the last one wanted."""
    ends = has_eigenvector[sides > 0], has_eigenvector[sides < 0][::-1]
    n_top, n_bottom = (int(np.flatnonzero(wanted).max(initial=-1)) + 1 for wanted in ends)
    return Need(n_top, n_bottom, whole)

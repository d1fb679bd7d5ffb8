"""What the paper's own Figure 1 would have caught.

There mu_bar and the spike directions are random, so every spike term is of order 1/p. A fault
counts as caught if it moves the curve, at the largest p, by three standard errors.
"""

from collections.abc import Callable

import numpy as np

from tlda_numeric import Domain, Scenario, limits, simulate
from tlda_numeric.interface import Array

from .mutants import INTACT, Inputs, Mutant

P, REPLICATIONS, TEST_ROWS = 400, 1000, 1000
_SPIKES, _ALPHAS = (3, -0.8, -0.9), (0.2, 0.5, 1)
VISIBLE_SHIFT = 3  # standard errors


class FigureOne:
    """`tables` gives the limit "error" with a mutant's fault in it."""

    def __init__(
        self,
        tables: Callable[[Mutant, Inputs], dict[str, Array]],
        pooled: bool,
        rng: np.random.Generator,
    ) -> None:
        self._tables = tables
        domains = [Domain(1, 1, alpha**2, 1, _SPIKES, np.eye(3)) for alpha in _ALPHAS]
        typical = Scenario([0, 0, 0, 1], domains, "pooled" if pooled else "per_domain")

        mu_bar = rng.standard_normal((REPLICATIONS, P)) / np.sqrt(P)
        owners = 1 if pooled else len(domains)
        V = np.linalg.qr(rng.standard_normal((REPLICATIONS, owners, P, 3)))[0].mT
        m = np.einsum("nkjp,np->nkj", V, mu_bar)
        self._inputs = limits(typical).parameters | {
            "w": np.ones(len(domains)),
            "mu_norm2": np.vecdot(mu_bar, mu_bar),
            "m": m[:, 0] if pooled else m,
            "R": np.einsum("nkjp,nqlp->nkjql", V, V, optimize=True),
        }

        errors = tables(INTACT, self._inputs)["error"]
        self._curve = errors.mean()
        training = simulate(typical, P, 200, self._inputs["w"], int(rng.integers(2**32)), n_jobs=1)
        testing = self._curve * (1 - self._curve) / TEST_ROWS
        variance = errors.var() + training.errors.var() + testing
        self._standard_error = float(np.sqrt(variance / REPLICATIONS))

    def shift(self, mutant: Mutant) -> float:
        """How far the fault moves the curve, in standard errors; infinite if it is undefined."""
        curve = self._tables(mutant, self._inputs)["error"].mean()
        shift = float(abs(curve - self._curve) / self._standard_error)
        return shift if np.isfinite(curve) else np.inf

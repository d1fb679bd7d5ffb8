"""Random pairs of a form and a scenario, from a seed: the true claims of `false_alarms`."""

from fractions import Fraction
from math import exp, log, sqrt
from random import Random
from typing import NamedTuple

import numpy as np
import sympy as sp

from tlda_numeric import Band, Domain, Scenario
from tlda_theory import LinearRule, Model, trace
from tlda_theory.model.forms import Form

FRAME = 3
LARGEST_SPIKE, RIDGES = 100, (0.01, 100)


class RandomClaim(NamedTuple):
    kind: str
    form: sp.Expr
    scenario: Scenario


def random_claim(seed: int) -> RandomClaim:
    rng = Random(seed)
    scenario = _scenario(rng)
    writer = _FormWriter(rng, scenario)
    kinds = {
        "a word between two vectors": writer.word,
        "a squared norm": writer.squared_norm,
        "a rule's error": writer.error,
        "a ratio": writer.ratio,
        "a trace over p": writer.trace_over_p,
        "a trace of finite rank": writer.finite_trace,
    }
    (kind,) = rng.choices(list(kinds), weights=(8, 3, 4, 2, 2, 1))
    return RandomClaim(kind, kinds[kind](), scenario)


def _log_uniform(rng: Random, low: float, high: float) -> Fraction:
    """With two significant digits, so that exact arithmetic stays quick."""
    return Fraction(f"{exp(rng.uniform(log(low), log(high))):.1e}")


def _rotation(rng: Random) -> list[list[Fraction]]:
    normal = np.array([Fraction(rng.randint(1, 3) * rng.choice((1, -1))) for _ in range(FRAME)])
    return (np.eye(FRAME, dtype=int) - 2 * np.outer(normal, normal) / (normal @ normal)).tolist()


def _scenario(rng: Random) -> Scenario:
    K = rng.choice((1, 2, 2, 3, 3))
    pooled = rng.random() < 0.3
    ratios = [(_log_uniform(rng, 0.4, 8), _log_uniform(rng, 0.4, 8)) for _ in range(K)]
    rows = [1 / positive + 1 / negative for positive, negative in ratios]
    bands = [
        Band(
            Fraction(rng.randint(1, 3), 8),
            [_log_uniform(rng, 0.3, 3) for _ in range(1 if pooled else K)] * (K if pooled else 1),
            Fraction(rng.randint(0, 2), 2),
        )
        for _ in range(rng.choice((0, 0, 0, 1, 2)))
    ]

    def covariance(k: int) -> dict:
        gamma = float(1 / (sum(rows) if pooled else rows[k]))
        levels = [1, *(band.level[k] for band in bands)]
        # From just above the bulk, which is sub-critical, to the largest.
        least = max(levels) * (1 + 0.5 * sqrt(gamma)) - 1
        spikes = {_log_uniform(rng, least, LARGEST_SPIKE) for _ in range(rng.choice((0, 1, 1, 2)))}
        if gamma < 0.6 and rng.random() < 0.3:
            spikes.add(min(levels) * _log_uniform(rng, 0.02, 0.2) - 1)
        directions = _rotation(rng)[: len(spikes)]
        return {"sigma2": _log_uniform(rng, 0.5, 2), "spikes": spikes, "directions": directions}

    covariances = [covariance(0)] * K if pooled else [covariance(k) for k in range(K)]
    domains = [
        Domain(*pair, Fraction(rng.randint(0, 4), 4), **own)
        for pair, own in zip(ratios, covariances)
    ]
    shared = Fraction(rng.choice((0, 0, 0, 0, 1, 3)), 4)
    correlation = [[1 if k == other else shared for other in range(K)] for k in range(K)]
    mu_bar = [Fraction(rng.randint(-4, 4), 2) for _ in range(FRAME)] + [1]
    return Scenario(mu_bar, domains, "pooled" if pooled else "per_domain", bands, correlation)


class _FormWriter:
    def __init__(self, rng: Random, scenario: Scenario) -> None:
        self._rng, self._scenario = rng, scenario
        options = {"bulk": "general"} if scenario.bands else {}
        options |= {"deviations": "correlated"} if scenario.correlation else {}
        self._m = Model(scenario.spike_counts, scenario.covariance, **options)

    def word(self) -> sp.Expr:
        return self._vector().T @ self._product(1, 4) @ self._vector()

    def squared_norm(self) -> sp.Expr:
        d = self._product(1, 2) @ self._vector()
        return d.T @ self._m.Sigma[self._domain()] @ d

    def error(self) -> sp.Expr:
        m = self._m
        sources = self._rng.sample(list(m.domains), self._rng.randint(1, min(m.K, 2)))
        direction = sum(self._operator() @ m.mu_hat[k] for k in sources)
        return LinearRule(direction).error_form(corrected=False)

    def ratio(self) -> sp.Expr:
        d = self._operator() @ self._m.mu_hat[self._domain()]
        return (self._vector().T @ d) / sp.sqrt(d.T @ d)

    def trace_over_p(self) -> sp.Expr:
        return trace(self._product(1, 3)) / self._m.p

    def finite_trace(self) -> sp.Expr:
        return trace(self._operator() @ (self._vector() @ self._vector().T) @ self._operator())

    def _domain(self) -> int:
        return self._rng.choice(self._m.domains)

    def _vector(self) -> Form:
        m, k = self._m, self._domain()
        choices = [m.mu_hat[k]] * 4 + [m.mu[k], m.mu_bar, m.mean_hat[+1, k], m.noise[-1, k]]
        return self._rng.choice(choices + [m.v[j + 1, k] for j in range(m.r[k])])

    def _product(self, fewest: int, most: int) -> Form:
        product = self._operator()
        for _ in range(self._rng.randint(fewest, most) - 1):
            product = self._operator() @ product
        return product

    def _operator(self) -> Form:
        m, k, rng = self._m, self._domain(), self._rng
        ridge = sp.Rational(_log_uniform(rng, *RIDGES)) * m.I
        gamma = self._scenario.population.gamma[0 if self._scenario.pooled else k - 1]
        choices = [(m.S[k] + ridge).inv()] * 5 + [m.S[k], m.S[k], m.Sigma[k], m.Sigma[k].inv()]
        choices.append((m.S[k] / 2 + m.S[self._domain()] + ridge).inv())
        if not 0.85 < gamma < 1.2:
            choices.append(m.S[k].inv() if gamma < 1 else m.S[k].pinv())
        if m.r[k]:
            choices += [m.Sigma_hat[k].inv(), m.P_hat[rng.randint(1, m.r[k]), k]]
        return rng.choice(choices)

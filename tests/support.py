"""Strategies for whole scenarios, exact reference values, and an oracle for limits."""

import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from hypothesis import settings
from hypothesis import strategies as st

from tlda_numeric import Domain, Scenario
from tlda_theory import trace

ROOT = Path(__file__).parent.parent
SCENARIOS = ROOT / "proofs_check" / "scenarios"
CASES = ("homogeneous", "heterogeneous")
FRAME = 4

needs_pdflatex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="pdflatex is not installed"
)


def expected(case):
    return json.loads((ROOT / "tests" / "data" / f"{case}.expected.json").read_text())


def banded_reference_forms(n):
    """The forms of `expected("banded")`, in its order, in the model `n`."""
    S, x, Sigma = n.S, n.mu_hat, n.Sigma[3]

    def Q(k, ridge=1):
        return (S[k] + ridge * n.I).inv()

    M = (S[1] / 4 + S[2] / 4 + S[3] / 2 + n.I / 2).inv()
    return [
        n.mu[3].T @ Q(3) @ x[3],
        x[3].T @ Q(3) @ Sigma @ Q(3) @ x[3],
        x[3].T @ S[3].inv() @ Sigma @ S[3].inv() @ x[3],
        x[1].T @ Q(1) @ Q(2, 0.5) @ Q(1) @ x[1],
        n.mu_bar.T @ S[1] @ S[2] @ S[1] @ n.mu_bar,
        x[3].T @ M @ Sigma @ M @ x[3],
        trace(Q(1) @ S[3] @ Q(1, 2) @ S[3]) / n.p,
    ]


def rational(table):
    return sp.ImmutableMatrix(table).applyfunc(sp.Rational)


def tlda(*arguments, cwd):
    command = [sys.executable, "-m", "tlda", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=280)


def compile_latex(text, folder):
    """The log of pdflatex, which must succeed."""
    (folder / "doc.tex").write_text(text)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "doc.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    return result.stdout


def quarters(low, high):
    return st.integers(low, high).map(lambda n: Fraction(n, 4))


@st.composite
def frames(draw):
    """A rational orthogonal matrix, by reflecting twice."""
    rows = np.array(np.eye(FRAME, dtype=int).tolist(), object) * Fraction(1)
    for _ in range(2):
        normal = np.array(
            draw(st.lists(st.integers(-3, 3), min_size=FRAME, max_size=FRAME)), object
        )
        if normal.any():
            rows = rows - np.outer(rows @ normal, normal) * Fraction(2, normal @ normal)
    return rows.tolist()


@st.composite
def covariances(draw, gamma, subcritical):
    """Spikes well clear of the threshold, or also well inside it."""
    root = Fraction(np.sqrt(float(gamma))).limit_denominator(50)
    choices = [root * Fraction(3, 2) + Fraction(1, 4), 2 * root + 2, 3 * root + 7]
    if root < Fraction(3, 4):
        choices += [-(1 + 2 * root) / 3, -(9 + root) / 10]
    if subcritical:
        choices += [root / 2, -min(root, 1) / 2]
    spikes = draw(st.lists(st.sampled_from(choices), max_size=3, unique=True))
    directions = draw(frames())[: len(spikes)]
    return {"sigma2": draw(quarters(1, 12)), "spikes": spikes, "directions": directions}


@st.composite
def scenarios(draw, subcritical=False, most_domains=6, pooled=None):
    """Both cases; upper, lower and no spikes; p > n; unbalanced classes; unequal noise levels."""
    K = draw(st.integers(2, most_domains))
    pooled = draw(st.booleans()) if pooled is None else pooled
    ratios = [(draw(quarters(1, 24)), draw(quarters(1, 24))) for _ in range(K)]
    gammas = [1 / (1 / pos + 1 / neg) for pos, neg in ratios]
    if pooled:
        shapes = [draw(covariances(1 / sum(1 / gamma for gamma in gammas), subcritical))] * K
    else:
        shapes = [draw(covariances(gamma, subcritical)) for gamma in gammas]
    domains = [Domain(*pair, draw(quarters(0, 8)), **shape) for pair, shape in zip(ratios, shapes)]
    mu_bar = [draw(quarters(1, 8)), *(draw(quarters(-8, 8)) for _ in range(FRAME - 1))]
    return Scenario(mu_bar, domains, "pooled" if pooled else "per_domain")


def weights_for(scenario):
    entries = st.lists(st.integers(-3, 3), min_size=scenario.K, max_size=scenario.K)
    return entries.filter(any)


class LimitSpace:
    """The limit as explicit vectors and matrices, with each noise on an axis of its own.

    It shares no code with the calculus. `number` is the arithmetic: float, or mpmath's mpf.
    """

    def __init__(self, scenario, number=float):
        def real(x):
            x = Fraction(x)
            return number(x.numerator) / number(x.denominator)

        size = scenario.frame + 3 * scenario.K + sum(scenario.spike_counts)
        dtype = float if number is float else object
        self.I = np.eye(size).astype(dtype)
        axes = iter(self.I[scenario.frame :])

        def lifted(vector):
            return np.array([*map(real, vector), *[real(0)] * (size - len(vector))], dtype)

        self.mu_bar = lifted(scenario.mu_bar)
        self.delta, self.mu, self.mu_hat, self.mean_hat = {}, {}, {}, {}
        self.v, self.P, self.P_hat, self.Sigma, self.Sigma_hat, self.precision = (
            {} for _ in range(6)
        )
        rows = [1 / real(d.gamma_pos) + 1 / real(d.gamma_neg) for d in scenario.domains]
        for k, domain in enumerate(scenario.domains, 1):
            sigma2, gamma = real(domain.sigma2), 1 / (sum(rows) if scenario.pooled else rows[k - 1])
            self.delta[k] = real(domain.alpha2) ** 0.5 * next(axes)
            self.mu[k] = self.mu_bar + self.delta[k]
            for side, ratio in ((1, domain.gamma_pos), (-1, domain.gamma_neg)):
                noise = (sigma2 * real(ratio)) ** 0.5 * next(axes)
                self.mean_hat[side, k] = side * self.mu[k] / 2 + noise
            self.mu_hat[k] = self.mean_hat[1, k] - self.mean_hat[-1, k]
            self.Sigma[k] = self.Sigma_hat[k] = self.I * sigma2
            self.precision[k] = self.I / sigma2
            for j, (lam, v) in enumerate(zip(map(real, domain.spikes), domain.directions), 1):
                a = (lam**2 - gamma) / (lam * (lam + gamma)) if lam**2 > gamma else real(0)
                self.v[j, k] = v = lifted(v)
                v_hat = a**0.5 * v + (1 - a) ** 0.5 * next(axes)
                self.P[j, k] = np.outer(v, v)
                shared = scenario.pooled and k > 1
                self.P_hat[j, k] = self.P_hat[j, 1] if shared else np.outer(v_hat, v_hat)
                self.Sigma[k] = self.Sigma[k] + self.P[j, k] * (sigma2 * lam)
                self.Sigma_hat[k] = self.Sigma_hat[k] + self.P_hat[j, k] * (sigma2 * lam)
                self.precision[k] = self.precision[k] - self.P_hat[j, k] * (
                    lam / (1 + lam) / sigma2
                )


def two(g=1, spikes=(), mu_bar=(2,)):
    """Two equal domains with no deviations, and with any spike along the first coordinate."""
    domain = Domain(g, g, 0, spikes=spikes, directions=[[1]] * len(spikes))
    return Scenario(mu_bar, [domain, domain])


def examples(usual):
    """`usual` examples; under `--hypothesis-profile=thorough`, 5,000."""
    return settings(max_examples=max(usual, settings().max_examples))

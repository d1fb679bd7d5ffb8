"""A new classifier: shrink every spike by the same t. Derive it, check it, and find the best t."""

from pathlib import Path

import numpy as np
import sympy as sp

from tlda import LinearRule, Model, Scenario, check_limit, latex, limits, to_numpy

m, t = Model(), sp.Symbol("t")


def direction(k):
    spikes = m.sum_spikes(k, lambda j: m.P_hat[j, k])
    return m.w[k] * (m.I - t * spikes) @ m.mu_hat[k] / m.sigma2[k]


rule = LinearRule(m.sum(direction))
print(latex(rule.u))

study = Scenario.from_toml(Path(__file__).with_name("study.toml"))
print(check_limit(rule.error_form(), study, values={m.w: [1, 1, 1], t: 0.5}))

paper, strengths = limits(study), np.linspace(0, 1, 101)
weights = to_numpy(rule.weights)(**paper.parameters, t=strengths)
errors = to_numpy(rule.error)(**paper.parameters, t=strengths, w=weights)
best = errors.argmin()
print(f"t = {strengths[best]:.2f} gives {errors[best]:.4f}; TLDA-E gives {paper.error():.4f}")

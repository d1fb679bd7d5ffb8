"""The README's plot: the variance of TLDA-E against its limit, and against two near misses."""

import sys

import matplotlib.pyplot as plt

from tlda import built_in, check_limit, heterogeneous

scenario, values = built_in("heterogeneous"), {heterogeneous.model.w: [1, 1, 1]}
claims = {"the derived limit": 1, "a claim off by 0.01%": 1.0001, "a claim off by 1%": 1.01}

figure, axes = plt.subplots(figsize=(7.5, 3.2), layout="constrained")
for label, factor in claims.items():
    claim = factor * heterogeneous.variance
    verdict = check_limit(heterogeneous.variance_form, scenario, claim, values=values)
    axes.loglog(verdict.p, verdict.distance, "o-", markersize=4, label=f"{label}: {verdict.status}")
axes.set(xlabel="dimension p", ylabel="RMS distance from the claim", title="Theorem 4, simulated")
axes.legend(frameon=False)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1] if sys.argv[1:] else "convergence.png", dpi=100)

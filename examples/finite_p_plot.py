"""The manual's plot: the error's mean and 90% range against p, derived and simulated."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from tlda import built_in, limits, simulate

WEIGHTS, SIMULATED_AT = [1, 1, 1], [48, 96, 192, 384, 768]
dimensions = 6 * np.geomspace(8, 128, 20).round().astype(int)  # so that class sizes are whole

figure, panels = plt.subplots(1, 2, figsize=(8.5, 3.2), layout="constrained")
for axes, name in zip(panels, ("homogeneous", "heterogeneous")):
    scenario = built_in(name)
    derived = [limits(scenario, p=p).expected_error(WEIGHTS) for p in dimensions]
    low, mean, high = np.array([(x.low, x.mean, x.high) for x in derived]).T
    axes.fill_between(dimensions, low, high, alpha=0.2, linewidth=0, label="derived 90% range")
    axes.plot(dimensions, mean, label="derived mean")
    axes.axhline(limits(scenario).error(WEIGHTS), color="grey", linestyle=":", label="limit")

    errors = np.array([simulate(scenario, p, 4000, WEIGHTS).errors for p in SIMULATED_AT])
    ends = np.abs(np.quantile(errors, [0.05, 0.95], axis=1) - errors.mean(axis=1))
    axes.errorbar(
        SIMULATED_AT,
        errors.mean(axis=1),
        ends,
        fmt="ko",
        markersize=3,
        capsize=3,
        linewidth=1,
        label="simulated",
    )
    axes.set(xscale="log", xlabel="dimension p", title=name)
    axes.set_xticks(SIMULATED_AT, map(str, SIMULATED_AT))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
panels[0].set_ylabel("error")
panels[0].legend(frameon=False, ncols=2, fontsize="small")
figure.savefig(sys.argv[1] if sys.argv[1:] else "finite_p.png", dpi=100)

"""TLDA-O against TLDA-E, as the sources' spike turns away from the target's."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from tlda import Domain, Scenario, limits, simulate

CLASSIFIERS = {"TLDA-O, one pooled covariance": "pooled", "TLDA-E, one for each site": "per_domain"}


def study(degrees, covariance):
    turned = [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    source = Domain(3, 3, 0.5, spikes=[6], directions=[turned])
    target = Domain(6, 6, 0.5, spikes=[6], directions=[[1, 0]])
    return Scenario([2.5, 0, 2], [source, source, target], covariance)


angles, simulated_angles = np.linspace(0, 90, 31), np.linspace(0, 90, 7)
figure, axes = plt.subplots(figsize=(7.5, 3.4), layout="constrained")
curves = []
for label, covariance in CLASSIFIERS.items():
    curves.append(np.array([limits(study(angle, covariance)).error() for angle in angles]))
    (line,) = axes.plot(angles, curves[-1], label=label)
    runs = [simulate(study(x, covariance), p=6000, reps=30, seed=0) for x in simulated_angles]
    axes.plot(simulated_angles, [run.errors.mean() for run in runs], "o", color=line.get_color())
axes.fill_between(angles, *curves, where=curves[0] < curves[1], interpolate=True, alpha=0.15)
axes.set(
    xlabel="angle between the sources' spike and the target's, in degrees",
    ylabel="error on the target",
    title="Lines are the derived limits; points are simulated at p = 6,000",
)
axes.legend(frameon=False)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1] if sys.argv[1:] else "pool_or_not.png", dpi=100)

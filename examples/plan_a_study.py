"""How many target samples does a study need for an error of 25%, with and without its sources?"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tlda import Scenario, limits, simulate

P, GOAL, ASSURANCE = 200, 0.25, 0.9
study = Scenario.from_toml(Path(__file__).with_name("study.toml"))

per_class = np.arange(5, 2001)
grid = limits(study, p=P, target={"gamma_pos": P / per_class, "gamma_neg": P / per_class})
alone, transfer = (per_class[error <= GOAL][0] for error in (grid.target_only_error, grid.error()))
print(f"Samples a class for an error of {GOAL:.0%}: {alone} alone, {transfer} with the sources")

# About half of all training sets do worse than the limit. Ask that nine in ten reach the goal.
assured = per_class[grid.expected_error().quantile(ASSURANCE) <= GOAL][0]
print(f"With the sources, and {ASSURANCE:.0%} assurance: {assured}")

# The theory has known spectra and weights. See what estimating them costs at this p.
target = replace(study.domains[-1], gamma_pos=P / assured, gamma_neg=P / assured)
planned = replace(study, domains=[*study.domains[:-1], target])
for spectra, weights in (("known", "optimal"), ("estimated", "safeguarded")):
    errors = simulate(planned, P, reps=400, weights=weights, spectra=spectra).errors
    print(f"Simulated with {spectra} spectra, {np.mean(errors <= GOAL):.0%} reach the goal")

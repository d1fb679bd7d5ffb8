"""Sample named quantities together, once, for an interval around each one's limit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from tlda_numeric import Scenario
from tlda_numeric.interface import Need, Seed, Unsolved, seed_sequence

from ..sampled.needs import needs_of
from .interval import Interval, beside_gaussian, interval_of
from .ladder import Ladder, Planner, Sampling
from .quantities import Computed, Forms, Measure
from .readings import readings_on, values_of

_WORTH_REFINING = 2  # times the replications
_WITHIN_REACH = 4  # times the affordable replications, which halves the aimed resolution


def measure(
    scenario: Scenario,
    measures: Mapping[str, Measure],
    sampling: Sampling,
    seed: Seed,
    needs: tuple[Need, ...] | None = None,
    n_jobs: int | None = None,
) -> dict[str, Interval]:
    """An interval for each quantity. `needs` must be given if any is `Computed`."""
    forms = [form for x in measures.values() if isinstance(x, Forms) for form in x.entries]
    needs = needs or needs_of(forms, scenario)
    smooth = all(x.smooth for x in measures.values())
    planner = Planner(scenario, needs, sampling, smooth)
    # A function that reads whole sample covariances may need them as matrices.
    is_computed = any(isinstance(x, Computed) for x in measures.values())
    needs_rows = is_computed and any(need.whole for need in needs)
    if planner.sampler != "dense" or needs_rows:
        return _on_their_own(planner.ladder(partial(values_of, measures)), measures, seed, n_jobs)

    # The plans and the Gaussian limit come first: if they fail, they do so quickly.
    gaussian = Planner(scenario, needs, Sampling(effort=min(sampling.effort, 1)), smooth)
    statistic = partial(values_of, measures)
    ladder = planner.ladder(statistic)
    exact_ladder = replace(gaussian.ladder(statistic), spare_factor=1)
    exact = _on_their_own(exact_ladder, measures, seed_sequence(seed, 0), n_jobs)
    readings = readings_on(ladder, measures, seed_sequence(seed, 1), n_jobs)
    control_ladder = ladder.with_gaussian_laws(statistic)
    controls = readings_on(control_ladder, measures, seed_sequence(seed, 2), n_jobs)
    checks = sum(len(found.sizes) for found in readings.values())
    return {
        # At so small a p any argument varies widely; the Gaussian ladder tells if it settles.
        name: beside_gaussian(replace(found, steady=True), controls[name], exact[name], checks)
        for name, found in readings.items()
    }


def _on_their_own(
    ladder: Ladder, measures: Mapping[str, Measure], seed: Seed, n_jobs: int | None
) -> dict[str, Interval]:
    """Intervals from one ladder. If they are too wide, fresh and more samples replace them."""
    readings = readings_on(ladder, measures, seed_sequence(seed, 0), n_jobs)
    checks = sum(len(found.sizes) for found in readings.values())
    intervals = {name: interval_of(found, checks) for name, found in readings.items()}
    shortfall = max(x.shortfall for x in intervals.values())
    can_iterate = ladder.sampler == "lazy" and any(x.floor_is_short for x in intervals.values())
    can_replicate = _WORTH_REFINING <= shortfall <= _WITHIN_REACH * ladder.spare_factor
    if ladder.spare_factor < _WORTH_REFINING or not (can_iterate or can_replicate):
        return intervals
    refined = ladder.refined(min(shortfall, ladder.spare_factor) if can_replicate else 1)
    try:
        return _on_their_own(refined, measures, seed_sequence(seed, 1), n_jobs)
    except Unsolved:  # the finer iterations are out of reach
        return intervals

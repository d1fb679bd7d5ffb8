"""`forecast` as users call it, against simulated studies."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.forecasts import DESIGNS, Design, Population, one_run
from tlda import TransferLDA, forecast, limits

LARGE_PILOT = {0: 400, 1: 400}


def pilot(seed=0, rows=(60, 60, 40), p=30, size=0.35):
    rng, site = np.random.default_rng(seed), np.repeat(list("abt")[-len(rows) :], rows)
    y = np.arange(len(site)) % 2
    return rng.standard_normal((len(y), p)) + np.outer(y, rng.normal(0, size, p)), y, site


@pytest.fixture(scope="module")
def found():
    return forecast(*pilot(), target="t")


@pytest.mark.parametrize(
    "changes", [{}, {"visits": 3}, {"source_kinds": ("noise",)}, {"cases": 0.2}], ids=str
)
def test_a_large_pilot_foretells_smaller_and_larger_studies(changes):
    design = Design(features=(60,), sources=(1,), distance=(2, 2), **changes)
    population = Population(design, np.random.default_rng(0))
    X, y, site, subject = population.draw(LARGE_PILOT)
    found = forecast(X, y, site, 1, groups=subject)
    for study in ({0: 0, 1: 50}, {0: 200, 1: 30}, {0: 400, 1: 1200}):
        truth = np.mean([population.accuracy(study) for _ in range(10)])
        said = found.at({k: design.visits * n for k, n in study.items()})
        assert said.accuracy == pytest.approx(truth, abs=0.045)
        assert np.ptp(said.interval) < 0.13


@pytest.mark.slow
def test_the_interval_covers_simulated_studies():
    designs = [design for design in DESIGNS.values() if max(design.features) < 1000]
    rng = np.random.default_rng(0)
    truth, said, low, high = np.array([one_run(design, rng) for design in 6 * designs]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85
    assert np.sqrt(np.mean((said - truth) ** 2)) < 0.07


def test_noise_is_forecast_as_chance():
    results = [forecast(*pilot(seed, (200,), 60, 0), rows=800) for seed in range(5)]
    assert np.median([one.accuracy for one in results]) == 0.5
    assert all(one.interval[0] == 0.5 < one.interval[1] for one in results)
    assert "shows no signal" in min(results, key=lambda one: one.accuracy).notes[-1]


def test_a_pilot_that_says_nothing_does_not_rule_out_chance():
    found = forecast(*pilot(rows=(12,), p=5000, size=0), rows=600)
    assert found.interval[0] == 0.5
    assert "no signal" in found.notes[-1]


def test_the_interval_widens_far_beyond_the_pilot():
    near = forecast(*pilot(rows=(100,), p=300, size=0.09))
    assert np.ptp(near.at(5000).interval) > 1.3 * np.ptp(near.interval)


def test_it_repeats_itself_ignores_units_and_leaves_the_arrays_alone(found):
    X, y, site = pilot()
    X.flags.writeable = False
    again = forecast(X, y, site, "t", {"t": 200})
    assert (again.accuracy, again.interval) == (found.at(200).accuracy, found.at(200).interval)
    assert again.rows == {"a": 60, "b": 60, "t": 200}
    order = np.random.default_rng(0).permutation(len(y))
    other = pd.DataFrame(X * np.geomspace(1e-3, 1e3, 30) + 7).iloc[order]
    renamed = forecast(other, np.where(y, "ill", "well")[order], site[order], "t")
    assert renamed.accuracy == pytest.approx(found.accuracy, abs=0.01)


def test_the_curves_are_forecasts_at_their_rows(found):
    curves = found.curves().groupby("curve").last()
    sizes = {
        "more target rows": {"t": 2000},
        "more source rows": {"a": 3000, "b": 3000},
        "target alone": {"a": 0, "b": 0, "t": 2000},
    }
    for name, rows in sizes.items():
        there = found.at(rows)
        *sources, target = there.rows.values()
        assert curves.loc[name].tolist() == [target, sum(sources), there.accuracy, *there.interval]


def test_the_rows_to_reach_a_goal_are_the_first_that_do(found):
    alone = found.at({"a": 0, "b": 0})
    goal = alone.at(50).accuracy - 1e-9
    reach = found.reach(goal)["target alone"]
    assert (reach.verdict, reach.rows) == ("reachable", 50)
    assert f"about 50 target rows in all, and perhaps only {reach.fewest}" in str(reach)
    low, high = alone.at(90).interval
    assert found.reach(low)["target alone"].enough == 90
    assert found.reach(high)["target alone"].fewest == 90

    far = found.at(2000)
    goals = {
        "reached": 0.55,
        "cannot tell": (far.accuracy + far.interval[1]) / 2,
        "out of reach": far.interval[1] + 0.001,
    }
    for verdict, goal in goals.items():
        reach = found.reach(goal)["more target rows"]
        assert reach.verdict == verdict
        assert verdict in str(reach)


def test_the_scenario_holds_the_signals_of_a_large_pilot():
    rng, y, site = np.random.default_rng(0), np.arange(3000) % 2, np.repeat([0, 1], [2000, 1000])
    shared, own = np.linalg.qr(rng.standard_normal((100, 2)))[0].T
    mu = np.array([2 * shared + 1.5 * own, 2 * shared])
    X = rng.standard_normal((3000, 100)) + y[:, None] * mu[site]
    found = forecast(X, y, site, 1, rows={0: 200, 1: 50})
    scenario = found.scenario
    assert found.dimension == 100
    assert [domain.gamma_pos for domain in scenario.domains] == pytest.approx([1, 4], rel=0.01)
    alphas = np.sqrt([domain.alpha2 for domain in scenario.domains])
    products = scenario.mu_bar[0] ** 2 + np.outer(alphas, alphas) * scenario.correlation
    assert products == pytest.approx(mu @ mu.T, rel=0.2)
    assert 1 - limits(scenario).error() == pytest.approx(found.accuracy, abs=0.025)


def awkward_study(rng):
    """Tiny sites, a target that lacks labels, odd columns and repeated subjects, all at random."""
    sizes = rng.choice([2, 3, 4, 9, 40], rng.choice([1, 2, 4, 14]))
    site, p = np.repeat(range(len(sizes)), sizes), rng.choice([1, 2, 7, 200])
    y = (rng.random(len(site)) < rng.choice([0.2, 0.5])).astype(float)
    X = rng.standard_t(rng.choice([1, 30]), (len(y), p))
    X += np.outer(y, rng.normal(0, rng.choice([0, 1, 1e4]), p))
    X = [X, X > 1, np.c_[X, X, np.ones(len(y))], np.c_[X, y], X.round()][rng.integers(5)]
    y[(site == site[-1]) & (rng.random(len(y)) < rng.choice([0, 0, 0.5, 1]))] = np.nan
    return X, y, site, rng.integers(len(y), size=len(y)) if rng.random() < 0.3 else None


def check_awkward_study(seed):
    X, y, site, groups = awkward_study(np.random.default_rng(seed))
    try:
        TransferLDA(site[-1]).fit(X, y, site, groups)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)[:20]):
            forecast(X, y, site, site[-1], groups=groups)
        return
    found = forecast(X, y, site, site[-1], groups=groups)
    curves = found.curves()
    assert (np.diff(curves[["low", "accuracy", "high"]], prepend=0.5, append=1) >= 0).all()
    if len(set(y[site == site[-1]]) & {0, 1}) == 2:
        assert found.scenario.pooled


@pytest.mark.parametrize("seed", range(12))
def test_it_takes_what_the_classifier_takes(seed):
    check_awkward_study(seed)


def test_a_feature_that_gives_the_class_away_is_seen():
    X, y, site = pilot(size=0)
    assert forecast(np.c_[X, y], y, site, "t").accuracy > 0.97


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"t": 2001}, "'t' has 40 labelled rows, and a forecast reaches at most 50 times"),
        ({"t": 10**400}, "at most 50 times"),
        ({"z": 10}, "'z', which is not among the sites 'a', 'b', 't'"),
        ({"a": -1}, "whole number"),
        ({"a": 2.5}, "whole number"),
        ({"a": np.nan}, "whole number"),
        ("many", "whole number"),
        (0, "the target needs labelled rows"),
        ({"a": 0, "b": 2, "t": 2}, "no site has 3 rows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_sizes_are_refused(found, rows, message):
    with pytest.raises(ValueError, match=message):
        found.at(rows)

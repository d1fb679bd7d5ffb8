"""The error at a given p, against simulation."""

import json

import numpy as np
import pytest
import typer
from support import CASES, SCENARIOS, two
from typer.testing import CliRunner

from proofs_check import built_in
from tlda.cli import limits as command
from tlda_numeric import Domain, Scenario, limits, simulate


@pytest.mark.parametrize("case", CASES)
def test_at_48_features_the_mean_is_closer_and_the_range_holds(case):
    scenario, w = built_in(case), [1, 1, 1]
    found = limits(scenario, p=48)
    expected = found.expected_error(w)
    errors = simulate(scenario, p=48, reps=24_000, weights=w).errors
    assert 5 * abs(expected.mean - errors.mean()) < abs(found.error(w) - errors.mean())
    assert 0.87 < np.mean((expected.low <= errors) & (errors <= expected.high)) < 0.93


@pytest.mark.parametrize(
    ("spikes", "reason"),
    [(["1/2"], "sub-critical"), (["3/4"], "near its threshold"), (["31/10", 3], "so close")],
)
def test_no_number_is_given_where_the_expansion_fails(spikes, reason):
    domain = Domain(1, 1, 0, spikes=spikes, directions=np.eye(len(spikes)))
    with pytest.raises(ValueError, match=reason):
        limits(Scenario([1, 1], [domain] * 2), p=100).expected_error()


def test_a_grid_has_gaps_there():
    grid = limits(two(1, [3]), p=100, spikes=[[[0.5], [0.5]], [[3], [3]]])
    expected = grid.expected_error([1, 1])
    assert np.isnan(expected.mean[0]) and "sub-critical" in expected.doubt
    alone = limits(two(1, [3]), p=100).expected_error([1, 1])
    assert expected.high[1] == pytest.approx(alone.high)


def test_bands_and_a_missing_p_are_refused():
    with pytest.raises(ValueError, match="white bulk"):
        limits(built_in("banded"), p=100).expected_error()
    with pytest.raises(ValueError, match="p="):
        limits(two()).expected_error()


def test_the_command_gives_the_range_or_the_reason():
    app = typer.Typer()
    app.command()(command.limits)
    shown = CliRunner().invoke(app, [str(SCENARIOS / "homogeneous.toml"), "-p", 200, "--json"])
    expected = limits(built_in("homogeneous"), p=200).expected_error()
    assert json.loads(shown.stdout)["expected_errors"]["optimal"]["high"] == expected.high
    shown = CliRunner().invoke(app, [str(SCENARIOS / "subcritical.toml"), "-p", 200])
    assert shown.exit_code == 0 and "No expected error" in shown.stdout

"""`tlda simulate`."""

import json

import numpy as np
import pytest
from support import SCENARIOS, tlda
from typer.testing import CliRunner

from proofs_check import built_in
from tlda.cli.main import app
from tlda_numeric import limits, simulate


def run(name, *options):
    arguments = ["simulate", str(SCENARIOS / f"{name}.toml"), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_its_figures_are_those_of_simulate_and_limits():
    scenario = built_in("heterogeneous")
    printed = json.loads(run("heterogeneous", "-p", "60", "--reps", "300", "--plain", "--json"))
    errors = simulate(scenario, 60, 300, [1, 1, 1], corrected=False).errors
    row = printed["errors"]["equal"]
    assert row["limit"] == pytest.approx(limits(scenario).error([1, 1, 1], corrected=False))
    assert (row["mean"], row["spread"]) == pytest.approx((errors.mean(), errors.std(ddof=1)))
    assert row["quantiles"]["0.5"] == pytest.approx(np.median(errors))


@pytest.mark.parametrize("name", ["homogeneous", "banded"])
def test_at_a_huge_p_each_mean_is_its_limit(name):
    rows = json.loads(run(name, "-p", "1e12", "--reps", "20", "--json"))["errors"]
    for row in rows.values():
        assert row["limit"] is None or row["mean"] == pytest.approx(row["limit"], abs=1e-5)
    assert "target only" in run(name, "-p", "1e12", "--reps", "20")


def test_a_p_that_is_too_small_gets_one_line(tmp_path):
    result = tlda("simulate", SCENARIOS / "heterogeneous.toml", "-p", 3, cwd=tmp_path)
    assert result.returncode == 2
    assert "p = 3 is too small" in result.stderr and "Traceback" not in result.stderr


def test_pooled_covariances_that_differ_reach_their_limits(tmp_path):
    text = (SCENARIOS / "heterogeneous.toml").read_text().replace('"per_domain"', '"pooled"')
    (tmp_path / "s.toml").write_text(text)
    arguments = ["simulate", str(tmp_path / "s.toml"), "-p", "1e14", "--reps", "3", "--json"]
    rows = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)["errors"]
    assert rows.pop("plug_in")["limit"] is None  # Theorem 3 assumes one covariance
    assert all(row["mean"] == pytest.approx(row["limit"], abs=1e-7) for row in rows.values())

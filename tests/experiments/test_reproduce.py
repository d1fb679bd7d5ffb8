"""The experiments of section 3, on a few replications."""

import numpy as np
import pandas as pd
import pytest
import typer
from numpy.random import SeedSequence
from typer.testing import CliRunner

from proofs_check.experiments import methods
from proofs_check.experiments.data import draw_sample
from proofs_check.experiments.figures import FIGURE_FILES
from proofs_check.experiments.findings import FIGURE_CLAIMS, judge
from proofs_check.experiments.runs import mean_and_error, replicate
from tlda.cli.reproduce import reproduce


def errors(name, case, x, reps):
    rows = replicate(name, case, x, SeedSequence(0), range(reps))
    return {method: np.array([row[method] for row in rows]) for method in rows[0]}


def z_score(differences):
    mean, error = mean_and_error(differences)
    return mean / error


@pytest.mark.parametrize("pooled", [True, False])
def test_rows_follow_the_population_that_scores_them(pooled):
    sample = draw_sample(np.random.default_rng(0), 6, [(5, 5), (5, 5), (40_000, 40_000)], pooled)
    own, coef = sample.domain == 2, sample.truth.mu[-1] + 2 * sample.truth.directions[-1, 0]
    wrong = (sample.X[own] @ coef + 0.3 > 0) != sample.y[own]
    assert abs(z_score(wrong - sample.truth.error(coef, 0.3))) < 3


@pytest.mark.parametrize("case", [1, 2])
def test_each_experiment_shows_its_effect(case):
    found = errors("approximation", case, 200, 20)
    assert np.corrcoef(found[methods.SIMULATED], found[methods.LIMIT])[0, 1] > 0.3
    assert abs(z_score(found[methods.SIMULATED] - found[methods.LIMIT])) < 3

    found = errors("comparison", case, 500, 15)
    for worse in (methods.LDA, methods.POOLED_LDA, methods.EQUAL):
        assert z_score(found[worse] - found[methods.SAFEGUARDED]) > 3
        # The printed weights now and then fail outright, which swamps a mean of 15.
        assert np.median(found[worse] - found[methods.PLUG_IN]) > 0

    found = errors("intercepts", case, 30, 80)
    assert z_score(found[methods.UNCORRECTED] - found[methods.CORRECTED]) > 3
    assert np.all(found[methods.BEST_ON_TEST] == np.min(list(found.values()), axis=0))


@pytest.mark.parametrize(
    ("worst", "bound", "verdict"),
    [(-1, 0, "held"), (0, 0, "inconclusive"), (1, 0, "did not hold"), (0.5, 1, "held")],
)
def test_verdicts(worst, bound, verdict):
    noise = np.resize([-1.0, 1.0], 100)
    assert judge({"a": noise - 3, "b": noise + worst}, bound) == (
        verdict,
        f"b: {worst:+.2f} (0.10)",
    )


@pytest.mark.slow
def test_the_command_writes_every_figure(tmp_path):
    app = typer.Typer()
    app.command()(reproduce)
    result = CliRunner().invoke(app, ["--reps", "2", "--jobs", "1", "--out", tmp_path])
    assert result.exit_code == 0, result.output
    assert "it is not those methods" in result.output
    names = {f"figure{n}.{kind}" for n in (1, 2, 3, 4) for kind in ("png", "pdf", "csv")}
    assert (
        {file.name for file in tmp_path.glob("[!.]*")}
        == names | {"findings.csv"}
        == {*FIGURE_FILES}
    )
    assert len(pd.read_csv(tmp_path / "findings.csv")) == 2 * len(FIGURE_CLAIMS)
    second = pd.read_csv(tmp_path / "figure2.csv")
    assert set(second["x"]) == set(range(200, 501, 50))
    assert methods.ALONE in set(second["method"])
    assert second["error"].between(15, 60).all()

"""`tlda evaluate` and `tlda predict`, run as a user runs them."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT, compile_latex
from typer.testing import CliRunner

from tlda import predict, read_table
from tlda.cli.main import app

EXAMPLES = ROOT / "examples"
COLUMNS = ["--label", "diagnosis", "--domain", "site"]
LONG_NAME = "The University Hospital of a City with a Long Name, Department of Neurology"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), *COLUMNS], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert max(map(len, result.output.splitlines())) <= 80
        return result.output

    monkeypatch.chdir(tmp_path)
    return run


def test_evaluate_keeps_site_names_as_text(run, tmp_path):
    table = pd.read_csv(EXAMPLES / "sites.csv")
    names = {"north": "=1+1", "south": r"[b]\input{x}_%", "east": LONG_NAME}
    tiny = table.groupby("diagnosis").head(2).assign(site="tiny")
    pd.concat([table.replace({"site": names}), tiny]).to_csv("sites.csv", index=False)
    output = run("evaluate", "sites.csv", "--splits", 2, "-p", 5, "-j", 1, "--out", ".")
    assert r"[b]\input{x}_%" in output
    assert "too small to split: 'tiny'" in output
    assert "…" not in output

    written = pd.read_csv("evaluation.csv")
    assert set(written["target"]) == {"'=1+1", r"[b]\input{x}_%", LONG_NAME, "clinic", "(mean)"}
    latex = (tmp_path / "evaluation.tex").read_text()
    assert r"{[b]\textbackslash{}input\{x\}\_\%}" in latex
    mean, error = 100 * written.loc[0, ["accuracy", "accuracy_se"]]
    assert f"{mean:.1f}" in latex and rf"\tiny ({error:.1f})" in latex

    by_method = written[written["target"] == "clinic"].set_index("method")
    alone, transfer = 100 * by_method.loc[["target only", "TransferLDA"], "balanced_accuracy"]
    gain_row = [line.split() for line in output.splitlines() if line.startswith("clinic")][-1]
    shown = [float(cell) for cell in gain_row[3::2]]
    assert shown == pytest.approx([alone, transfer, transfer - alone], abs=0.051)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_fit_a_page(run, tmp_path):
    run("evaluate", EXAMPLES / "sites.csv", "--splits", 2, "-p", 40, "-j", 1, "--out", ".")
    packages = r"\usepackage[margin=2.5cm]{geometry}\usepackage{longtable}"
    rules = r"\let\toprule\hline\let\midrule\hline\let\bottomrule\hline"
    body = r"\begin{document}\input{evaluation}\end{document}"
    assert "Overfull" not in compile_latex(
        r"\documentclass{article}" + packages + rules + body, tmp_path
    )


@pytest.mark.parametrize("options", [[], ["--ignore", "subject"], ["--subject", "subject"]])
def test_repeated_visits_do_not_pass_for_a_signal(run, options):
    rng, subject = np.random.default_rng(0), np.arange(360) // 3
    values = rng.standard_normal((120, 60))[subject] + 0.3 * rng.standard_normal((360, 60))
    table = pd.DataFrame(values).add_prefix("x")
    table.assign(subject=subject, site=subject // 60, diagnosis=subject % 2).to_csv("t.csv")
    output = run("evaluate", "t.csv", *options, "--splits", 6, "-p", 60, "-j", 1)
    assert "120 subjects in 360 rows" in output
    means = pd.read_csv("evaluation/evaluation.csv").query("target == '(mean)'")
    assert means["accuracy"].max() < 0.7


def test_evaluate_for_one_target(run):
    output = run("evaluate", EXAMPLES / "visits.csv", "--target", "Clinic", "--splits", 2, "-j", 1)
    assert "Scores at clinic" in output and "north" not in output
    assert "Encoded as categories: 'sex'" in output and "missing cells" in output
    assert "with 'patient' as the positive class" in output and "specificity, %" in output


def test_predict_writes_each_row_beside_its_identifier(run, tmp_path):
    new = pd.read_csv(EXAMPLES / "new_patients.csv")
    new.to_excel("new.xlsx", index=False, engine="openpyxl")
    new.loc[:1, "patient_id"] = ["=cmd()", "007"]
    new.to_csv("new.csv", index=False)
    output = run("predict", EXAMPLES / "visits.csv", "new.csv", "--target", "clinic")
    written = pd.read_csv("predictions.csv")
    assert list(written["patient_id"]) == ["'=cmd()", *new["patient_id"][1:]]
    assert list(written["predicted"] == "patient") == list(written["probability_patient"] > 0.5)
    assert list(written["missing_cells"]) == list(new.isna().sum(axis=1))
    assert "Expected balanced accuracy at 'clinic'" in output
    study = read_table(EXAMPLES / "visits.csv", "diagnosis", "site")
    model = predict(study, read_table("new.csv", like=study), "clinic").model
    assert f"Gain over the target alone: {100 * model.gain_:+.1f} points" in output
    assert all(f"\n{site} " in output for site in ("north", "south", "east"))

    run("predict", EXAMPLES / "visits.csv", "new.xlsx", "--target", "clinic", "--out", "results")
    again = pd.read_csv("results/predictions.csv")
    pd.testing.assert_frame_equal(again.iloc[:, 1:], written.iloc[:, 1:])
    assert {file.name for file in tmp_path.glob("[!.]*")} == {
        "new.csv",
        "new.xlsx",
        "predictions.csv",
        "results",
    }


def test_predict_names_a_shift_and_writes_the_coefficients(run):
    new = pd.read_csv(EXAMPLES / "new_patients.csv")
    new.assign(marker8=1000 * new["marker8"]).to_csv("new.csv", index=False)
    output = run(
        "predict", EXAMPLES / "visits.csv", "new.csv", "--target", "clinic", "--coefficients"
    )
    assert "'marker8' is about 1000 times" in " ".join(output.split())
    assert "Expected" not in output and "points" not in output
    assert set(pd.read_csv("predictions.csv")["outside_range"].dropna()) == {"marker8"}
    name, _, standardised = pd.read_csv("coefficients.csv").iloc[0]
    assert f"{name} {standardised:+.2f}" in " ".join(output.split())

"""`tlda check`, `limits` and `latex`, run as a user runs them."""

import json
import os
import re
import signal
import subprocess
import sys
from html import unescape

import pytest
from support import SCENARIOS, expected
from typer.testing import CliRunner

from proofs_check.audit import Audit
from proofs_check.ledger import CLAIMS, printed
from proofs_check.ledger.runner import Outcome
from proofs_check.report.page import report_page
from tlda.cli.main import app, main
from tlda_numeric.files import WRITTEN_LIST, staged
from tlda_theory.results.catalogue import CATALOGUE

SCENARIO = SCENARIOS / "heterogeneous.toml"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_check_reads_its_scenario_before_it_starts_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("tlda.cli.check.workers", lambda *_: pytest.fail("started"))
    (tmp_path / "bad.toml").write_text("colour = 1")
    with pytest.raises(ValueError, match="colour"):
        run("check", tmp_path / "bad.toml")


def test_check_confirms_a_users_scenario_and_writes_its_report(tmp_path):
    options = ["--only", "theorem-4", "--json", "--jobs", 1, "--out", tmp_path / "tlda-report"]
    result = run("check", SCENARIO, *options)
    assert result.exit_code == 0, result.output
    claims = {claim["id"]: claim for claim in json.loads(result.stdout)["claims"]}
    assert {claim["status"] for claim in claims.values()} == {"confirmed"}
    assert "A[1,3]" in [verdict["label"] for verdict in claims["theorem-4"]["verdicts"]]
    assert {file.name for file in tmp_path.glob("*/[!.]*")} == {"limits.tex", "report.html"}
    page = (tmp_path / "tlda-report" / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert not re.search(r'(src|href)="(?!#)|<script|<link', page)


def test_a_wrong_formula_makes_check_exit_with_1(tmp_path, monkeypatch):
    monkeypatch.setattr(printed, "t_star", 2 * printed.t_star)
    result = run("check", "--only", "theorem-4-formulas", "--jobs", 1, "--out", tmp_path)
    assert result.exit_code == 1
    assert "theorem-4-formulas is refuted: t*" in result.stdout
    assert "Not everything is confirmed" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_typesets_every_statement_and_escapes_text():
    outcomes = [Outcome(id_, "refuted", "<script>alert(1)</script>") for id_ in CLAIMS]
    page = report_page(Audit(outcomes, [], None, 0))
    assert "<script>" not in page
    visible = unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL))
    assert not re.findall(r"\\[A-Za-z]+|[_^]\{", visible)


def test_check_lists_its_claims():
    assert [row["id"] for row in json.loads(run("check", "--list", "--json").stdout)] == list(
        CLAIMS
    )
    assert "Proposition 2" in run("check", "--list").stdout


def test_limits_as_a_table_and_as_json():
    known, found = expected("heterogeneous"), json.loads(run("limits", SCENARIO, "--json").stdout)
    assert found["weights"] == pytest.approx(list(map(float, known["w_star_normalised"])))
    equal = float(known["equal_weights"]["error_uncorrected"])
    assert found["errors"]["equal"]["uncorrected"] == pytest.approx(equal)
    assert "Gain over the target alone: 0.011619" in run("limits", SCENARIO).stdout


def test_latex_prints_one_result_or_all():
    assert re.findall(r"^% (\S+):", run("latex").stdout, re.MULTILINE) == list(CATALOGUE)
    assert r"\Omega^{E}" in run("latex", "heterogeneous.A").stdout
    assert "Lemmas 5 and 7" in run("latex", "ridge_lda", "--steps").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["limits", "missing.toml"], "missing.toml: No such file"),
        (["check", "bad.toml"], "bad.toml: unknown key 'colour'"),
        (["check", "--only", "theorem-9", "--jobs", "1"], "no claim is called"),
        (["check", "--only", "rouche", "--out", "bad.toml"], "is a file"),
        (["limits"], "Missing argument"),
        (["predict", "a.csv", "b.csv"], "Missing option '--label'"),
        (["latex", "heterogenous.A"], "did you mean heterogeneous.A"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(
    tmp_path, monkeypatch, capsys, arguments, message
):
    (tmp_path / "bad.toml").write_text("colour = 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["tlda", *arguments])
    with pytest.raises(SystemExit, match="2"):
        main()
    printed = capsys.readouterr()
    assert printed.out == "" and message in printed.err
    assert list(tmp_path.iterdir()) == [tmp_path / "bad.toml"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a process group")
def test_ctrl_c_stops_quietly_and_keeps_the_earlier_report(tmp_path):
    with staged(tmp_path) as scratch:
        (scratch / "report.html").write_text("earlier")
    command = [
        sys.executable,
        "-m",
        "tlda",
        "check",
        "--full",
        "--jobs",
        "2",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "Checking...\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)  # into the workers' start-up, where a signal is hardest to take well
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert {file.name for file in tmp_path.iterdir()} == {"report.html", WRITTEN_LIST}
    assert (tmp_path / "report.html").read_text() == "earlier"


@pytest.mark.parametrize(
    "script",
    [
        "from tlda.cli.main import app, main; app(['--help'], standalone_mode=False)",
        "import tlda_numeric",
        "from tlda_numeric import Scenario, limits, simulate",
    ],
)
def test_light_entry_points_load_nothing_heavy(script):
    probe = (
        "; import sys; sys.exit(str({'sympy', 'matplotlib', 'sklearn', 'pandas'} & {*sys.modules}))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script + probe], capture_output=True, text=True
        ).stderr
        == "set()\n"
    )

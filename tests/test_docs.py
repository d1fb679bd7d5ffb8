"""Every code block of the manual runs, every example runs, and every link leads somewhere."""

import re
import runpy
import shlex
import shutil
import sys

import pytest
from support import ROOT
from typer.testing import CliRunner

import tlda
from proofs_check.ledger.runner import select
from tlda.cli.main import app
from tlda_numeric import Scenario
from tlda_numeric.generated import formulas

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_command(line):
    """`.ci/run` runs the manual's `tlda check` commands, with the installed package."""
    program, *arguments = shlex.split(line)
    assert program == "tlda"
    if arguments[0] != "check":
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def check_installation(code):
    """Neither pip nor pytest can run inside pytest; `.ci/run` runs those very commands."""
    for command in re.split(r"&&|\n", re.sub(r"#.*", "", code).strip()):
        assert command.strip() in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_code_block_runs(page, folder):
    namespace = {}
    for kind, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if kind == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif kind == "console":
            for line in re.findall(r"^\$ (.*)", code, re.M):
                run_command(line)
        elif kind == "toml":
            (folder / "block.toml").write_text(code)
            assert Scenario.from_toml("block.toml").K >= 2
        else:
            assert kind == "sh", f"nothing runs a block of kind {kind!r}"
            check_installation(code)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_every_example_runs(example, folder, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [example.name])
    before = {file: file.stat().st_mtime_ns for file in folder.rglob("*")}
    runpy.run_path(f"examples/{example.name}", run_name="__main__")
    wrote = {file: file.stat().st_mtime_ns for file in folder.rglob("*")} != before
    printed = capsys.readouterr().out
    assert printed or wrote
    assert "refuted" not in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
    for path in re.findall(r"`((?:tlda_\w+|proofs_check|examples)/[\w/.]*)`", text):
        assert (ROOT / path).exists(), path


def test_the_page_of_public_names_lists_each_once():
    rows = re.findall(
        r"^\| (`.*?) \|", (ROOT / "docs" / "public-names.md").read_text("utf-8"), re.M
    )
    assert sorted(re.findall(r"`(\w+)`", " ".join(rows))) == sorted(tlda.__all__)


def test_the_map_of_equations_names_what_exists():
    table = (ROOT / "docs" / "formulas.md").read_text("utf-8").split("Checked by the claim")[1]
    for row in table.strip().splitlines()[2:]:
        theory, numeric, claims = (re.findall(r"`(.*?)`", cell) for cell in row.split("|")[2:5])
        assert all((ROOT / "tlda_theory" / name).exists() for name in theory)
        assert all(hasattr(formulas, x) or (ROOT / "tlda_numeric" / x).exists() for x in numeric)
        assert select(claims)

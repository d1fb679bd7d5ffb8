"""No command loses a file of the user's, or its own results."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from tlda.cli import console
from tlda.cli.main import main
from tlda_numeric.files import check_destination, staged

SITES = ROOT / "examples" / "sites.csv"
COLUMNS = ["--label", "diagnosis", "--domain", "site"]
EVALUATE = ["evaluate", SITES, *COLUMNS]
OUTPUTS = {
    "limits.tex": ["check"],
    "evaluation.tex": EVALUATE,
    "predictions.csv": ["predict", SITES, SITES, *COLUMNS, "--target", "clinic"],
    "figure1.pdf": ["reproduce"],
}


@pytest.fixture
def refusal(monkeypatch, capsys, tmp_path):
    """Run a command that must stop before its work begins, and return what it says."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["tlda", *map(str, arguments)])
        with pytest.raises(SystemExit, match="2"):
            main()
        printed = capsys.readouterr()
        assert printed.out == ""
        assert printed.err.startswith("tlda: error: ") and printed.err.count("\n") == 1
        return printed.err

    return run


def write(folder, name, text):
    with staged(folder) as scratch:
        (scratch / name).write_text(text)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_users_file_is_not_replaced(refusal, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert f"{name} is in the way" in refusal(*OUTPUTS[name], "--out", ".")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_file_where_the_folder_should_be(refusal, tmp_path, name):
    (tmp_path / "notes").write_text("mine")
    assert "notes is a file" in refusal(*OUTPUTS[name], "--out", "notes/today")


def test_the_input_is_not_replaced_even_if_tlda_wrote_it(refusal, tmp_path):
    write(tmp_path, "evaluation.csv", SITES.read_text())
    assert "replace the input" in refusal("evaluate", "evaluation.csv", *COLUMNS, "--out", tmp_path)
    assert (tmp_path / "evaluation.csv").read_text() == SITES.read_text()


def test_predictions_replace_neither_input(refusal, tmp_path):
    write(tmp_path, "t.csv", SITES.read_text())
    for inputs in [("t.csv", SITES), (SITES, "t.csv")]:
        options = [*COLUMNS, "--target", "clinic", "--out", tmp_path / "t.csv"]
        assert "replace the input" in refusal("predict", *inputs, *options)


def test_own_output_is_replaced_until_it_is_edited(tmp_path):
    write(tmp_path / "first", "a.csv", "1")
    folder = shutil.move(tmp_path / "first", tmp_path / "moved")
    write(folder, "a.csv", "2")
    assert (folder / "a.csv").read_text() == "2"
    (folder / "a.csv").write_text("2, with my remark")
    with pytest.raises(ValueError, match="it was edited"):
        write(folder, "a.csv", "3")
    assert (folder / "a.csv").read_text() == "2, with my remark"


def test_a_file_that_appears_during_the_run_stops_every_move(tmp_path):
    check_destination(tmp_path, ["a", "b"])
    with pytest.raises(ValueError, match="b is in the way"), staged(tmp_path) as scratch:
        (scratch / "a").write_text("result")
        (scratch / "b").write_text("result")
        (tmp_path / "b").write_text("mine")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("b", "mine")]


def test_a_locked_file_stops_every_move(tmp_path, monkeypatch):
    write(tmp_path, "b", "old")
    write(tmp_path, "c", "old")
    replace = Path.replace

    def locked(source, destination):  # as Windows does with a file that is open in a spreadsheet
        if tmp_path / "c" in (source, destination):
            raise PermissionError(13, "Permission denied", str(source))
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError, match="Nothing was") as error, staged(tmp_path) as scratch:
        for name in "abc":
            (scratch / name).write_text("new")
    assert error.value.filename == str(tmp_path / "c")
    assert {file.name: file.read_text() for file in tmp_path.glob("[!.]*")} == {
        "b": "old",
        "c": "old",
    }
    write(tmp_path, "b", "later")


def test_messages_name_the_flags(refusal, tmp_path):
    (tmp_path / "t.csv").write_text(SITES.read_text().replace("11.21", "-999"))
    assert "with --missing -999. If" in refusal("evaluate", "t.csv", *COLUMNS)
    (tmp_path / "new.csv").write_bytes(bytes(range(255)))
    arguments = ["t.csv", "new.csv", *COLUMNS, "--target", "clinic", "--missing", "-999"]
    assert "use --new-encoding" in refusal("predict", *arguments)


@pytest.mark.parametrize("closed", [True, False], ids=["closed pipe", "narrow encoding"])
def test_printing_cannot_lose_the_files(tmp_path, closed):
    (tmp_path / "t.csv").write_text(SITES.read_text().replace("north", "Łódź"), "utf-8")
    command = [sys.executable, "-m", "tlda", "evaluate", "t.csv", *COLUMNS]
    with subprocess.Popen(
        [*command, "--splits", "2", "-p", "3", "-j", "1"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        if closed:
            process.stdout.close()
        else:
            assert r"\u0141ód\u017a" in process.stdout.read().decode("cp1252")
    assert process.returncode == 0
    assert "Łódź" in (tmp_path / "evaluation" / "evaluation.csv").read_text("utf-8")


def test_a_log_gets_the_time_left(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(console.time, "monotonic", lambda: now[0])
    with console.progress_bar("Working") as progress:
        for done in range(1, 4):
            now[0] += 10
            progress(done, 20)
    assert capsys.readouterr().err.strip().splitlines() == [
        "Working...",
        "Working: 5%, about 3 min left",
        "Working: 15%, about 3 min left",
    ]

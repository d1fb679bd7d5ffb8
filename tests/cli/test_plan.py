"""`tlda plan`, run as a user runs it."""

import pandas as pd
import pytest
from support import ROOT
from typer.testing import CliRunner

from tlda import forecast
from tlda.cli.main import app

SITES = ROOT / "examples" / "sites.csv"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(table, *options):
        arguments = ["plan", str(table), "--label", "diagnosis", *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    monkeypatch.chdir(tmp_path)
    return run


def test_it_writes_and_prints_the_curves_of_forecast(run, tmp_path):
    name = r"$\oops{$"  # which Matplotlib would fail to read as mathematics
    table = pd.read_csv(SITES).replace({"site": {"clinic": name}})
    table.to_csv("pilot.csv", index=False)
    output = run("pilot.csv", "--domain", "site", "--target", name, "--reach", "0.75")

    found = forecast(table.filter(like="marker"), table["diagnosis"], table["site"], name)
    written = pd.read_csv("plan/learning_curves.csv")
    pd.testing.assert_frame_equal(written, found.curves(), rtol=1e-5)
    assert (tmp_path / "plan" / "learning_curves.png").read_bytes().startswith(b"\x89PNG")
    assert max(map(len, output.splitlines())) <= 80
    words, far = " ".join(output.split()), found.at(2000)
    assert f"2,000 270 {far.accuracy:.0%} {far.interval[0]:.0%} to {far.interval[1]:.0%}" in words
    assert all(str(reach) in words for reach in found.reach(0.75).values())


def test_one_site_needs_neither_domain_nor_target(run):
    run(SITES, "--ignore", "site")
    assert set(pd.read_csv("plan/learning_curves.csv")["curve"]) == {"more target rows"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--domain site --target clinic --reach 80", "between 0.5 and 1"),
        ("--domain site", "say which site is the target"),
        ("--domain site --target moon", "not among the sites"),
        ("--target clinic", "--target needs --domain"),
        ("--domain site --target clinic --out .", "learning_curves.png is in the way"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(run, tmp_path, options, message):
    (tmp_path / "learning_curves.png").write_text("mine")
    with pytest.raises(ValueError, match=message):
        run(SITES, *options.split())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]

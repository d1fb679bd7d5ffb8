"""Every public entry point, at its usual size and at ten times that."""

import tempfile
from pathlib import Path

from .measure import command, statement
from .workloads import scenario, write_new_rows, write_table

SETUP = """
import numpy as np
from benchmarks.fitting import table
from benchmarks.workloads import resolvents, scenario, word
from proofs_check import best_values, built_in, check_limit, limit_value, sample
from tlda_numeric import TLDAE, TLDAO, TransferLDA, limits, simulate
from tlda_theory import *
"""
ROWS = "X, y, site = table(n, 150)"
WORD = "form = word(Model((2, 2, 3)), n)"
VERDICT = "check_limit(heterogeneous.variance_form, s, values={Model().w: [1] * s.K})"
RIDGE = "ridge_transfer.error_form(False), s"
VALUES = "values={Model().w: [1] * s.K, rho: 1}"
FILE = """
import pathlib, tempfile
from benchmarks.workloads import write_table
from tlda_numeric import read_table
folder = tempfile.TemporaryDirectory()
write_table(path := pathlib.Path(folder.name, "table.csv"), n, 150)
"""
FIT = "(target=0).fit(X, y, sample_domain=site)"

# What is timed; the usual n; its own set-up; the timed statement.
CALLS = [
    ("`limit`, a word of n", 40, WORD, "limit(form)"),
    ("`limit`, the same for symbolic K", 40, "form = word(Model(), n)", "limit(form)"),
    ("`derive(...).latex()`, a word of n", 8, WORD, "derive(form).latex()"),
    ("`to_numpy`, a word of n", 8, WORD + "; result = limit(form)", "to_numpy(result)"),
    ("`limit_value`, n resolvents", 2, "s = built_in('banded')", "limit_value(resolvents(n), s)"),
    ("`second_order`, a word of n", 2, WORD, "second_order(form)"),
    (
        "`best_values` of ridge transfer, n domains",
        2,
        "s = scenario(n, 1)",
        "best_values(ridge_transfer, s)",
    ),
    (
        "`expected_error`, n domains",
        3,
        "s = scenario(n, 1, 4)",
        "limits(s, p=10**4).expected_error()",
    ),
    ("`limit_value` of A, n domains", 3, "s = scenario(n)", "limit_value(heterogeneous.A, s)"),
    (
        "`limits` and `gain`, a grid of n",
        10**6,
        "s = scenario(); grid = np.random.default_rng(0).uniform(0.3, 3, (n, 3))",
        "limits(s, gamma_pos=grid).gain",
    ),
    ("Reduced, n replications", 1000, "s = scenario()", "simulate(s, 10**9, n)"),
    ("Reduced, n domains", 2, "s = scenario(n)", "simulate(s, 10**9)"),
    ("Reduced, no spikes, n replications", 1000, "s = scenario(3, 0)", "simulate(s, 10**9, n)"),
    ("Reduced, n spikes", 1, "s = scenario(3, n)", "simulate(s, 10**9)"),
    (
        "Reduced, 1% above the threshold, p = n",
        10**6,
        "s = scenario(margin=0.01)",
        "simulate(s, n)",
    ),
    ("Reduced, at the threshold, p = n", 10**6, "s = scenario(margin=0)", "simulate(s, n)"),
    (
        "Reduced, estimated spectra, p = n",
        10**4,
        "s = scenario()",
        "simulate(s, n, spectra='estimated')",
    ),
    ("Dense, 10 replications, p = n", 150, "s = scenario()", "simulate(s, n, 10, sampler='dense')"),
    ("Dense, p = 150, n domains", 2, "s = scenario(n)", "simulate(s, 150, 10, sampler='dense')"),
    ("Dense, p = 150, n spikes", 1, "s = scenario(3, n)", "simulate(s, 150, 10, sampler='dense')"),
    (
        "Dense, at the threshold, estimated spectra, p = n",
        90,
        "s = scenario(margin=0)",
        "simulate(s, n, 10, sampler='dense', spectra='estimated')",
    ),
    ("Reduced verdict, n domains", 2, "s = scenario(n)", VERDICT),
    ("Reduced verdict, n spikes", 1, "s = scenario(3, n)", VERDICT),
    ("Reduced verdict, n domains, each sub-critical", 2, "s = scenario(n, 1, -0.5)", VERDICT),
    ("Lazy, n replications", 1000, "s = scenario()", f"sample({RIDGE}, 10**9, n, {VALUES})"),
    ("Lazy, n domains", 2, "s = scenario(n)", f"sample({RIDGE}, 10**9, 200, {VALUES})"),
    (
        "Lazy, n bands",
        3,
        "s = scenario(3, 0).with_spectrum([1.1**i for i in range(n)])",
        f"sample({RIDGE}, 10**9, 200, {VALUES})",
    ),
    ("Lazy verdict, n domains", 2, "s = scenario(n)", f"check_limit({RIDGE}, {VALUES})"),
    (
        "Dense verdict, `effort=n`",
        1,
        "s = built_in('wide')",
        "check_limit(ridge_lda.variance_form, s, values={rho: 1}, noise='uniform', effort=n)",
    ),
    *(
        (f"`{kind}.fit`, n x 150", 1500, ROWS, kind + FIT)
        for kind in ("TLDAO", "TLDAE", "TransferLDA")
    ),
    ("`read_table`, n x 150", 5000, FILE, "read_table(path, 'label', 'site')"),
    ("`predict`, n x 150", 15_000, f"{ROWS}; fitted = TransferLDA{FIT}", "fitted.predict(X)"),
]
IMPORTS = ["import tlda_numeric", "from tlda_numeric import simulate"]
IMPORTS += ["from tlda_numeric import TransferLDA", "import tlda_theory", "import proofs_check"]
COMMANDS = [
    ("--help", None),
    ("latex", None),
    ("check", None),
    ("limits domains{n}.toml", 3),
    ("simulate domains{n}.toml -p 1000", 3),
    ("check domains{n}.toml", 2),
    ("evaluate rows{n}.csv --label label --domain site", 400),
    ("predict rows{n}.csv new.csv --label label --domain site --target 0", 400),
    ("reproduce --reps {n}", 2),
]


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{x:,}" if isinstance(x, int) else str(x) for x in cells) + " |",
        flush=True,
    )


def main() -> None:
    print("| Entry point | n | At n | At 10 n |\n|---|---|---|---|")
    for line in IMPORTS:
        row(f"`{line}`", "", statement("", line), "")
    for title, usual, setup, timed in CALLS:
        row(
            title,
            usual,
            *(statement(f"{SETUP}n = {n}\n{setup}", timed) for n in (usual, 10 * usual)),
        )
    with tempfile.TemporaryDirectory() as folder:
        for n in (2, 3, 20, 30):
            Path(folder, f"domains{n}.toml").write_text(scenario(n).to_toml())
        for n in (400, 4000):
            write_table(Path(folder, f"rows{n}.csv"), n, 100)
        write_new_rows(Path(folder, "new.csv"), 10, 100)
        for line, usual in COMMANDS:
            costs = [
                command(line.format(n=n), folder) for n in ([usual, 10 * usual] if usual else [0])
            ]
            row(f"`tlda {line.format(n='N').split(' --label')[0]}`", usual or "", *[*costs, ""][:2])

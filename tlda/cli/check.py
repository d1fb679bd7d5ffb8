"""`tlda check`."""

import gc
import json
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from .console import Jobs, Json, Scheduler, Seed, print_table, progress_bar, say, workers


def check(
    scenario: Annotated[
        Path | None, typer.Argument(help="A scenario file to check the theorems in.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help='Run only this claim, or "mutants". May be repeated.'),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Include the slow claims.")] = False,
    list_: Annotated[bool, typer.Option("--list", help="List the claims, and run none.")] = False,
    out: Annotated[Path, typer.Option(help="The report's folder.")] = Path("tlda-report"),
    as_json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Check the paper's statements by derivation and simulation, and write a report.

    Exits with 1 if a claim is refuted or inconclusive.
    """
    if list_:
        return _list_claims(as_json)
    names = [name for given in only or () for name in given.split(",")]
    from tlda import Scenario

    own = Scenario.from_toml(scenario) if scenario else None
    with workers(jobs, scheduler, _prepare):
        from proofs_check.interface import REPORT_FILES, audit, write_report
        from tlda_numeric.interface import check_destination

        check_destination(out, REPORT_FILES, [scenario] if scenario else [])
        with progress_bar("Checking") as progress:
            result = audit(own, names, full, seed, progress=progress)
        write_report(result, out)
    if as_json:
        say(json.dumps(result.to_json(), indent=2))
    else:
        print_table("", ("Statement", "Verdict", "Evidence"), result.summary())
        for outcome in result.failures:
            say(f"{outcome.id} is {outcome.status}: {outcome.detail}")
        say(f"{'All' if result.ok else 'NOT all'} is confirmed. See {out / 'report.html'}")
    raise typer.Exit(0 if result.ok else 1)


def _prepare() -> None:
    """Imports and derivations make millions of objects, and few cycles for the collector."""
    gc.set_threshold(100_000, 100)
    import_module("proofs_check.audit")
    gc.freeze()  # without psutil, joblib's workers collect in full every second


def _list_claims(as_json: bool) -> None:
    from proofs_check.interface import CLAIMS

    header = ("id", "place", "evidence", "title")
    rows = [
        (claim.id, claim.place, claim.evidence.value + " (--full)" * claim.slow, claim.title)
        for claim in CLAIMS.values()
    ]
    if as_json:
        say(json.dumps([dict(zip(header, row)) for row in rows], indent=2))
    else:
        print_table("", header, rows)

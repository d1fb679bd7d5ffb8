"""`tlda simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .console import Jobs, Json, Scheduler, Seed, print_table, progress_bar, say, workers


def simulate(
    scenario: Annotated[Path, typer.Argument(help="A scenario file.")],
    p: Annotated[float, typer.Option("-p", metavar="N", help="The dimension, up to 1e15.")],
    reps: Annotated[int, typer.Option(min=2, help="Replications.")] = 1000,
    noise: Annotated[
        str, typer.Option(help="gaussian, rademacher, uniform, exponential or student_t.")
    ] = "gaussian",
    spectra: Annotated[
        str, typer.Option(help="Whether the noise level and spikes are known or estimated.")
    ] = "known",
    corrected: Annotated[
        bool, typer.Option("--corrected/--plain", help="The intercept: corrected for imbalance?")
    ] = True,
    as_json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Print the error of TLDA-O or TLDA-E at one p: mean, spread and quantiles beside the limit."""
    from tlda import Scenario
    from tlda_numeric.interface import QUANTILES, error_table

    loaded = Scenario.from_toml(scenario)
    with workers(jobs, scheduler), progress_bar("Simulating") as progress:
        table = error_table(loaded, p, reps, seed, noise, spectra, corrected, progress)
    rule = "TLDA-O" if loaded.pooled else "TLDA-E"
    if as_json:
        about = {"rule": rule, "p": table.p, "reps": reps, "seed": seed, "sampler": table.sampler}
        about |= {"noise": noise, "spectra": spectra, "corrected": corrected}
        errors = {name: row._asdict() for name, row in table.rows.items()}
        return say(json.dumps(about | {"errors": errors}, indent=2))

    header = ("Weights", "Limit", "Mean", "+-", "Spread", *(f"{q:.0%}" for q in QUANTILES))
    rows = [
        (
            name.replace("plug_in", "plug-in").replace("_", " "),
            "" if row.limit is None else f"{row.limit:.5f}",
            f"{row.mean:.5f}",
            f"{row.standard_error:.0e}",
            f"{row.spread:.2g}",
            *(f"{value:.5f}" for value in row.quantiles.values()),
        )
        for name, row in table.rows.items()
    ]
    return print_table(
        f"The error of {rule} at p = {table.p:,}: {reps:,} replications", header, rows
    )

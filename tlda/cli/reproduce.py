"""`tlda reproduce`: Figures 1 to 4 of the paper."""

from pathlib import Path
from typing import Annotated

import typer

from .console import Jobs, Scheduler, Seed, print_table, progress_bar, say, workers


def reproduce(
    reps: Annotated[int, typer.Option(help="Replications at each point.")] = 1000,
    out: Annotated[Path, typer.Option(help="Folder for the plots and CSV.")] = Path("figures"),
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Redraw the paper's Figures 1 to 4, and say which of its claims held."""
    from proofs_check import interface as experiments
    from tlda_numeric.interface import check_destination

    check_destination(out, experiments.FIGURE_FILES)
    with workers(jobs, scheduler), progress_bar("Replicating") as progress:
        all_curves = experiments.run(reps, seed, progress=progress)
    experiments.write_figures(all_curves, out)
    print_table(
        f"The claims of section 3, over {reps:,} replications",
        ["figure", "case", "claim", "verdict", "worst point (standard error)"],
        (list(map(str, verdict)) for verdict in experiments.figure_verdicts(all_curves)),
    )
    say(f'"Close" is taken as within {experiments.CLOSE:g} point. {experiments.STAND_IN}')
    say(f"Wrote each figure as PNG, PDF and CSV, and findings.csv, to {out}")

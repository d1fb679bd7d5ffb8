"""`tlda evaluate`: section 4 of the paper on a user's table."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

import tlda

from . import table_options as options
from .console import Jobs, Scheduler, Seed, print_table, progress_bar, say, say_wrapped, workers

FILES = ("evaluation.csv", "evaluation.tex")


class NamedRule(StrEnum):
    """The library's rules that need only the rows. The command runs no code of the user's."""

    CLASSICAL_LDA = auto()
    RIDGE_LDA = auto()
    RIDGE_TRANSFER = auto()
    POOLED_RIDGE_TRANSFER = auto()


def evaluate(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="A CSV or .xlsx file with a header.")],
    label: options.Label,
    domain: options.Site,
    target: Annotated[
        str | None, typer.Option(metavar="SITE", help="The one target. By default each site.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class that sensitivity refers to.")
    ] = None,
    subject: options.Subject = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    category: options.Category = None,
    missing: options.Missing = None,
    subject_scope: options.SubjectScope = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    dimensions: Annotated[
        list[int] | None,
        typer.Option("--p", "-p", help="How many features to keep; may be repeated."),
    ] = None,
    rules: Annotated[
        list[NamedRule] | None,
        typer.Option("--rule", help="A derived rule to compare as well; may be repeated."),
    ] = None,
    splits: Annotated[int, typer.Option(help="Random splits of each target.")] = 50,
    test_share: Annotated[float, typer.Option(help="The share of a target held out.")] = 0.2,
    out: Annotated[Path, typer.Option(help="Folder for the CSV and LaTeX.")] = Path("evaluation"),
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Compare the classifiers on your own multi-site table, with each site as the target."""
    from tlda_numeric import interface

    interface.check_destination(out, FILES, [table])
    data = options.read_study(table, context)
    assert data.y is not None and data.sample_domain is not None
    # How the file was read is worth knowing before a long run, and is no part of the results.
    say_wrapped([data.summary(), *map(options.with_flags, data.notes)], err=True)
    with workers(jobs, scheduler), progress_bar("Evaluating") as progress:
        results = tlda.evaluate(
            data.X,
            data.y,
            data.sample_domain,
            dimensions,
            splits,
            test_share,
            seed,
            progress=progress,
            target=target,
            groups=data.groups,
            positive=positive,
            rules={rule.replace("_", " "): getattr(tlda, rule.value) for rule in rules or ()},
        )
    texts = [interface.csv_text(results), interface.latex_tables(results)]
    interface.write_files(dict(zip(FILES, texts)), out)

    for screen_table in interface.screen_tables(results):
        print_table(*screen_table, numeric=True)
    legend = (
        "n: the target's training subjects. p: the features kept. Target only: TransferLDA without "
        "the sources. Ridge: weighted ridge transfer. A guess has a log loss of 0.69."
    )
    say_wrapped([legend, *results.attrs["notes"]])
    say(f"Wrote {' and '.join(FILES)} to {out}")

"""`tlda plan`: from a pilot's table to learning curves, and the rows that an accuracy takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tlda

from . import table_options as options
from .console import print_table, say, say_wrapped

if TYPE_CHECKING:
    from pandas import DataFrame

FILES = ("learning_curves.csv", "learning_curves.png")
_GROWTHS_SHOWN = (1, 2, 5, 10, 50)


def plan(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="The pilot: a CSV or .xlsx file with labels.")],
    label: options.Label,
    domain: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column of sites, if there are several."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="SITE", help="The site at which the rule will be used.")
    ] = None,
    reach: Annotated[
        float | None,
        typer.Option(metavar="ACCURACY", help="Say how many rows an accuracy such as 0.8 takes."),
    ] = None,
    subject: options.Subject = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    category: options.Category = None,
    missing: options.Missing = None,
    subject_scope: options.SubjectScope = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("plan"),
) -> None:
    """Forecast the accuracy with more rows from the target, or from the other sites."""
    from tlda_numeric.interface import check_destination, checked_goal, csv_text, staged

    goal = None if reach is None else checked_goal(reach)
    if target is not None and domain is None:
        raise ValueError("--target needs --domain, the column of sites")
    check_destination(out, FILES, [table])
    study = options.read_study(table, context)
    found = tlda.plan(study, target)
    curves = found.curves()
    with staged(out) as scratch:
        (scratch / FILES[0]).write_text(csv_text(curves), "utf-8", newline="")
        tlda.plot_learning_curves(found, goal).savefig(scratch / FILES[1], dpi=150)

    say_wrapped(map(options.with_flags, [study.summary(), *study.notes, *found.notes]))
    say("")
    _print_curves(curves)
    if goal is not None:
        say_wrapped(map(str, found.reach(goal).values()))
    say(f"Wrote {' and '.join(FILES)} to {out}")


def _print_curves(curves: "DataFrame") -> None:
    shown = []
    for name, points in curves.groupby("curve", sort=False):
        grown = points["source_rows" if "source" in name else "target_rows"]
        # Sources that the classifier leaves out do not grow, so the nearest point is taken.
        for place in sorted({(grown - k * grown.iloc[0]).abs().argmin() for k in _GROWTHS_SHOWN}):
            _, target, sources, accuracy, low, high = points.iloc[place]
            figures = [f"{target:,}", f"{sources:,}", f"{accuracy:.0%}", f"{low:.0%} to {high:.0%}"]
            shown.append(["" if place else name, *figures])
    header = ["", "target rows", "source rows", "accuracy", "90% interval"]
    print_table("The forecast balanced accuracy at the target", header, shown, numeric=True)

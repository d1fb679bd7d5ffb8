"""Draw Figures 1 to 4, and write them with their numbers and the findings."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from tlda_numeric.interface import staged

from . import methods as m
from .findings import figure_verdicts
from .runs import CASES, SWEEP_OF_FIGURE, AllCurves, mean_and_error

STAND_IN = (
    "Weighted ridge transfer stands where the paper has TLP-RDA (Case 1) and TL-RDA (Case 2); "
    "it is not those methods."
)


@dataclass(frozen=True)
class FigureContents:
    """A figure's words, and the methods whose curves it shows."""

    title: str
    x_label: str
    in_paper: list[str]
    added: tuple[str, ...] = ()  # those that the paper does not have, drawn dashed


FIGURES = {
    1: FigureContents(
        "The error with weights (1, 1, 1) and its deterministic approximation",
        "dimension $p$",
        [m.SIMULATED, m.LIMIT],
    ),
    2: FigureContents(
        "The classifiers as the target grows",
        "target sample size $n_3$",
        [m.LDA, m.POOLED_LDA, m.RIDGE, m.EQUAL, m.PLUG_IN],
        (m.ALONE, m.NO_SOURCE_MEANS, m.SAFEGUARDED, m.ORACLE, m.TRANSFER_LDA),
    ),
    3: FigureContents(
        "Prescribed numbers of (upper, lower) spikes, when the truth is (1, 2)",
        "target sample size $n_3$",
        [*m.PRESCRIBED.values(), m.RIDGE],
    ),
    4: FigureContents(
        "Intercepts under class imbalance",
        "positive rows $n_{k,+}$ of 200",
        [m.UNCORRECTED, m.CORRECTED, m.BEST_ON_TEST],
        (m.BEST_IN_TRUTH,),
    ),
}
FIGURE_FILES = (
    *(f"figure{number}.{kind}" for number in FIGURES for kind in ("png", "pdf", "csv")),
    "findings.csv",
)


_MARKERS = "os^vDPxX*p"


def write_figures(all_curves: AllCurves, folder: Path) -> None:
    """Write FIGURE_FILES into `folder`. Earlier ones stay until all are complete."""
    with staged(folder) as scratch:
        for number in FIGURES:
            points = _points(all_curves, number)
            points.to_csv(scratch / f"figure{number}.csv", index=False, float_format="%.6g")
            figure = _draw(points, number)
            figure.savefig(scratch / f"figure{number}.png", dpi=110)
            figure.savefig(scratch / f"figure{number}.pdf")
        pd.DataFrame(figure_verdicts(all_curves)).to_csv(scratch / "findings.csv", index=False)


def _points(all_curves: AllCurves, number: int) -> pd.DataFrame:
    """A row for each point of a figure, in per cent."""
    contents, rows = FIGURES[number], []
    for case in CASES:
        curves = all_curves[SWEEP_OF_FIGURE[number], case]
        for method in (*contents.in_paper, *contents.added):
            errors = curves.errors[method]
            reps = errors.shape[1]
            for x, mean, standard_error in zip(curves.x, *mean_and_error(errors)):
                rows.append((case, method, x, mean, standard_error, reps))
    return pd.DataFrame(rows, columns=["case", "method", "x", "error", "standard_error", "reps"])


def _draw(points: pd.DataFrame, number: int) -> Figure:
    contents = FIGURES[number]
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(1, len(CASES), sharey=True)
    for panel, (case, description) in zip(panels, CASES.items()):
        by_method = points[points["case"] == case].groupby("method", sort=False)
        for (method, curve), marker in zip(by_method, cycle(_MARKERS)):
            panel.errorbar(
                curve["x"],
                curve["error"],
                curve["standard_error"],
                label=method,
                marker=marker,
                linestyle="--" if method in contents.added else "-",
                markersize=4,
                linewidth=1.2,
                capsize=2,
            )
        panel.set(title=f"Case {case}: {description}", xlabel=contents.x_label)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("target error (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(f"Figure {number}. {contents.title}")
    figure.supxlabel(_caption(contents, points["reps"].iloc[0]), fontsize="small")
    return figure


def _caption(contents: FigureContents, reps: int) -> str:
    caption = f"Mean of {reps:,} replications, with one standard error."
    if contents.added:
        caption += " Dashed curves are not in the paper."
    if m.RIDGE in contents.in_paper:
        caption += "\n" + STAND_IN
    return caption

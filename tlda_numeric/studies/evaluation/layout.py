"""The results of `evaluate` as tables for the screen and for LaTeX."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from .methods import METHODS, TARGET_ONLY, TRANSFER
from .scores import MEAN

_LATEX_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class ScoreStyle(NamedTuple):
    """How a score is shown."""

    title: str
    heading: str
    in_per_cent: bool
    best: str = "max"

    def text(self, value: float) -> str:
        if np.isnan(value):
            return ""
        return f"{100 * value:.1f}" if self.in_per_cent else f"{value:.2f}"


STYLES = {
    "accuracy": ScoreStyle("Accuracy in per cent", "accuracy, %", True),
    "balanced_accuracy": ScoreStyle("Balanced accuracy in per cent", "balanced, %", True),
    "auc": ScoreStyle("AUC", "AUC", False),
    "log_loss": ScoreStyle("Log loss", "log loss", False, best="min"),
    "sensitivity": ScoreStyle("Sensitivity in per cent", "sensitivity, %", True),
    "specificity": ScoreStyle("Specificity in per cent", "specificity, %", True),
}
_BY_CLASS = ["sensitivity", "specificity"]
_OVERALL = [score for score in STYLES if score not in _BY_CLASS]


class ScreenTable(NamedTuple):
    """Cells as text, with names in the first column and numbers in the others."""

    title: str
    header: list[str]
    rows: list[list[str]]


def screen_tables(results: pd.DataFrame) -> list[ScreenTable]:
    """The tables that `tlda evaluate` prints. Each fits 80 columns."""
    targets = results["target"].unique()
    if len(targets) == 2:  # the mean over one target repeats it
        results = results[results["target"] != MEAN]
        return [*_all_scores(results, f"Scores at {targets[0]}"), _gain(results)]
    means = results[results["target"] == MEAN]
    # The user's rules have no room beside the methods, so they stand beside TransferLDA again.
    is_rule = ~results["method"].isin(list(METHODS))
    groups = [~is_rule, *([is_rule | (results["method"] == TRANSFER)] if is_rule.any() else [])]
    by_target = [_by_target(results[group]) for group in groups]
    return [*by_target, *_all_scores(means, "Mean over the targets"), _gain(results)]


def _by_target_and_p(results: pd.DataFrame) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    """The target, its training size and p as text, and their rows by method."""
    for (target, p), group in results.groupby(["target", "p"], sort=False):
        n_train = group["n_train"].iloc[0]
        size = "" if pd.isna(n_train) else str(n_train)
        yield str(target), size, str(p), group.set_index("method")


def _with_error(row: pd.Series, score: str) -> str:
    style = STYLES.get(score, STYLES["balanced_accuracy"])  # of which the gain is a difference
    error = style.text(row[f"{score}_se"])
    return style.text(row[score]) + (f" ({error})" if error else "")


def _by_target(results: pd.DataFrame) -> ScreenTable:
    style, rows = STYLES["balanced_accuracy"], []
    for target, _, p, group in _by_target_and_p(results):
        figures = [*group["balanced_accuracy"], np.median(group["balanced_accuracy_se"])]
        rows.append([target, p, *map(style.text, figures)])
    methods = results["method"].unique()
    names = [name.replace(" ", "\n").replace("TransferLDA", "Transfer\nLDA") for name in methods]
    title = f"{style.title} (s.e.: the median standard error of the row)"
    return ScreenTable(title, ["target", "p", *names, "s.e."], rows)


def _all_scores(results: pd.DataFrame, title: str) -> Iterator[ScreenTable]:
    by_class = f"The same, with {str(results['positive'].iloc[0])!r} as the positive class"
    for heading, columns in [(f"{title} (standard error)", _OVERALL), (by_class, _BY_CLASS)]:
        rows = [
            [row["method"], str(row["p"]), *(_with_error(row, score) for score in columns)]
            for _, row in results.iterrows()
        ]
        yield ScreenTable(heading, ["method", "p", *(STYLES[x].heading for x in columns)], rows)


def _gain(results: pd.DataFrame) -> ScreenTable:
    rows = []
    for target, n_train, p, group in _by_target_and_p(results):
        cells = [_with_error(group.loc[x], "balanced_accuracy") for x in (TARGET_ONLY, TRANSFER)]
        gain = _with_error(group.loc[TRANSFER], "gain")
        rows.append([target, n_train, p, *cells, gain if gain.startswith("-") else f"+{gain}"])
    title = "The gain of transfer, in balanced accuracy in per cent (standard error)"
    return ScreenTable(title, ["target", "n", "p", TARGET_ONLY, TRANSFER, "gain"], rows)


def latex_tables(results: pd.DataFrame) -> str:
    """A table for each score, with a row for each target and p, and the best method in bold."""
    tables = [_latex_table(results, score) for score in STYLES]
    return "% Needs booktabs and longtable.\n" + "\n".join(tables)


def _latex_table(results: pd.DataFrame, score: str) -> str:
    style, lines = STYLES[score], []
    for target, n_train, p, group in _by_target_and_p(results):
        best = style.text(group[score].agg(style.best))
        cells = [
            _latex_cell(style.text(value), style.text(error), best)
            for value, error in zip(group[score], group[f"{score}_se"])
        ]
        # The braces keep a leading [ or * from joining the line break before it.
        name = "{" + target.translate(_LATEX_ESCAPES) + "}"
        lines.append(" & ".join([name, n_train, p, *cells]) + r" \\")
    words = (name.translate(_LATEX_ESCAPES).split() for name in results["method"].unique())
    names = [r"\shortstack[r]{" + r"\\{}".join(name) + "}" for name in words]
    caption = f"{style.title} (standard error). Ridge is weighted ridge transfer."
    if score in _BY_CLASS:
        caption += f" Positive: {str(results['positive'].iloc[0]).translate(_LATEX_ESCAPES)}."
    return "\n".join(
        [
            r"{\scriptsize\setlength{\tabcolsep}{2pt}",
            rf"\begin{{longtable}}{{lrr{'r' * len(names)}}}",
            rf"\caption{{{caption}}} \\",
            r"\toprule",
            " & ".join(["target", "$n$", "$p$", *names]) + r" \\",
            r"\midrule\endhead",
            *lines,
            r"\bottomrule",
            "\\end{longtable}}\n",
        ]
    )


def _latex_cell(value: str, error: str, best: str) -> str:
    shown = rf"\textbf{{{value}}}" if value == best else value
    return shown + (rf"\,{{\tiny ({error})}}" if error else "")

"""What simulation says of a claimed limit, and its convergence plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Status = Literal["confirmed", "refuted", "inconclusive"]
Value = Any
"""A float, unless the form is complex."""

_STYLES = {"confirmed": "-", "inconclusive": ":", "refuted": "--"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Verdict:
    """What simulation says of one claimed limit. `check_limit` returns it.

    Attributes
    ----------
    status : {"confirmed", "refuted", "inconclusive"}
    reason : str
    claim, estimate : float, or complex
        The claimed limit, and the form's mean at the largest p.
    interval : (float, float)
        The range of limits that the samples allow. For a complex form it is a rectangle, given by
        its lower left and its upper right corner.
    resolution : float
        The interval's width: a claim that is wrong by this much, or more, would be refuted.
    scale : float
        What the resolution is compared with: the claim's modulus or, for a limit of zero, the size
        of the form's terms. To confirm, the resolution must be under a tenth of it.
    sampler : {"reduced", "lazy", "dense"}
    p, distance : tuples
        The ladder, and on each rung the root-mean-square distance from the claim.
    label : str
        The quantity's name in a plot.

    Examples
    --------
    >>> from tlda import Model, built_in, check_limit
    >>> m = Model(spikes=(2, 2, 3))
    >>> verdict = check_limit(m.delta[1].T @ m.delta[1], built_in("heterogeneous"))
    >>> verdict.status, verdict.claim, verdict.resolution < 1e-6
    ('confirmed', 0.25, True)
    """

    status: Status
    reason: str
    claim: Value
    estimate: Value
    interval: tuple[Value, Value]
    resolution: float
    scale: float
    sampler: str
    p: tuple[int, ...]
    distance: tuple[float, ...]
    label: str = "form"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the distance from the claim against p on log-log axes, by default new ones."""
        return plot_verdicts([self], ax)

    def __repr__(self) -> str:
        if np.isnan(self.estimate):
            return f"{self.status}: claim {self.claim:.10g}; {self.reason}"
        return (
            f"{self.status}: claim {self.claim:.10g}, simulated {self.estimate:.10g} at "
            f"p = {self.p[-1]:.3g} ({self.sampler} sampler, resolution {self.resolution:.1e}); "
            f"{self.reason}"
        )


def plot_verdicts(verdicts: Sequence[Verdict], ax: "Axes | None" = None) -> "Axes":
    """A line for each verdict, and a colour for each quantity: A[1,1] and A[1,2] share one."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    colours: dict[str, str] = {}
    named = set()
    for verdict in verdicts:
        quantity = verdict.label.split("[")[0]
        colour = colours.setdefault(quantity, f"C{len(colours)}")
        label = quantity if verdict.status == "confirmed" else f"{quantity} ({verdict.status})"
        distance = np.array(verdict.distance)
        ax.plot(
            verdict.p,
            np.where(distance > 0, distance, np.nan),
            _STYLES[verdict.status],
            color=colour,
            marker="o",
            markersize=3,
            linewidth=1,
            label=None if label in named else label.replace("$", r"\$"),
        )
        named.add(label)
    p = np.array(max((verdict.p for verdict in verdicts), key=max), float)
    starts = [v.distance[0] * np.sqrt(v.p[0]) for v in verdicts if 0 < v.distance[0] < np.inf]
    reference = 2 * max(starts, default=1) / np.sqrt(p)
    ax.plot(p, reference, color="0.6", linewidth=2, zorder=0, label="slope \N{MINUS SIGN}1/2")
    ax.set(xscale="log", yscale="log", xlabel="dimension p", ylabel="RMS distance from the claim")
    if p[-1] < 100 * p[0]:
        ax.set_xticks(p, [f"{value:,.0f}" for value in p])
    else:
        ax.set_xticks(p, [_power_of_ten(value) for value in p])
    low, high = ax.get_ylim()
    if high > 100 * low:
        ax.yaxis.set_major_formatter(lambda value, _: _power_of_ten(value))
        ax.locator_params("y", numticks=5)
        ax.set_yticks([], minor=True)
    ax.set_xticks([], minor=True)
    ax.legend(fontsize="small", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _power_of_ten(value: float) -> str:
    """In plain text, which draws several times as fast as matplotlib's mathematics."""
    digits, exponent = f"{value:.0e}".split("e")
    factor = "" if digits == "1" else f"{digits}\N{MULTIPLICATION SIGN}"
    return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"

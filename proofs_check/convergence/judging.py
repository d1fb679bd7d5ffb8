"""Judge a claim against the interval that the samples allow.

If the ladder may not have reached the limit, nothing is decided. Otherwise a claim outside the
interval is refuted. One inside it is confirmed if the interval is usefully narrow, and the
root-mean-square distance from the claim still falls at least like p^(-1/2).
"""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot

import numpy as np
from scipy.special import fdtri, ndtr

from tlda_numeric.interface import Array

from . import criteria
from .interval import Interval
from .verdict import Status, Verdict


def unsampled(claim: complex, reason: str, p: int) -> Verdict:
    """The verdict on a form that the lazy sampler could not evaluate at p."""
    no_estimate = np.nan, (-np.inf, np.inf), np.inf  # and so any interval, with no resolution
    return Verdict("inconclusive", reason, claim, *no_estimate, abs(claim), "lazy", (p,), (np.nan,))


def judge(interval: Interval, claims: Array, labels: Sequence[str]) -> list[Verdict]:
    """A verdict on each entry."""
    readings, ladder = interval.readings, interval.readings.ladder
    with np.errstate(all="ignore"):
        squares = [((rung - claims) / readings.unit) ** 2 for rung in readings.values]
        distances = np.sqrt([rung.mean(axis=0) for rung in squares]) * readings.unit
        is_falling = (distances[-1] <= interval.floor) | _falls(ladder.p, squares, interval.t)
        estimates, resolutions = readings.values[-1].mean(axis=0), interval.high - interval.low
    is_inside = interval.contains(claims)
    is_zero = np.abs(claims) <= criteria.FLOAT_PRECISION * readings.sizes
    scales = np.where(is_zero, interval.zero_scale, np.abs(claims))
    scales = np.fmax(scales, np.abs(claims).max(initial=0))  # a table counts by its largest entry
    is_useful = resolutions <= criteria.USEFUL_RESOLUTION * scales
    is_nothing = (scales == 0) & (distances[-1] == 0)  # such as the form 0

    def outcome(n: int) -> tuple[Status, str]:
        if interval.doubts[n]:
            return "inconclusive", interval.doubts[n]
        if not is_inside[n]:
            return "refuted", "the distance from the claim levels off, beyond sampling error"
        if not (is_useful[n] or is_nothing[n]):
            return "inconclusive", (
                f"the samples allow any limit from {interval.low[n]:.3g} to "
                f"{interval.high[n]:.3g}, too wide a range to confirm; more `effort` narrows it"
            )
        if not is_falling[n]:
            return "inconclusive", "the distance from the claim falls more slowly than p^(-1/2)"
        return "confirmed", "the distance from the claim falls at least like p^(-1/2)"

    return [
        Verdict(
            *outcome(n),
            claim=float(claims[n]),
            estimate=float(estimates[n]),
            interval=(float(interval.low[n]), float(interval.high[n])),
            resolution=float(resolutions[n]),
            scale=float(scales[n]),
            sampler=ladder.sampler,
            p=ladder.p,
            distance=tuple(distances[:, n].tolist()),
            label=label,
        )
        for n, label in enumerate(labels)
    ]


def of_both_parts(real: Verdict, imaginary: Verdict) -> Verdict:
    """The verdict on a complex form. It is refuted if either part is, and confirmed if both are."""
    part, worst = min(
        {"real": real, "imaginary": imaginary}.items(),
        key=lambda item: ("refuted", "inconclusive", "confirmed").index(item[1].status),
    )
    claim = complex(real.claim, imaginary.claim)
    low, high = map(complex, real.interval, imaginary.interval)
    return replace(
        worst,
        reason=worst.reason + (f" (the {part} part)" if worst.status != "confirmed" else ""),
        claim=claim,
        estimate=complex(real.estimate, imaginary.estimate),
        interval=(low, high),
        resolution=abs(high - low),
        scale=abs(claim) or worst.scale,
        distance=tuple(map(hypot, real.distance, imaginary.distance)),
    )


def overall_status(interval: Interval, claims: Array) -> Status:
    """The worst status of the entries. A refutation is quick, as it needs no distances."""
    is_trusted = ~np.array(interval.doubts, bool)
    if (is_trusted & ~interval.contains(claims)).any():
        return "refuted"
    verdicts = judge(interval, claims, [""] * len(claims))
    return "confirmed" if all(x.status == "confirmed" for x in verdicts) else "inconclusive"


def _falls(p: Sequence[int], squares: Sequence[Array], t: float) -> Array:
    """Whether p times the mean squared distance has stopped growing, up to its own 1/p term."""
    scaled = [np.log(size * rung.mean(axis=0)) for size, rung in zip(p, squares)]
    before, top = squares[-2:]
    errors = [x.std(axis=0, ddof=1) / x.mean(axis=0) / np.sqrt(len(x)) for x in (before, top)]
    # A few replications misjudge their own error, so allow at least Fisher's F for Gaussian ones.
    allowed = np.fmax(t * np.hypot(*errors), np.log(fdtri(len(top), len(before), ndtr(t))))
    if len(p) > 2:
        earlier_growth = np.fmax(scaled[-2] - scaled[-3], 0)
        allowed += criteria.NEXT_TERM_MARGIN * earlier_growth * p[-3] / p[-2]
    return scaled[-1] - scaled[-2] <= allowed

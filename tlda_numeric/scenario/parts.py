"""The parts that a scenario lists: its domains, and the bands of its bulk."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .assumptions import MAX_DOMAINS
from .fields import Number, Written, is_list, listed, number, numbers, padded

MAX_SPIKES = 40
MAX_FRAME = 100_000
ORTHONORMAL_TOLERANCE = 1e-9


@dataclass(frozen=True, init=False)
class Domain:
    """One domain: its class sizes, its deviation from the shared signal, and its covariance.

    Numbers may be integers, floats, `Fraction`s or strings such as "2/3". All but floats stay
    exact. A value that is out of range raises a ValueError.

    Parameters
    ----------
    gamma_pos, gamma_neg : number
        p / n_+ and p / n_-.
    alpha2 : number
        The expected squared norm of the domain's own deviation from the shared signal.
    sigma2 : number
        The variance of the noise.
    spikes : list of numbers
        The covariance is sigma2 (I + sum spike v v'). They are kept in decreasing order.
    directions : list of vectors
        The spikes' orthonormal vectors v, by their first few coordinates; the rest are zero.

    Examples
    --------
    >>> Domain("1/2", 1, 0, spikes=["-1/2", 3], directions=[[1], [0, 1]]).spikes
    (Fraction(3, 1), Fraction(-1, 2))
    """

    gamma_pos: Number
    gamma_neg: Number
    alpha2: Number
    sigma2: Number
    spikes: tuple[Number, ...]
    directions: tuple[tuple[Number, ...], ...]

    def __init__(
        self,
        gamma_pos: Written,
        gamma_neg: Written,
        alpha2: Written,
        sigma2: Written = 1,
        spikes: Iterable[Written] = (),
        directions: Iterable[Iterable[Written]] = (),
    ) -> None:
        vars(self).update(
            gamma_pos=number("gamma_pos", gamma_pos),
            gamma_neg=number("gamma_neg", gamma_neg),
            alpha2=number("alpha2", alpha2),
            sigma2=number("sigma2", sigma2),
        )
        strengths = numbers("spikes", spikes, MAX_SPIKES)
        rows = listed("directions", directions, MAX_SPIKES)
        vectors = [numbers("each of directions", row, MAX_FRAME) for row in rows]
        if 0 in strengths:
            raise ValueError(
                "spikes cannot be 0, which is no spike; leave it and its direction out"
            )
        if len(vectors) != len(strengths):
            raise ValueError(
                f"directions must have one vector for each of spikes; got {len(vectors)} "
                f"directions and {len(strengths)} spikes"
            )
        _check_orthonormal(vectors)
        order = sorted(range(len(strengths)), key=lambda j: -strengths[j])
        vars(self).update(
            spikes=tuple(strengths[j] for j in order), directions=tuple(vectors[j] for j in order)
        )


@dataclass(frozen=True, init=False)
class Band:
    """A share of the p dimensions on which the noise has a level of its own.

    What the bands leave is the base band, at level 1. It holds the listed coordinates of `mu_bar`
    and the spike directions.

    Parameters
    ----------
    share : number
        The band has round(share * p) dimensions.
    level : number, or a list with one for each domain
        In the band, domain k has the variance level * sigma2.
    signal : number
        The squared norm of the shared signal in the band.

    Examples
    --------
    >>> Band("1/4", level=[3, 2], signal="1/2").level
    (Fraction(3, 1), Fraction(2, 1))
    """

    share: Number
    level: Number | tuple[Number, ...]
    signal: Number

    def __init__(
        self, share: Written, level: Written | Iterable[Written], signal: Written = 0
    ) -> None:
        vars(self).update(
            share=number("share", share),
            level=numbers("level", level, MAX_DOMAINS)
            if is_list(level)
            else number("level", level),
            signal=number("signal", signal),
        )


def _check_orthonormal(vectors: list[tuple[Number, ...]]) -> None:
    matrix = padded(vectors, (len(vectors), max(map(len, vectors), default=0)))
    gram = matrix @ matrix.T
    for j, other in np.argwhere(np.abs(gram - np.eye(len(vectors))) > ORTHONORMAL_TOLERANCE):
        fault = (
            f"direction {j + 1} has squared length"
            if j == other
            else f"directions {j + 1} and {other + 1} have inner product"
        )
        raise ValueError(
            f"directions must be orthonormal (Assumptions 3 and 6), but {fault} "
            f"{gram[j, other]:.10g}. Write fractions, or at least 10 digits"
        )

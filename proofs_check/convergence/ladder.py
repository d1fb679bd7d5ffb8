"""Choose the growing dimensions p at which to sample: a *ladder*, with a *rung* for each p.

The Gaussian samplers cost the same at any p, so their ladder is p = 10^2, 10^6, 10^10 and 10^14.
The top rung gives the estimate, the one below shows whether the form has settled, and the others
are for the plot. An eigenvector at the edge of the bulk does cost more with p, and lowers the top.
Raw rows reach a few hundred: p = 24, 72 and 216, say, with thousands of replications each.

With covariance matrices, each p is a multiple of their size. If they are large, the lazy sampler
can afford only so many copies, and the ladder is short: p = 400, 3,200 and 30,000, say.

Work is planned by cost models and never by a clock, so that a seed repeats its verdict exactly.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tlda_numeric import Scenario
from tlda_numeric.interface import (
    MAX_COORDINATES,
    Array,
    Design,
    Law,
    Need,
    Run,
    Seed,
    Statistic,
    TooCostly,
    Unsolved,
    checked_sampler,
    dense,
    design,
    fastest_sampler,
    gaussian,
    law_for,
    lazy_trial,
    reduced,
    replicate_all,
    seed_sequence,
)

from .onset import onset_of

TOP_POWER = 14  # where one replication is within about 1e-6 of the limit
_POWER_STEP, _EDGE_POWER_STEP = 4, 2

_TOP_REPS, _EDGE_REPS, _SETTLING_REPS, _PLOTTED_REPS = 320, 64, 24, 12
_REFINING_SECONDS, _FINE_TOLERANCE = 1.0, 1e-10
_SHORT_CORNER = 500  # a longer one reaches the edge of the bulk
_AFFORDABLE_EDGE_ROWS = 16_000

_LAZY_SECONDS = 0.1  # for the top rung
_FEWEST_LAZY_REPS, _LAZY_SETTLING_REPS, _LAZY_PLOTTED_REPS = 10, 8, 3
_LAZY_CLEARANCE = 0.05  # nearer its threshold, a spike's eigenvector takes hundreds of iterations
_LAZY_EDGE_POWERS = (2, 3, 4)

_LARGEST_SMALL_MATRIX = 40  # each product opens the square of this many coordinates
_SHORT_TOP_P, _SHORT_TOP_ENTRIES = 50_000, 12_000_000  # the latter is p times the matrices' size
_SHORT_STEP, _FEWEST_COPIES = 9, 4
_SHORT_SECONDS, _FEWEST_SHORT_REPS = 3.0, 16  # for the top rung

_DENSE_SECONDS = 6.0  # for the top rung
_DENSE_STEP = 3
_LEAST_MIDDLE_P, _MOST_DENSE_P = 32, 3000
_FEWEST_DENSE_REPS, _FAIR_DENSE_REPS, _AMPLE_DENSE_REPS, _MOST_DENSE_REPS = 40, 400, 2500, 20_000
_MOST_OVERRUN = 60  # of the budget, before a scenario is refused
_MOST_MATRIX_OVERRUN = 2  # large matrices are common, and their verdict should come quickly
_CONTROL_REPS = {"reduced": 3, "lazy": 1, "dense": 1}  # for each one with raw rows


@dataclass(frozen=True)
class Sampling:
    """The user's choices, as `check_limit` takes them."""

    sampler: str = "auto"
    noise: str | Law = "gaussian"
    deviations: str | Law = "gaussian"
    effort: float = 1.0


@dataclass(frozen=True)
class Ladder:
    """The rungs, in increasing p. Below p = `onset`, the limit has not yet set in.

    The bias of a statistic on it is of the order p^-`bias_order`. Its top rung may be drawn
    `spare_factor` times as often, if a resolution falls short of the aim.
    """

    rungs: tuple[Run, ...]
    onset: float
    bias_order: float
    spare_factor: float = 1.0

    @property
    def p(self) -> tuple[int, ...]:
        return tuple(rung.design.p for rung in self.rungs)

    @property
    def sampler(self) -> str:
        return self.rungs[-1].sampler

    def sample(
        self, statistics: Sequence[Statistic], seed: Seed, n_jobs: int | None = None
    ) -> list[dict[str, Array]]:
        """For each rung, the named values of its own statistic, with a row a replication."""
        root = seed_sequence(seed)
        seeds = [seed_sequence(root, number) for number in range(len(self.rungs))]
        return replicate_all(list(zip(statistics, self.rungs, seeds)), n_jobs)

    def refined(self, factor: float) -> "Ladder":
        """With more replications on the rungs that give the estimate, and finer iterations."""
        first = len(self.rungs) - (1 if self.bias_order == 1 else 2)
        more = [rung._replace(reps=round(rung.reps * factor)) for rung in self.rungs[first:]]
        more[-1] = more[-1]._replace(design=replace(more[-1].design, tolerance=_FINE_TOLERANCE))
        return replace(self, rungs=(*self.rungs[:first], *more), spare_factor=1)

    def with_gaussian_laws(self, statistic: Statistic) -> "Ladder":
        """The same dimensions, each drawn by the fastest sampler for Gaussian laws."""
        rungs = []
        for rung in self.rungs:
            control = replace(rung.design, noise=gaussian, deviations=gaussian)
            sampler, chunk_size = fastest_sampler(statistic, control)
            rungs.append(Run(control, sampler, rung.reps * _CONTROL_REPS[sampler], chunk_size))
        return replace(self, rungs=tuple(rungs))


class Planner:
    """Plans a ladder for a statistic. One that is `smooth` has no root or modulus in it."""

    def __init__(
        self, scenario: Scenario, needs: tuple[Need, ...], sampling: Sampling, smooth: bool
    ) -> None:
        self._scenario, self._needs, self._effort = scenario, needs, sampling.effort
        if not (isinstance(self._effort, int | float | np.number) and 0.01 <= self._effort <= 1e4):
            raise ValueError(f"effort must be a number from 0.01 to 10,000; got {self._effort!r}")
        self._laws = law_for("noise", sampling.noise), law_for("deviations", sampling.deviations)
        # Listed bands need room at each p. A spectrum fits any p, by its quantiles.
        self._shares = np.ones(1) if scenario.spectrum else scenario.population.shares
        self._unit = scenario.matrices.size if scenario.matrices else 1  # each p is a multiple
        self._smooth, self._onset = smooth, onset_of(scenario.population, needs)
        self.sampler = checked_sampler(self._at(10**TOP_POWER), sampling.sampler)

    def ladder(self, statistic: Statistic) -> Ladder:
        if self.sampler == "reduced":
            return self._reduced()
        if self.sampler == "dense":
            return self._dense()
        if not self._scenario.matrices:
            return self._lazy(statistic)
        if self._unit <= _LARGEST_SMALL_MATRIX:
            with suppress(TooCostly):
                return self._lazy(statistic)
        return self._short(statistic)

    def _at(self, p: float) -> Design:
        return design(self._scenario, self._whole(p), self._needs, *self._laws)

    def _whole(self, p: float) -> int:
        return -(-int(p) // self._unit) * self._unit

    def _feasible(self, dimensions: Sequence[float]) -> list[Design]:
        """Those of the dimensions that are large enough for the scenario."""
        designs = []
        for p in dimensions:
            try:
                designs.append(self._at(p))
            except ValueError:
                continue
        return designs

    def _reduced(self) -> Ladder:
        every_power = self._feasible([10**power for power in range(2, TOP_POWER + 1)])
        most_rows = _AFFORDABLE_EDGE_ROWS * self._effort
        designs = _at_least_two([rung for rung in every_power if _edge_rows(rung) <= most_rows])
        at_edge = _edge_rows(designs[-1]) > 0
        step = _EDGE_POWER_STEP if at_edge else _POWER_STEP
        if len(designs) > 2 * step:
            designs = designs[(len(designs) - 1) % step :: step]
        top_reps = round((_EDGE_REPS if at_edge else _TOP_REPS) * max(self._effort, 1))
        reps = (_PLOTTED_REPS, _SETTLING_REPS, top_reps)
        return self._gaussian(
            designs, reps, reduced.chunk_size, reduced.seconds(designs[-1]), at_edge
        )

    def _lazy(self, statistic: Statistic) -> Ladder:
        at_edge = self._onset.clearance < _LAZY_CLEARANCE
        if at_edge:  # the iterations grow with the smaller of p and the number of rows
            widest = max(1, self._scenario.population.gamma.min())
            dimensions = [widest * 10**power for power in _LAZY_EDGE_POWERS]
        else:
            dimensions = [10**power for power in range(2, TOP_POWER + 1, _POWER_STEP)]
        designs = _at_least_two(list(map(_iterated, self._feasible(dimensions))))
        trial = lazy_trial(statistic, designs[-1])
        fewest = _EDGE_REPS if at_edge else _FEWEST_LAZY_REPS
        affordable = np.clip(_LAZY_SECONDS / trial.seconds, fewest, _TOP_REPS)
        reps = (_LAZY_PLOTTED_REPS, _LAZY_SETTLING_REPS, round(affordable * max(self._effort, 1)))
        return self._gaussian(designs, reps, lambda _: trial.chunk_size, trial.seconds, at_edge)

    def _short(self, statistic: Statistic) -> Ladder:
        """For large matrices. The rung below the top is near enough to weigh in the estimate."""
        affordable = self._effort * min(_SHORT_TOP_P, _SHORT_TOP_ENTRIES / self._unit)
        copies = int(min(affordable, MAX_COORDINATES) // self._unit)
        if copies < _FEWEST_COPIES:
            raise self._too_large()
        seconds, few = _SHORT_SECONDS * self._effort, max(copies // _SHORT_STEP, 1)
        a_copy = lazy_trial(statistic, _iterated(self._at(few * self._unit))).seconds / few
        copies = int(np.clip(seconds / (_FEWEST_SHORT_REPS * a_copy), _FEWEST_COPIES, copies))
        dimensions = sorted({max(copies // _SHORT_STEP**n, 1) * self._unit for n in range(3)})
        designs = _at_least_two(list(map(_iterated, self._feasible(dimensions))))
        trial = lazy_trial(statistic, designs[-1])
        reps = round(np.clip(seconds / trial.seconds, _FEWEST_SHORT_REPS, _TOP_REPS))
        counts = [_LAZY_PLOTTED_REPS, reps, reps][-len(designs) :]
        rungs = [Run(x, "lazy", n, trial.chunk_size) for x, n in zip(designs, counts)]
        return Ladder(tuple(rungs), self._onset.p, 1.0 if self._smooth else 0.5)

    def _too_large(self) -> Unsolved:
        return Unsolved(
            f"a verdict needs samples with several copies of the matrices, and at size "
            f"{self._unit:,} those would take long. Raise `effort`, or compare the claim with "
            "`sample`, which draws your own problem"
        )

    def _gaussian(
        self,
        designs: list[Design],
        reps: tuple[int, int, int],
        chunk_size: Callable[[Design], int],
        seconds: float,
        at_edge: bool,
    ) -> Ladder:
        """`reps` are for the plotted rungs, for the one below the top, and for the top.

        `seconds` is the cost of one replication there.
        """
        plotted, settling, top = reps
        bias_order = 1.0 if self._smooth and not at_edge else 0.5
        if bias_order < 1:  # the bias is then as large as the spread, and must be measured as well
            settling = top
        counts = [plotted] * (len(designs) - 2) + [settling, top]
        rungs = [Run(x, self.sampler, n, chunk_size(x)) for x, n in zip(designs, counts)]
        refined_reps = top if bias_order == 1 else 2 * top
        spare_factor = 1 if at_edge else _REFINING_SECONDS * self._effort / (refined_reps * seconds)
        return Ladder(tuple(rungs), self._onset.p, bias_order, spare_factor)

    def _dense(self) -> Ladder:
        """Three rungs. The middle one is cheap, so it gets enough to match the top's precision."""
        budget = _DENSE_SECONDS * self._effort
        top_p = self._dense_top(budget)
        lowest, middle, top = (self._least_rounded(top_p / _DENSE_STEP**n) for n in (2, 1, 0))
        seconds = dense.seconds(self._at(top))
        overrun = seconds * _FEWEST_DENSE_REPS / budget
        if self._scenario.matrices and overrun > _MOST_MATRIX_OVERRUN:
            raise self._too_large()
        if overrun > _MOST_OVERRUN:
            raise ValueError(
                f"the dense sampler would need minutes for this scenario even at p = {top}, "
                "because of its ratios or its frame; raise `effort` to run it all the same"
            )
        reps = int(np.clip(budget / seconds, _FEWEST_DENSE_REPS, _MOST_DENSE_REPS * self._effort))
        counts = {lowest: _DENSE_STEP * reps, middle: _DENSE_STEP * reps, top: reps}
        designs = [*self._feasible([lowest]), self._at(middle), self._at(top)]
        rungs = [Run(x, "dense", counts[x.p], dense.chunk_size(x)) for x in designs]
        return Ladder(tuple(rungs), self._onset.p, 1.0 if self._smooth else 0.5)

    def _dense_top(self, budget: float) -> float:
        """The middle rung must be past the onset, and it pays if the lowest is too.

        Beyond that, many replications at a modest p resolve more than few at a large one.
        """
        widest = self._scenario.population.ratios.max()
        vectors = (self._scenario.frame + len(self._shares)) / self._shares[0]
        top: float = _DENSE_STEP * max(3 * widest, vectors, _LEAST_MIDDLE_P)
        while top < _MOST_DENSE_P:
            if top < _DENSE_STEP * self._onset.p:
                wanted = _FEWEST_DENSE_REPS
            elif top < _DENSE_STEP**2 * self._onset.p:
                wanted = _FAIR_DENSE_REPS
            else:
                wanted = _AMPLE_DENSE_REPS
            if wanted * dense.seconds(self._at(1.1 * top)) > budget:
                break
            top *= 1.1
        return float(top)

    def _least_rounded(self, least: float) -> int:
        """The p just above `least` at which rounding changes the class and band sizes least."""
        if self._scenario.matrices:
            return self._whole(np.ceil(least))
        ratios = self._scenario.population.ratios.ravel()
        candidates = np.arange(np.ceil(least), 1.15 * least + 7)
        sizes = candidates[:, None] * np.r_[1 / ratios, self._shares]
        distortion = np.abs(np.round(sizes) / sizes - 1).max(axis=1)
        return int(candidates[np.argmin(distortion.round(12))])


def _iterated(rung: Design) -> Design:
    """For the lazy sampler, whose iterations need only be finer than the rung's own spread."""
    return replace(rung, tolerance=min(0.1 / np.sqrt(rung.p), 1e-4))


def _at_least_two(designs: list[Design]) -> list[Design]:
    if len(designs) < 2:
        raise ValueError("the scenario has no two dimensions p that can be simulated")
    return designs


def _edge_rows(rung: Design) -> float:
    """The total length of the reduced sampler's corners that reach the edge of the bulk."""
    try:
        return sum(size for size in reduced.corners(rung) if size > _SHORT_CORNER)
    except ValueError:
        return np.inf

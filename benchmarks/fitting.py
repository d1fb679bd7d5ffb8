"""Fitting speed beside scikit-learn's LDA on one core, and peak memory on a very wide table."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from tlda_numeric import TLDAE, TLDAO, TransferLDA

SHAPES = [(1_500, 150), (3_000, 700), (60_000, 120), (450, 8_000)]
WIDE = (600, 100_000)
GOALS = {TLDAO: 2.0, TLDAE: 1.5, TransferLDA: 1.2}
SITES = 3
SECONDS = 4.0
# Beyond this, shrinkage LDA's p x p solve takes minutes, and is never the faster of the two.
WIDEST_FOR_SHRINKAGE = 2_000


def table(n: int, p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffled rows of several sites, with a shared signal and three common factors."""
    rng = np.random.default_rng(0)
    y, site = rng.integers(2, size=n), rng.integers(SITES, size=n)
    signals = (rng.standard_normal(p) + rng.standard_normal((SITES, p)) / 2) * 2 / np.sqrt(p)
    X = rng.standard_normal((n, p))
    X += rng.standard_normal((n, 3)) @ rng.standard_normal((3, p)) / 4
    X += y[:, None] * signals[site]
    return X, y, site


def best_times(fits: list[Callable[[], object]]) -> list[float]:
    """The best time of each, taken in turns so that a busy moment slows all alike."""
    rounds, end = [], time.perf_counter() + SECONDS
    while len(rounds) < 3 or time.perf_counter() < end:
        stamps = [time.perf_counter()]
        for fit in fits:
            fit()
            stamps.append(time.perf_counter())
        rounds.append(np.diff(stamps))
    return np.min(rounds, axis=0).tolist()


def speed_row(n: int, p: int) -> str:
    X, y, site = table(n, p)
    peers = [LinearDiscriminantAnalysis()]
    if p <= WIDEST_FOR_SHRINKAGE:
        peers.append(LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))
    ours = [partial(kind(target=0).fit, X, y, sample_domain=site) for kind in GOALS]
    times = best_times(ours + [partial(peer.fit, X, y) for peer in peers])
    peer = min(times[len(ours) :])
    cells = [f"{1e3 * own:.1f} ms, {peer / own:.2f}x" for own in times[: len(ours)]]
    return f"| {n:,} x {p:,} | {1e3 * peer:.1f} ms | {' | '.join(cells)} |"


def memory_row() -> str:
    X, y, site = table(*WIDE)
    cells = []
    for kind in GOALS:
        tracemalloc.start()
        kind(target=0).fit(X, y, sample_domain=site)
        cells.append(f"{1 + tracemalloc.get_traced_memory()[1] / X.nbytes:.2f}x the data")
        tracemalloc.stop()
    return f"| peak memory, {WIDE[0]:,} x {WIDE[1]:,}, with the data | | {' | '.join(cells)} |"


def main() -> None:
    names = " | ".join(f"{kind.__name__} (goal {goal:g}x)" for kind, goal in GOALS.items())
    print(f"| rows x features | faster scikit-learn LDA | {names} |")
    print("|---" * (2 + len(GOALS)) + "|")
    with threadpool_limits(1):
        for n, p in SHAPES:
            print(speed_row(n, p), flush=True)
        print(memory_row())


if __name__ == "__main__":
    main()

"""How often independent rows are taken for copies: `python -m benchmarks.copies`."""

from contextlib import suppress

import numpy as np

from tlda_numeric.classifiers.labels import read_labels
from tlda_numeric.classifiers.preparation.study import prepare

FEATURES = (1, 2, 5, 8, 15, 30, 100, 1000)
ROWS_PER_SITE = (20, 40, 200)
RUNS = 100


def _factors(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    return rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + rng.normal(0, 0.3, (n, p))


def _categories(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    levels = np.eye(max(p // 3, 1))
    return levels[rng.integers(len(levels), size=(n, 3))].reshape(n, -1)


KINDS = {
    "Gaussian": lambda rng, n, p: rng.normal(size=(n, p)),
    "two factors": _factors,
    "heavy tails": lambda rng, n, p: rng.normal(size=(n, p)) / rng.rayleigh(size=(n, 1)),
    "yes/no": lambda rng, n, p: rng.random((n, p)) < 0.5,
    "rare yes/no": lambda rng, n, p: rng.random((n, p)) < 0.03,
    "correlated yes/no": lambda rng, n, p: _factors(rng, n, p) > 1.5,
    "counts": lambda rng, n, p: rng.poisson(rng.lognormal(-1.5, 1, (n, 1)), (n, p)),
    "categories": _categories,
    "some rows all zero": lambda rng, n, p: rng.normal(size=(n, p)) * (rng.random((n, 1)) < 0.7),
}


def false_alarms(kind: str, n: int, p: int, runs: int, seed: int = 0) -> int:
    """In how many studies of three sites, each of n rows, any rows are merged."""
    rng, rows = np.random.default_rng([seed, n, p]), np.arange(3 * n)
    labels, alarms = read_labels(rows % 2, rows // n, None, 2, 3 * n), 0
    for _ in range(runs):
        X = KINDS[kind](rng, 3 * n, p).astype(float)
        with suppress(ValueError):  # a few rare features may all be constant
            alarms += any("copies" in note for note in prepare(X, labels, True, True).notes)
    return alarms


def main() -> None:
    print(f"| per cent of fits, by features | {' | '.join(map(str, FEATURES))} |")
    print("|---" * (1 + len(FEATURES)) + "|")
    for kind in KINDS:
        alarms = [sum(false_alarms(kind, n, p, RUNS) for n in ROWS_PER_SITE) for p in FEATURES]
        rates = [f"{100 * count / (RUNS * len(ROWS_PER_SITE)):.1f}" for count in alarms]
        print(f"| {kind} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()

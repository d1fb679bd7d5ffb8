"""How near RuleClassifier's tuning comes to the best, and what it costs, on one core."""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import ndtr
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from tlda import RuleClassifier, TargetSplit, rho, ridge_transfer

from .fitting import table

P, STUDIES = 240, 40
SOURCES = [(120, 120), (160, 80)]
TARGETS = [(120, 120), (60, 180), (60, 60), (30, 90)]
BEST_AMONG = 2.0 ** np.arange(-8, 12, 0.5)
RIDGES = list(np.geomspace(0.01, 100, 9))
SHAPES = [(300, 20), (720, 240), (3_000, 1_000), (300_000, 100), (300, 50_000)]


def rotated(rng: np.random.Generator, eigenvalues: np.ndarray) -> np.ndarray:
    basis = np.linalg.qr(rng.standard_normal((P, P)))[0]
    return basis * eigenvalues @ basis.T


COVARIANCES: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "white": lambda rng: np.eye(P),
    "AR(1), its own at each site": lambda rng: toeplitz(rng.uniform(0.3, 0.7) ** np.arange(P)),
    "three spikes, rotated at each site": lambda rng: rotated(rng, np.r_[20, 10, 5, [1] * (P - 3)]),
    "a spectrum over 1:10, rotated": lambda rng: rotated(rng, np.geomspace(0.3, 3, P)),
}


def study(rng: np.random.Generator, kind: str, target: tuple[int, int]) -> tuple[float, ...]:
    """The least error of any weights, ridge and intercept; the fit's error; and its estimate."""
    shared, rows, spectra = rng.normal(0, np.sqrt(4 / P), P), [], []
    for site, counts in enumerate([*SOURCES, target]):
        Sigma, mu = COVARIANCES[kind](rng), shared + rng.normal(0, np.sqrt(1 / P), P)
        y = np.repeat([1, 0], counts)
        X = rng.standard_normal((len(y), P)) @ np.linalg.cholesky(Sigma).T + np.outer(y - 0.5, mu)
        rows.append((X, y, np.full(len(y), site)))
        means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
        values, vectors = np.linalg.eigh((X - means[y]).T @ (X - means[y]) / (len(y) - 2))
        spectra.append((values, vectors, (means[1] - means[0]) @ vectors))

    best = 0.0
    for ridge in BEST_AMONG:
        D = np.array([vectors @ (along / (values + ridge)) for values, vectors, along in spectra])
        best = max(best, D @ mu @ np.linalg.solve(D @ Sigma @ D.T, D @ mu))
    model = RuleClassifier(ridge_transfer, len(SOURCES)).fit(*map(np.concatenate, zip(*rows)))
    d, b = model.coef_[0], model.intercept_[0]
    error = ndtr(-(d @ mu / 2 + np.array([b, -b])) / np.sqrt(d @ Sigma @ d)).mean()
    return ndtr(-np.sqrt(best) / 2), error, model.estimated_error_


def accuracy_rows() -> None:
    print(f"| covariance | {' | '.join(f'{a} + {b}' for a, b in TARGETS)} |")
    print("|---" * (1 + len(TARGETS)) + "|")
    rng, optimism = np.random.default_rng(0), []
    for kind in COVARIANCES:
        found = 100 * np.array([[study(rng, kind, x) for _ in range(STUDIES)] for x in TARGETS])
        best, error, estimate = found.mean(axis=1).T
        cells = (f"{gap:.2f} ({least:.0f})" for gap, least in zip(error - best, best))
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
        optimism.append(error - estimate)
    print(f"| error less its estimate | {' | '.join(f'{x:.1f}' for x in np.mean(optimism, 0))} |")


def seconds(fit: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        fit()
        times.append(time.process_time() - start)
    return min(times)


def speed_row(n: int, p: int) -> str:
    X, y, site = table(n, p)
    free, listed = (RuleClassifier(ridge_transfer, 0, values) for values in (None, {rho: RIDGES}))
    grid = {"values": [{rho: ridge} for ridge in RIDGES]}
    search = GridSearchCV(free, grid, cv=TargetSplit(0, 5))
    own = [seconds(lambda model=model: model.fit(X, y, site)) for model in (free, listed)]
    peer = seconds(lambda: search.fit(X, y, groups=site, sample_domain=site), repeats=1)
    tracemalloc.start()
    free.fit(X, y, site)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = " | ".join(f"{1e3 * x:,.1f} ms" for x in own)
    return f"| {n:,} x {p:,} | {times} | {peer / own[1]:.0f}x | {peak / X.nbytes:.1f} |"


def main() -> None:
    with threadpool_limits(1):
        accuracy_rows()
        print("\n| rows x features | any ridge | 9 ridges | GridSearchCV takes | copies of X |")
        print("|---" * 5 + "|")
        for n, p in SHAPES:
            print(speed_row(n, p), flush=True)


if __name__ == "__main__":
    main()

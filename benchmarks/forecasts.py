"""How well `forecast` foretells simulated studies: `python -m benchmarks.forecasts [SEED] [RUNS]`.

Each run draws a population and a pilot of it. The truth is the exact balanced accuracy of
`TransferLDA`, averaged over fresh studies of the larger size.
"""

import sys
from dataclasses import dataclass
from time import process_time

import numpy as np
from scipy.special import stdtr

from tlda_numeric import TransferLDA, forecast

RUNS, STUDIES = 100, 8


@dataclass(frozen=True)
class Design:
    """A run takes one entry of each tuple at random, and a `distance` from the range."""

    features: tuple[int, ...] = (8, 30, 100, 300)
    sources: tuple[int, ...] = (0, 1, 3)
    source_rows: tuple[int, ...] = (40, 100)
    target_rows: tuple[int, ...] = (30, 60, 120)
    growth: tuple[float, ...] = (3, 8)
    distance: tuple[float, float] = (0.8, 3.5)  # Mahalanobis, between the classes
    dof: tuple[float, ...] = (np.inf,)  # of the rows' multivariate t distribution
    mislabelled: tuple[float, ...] = (0.0,)
    source_kinds: tuple[str, ...] = ("alike",)  # or "noise", "unrelated" or "one flipped"
    own_covariances: bool = False
    cases: float = 0.5
    visits: int = 1


WITH_SOURCES = (1, 3)
DESIGNS = {
    "normal rows": Design(),
    "heavy tails (t with 3 or 5 degrees of freedom)": Design(dof=(3, 5)),
    "a covariance for each site": Design(sources=WITH_SOURCES, own_covariances=True),
    "useless sources": Design(sources=WITH_SOURCES, source_kinds=("noise", "unrelated")),
    "a source with flipped labels": Design(sources=WITH_SOURCES, source_kinds=("one flipped",)),
    "accuracy near 100%": Design(distance=(4.5, 7)),
    "3 or 10% mislabelled": Design(distance=(3, 7), mislabelled=(0.03, 0.1)),
    "no signal": Design(distance=(0, 0)),
    "15% cases": Design(cases=0.15, target_rows=(60, 120)),
    "three visits a subject": Design(visits=3),
    "6 target rows": Design(sources=WITH_SOURCES, target_rows=(6,)),
    "20 sources": Design(features=(30, 100), sources=(20,), source_rows=(10, 30)),
    "1,000 features": Design(features=(1000,), distance=(2, 5), growth=(3, 5)),
    "a pilot of 400 rows a site": Design(source_rows=(400,), target_rows=(400,), growth=(0.25, 4)),
    "50 times the rows": Design(source_rows=(40,), target_rows=(30, 60), growth=(50,)),
}


class Population:
    """Sites numbered from 0, with the target last."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.design, self.rng = design, rng
        self.p, self.target = rng.choice(design.features), int(rng.choice(design.sources))
        self.dof, self.mislabelled = rng.choice(design.dof), rng.choice(design.mislabelled)
        root = self._covariance_root()
        self.roots = [
            self._covariance_root() if design.own_covariances else root for _ in range(self.target)
        ]
        self.roots.append(root)

        self._profile, own = rng.integers(4), rng.uniform(0, 0.7)
        shared, kind = self._unit_signal(), rng.choice(design.source_kinds)
        signals = np.array([shared + own * self._unit_signal() for _ in self.roots]) / np.hypot(
            1, own
        )
        if kind in ("noise", "unrelated"):
            signals[:-1] = [(kind == "unrelated") * self._unit_signal() for _ in range(self.target)]
        signals[0] *= -1 if kind == "one flipped" else 1
        self.signals = rng.uniform(*design.distance) * signals

    def _covariance_root(self) -> np.ndarray:
        """Of an AR(1) process, a few factors, or a power law."""
        p, rng = self.p, self.rng
        match rng.integers(3):
            case 0:
                covariance = rng.uniform(0, 0.8) ** np.abs(np.subtract.outer(range(p), range(p)))
            case 1:
                factors = rng.integers(1, 8)
                loadings = rng.standard_normal((p, factors)) * rng.uniform(0.2, 0.7, factors)
                covariance = loadings @ loadings.T + np.eye(p)
            case _:
                basis = np.linalg.qr(rng.standard_normal((p, p)))[0]
                covariance = basis * np.arange(1, p + 1) ** -rng.uniform(0.3, 1.2) @ basis.T
        deviations = np.sqrt(covariance.diagonal())
        return np.linalg.cholesky(covariance / np.outer(deviations, deviations))

    def _unit_signal(self) -> np.ndarray:
        """With a variance like 1, t or t^2 along the eigenvalue t, or in a few features."""
        root, z = self.roots[-1], self.rng.standard_normal(self.p)
        few = self.rng.permutation(self.p) < max(3, self.p // 10)
        signal = (z, root @ z, root @ (root.T @ z), z * few)[self._profile]
        return signal / np.linalg.norm(np.linalg.solve(root, signal))

    def draw(self, subjects: dict[int, int]) -> tuple[np.ndarray, ...]:
        """X, y, the sites and the subjects. Half of a visit's variance is its subject's."""
        rng, visits = self.rng, self.design.visits
        site = np.repeat(list(subjects), list(subjects.values()))
        y = np.concatenate([np.arange(n) < round(self.design.cases * n) for n in subjects.values()])
        subject = np.repeat(np.arange(len(y)), visits)
        X = rng.standard_normal((len(y), self.p))[subject]
        if visits > 1:
            X = (X + rng.standard_normal(X.shape)) / np.sqrt(2)
        y, site = y[subject], site[subject]
        if self.dof < np.inf:
            X /= np.sqrt(rng.chisquare(self.dof, (len(y), 1)) / self.dof)
        for k, root in enumerate(self.roots):
            X[site == k] = X[site == k] @ root.T
        truly = y ^ (rng.random(len(y)) < self.mislabelled)
        return X + (truly - 0.5)[:, None] * self.signals[site], y, site, subject

    def accuracy(self, subjects: dict[int, int]) -> float:
        """Of the classifier that one study of these sizes gives."""
        model = TransferLDA(self.target).fit(*self.draw(subjects))
        coef, intercept = model.coef_[0], model.intercept_[0]
        margins = coef @ self.signals[-1] / 2 + np.array([intercept, -intercept])
        right = stdtr(self.dof, margins / (np.linalg.norm(coef @ self.roots[-1]) or 1)).mean()
        return self.mislabelled + (1 - 2 * self.mislabelled) * right


def one_run(design: Design, rng: np.random.Generator) -> tuple[float, float, float, float]:
    """The truth, the forecast and its interval, as either the target or the sources grow."""
    population = Population(design, rng)
    target, growth = population.target, rng.choice(design.growth)
    pilot = {k: int(rng.choice(design.source_rows)) for k in range(target)}
    pilot[target] = int(rng.choice(design.target_rows))
    growing = range(target) if target and rng.random() < 0.5 else [target]
    study = pilot | {k: int(growth * pilot[k]) for k in growing}

    X, y, site, subject = population.draw(pilot)
    found = forecast(X, y, site, target, {k: design.visits * n for k, n in study.items()}, subject)
    truth = np.mean([population.accuracy(study) for _ in range(STUDIES)])
    return round(truth, 9), found.accuracy, *found.interval


def cost_in_fits(repeats: int = 7) -> float:
    """The time of all three curves for 1,000 rows of 500 features, over that of one fit."""
    population = Population(Design(features=(500,), sources=(3,)), np.random.default_rng(0))
    X, y, site, _ = population.draw({0: 300, 1: 300, 2: 300, 3: 100})

    def seconds(work) -> float:
        start = process_time()
        work()
        return process_time() - start

    curves = min(seconds(lambda: forecast(X, y, site, 3).curves()) for _ in range(repeats))
    return curves / min(seconds(lambda: TransferLDA(3).fit(X, y, site)) for _ in range(repeats))


def main(seed: int = 7, runs: int = RUNS) -> None:
    print("| study | truth | forecast | root-mean-square miss | width of the interval | covered |")
    print("|---" * 6 + "|")
    for place, (name, design) in enumerate(DESIGNS.items()):
        rng = np.random.default_rng([seed, place])
        truth, said, low, high = np.array([one_run(design, rng) for _ in range(runs)]).T
        miss, covered = np.sqrt(np.mean((said - truth) ** 2)), (low <= truth) & (truth <= high)
        figures = (truth.mean(), said.mean(), miss, np.mean(high - low), covered.mean())
        print(f"| {name} | {' | '.join(f'{100 * figure:.1f}' for figure in figures)} |", flush=True)
    print(f"\nThe three curves for 1,000 rows of 500 features cost {cost_in_fits():.1f} fits.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

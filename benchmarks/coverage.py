"""How often the stated interval covers the true accuracy: `python -m benchmarks.coverage`."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import stdtr
from scipy.stats import norm

from tlda_numeric import TransferLDA

RUNS = 400
TEST_ROWS = 2000


@dataclass(frozen=True)
class Design:
    """Sites with an AR(1) covariance. The signals' norms are in standard deviations."""

    p: int = 100
    target: tuple[int, int] = (20, 20)  # cases and controls
    sources: int = 3
    source: tuple[int, int] = (100, 100)
    shared: float = 2.0
    own: float = 0.5
    correlation: float = 0.5
    shuffled: bool = False
    unlabelled: tuple[int, int] = (0, 0)
    case_spread: float = 1.0  # the cases' standard deviation over the controls'
    dof: float = np.inf  # of the rows' multivariate t distribution

    def draw(self, y: np.ndarray, site: np.ndarray, rng: np.random.Generator):
        """The rows, and a function from a linear rule to its balanced accuracy on the target."""
        p, K, rho = self.p, self.sources + 1, self.correlation
        steps = np.append(1, np.full(p - 1, np.sqrt(1 - rho**2)))
        signals = self.shared * rng.standard_normal(p) + self.own * rng.standard_normal((K, p))
        signals /= np.sqrt(p)
        centres = 0.3 * rng.standard_normal((K, p))
        sizes = np.where(y == 1, self.case_spread, 1.0)
        if self.dof < np.inf:
            sizes /= np.sqrt(rng.chisquare(self.dof, len(y)) / self.dof)
        X = sizes[:, None] * lfilter([1], [1, -rho], steps * rng.standard_normal((len(y), p)))
        X += centres[site] + (y - 0.5)[:, None] * signals[site]

        def accuracy(coef: np.ndarray, intercept: float) -> float:
            offset, half = coef @ centres[-1] + intercept, coef @ signals[-1] / 2
            margins = np.array([(half + offset) / self.case_spread, half - offset])
            deviation = np.linalg.norm(steps * lfilter([1], [1, -rho], coef[::-1])[::-1])
            return stdtr(self.dof, margins / deviation).mean()

        return X, accuracy


@dataclass(frozen=True)
class YesNoDesign(Design):
    """Independent yes/no features, each with the same chance of a yes."""

    p: int = 10
    chances: tuple[float, float] = (0.25, 0.02)  # in cases and in controls

    def draw(self, y: np.ndarray, site: np.ndarray, rng: np.random.Generator):
        X = rng.random((len(y), self.p)) < np.where(y == 1, *self.chances)[:, None]

        def accuracy(coef: np.ndarray, intercept: float) -> float:
            patterns = np.array(list(product([0, 1], repeat=self.p)))
            called_case = patterns @ coef + intercept > 0
            cases, controls = (np.where(patterns, q, 1 - q).prod(axis=1) for q in self.chances)
            return (cases @ called_case + controls @ ~called_case) / 2

        return X.astype(float), accuracy


@dataclass(frozen=True)
class SkewedDesign(Design):
    """Independent log-normal features, of which a share may be zeros. New rows test the rule."""

    zeros: float = 0.0

    def draw(self, y: np.ndarray, site: np.ndarray, rng: np.random.Generator):
        signal = self.shared * rng.standard_normal(self.p) / np.sqrt(self.p)

        def rows(labels: np.ndarray) -> np.ndarray:
            logs = rng.standard_normal((len(labels), self.p)) + np.outer(labels - 0.5, signal)
            return np.exp(logs) * (logs > norm.ppf(self.zeros))

        def accuracy(coef: np.ndarray, intercept: float) -> float:
            labels = np.arange(TEST_ROWS) % 2
            return np.mean((rows(labels) @ coef + intercept > 0) == labels)

        return rows(y), accuracy


SMALL = {"sources": 2, "source": (10, 10), "target": (10, 10)}
DESIGNS = {
    "20 + 20 target rows": Design(),
    "5 + 5": Design(target=(5, 5)),
    "2 + 2": Design(target=(2, 2)),
    "40 + 4": Design(target=(40, 4)),
    "200 + 200": Design(target=(200, 200)),
    "10% cases, 20 + 180": Design(target=(20, 180)),
    "5 features": Design(p=5, shared=1.5),
    "1,000 features": Design(p=1000, sources=2, shared=3.0),
    "faint signal": Design(shared=0.6, own=0.2),
    "no signal": Design(shared=0.0, own=0.0),
    "accuracy near 100%": Design(shared=4.5),
    "accuracy near 100%, 200 + 200": Design(shared=5.0, target=(200, 200)),
    "sites differ much": Design(shared=1.2, own=1.5),
    "shuffled sources": Design(shuffled=True),
    "no source": Design(sources=0, target=(40, 40)),
    "cases spread twice as far": Design(p=20, case_spread=2),
    "the same, 100 + 900": Design(p=20, case_spread=2, target=(100, 900)),
    "yes/no features": YesNoDesign(),
    "yes/no features, 100 + 900": YesNoDesign(target=(100, 900)),
    "heavy tails (t with 3 degrees of freedom)": Design(dof=3),
    "heavy tails, 200 + 200": Design(dof=3, target=(200, 200)),
    "Cauchy tails, classes far apart": Design(p=20, dof=1, shared=8),
    "three sites of 10 + 10, 2,000 features": Design(p=2000, shared=5, **SMALL),
    "the same, 20,000 features and no signal": Design(p=20_000, shared=0, own=0, **SMALL),
    "the same, 1,000 log-normal features": SkewedDesign(p=1000, shared=5, **SMALL),
    "the same, nine in ten values zero": SkewedDesign(p=1000, shared=7, zeros=0.9, **SMALL),
    "no source, 6 + 14, 5,000 features": Design(p=5000, shared=9, sources=0, target=(6, 14)),
    "20 + 20 rows, none labelled": Design(target=(0, 0), unlabelled=(20, 20)),
    "10 + 190 rows, none labelled": Design(target=(0, 0), unlabelled=(10, 190)),
}


def one_run(design: Design, rng: np.random.Generator) -> tuple[float, float, float, float]:
    """The true balanced accuracy, the expected one, and the ends of its interval."""
    target = design.sources
    counts = np.ravel([design.source] * design.sources + [design.target, design.unlabelled])
    y = np.repeat([1.0, 0.0] * (target + 2), counts)
    site = np.repeat(np.arange(len(counts)) // 2, counts).clip(max=target)
    X, accuracy = design.draw(y, site, rng)
    if design.shuffled:
        y[site < target] = rng.permutation(y[site < target])
    y[counts[:-2].sum() :] = np.nan

    model = TransferLDA(target).fit(X, y, site)
    true = accuracy(model.coef_[0], model.intercept_[0])
    return true, model.expected_accuracy_, *model.expected_accuracy_interval_


def wilson_width(accuracy: np.ndarray, counts: tuple[int, int]) -> float:
    """The mean width of Wilson's interval, from as many rows as give the same variance."""
    n, z = 4 / (1 / counts[0] + 1 / counts[1]), norm.ppf(0.975)
    return np.mean(2 * z * np.sqrt(n * accuracy * (1 - accuracy) + z**2 / 4) / (n + z**2))


def main(runs: int = RUNS, seed: int = 3) -> None:
    print("| study | true accuracy | expected | width of the interval | of Wilson's | covered |")
    print("|---" * 6 + "|")
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(seed)
        true, expected, low, high = np.array([one_run(design, rng) for _ in range(runs)]).T
        covered = np.mean((low <= true) & (true <= high))
        wilson = wilson_width(true, design.target) if min(design.target) else np.nan
        figures = (true.mean(), expected.mean(), np.mean(high - low), wilson, covered)
        cells = ["" if np.isnan(figure) else f"{100 * figure:.1f}" for figure in figures]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""How often the checks on a user's table raise a false alarm, and how often they find a fault."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tlda_numeric.studies.prediction.shift import far_outside, find_shifts
from tlda_numeric.studies.tables.features import suspected_codes
from tlda_numeric.studies.tables.identifiers import behaves_like_subjects, is_number_identifier

FILES, COLUMNS = 500, 20_000
LAWS: dict[str, Callable] = {
    "Gaussian": lambda rng, z: z,
    "Student's t, 3 degrees": lambda rng, z: z / np.sqrt(rng.chisquare(3, (len(z), 1)) / 3),
    "log-normal": lambda rng, z: np.exp(z),
    "counts": lambda rng, z: rng.poisson(np.exp(z - 1)).astype(float),
    "yes or no": lambda rng, z: (z > 1.3).astype(float),
}


def study(rng: np.random.Generator, law: str) -> tuple[pd.DataFrame, ...]:
    """New rows, and training rows with their sites and labels. Sizes and shares are random."""
    p, n, m = (rng.choice(x) for x in ([3, 10, 40, 300], [20, 40, 200], [10, 30, 200]))
    sites = np.repeat(["a", "b", "t"], [100, 100, n])
    y = np.append(np.arange(len(sites)) % 2, rng.random(m) < rng.choice([0, 0.1, 0.5, 1]))
    signal = rng.uniform(0, 3) * rng.standard_normal(p) / np.sqrt(p)
    factor = rng.uniform(0, 1) * np.outer(rng.standard_normal(len(y)), rng.standard_normal(p))
    z = rng.standard_normal((len(y), p)) + factor + np.outer(y - 0.5, signal)
    X = pd.DataFrame(
        np.where(rng.random(z.shape) < rng.choice([0, 0.1]), np.nan, LAWS[law](rng, z))
    )
    return X[len(sites) :], X[: len(sites)], sites, y[: len(sites)]


def is_shifted(new: pd.DataFrame, train: pd.DataFrame, sites: np.ndarray, y: np.ndarray) -> bool:
    """As `predict` decides it, with the difference of the class means for its rule."""
    old, direction = train[sites == "t"], (train[y == 1].mean() - train[y == 0].mean()).fillna(0)
    scores = tuple(np.nan_to_num(rows - old.median()) @ direction.to_numpy() for rows in (new, old))
    outside = far_outside(new, train, sites, "t")
    return bool(find_shifts(new, old, y[sites == "t"], scores, outside))


def shift_rates(law: str, files: int, seed: int = 0) -> np.ndarray:
    """The shares of rows flagged and of files called shifted: as drawn, and with three faults."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(files):
        new, train, sites, y = study(rng, law)
        first = np.arange(new.shape[1]) == 0
        faulty = [new + 2 * train.std(), new * 1000.0**first, new / 1000.0**first]
        flagged = far_outside(new, train, sites, "t").any(axis=1).mean()
        found.append([flagged, *(is_shifted(rows, train, sites, y) for rows in [new, *faulty])])
    return np.mean(found, axis=0)


def reader_rates(columns: int, seed: int = 0) -> dict[str, float]:
    """The shares of honest columns that the reader takes for something else."""
    rng, codes, serials, subjects = np.random.default_rng(seed), 0, 0, 0
    for _ in range(columns):
        n = rng.choice([24, 60, 300])
        sites, y = np.arange(n) * 3 // n, rng.integers(0, 2, n)
        size, skew = rng.uniform(-1, 6), rng.choice([0.15, 0.5, 1, 2])
        counts = rng.poisson(np.exp(size + skew * rng.standard_normal(n))).astype(float)
        codes += any(suspected_codes(counts[:, None]))
        serials += is_number_identifier("x", counts, sites)
        stages = (rng.uniform(3, 6) * (y + rng.standard_normal(n))).round()
        subjects += behaves_like_subjects(pd.Series(stages), sites, y)
    found = {"a missing-value code": codes, "serial numbers": serials, "subjects": subjects}
    return {name: count / columns for name, count in found.items()}


def main() -> None:
    print("| Features | Rows flagged | False alarms | Shift of 2 s.d. | x 1,000 | / 1,000 |")
    print("|---" * 6 + "|")
    for law in LAWS:
        print(f"| {law} | {' | '.join(f'{rate:.1%}' for rate in shift_rates(law, FILES))} |")
    for name, rate in reader_rates(COLUMNS).items():
        print(f"Taken for {name}: {rate * COLUMNS:.0f} of {COLUMNS:,} columns")


if __name__ == "__main__":
    main()

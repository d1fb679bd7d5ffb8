"""What must not change a prediction."""

import tracemalloc

import numpy as np
import pytest


def scores(kind, X, y, site, target="c"):
    return kind(target).fit(X, y, site).decision_function(X)


def with_column(X, column):
    return np.column_stack([X, column])


CHANGES = {
    "units": lambda X, rng: X * 10.0 ** rng.uniform(-30, 30, X.shape[1]),
    "signs": lambda X, rng: X * rng.choice([-1, 1], X.shape[1]),
    "offset": lambda X, rng: X + 1e8,
    "one offset": lambda X, rng: X + 1e8 * np.eye(X.shape[1])[0],
    "float32": lambda X, rng: X.astype(np.float32),
    "column order": lambda X, rng: np.asfortranarray(X[:, ::-1]),
    "constant": lambda X, rng: with_column(X, np.full(len(X), 0.1)),
    "constant up to rounding": lambda X, rng: with_column(X, rng.normal(1, 1e-7, len(X))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_features(kind, rows, change):
    X, y, site = rows
    changed = CHANGES[change](X, np.random.default_rng(1))
    np.testing.assert_allclose(scores(kind, changed, y, site), scores(kind, *rows), atol=1e-4)


def test_row_order(kind, rows):
    X, y, site = rows
    backwards = scores(kind, X[::-1], y[::-1], site[::-1])
    np.testing.assert_allclose(backwards[::-1], scores(kind, *rows), atol=1e-5)


def test_names(kind, rows):
    X, y, site = rows
    renamed = [{"a": "z", "b": 7, "c": "m"}[name] for name in site]
    swapped = scores(kind, X, np.where(y, "case", "control"), renamed, "m")
    np.testing.assert_allclose(-swapped, scores(kind, *rows), atol=1e-5)


def test_a_source_s_gain_and_offset(kind, rows):
    X, y, site = rows
    changed = np.where((site == "a")[:, None], 1000 * X + 5, X)
    actual = kind("c").fit(changed, y, site).decision_function(X)
    np.testing.assert_allclose(actual, scores(kind, *rows), atol=1e-3)


def test_the_caller_s_arrays_are_left_alone(kind, rows):
    X, y, site = rows
    y = 2 * y - 1
    for array in (X, y, site):
        array.flags.writeable = False
    assert set(kind("c").fit(X, y, site).predict(X)) == {-1, 1}


def test_a_wide_fit_needs_little_more_than_one_copy(kind):
    X, rows = np.random.default_rng(0).standard_normal((150, 8000)), np.arange(150)
    tracemalloc.start()
    kind(0).fit(X, rows % 2, rows % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes

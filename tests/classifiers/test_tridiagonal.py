"""The ridge inverses of a tridiagonalised covariance, against plain inversion."""

import numpy as np
import pytest

from tlda_numeric.rules.tridiagonal import Tridiagonal

RIDGES = np.array([1e-4, 0.5, 30])


def covariance(p, kind):
    rng = np.random.default_rng(p)
    rows = rng.standard_normal((1 + p // 2 if kind == "singular" else 2 * p, p))
    return np.eye(p) if kind == "identity" else rows.T @ rows / len(rows)


@pytest.mark.parametrize("kind", ["regular", "singular", "identity"])
@pytest.mark.parametrize(("p", "longest_piece"), [(1, 5), (2, 5), (5, 5), (6, 5), (7, 2), (45, 8)])
def test_solutions_and_sums_of_squares_give_the_inverses(p, longest_piece, kind):
    S = covariance(p, kind)
    inverses = np.linalg.inv(S + RIDGES[:, None, None] * np.eye(p))
    tridiagonal = Tridiagonal(S.copy("F"))
    assert tridiagonal.eigenvalues() == pytest.approx(np.linalg.eigvalsh(S), abs=1e-12)
    assert tridiagonal.solve(np.eye(p), RIDGES) == pytest.approx(inverses, rel=1e-8, abs=1e-7)

    # S's own rows lie in its range, as residuals do, where a small ridge magnifies any error.
    vectors, weights = tridiagonal.inverses_as_squares(RIDGES, longest_piece)
    expected = np.vecdot(S @ inverses, S)
    assert weights @ (vectors @ S) ** 2 == pytest.approx(expected, rel=1e-4)

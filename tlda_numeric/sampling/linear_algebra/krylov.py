"""Linear systems and extreme eigenpairs of an operator that can only be applied to vectors.

Both rest on Arnoldi's process, for a whole batch at once. It builds orthonormal v_0, v_1, ... with
A v_t = sum_i H[i, t] v_i. Then A^-1 v_0 is nearly sum_i (H^-1)[i, 0] v_i, and the extreme
eigenpairs of the small H give those of A. For a positive definite A these are conjugate gradients
and Lanczos's method; the same code also serves an indefinite, asymmetric or complex A. Both
stop at a measured residual.
"""

from collections.abc import Callable

import numpy as np

from ...arrays import Array, Mask
from .space import Basis, Space, combination, inner, norm, normalised

TOLERANCE = 1e-8
"""On a residual, relative to the right side or the eigenvalue: a tenth of p^(-1/2) at 10^14."""
MAX_STEPS = 1200
MAX_WORK = 6e9
"""A few seconds of one replication."""

_MAX_EIGEN_STEPS = 600
_EIGH_WORK = 6  # what diagonalising H costs, over the cube of its size
_FIRST_FORECAST = 128  # the step from which the residual's rate of decay can be trusted
_NULL_EIGENVALUE = 1e-11  # relative to the largest

Multiply = Callable[[Array], Array]


class Unsolved(ValueError):
    """An inverse or an eigenvector does not exist, or would take too long to find."""


class TooCostly(Unsolved):
    """One replication would take too much time or memory, though it might not at a smaller p."""


class _Arnoldi:
    def __init__(self, multiply: Multiply, start: Array, space: Space) -> None:
        self._multiply, self._space = multiply, space
        self.basis = Basis(space)
        self.basis.append(normalised(start))
        self.columns: list[Array] = []  # column t of H has t + 2 entries

    def step(self, finished: Mask | bool = False) -> Array:
        """Add a column to H, and return it. A `finished` replication continues with zeros."""
        if self._space.work > MAX_WORK:
            raise TooCostly(
                "the form needs too many products with its sample covariances: it has many "
                "ill-conditioned inverses, or inverses within inverses"
            )
        product = self._multiply(self.basis.last)
        # A symmetric operator's product lies along the last two vectors, up to rounding. With
        # those out of the way first, one pass over the whole basis is enough.
        recent = max(self.basis.count - 2, 0)
        along_recent, product = self.basis.remove_from(product, recent)
        coefficients, outside = self.basis.split(product)
        coefficients[:, recent:] += along_recent
        outside[finished] = 0
        self.basis.append(normalised(outside))
        self.columns.append(np.concatenate([coefficients, norm(outside)[:, None]], axis=1))
        return self.columns[-1]

    def square(self, reps: slice = slice(None)) -> Array:
        """H without its last row."""
        steps = len(self.columns)
        H = np.zeros((len(self.columns[0][reps]), steps + 1, steps), self.columns[-1].dtype)
        for t, column in enumerate(self.columns):
            H[:, : t + 2, t] = column[reps]
        return H[:, :steps]


def solve(multiply: Multiply, right_side: Array, space: Space, tolerance: float) -> Array:
    """The vector y with multiply(y) = right_side, within the span of the products."""
    arnoldi = _Arnoldi(multiply, right_side, space)
    # If u'H = 0 and u_0 = 1, then the residual after t steps is 1 / |u_t|.
    null_vector = np.ones((space.reps, 1))
    steps_taken = np.zeros(space.reps, int)
    finished = np.broadcast_to(~(norm(right_side) > 0), space.reps).copy()
    least_residuals = [1.0]
    for step in range(1, MAX_STEPS + 1):
        column = arnoldi.step(finished)
        steps_taken[~finished] = step
        with np.errstate(all="ignore"):
            latest = -inner(null_vector, column) / column[:, step]
            residuals = 1 / np.abs(latest)
        null_vector = np.column_stack([null_vector, latest])
        finished |= ~(residuals > tolerance)
        if finished.all():
            break
        least_residuals.append(min(least_residuals[-1], residuals[~finished].max()))
        if step == MAX_STEPS or _is_hopeless(least_residuals, tolerance, space.p):
            raise Unsolved(
                f"an inverse would need over {MAX_STEPS:,} iterations, so its operator is singular "
                "or nearly so, as S is at gamma near 1 or above. Add a ridge, or use .pinv()"
            )

    H = arnoldi.square()
    unused = np.arange(step) >= steps_taken[:, None]
    H = np.where(unused[:, None] | unused[:, :, None], np.eye(step), H)
    coefficients = solve_matrices(H, np.eye(step, 1)[None])[..., 0] * norm(right_side)[:, None]
    return combination(coefficients, arnoldi.basis.stack(0, step))


def solve_matrices(matrices: Array, right_sides: Array) -> Array:
    """`np.linalg.solve`, which says in the user's terms that a matrix is singular."""
    try:
        return np.asarray(np.linalg.solve(matrices, right_sides))
    except np.linalg.LinAlgError:
        raise singular() from None


def singular() -> Unsolved:
    return Unsolved(
        "the form inverts a singular operator, as S is if p exceeds its degrees of freedom, or "
        "if Sigma is singular. Add a ridge, or use .pinv()"
    )


def _is_hopeless(least_residuals: list[float], tolerance: float, p: float) -> bool:
    """Whether twice the rate of the latest half of the steps would still be too slow."""
    steps = len(least_residuals) - 1
    if steps < _FIRST_FORECAST or p < MAX_STEPS:  # p steps solve any system that has a solution
        return steps > p
    rate = np.log(least_residuals[steps // 2] / least_residuals[-1]) / (steps / 2)
    return bool(2 * rate * (MAX_STEPS - steps) < np.log(least_residuals[-1] / tolerance))


def end_eigenpairs(
    multiply: Multiply,
    start: Array,
    n_top: int,
    n_bottom: int,
    space: Space,
    tolerance: float,
    least_steps: int = 0,
) -> tuple[Array, Array]:
    """Of a covariance: the `n_top` largest eigenvalues and the `n_bottom` smallest above zero.

    Returns the values (reps, e), in decreasing order, and their vectors (reps, e, length).
    """
    if not n_top + n_bottom:
        return np.empty((space.reps, 0)), np.empty((space.reps, 0, 0))
    lanczos = _Arnoldi(multiply, start, space)

    def converged(reps: slice) -> tuple[Array, Array] | None:
        values, vectors = np.linalg.eigh(lanczos.square(reps))
        steps = values.shape[1]
        zeros = (values < _NULL_EIGENVALUE * values[:, -1:]).sum(axis=1, keepdims=True)
        if zeros.max() + n_top + n_bottom > steps:
            return None
        top = np.broadcast_to(steps - 1 - np.arange(n_top), (len(values), n_top))
        ranks = np.hstack([top, zeros + np.arange(n_bottom)[::-1]])
        values = np.take_along_axis(values, ranks, axis=1)
        vectors = np.take_along_axis(vectors, ranks[:, None], axis=2).mT
        residuals = np.abs(vectors[..., -1] * lanczos.columns[-1][reps, -1:])
        return (values, vectors) if (residuals / values <= tolerance).all() else None

    next_test = max(n_top + n_bottom + 2, least_steps)
    for step in range(1, _MAX_EIGEN_STEPS + 1 if least_steps <= _MAX_EIGEN_STEPS else 0):
        column = lanczos.step()
        exhausted = bool((column[:, -1] <= _NULL_EIGENVALUE * norm(column)).all())
        if step >= next_test or exhausted:
            next_test = step + 2 + step // 8
            # One replication is a cheap forecast of the whole batch.
            if converged(slice(1)) and (found := converged(slice(None))):
                space.work += _EIGH_WORK * step**3
                return found[0], found[1] @ lanczos.basis.stack(0, step)
    raise Unsolved(
        f"a sample eigenvector would need over {_MAX_EIGEN_STEPS} iterations: its spike is near "
        "or below the threshold, so its eigenvalue is at the edge of the bulk. Use a smaller p"
    )

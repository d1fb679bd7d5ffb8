"""R^p as N copies of R^p0, for covariances that repeat one p0 x p0 matrix on each copy.

A vector is then a table with a row for each copy, stored row by row. Mixing the rows by a rotation
commutes with every such covariance. So the rows of a fresh Gaussian vector beyond those in use can
be rotated into a triangle: it opens p0 new copies, with Bartlett's triangle as its coordinates.

For example, with p0 = 2 and M unused copies, those rows are (chi(M), g) and (0, chi(M - 1)).
"""

import numpy as np
from numpy.random import Generator

from ...arrays import Array
from .krylov import TooCostly
from .space import Space

MAX_COORDINATES = 250_000
"""With more, the bases of one replication could take gigabytes."""

_WORK_A_COORDINATE = 60  # drawing it, and using it as a deviation or a mean's noise


class CopiedSpace(Space):
    """The first copy is in use from the start, since the scenario's vectors lie there."""

    def __init__(self, p: int, size: int, reps: int, rng: Generator) -> None:
        super().__init__(np.array([float(p)]), np.zeros(size, int), reps, rng)
        self._size, self._copies = size, p // size

    def gaussian(self) -> Array:
        size, unused = self._size, self._copies - self.length // self._size
        opened = min(size, unused)
        if self.length + opened * size > MAX_COORDINATES:
            raise TooCostly(
                f"with matrices of size {size:,}, this form needs too much memory at "
                f"p = {self.p:.3g}. Use a p of at most {MAX_COORDINATES:,}"
            )
        known = self.rng.standard_normal((self.reps, self.length))
        triangle = np.triu(self.rng.standard_normal((self.reps, opened, size)))
        i = np.arange(opened)
        triangle[:, i, i] = np.sqrt(self.rng.chisquare(unused - i, (self.reps, opened)))
        self.bands = np.zeros(self.length + opened * size, int)
        self.work += _WORK_A_COORDINATE * self.length
        return np.concatenate([known, triangle.reshape(self.reps, -1)], axis=1)

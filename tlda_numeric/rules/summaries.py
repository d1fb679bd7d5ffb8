"""What the paper's rules need of the data. The samplers, `TLDAO` and `TLDAE` all produce it.

Vectors have `dim` coordinates in some orthonormal basis. For real rows `dim` is p; the reduced
sampler needs only a few dozen, which is why p is a number of its own. The target is the last
domain, and class +1 comes before class -1.
"""

from dataclasses import dataclass

from ..arrays import Array
from ..generated import formulas


@dataclass(frozen=True)
class SampleSpectrum:
    """Both ends of the spectrum of one within-class covariance S, equation (17) or pooled."""

    dof: float
    trace: Array  # (...)
    eigenvalues: Array  # (..., e), decreasing
    eigenvectors: Array  # (..., e, dim)
    n_top: int  # the first n_top eigenpairs are the largest, the others the smallest above zero


@dataclass(frozen=True)
class Summary:
    """Class counts and means by domain, with one covariance if pooled and else one a domain."""

    p: float
    counts: Array  # (K, 2)
    means: Array  # (..., K, 2, dim)
    covariances: tuple[SampleSpectrum, ...]

    @property
    def pooled(self) -> bool:
        return len(self.covariances) == 1

    @property
    def mu_hat(self) -> Array:
        """The mean differences, (..., K, dim)."""
        return self.means[..., 0, :] - self.means[..., 1, :]

    @property
    def tau_and_Delta(self) -> tuple[Array, Array]:
        """Tau-hat and Delta-hat of Assumption 4, each (K,)."""
        ratios = self.p / self.counts
        return formulas.tau_and_Delta(gamma_pos=ratios[:, 0], gamma_neg=ratios[:, 1])


@dataclass(frozen=True)
class Spectra:
    """The corrected covariances of (4) and (18): C = 1 of them if pooled, else C = K.

    A spike of strength zero is padding, whatever its vector.
    """

    sigma2: Array  # (..., C)
    spikes: Array  # (..., C, r)
    vectors: Array  # (..., C, r, dim)
    gamma: Array  # (C,), p over the degrees of freedom

"""TLDA-O and TLDA-E: their directions, and the plug-in weights of Theorems 3 and 5."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..generated import formulas
from .summaries import Spectra, Summary
from .weights import best_weights


class PlugIn(NamedTuple):
    """As printed. `beta` estimates alpha_k^2, over sigma^2 if pooled."""

    u: Array  # (..., K)
    A: Array  # (..., K, K)
    beta: Array  # (..., K)


def directions(summary: Summary, spectra: Spectra) -> Array:
    """d_k = Sigma_hat_k^-1 mu_hat_k, (..., K, dim), by equations (38) and (58)."""
    mu_hat = summary.mu_hat[..., None, :]
    along = mu_hat @ spectra.vectors.mT * formulas.shrinkage(lambda_j=spectra.spikes)[..., None, :]
    return (mu_hat - along @ spectra.vectors)[..., 0, :] / spectra.sigma2[..., None]


def plug_in(summary: Summary, spectra: Spectra) -> PlugIn:
    """The estimates of u and A. They are not finite if a spike is below its threshold."""
    kernel = formulas.homogeneous_plug_in if summary.pooled else formulas.heterogeneous_plug_in
    return PlugIn(*kernel(**statistics(summary, spectra)))


def statistics(summary: Summary, spectra: Spectra) -> dict[str, Array]:
    """What the plug-in formulas read of a sample, by the names of their arguments."""
    mu_hat, lam = summary.mu_hat, spectra.spikes
    tau, _ = summary.tau_and_Delta
    of_spikes = {
        "lam": lam,
        "a": formulas.overlap(lambda_j=lam, gamma=spectra.gamma[:, None]),
        "b": formulas.shrinkage(lambda_j=lam),
    }
    common = {"gram": mu_hat @ mu_hat.mT, "tau": tau}
    projection = spectra.vectors @ mu_hat.mT[..., None, :, :]
    if summary.pooled:
        only = {name: value[..., 0, :] for name, value in of_spikes.items()}
        return (
            common
            | only
            | {"sigma2": spectra.sigma2[..., 0], "projection": projection[..., 0, :, :]}
        )
    *batch, K, r, dim = spectra.vectors.shape
    stacked = spectra.vectors.reshape(*batch, K * r, dim)
    R_hat = (stacked @ stacked.mT).reshape(*batch, K, r, K, r)
    return common | of_spikes | {"sigma2": spectra.sigma2, "projection": projection, "R_hat": R_hat}


def printed_weights(summary: Summary, spectra: Spectra) -> Array:
    """Equations (14) and (24), (..., K); an error where they are undefined."""
    u, A, _ = plug_in(summary, spectra)
    if not np.isfinite(A).all():
        raise ValueError(
            "the printed plug-in weights are undefined: they divide by a_j, which is 0 for a "
            "spike at or below the threshold sqrt(gamma) (Assumptions 5 and 7)"
        )
    if (np.linalg.eigvalsh(A)[..., 0] <= 0).any() or not u.any(axis=-1).all():
        raise ValueError(
            "the printed plug-in weights are undefined: A-hat is not positive definite, which "
            'Theorems 3 and 5 promise only for large p. Use weights="safeguarded"'
        )
    return best_weights(u, A)

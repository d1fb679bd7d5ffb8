"""A `Scenario` that is typical of the posterior, so that the theory can be asked about any rule."""

import numpy as np

from ...arrays import Array, Codes, Mask
from ...scenario import Domain, Scenario
from .posterior import Posterior

_MATCHING_RIDGE = 1.0
"""A scenario's deviations are spread evenly over the eigenvectors, and the posterior's are not.
They get the size at which mu_k' (Sigma + this)^-1 mu_l agrees."""
_BELOW_SINGULAR = 0.999


def typical_scenario(posterior: Posterior, rows: Codes) -> Scenario:
    """The mean of the central half of the draws, with the sites that take part at these sizes."""
    sites, (levels, counts) = posterior.sites, posterior.spectrum
    sizes = sites.taking_part(rows)[sites.in_model]
    sizes[-1] = sites.counts_at(rows)[-1]
    if not sizes[-1].all():
        raise ValueError("a scenario needs labelled rows of both classes at the target")
    present, p = sizes.min(axis=1) > 0, counts.sum()

    order = np.argsort(posterior.accuracies(rows), kind="stable")
    central = order[len(order) // 4 : -len(order) // 4]
    metric = 1 / (levels + _MATCHING_RIDGE)
    profile = posterior.signals.target[central].mean(axis=0)
    products = _products(posterior, central, metric, present)
    ratios = (p / sizes[present]).tolist()
    spectrum = {"eigenvalues": levels, "shares": counts}
    if not profile.any():
        return Scenario(
            [0], [Domain(pos, neg, 0) for pos, neg in ratios], "pooled", spectrum=spectrum
        )

    # The shared signal is the largest that leaves the deviations a covariance matrix.
    products += np.eye(len(products)) * products.max() * (1 - _BELOW_SINGULAR) ** 2
    shared = _BELOW_SINGULAR / np.linalg.inv(products).sum()
    deviations = products - shared
    norms = np.sqrt(deviations.diagonal())
    alpha2 = norms**2 / (counts @ metric / p)
    return Scenario(
        [float(np.sqrt(shared * profile.sum() / (profile @ metric)))],
        [Domain(pos, neg, size) for (pos, neg), size in zip(ratios, alpha2.tolist())],
        "pooled",
        correlation=(deviations / np.outer(norms, norms)).tolist(),
        spectrum=spectrum | {"signal": profile},
    )


def _products(posterior: Posterior, draws: Codes, metric: Array, present: Mask) -> Array:
    """The mean of mu_k' diag(metric) mu_l over the `draws`, for the sites that are `present`."""
    profile, loadings, own, target = (part[draws] for part in posterior.signals)
    groups = posterior.groups[present]
    # A site of a group has the group's own part before it was averaged, roughly.
    own = (own * np.bincount(posterior.groups))[:, groups]
    loadings = loadings[:, groups]
    covariance = loadings[:, :, None] * loadings[:, None] + own[:, None] * np.eye(len(groups))
    variance = covariance[:, -1, -1:]
    slopes = covariance[:, -1] / np.where(variance > 0, variance, np.inf)
    # Along the target's signal, put what the pilot showed of it in place of what was expected.
    expected = profile @ metric
    surprise = target @ metric - expected * variance[:, 0]
    total = np.tensordot(expected, covariance, 1) + slopes.T * surprise @ slopes
    return (total + total.T) / (2 * len(draws))

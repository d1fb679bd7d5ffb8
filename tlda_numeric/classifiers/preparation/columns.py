"""A test for columns that a site did not measure, or measured in other units.

Such a column is constant at that site, or its variance is far from what the other sites and the
site's other columns predict. Sparse or heavy-tailed features do both by chance, so the test is an
F test whose degrees of freedom allow for each feature's kurtosis.
"""

import numpy as np
from scipy.special import fdtr, fdtri

from ...arrays import Array, Codes, Mask
from ..domains import Domains

_LEAST_RATIO = 9
"""Variances within this factor of each other are never taken for other units."""
_LEVEL = 1e-4
_GAP_LEVEL = 1e-6
"""A gap between the classes that chance gives less often than this is taken for a signal."""
_CHUNK_VALUES = 1 << 20


def comparable_variances(domains: Domains, variances: Array) -> tuple[Mask, Array]:
    """Which within-class variances, (K, p), are out of line, and all with those brought in line.

    The test counts the gap between the classes as variance, as far as chance could give it. Else
    it would pick the features whose variance the labels happen to explain, and enlarge their gaps.
    """
    dof = domains.dof[:, None]
    by_chance = fdtri(1, dof, 1 - _GAP_LEVEL) * variances
    between = np.minimum(np.square(domains.mu_hat) / domains.sampling[:, None], by_chance)
    totals = (dof * variances + between) / (dof + 1)
    mismatched, predicted = find_mismatched(domains.blocks, totals, domains.dof)
    within = np.divide(variances, totals, out=np.ones_like(totals), where=totals > 0)
    return mismatched, np.where(mismatched, predicted * within, variances)


def find_mismatched(blocks: list[Array], variances: Array, dof: Array) -> tuple[Mask, Array]:
    """Which variances, (K, p), are out of line, and the values that the other sites predict.

    `blocks` holds each site's centred rows. A feature's reference is the largest site at which
    it varies.
    """
    features = np.arange(variances.shape[1])
    references = (dof[:, None] * (variances > 0)).argmax(axis=0)
    gains = np.array([_median_ratio(own, variances[dof.argmax()]) for own in variances])
    predicted = np.outer(gains, variances[references, features] / gains[references])
    mismatched = (variances > _LEAST_RATIO * predicted) | (variances < predicted / _LEAST_RATIO)
    if not len(suspects := features[mismatched.any(axis=0)]):
        return mismatched, predicted

    references, ratios = references[suspects], variances[:, suspects] / predicted[:, suspects]
    carried = np.array([_concentration(rows, suspects) for rows in blocks])
    kurtosis = (dof[references] + 2) * carried[references, np.arange(len(suspects))]
    effective_dof = dof[:, None] * 2 / (np.maximum(kurtosis, 3) - 1)
    below = fdtr(effective_dof, 2 * dof[references] / (np.maximum(kurtosis, 3) - 1), ratios)
    # A sparse feature is constant if none of its rare values occurs, which has Poisson's chance.
    chance = np.where(ratios == 0, np.exp(-effective_dof / 2), np.minimum(below, 1 - below))
    # A large variance that one row carries is a matter for the search for outliers.
    mismatched[:, suspects] &= (chance < _LEVEL) & (carried < 0.5)
    return mismatched, predicted


def _concentration(rows: Array, features: Codes) -> Array:
    """For each feature, one over the effective number of rows that its variance rests on."""
    parts = []
    for part in np.array_split(features, 1 + len(rows) * len(features) // _CHUNK_VALUES):
        shares = np.square(rows[:, part])
        shares /= np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
        parts.append(np.einsum("ij,ij->j", shares, shares))
    return np.concatenate(parts)


def _median_ratio(own: Array, other: Array) -> float:
    both = (own > 0) & (other > 0)
    ratios = np.sort(own[both] / other[both])
    return ratios[(len(ratios) - 1) // 2] if len(ratios) else 1.0

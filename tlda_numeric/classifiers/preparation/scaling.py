"""Put features and domains on one scale, so that units and site gains do not matter.

The variance of feature j in domain k is about (the domain's gain) x (the feature's scale). A
domain's own variances are shrunk towards that product, by the share of their scatter about it that
sampling explains. So a site of four rows takes the shared scale, and a large site with another
scanner keeps its own.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Mask
from ..domains import Domains
from ..scaling_bias import ScalingBias
from .columns import comparable_variances

_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 1e-13, 1e-6
_NEGLIGIBLE_SPREAD = 1e-5
_CHUNK_VALUES = 1 << 15
_ALTERNATIONS = 5
_NORMAL_KURTOSIS = 3
_FEW_DOF = 20
"""A domain with this many degrees of freedom takes at least half of the shared variances."""


@dataclass(frozen=True)
class Scale:
    """How the domains are scaled, and how far each row then lies from the mean of its cell."""

    factors: Array  # (K, p); zero for a feature that is left out
    varies: Mask  # (p,), within classes
    distances: Array  # (n,), squared
    mismatched: Mask  # (K, p): not measured at that site, or in other units
    tails: float = 0.0  # the excess kurtosis that rows of unequal size give to any score
    bias: ScalingBias | None = None


def within_variances(domains: Domains) -> Array:
    """Each domain's within-class variances, (K, p); zero where they are rounding error."""
    squares = np.array([np.einsum("ij,ij->j", rows, rows) for rows in domains.blocks])
    if not np.isfinite(squares).all():
        raise ValueError("X has values so large that their squares overflow; change their units")
    variances = squares / domains.dof[:, None]
    spread, size = np.sqrt(variances), np.abs(domains.means).max(axis=1)
    constant = spread <= _DOUBLE_ROUNDING * size
    # Single-precision rounding looks like a real feature with a large offset, so it counts only
    # if it is also negligible beside the other features.
    suspect = ~constant & (spread <= _SINGLE_ROUNDING * size)
    for k in np.flatnonzero(suspect.any(axis=1)):
        typical = np.median(spread[k, ~constant[k]])
        constant[k] |= suspect[k] & (spread[k] <= _NEGLIGIBLE_SPREAD * typical)
    return np.where(constant, 0.0, variances)


def find_scale(domains: Domains, variances: Array, standardize: bool) -> Scale:
    """Factors that give unit variances; without `standardize` they are one for every feature."""
    varies = variances.max(axis=0) > 0
    # A feature that is constant in each class can still tell the classes apart.
    gaps, sizes = np.abs(domains.mu_hat), np.abs(domains.means).max(axis=1)
    separates = ~varies & (gaps > 10 * _SINGLE_ROUNDING * sizes).any(axis=0)
    factors = np.tile((varies | separates).astype(float), (len(variances), 1))
    if not standardize:
        distances = np.vecdot(domains.residuals, domains.residuals)
        return Scale(factors, varies, distances, np.zeros(variances.shape, bool))

    used = slice(None) if varies.all() else varies  # a slice copies nothing
    mismatched, comparable = comparable_variances(domains, variances)
    product = _gain_times_scale(comparable[:, used], domains.dof)
    ratios = comparable[:, used] / product
    factors[:, used] = product**-0.5
    other_units = mismatched & (variances > 0)
    factors[other_units] *= np.sqrt(comparable[other_units] / variances[other_units])

    lengths, fourths = _moments(domains, factors * varies)
    fourths = fourths[..., used]
    fourth_sums = fourths.sum(axis=(1, 2))
    kurtosis = fourth_sums.sum() / (domains.counts.sum(axis=1) @ np.vecdot(ratios, ratios))
    shrinkage = _shrinkage(ratios, fourth_sums, domains)
    shrunk = shrinkage[:, None] + (1 - shrinkage[:, None]) * ratios
    factors[:, used] /= np.sqrt(shrunk)
    factors[:, separates] = np.sqrt(len(domains.residuals)) / gaps[:, separates].max(axis=0)

    scaled = ratios / shrunk, fourths / np.square(shrunk)[:, None]
    bias = ScalingBias.measure(domains.counts, shrinkage, *scaled, domains.cell_sums(lengths))
    return Scale(factors, varies, lengths, mismatched, _tails(lengths, kurtosis), bias)


def apply_scale(domains: Domains, scale: Scale) -> None:
    """Scale the residuals and the means in place."""
    if np.all(scale.factors == 1) and scale.varies.all():
        return
    for rows, means, factors in zip(domains.blocks, domains.means, scale.factors):
        rows *= factors * scale.varies
        means *= factors


def _gain_times_scale(variances: Array, dof: Array) -> Array:
    """Fit the product by turns, from a start that follows any change of gain or of units."""
    largest, shares = variances[dof.argmax()], dof / dof.sum()
    shared = (variances > 0) & (largest > 0)
    log_ratios = np.log(np.divide(variances, largest, out=np.ones_like(variances), where=shared))
    gains = np.exp(log_ratios.sum(axis=1) / np.maximum(shared.sum(axis=1), 1))
    for _ in range(_ALTERNATIONS):
        scales = (shares / gains) @ variances
        gains = variances @ (1 / (len(scales) * scales))
    return np.outer(gains, scales)


def _moments(domains: Domains, factors: Array) -> tuple[Array, Array]:
    """After scaling: the rows' squared lengths, and the sums of fourth powers, (K, 2, p)."""
    K, p = factors.shape
    lengths, fourths, ones = [], np.zeros((2 * K, p)), np.ones(p)
    step = max(1, _CHUNK_VALUES // p)
    for cell, rows in enumerate(domains.by_cell(domains.residuals)):
        for start in range(0, len(rows), step):
            powers = rows[start : start + step] * factors[cell // 2]
            powers *= powers
            lengths.append(powers @ ones)
            powers *= powers
            fourths[cell] += np.ones(len(powers)) @ powers
    return np.concatenate(lengths), fourths.reshape(K, 2, p)


def _tails(distances: Array, feature_kurtosis: float) -> float:
    """Rows that are larger in all features at once show in both; either alone has other causes."""
    spread = distances.var() / distances.mean() ** 2
    from_sizes = _NORMAL_KURTOSIS * spread
    return float(max(min(from_sizes, feature_kurtosis - _NORMAL_KURTOSIS), 0))


def _shrinkage(ratios: Array, fourth_sums: Array, domains: Domains) -> Array:
    """For each domain, the share of the scatter of `ratios` about one that is sampling noise."""
    dof, rows = domains.dof, domains.counts.sum(axis=1)
    second = (ratios**2).mean(axis=1)
    fourth = fourth_sums / (rows * ratios.shape[1])
    noise = np.maximum(fourth - second, _NORMAL_KURTOSIS - 1) * (1 - dof / dof.sum()) / dof
    explained = noise / np.maximum(second - 1, np.maximum(noise, np.finfo(float).tiny))
    # A few rows cannot show their own kurtosis, and would blow up a feature that is zero in them.
    return np.maximum(explained, 1 / (1 + (dof / _FEW_DOF) ** 2))

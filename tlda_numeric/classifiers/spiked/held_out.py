"""What the directions of a spiked rule would do on rows that they have not seen.

The direction d_k = Sigma_hat^-1 mu_hat_k depends on a training row through mu_hat_k, and through
the eigenvectors in Sigma_hat. Those lean towards the rows at the top of the spectrum, and away from
them at the bottom. Real tables have many such spikes, so they look easier than they are.

For example, with half as many features as rows, a lower spike of -0.9 has the eigenvalue 0.044,
but new rows have the variance 0.22 along its eigenvector.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...generated import formulas
from ...rules import spiked
from ...rules.summaries import Spectra, Summary
from ..candidates import Candidates
from ..domains import Domains

_CHUNK_VALUES = 1 << 18


def spiked_candidates(
    domains: Domains, summary: Summary, spectra: Spectra
) -> tuple[Candidates, Array]:
    """The K directions with their evidence, and the covariance of their scores over all rows."""
    directions = spiked.directions(summary, spectra)
    scores, whitened_lengths = _unseen_rows(domains, summary, spectra, directions)

    # Large rows lean on the eigenvectors and weigh in mu_hat, so the means of the scores move too.
    means = domains.cell_sums(scores) / domains.counts
    signals = directions @ summary.mu_hat.T + means[..., 0] - means[..., 1]
    noise, excess = _mean_noise(whitened_lengths, domains)
    for k, own in enumerate(domains.slices):
        scores[k, own] -= excess[own]
    if domains.scaling_bias:
        bulk_traces = spectra.sigma2 * noise.sum(axis=1) / domains.sampling
        variances = np.vecdot(scores, scores) / domains.dof.sum()
        noisier, wider = domains.scaling_bias.factors(bulk_traces, directions, variances)
        noise *= noisier
        scores *= wider[:, None]
    signals -= np.diag(noise.sum(axis=1) * (1 - domains.pairing))
    owners, on_target = np.arange(len(directions)), scores[:, domains.slices[-1]].T
    candidates = Candidates(directions, owners, signals, noise, on_target)
    return candidates, scores @ scores.T / domains.dof.sum()


def _unseen_rows(
    domains: Domains, summary: Summary, spectra: Spectra, directions: Array
) -> tuple[Array, ...]:
    """`_Spikes.unseen` of all rows, each by the covariance that it is a part of."""
    step, chunks = max(1, _CHUNK_VALUES // domains.residuals.shape[1]), []
    for c, own in enumerate([slice(None)] if summary.pooled else domains.slices):
        spikes = _spikes(summary, spectra, c, directions)
        rows, factors = domains.residuals[own], domains.uncentring[own]
        parts = (slice(start, start + step) for start in range(0, len(rows), step))
        chunks += [spikes.unseen(rows[part], factors[part]) for part in parts]
    return tuple(np.hstack(part) for part in zip(*chunks))


@dataclass(frozen=True)
class _Spikes:
    """One fitted covariance, arranged so that a row of it can be left out in a few products.

    Were the row new, its coordinate along eigenvector j would be (kept_j - lean_j x outside) times
    what it is, where `outside` is its squared length outside the spikes of the other rows.
    """

    sigma2: float
    vectors: Array  # (2 K + r, p): the directions, their change by `outside`, the eigenvectors
    square_weights: Array  # (5, r): one, lean_j, and b_j times the terms of that factor's square

    def unseen(self, rows: Array, uncentring: Array) -> tuple[Array, Array]:
        """Each row's scores (K, n) and its r' Sigma_hat^-1 r (n,), as if it were new.

        `uncentring` is as in `Domains`.
        """
        products, lengths = self.vectors @ rows.T, np.vecdot(rows, rows)
        K = (len(self.vectors) - self.square_weights.shape[1]) // 2
        scores, change, along = products[:K], products[K : 2 * K], products[2 * K :]
        inside, leverage, constant, linear, quadratic = self.square_weights @ np.square(along)
        # Held out, a row lies farther outside the spikes: wholly so, if it makes one by itself.
        outside, whole = np.maximum(lengths - inside, 0), lengths * uncentring
        left = np.maximum(1 - leverage * uncentring, 0) ** 2
        outside = np.divide(outside, left, out=whole, where=outside < left * whole)
        shrunk_away = constant + outside * (linear + outside * quadratic)
        whitened = np.maximum(lengths - shrunk_away, 0) / self.sigma2
        return scores + outside * change, whitened


def _spikes(summary: Summary, spectra: Spectra, c: int, directions: Array) -> _Spikes:
    real = spectra.spikes[c] != 0
    vectors, spikes = spectra.vectors[c, real], spectra.spikes[c, real]
    sigma2, gamma = spectra.sigma2[c], spectra.gamma[c]
    b = formulas.shrinkage(lambda_j=spikes)
    eigenvalues = formulas.outlier(lambda_j=spikes, gamma=gamma)
    overlaps = formulas.overlap(lambda_j=spikes, gamma=gamma)
    new_variances = formulas.eigenvector_variance(lambda_j=spikes, a_j=overlaps)
    # To first order, an upper eigenvector turns away from a row that is left out by this much.
    lean = (spikes > 0) / (summary.covariances[c].dof * sigma2 * eigenvalues)
    kept = np.where(spikes > 0, 1.0, np.sqrt(new_variances / eigenvalues))

    built_on_it = summary.pooled | (np.arange(len(directions)) == c)
    shrunk = built_on_it[:, None] * (summary.mu_hat @ vectors.T) * b / sigma2
    unseen_directions = directions + (shrunk * (1 - kept)) @ vectors
    stacked = np.concatenate([unseen_directions, (shrunk * lean) @ vectors, vectors])
    terms = [np.ones_like(b), lean, b * kept**2, -2 * b * kept * lean, b * lean**2]
    return _Spikes(sigma2, stacked, np.array(terms))


def _mean_noise(whitened_lengths: Array, domains: Domains) -> tuple[Array, Array]:
    """From r'Qr of the residuals: tr(Q Sigma) / n for each cell, (K, 2), and each row's excess.

    A row meets itself in the mean of its class. The excess is how much more than most it does so.
    """
    counts, totals = domains.counts, domains.cell_sums(whitened_lengths)
    dof = np.maximum(counts - 1, 1)
    beyond_mean = whitened_lengths - domains.for_rows(totals / counts)
    excess = beyond_mean * domains.for_rows(np.array([1, -1]) / dof)
    traces = totals / dof
    return np.where(counts > 1, traces, traces[:, ::-1]) / counts, excess

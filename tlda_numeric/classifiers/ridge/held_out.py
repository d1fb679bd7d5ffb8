"""What the directions of a ridge would do on rows that they have not seen.

A direction looks too good on its own training rows, so each is left out in closed form.
Without the residual r, the vector Q r is 1 / (1 - leverage) times as long. The calculus derives
that factor for the mean leverage; here each row has its own, since real rows differ much in it.

For example, let 20 + 20 rows have the leverage 0.2. Then tr(Q Sigma) is 38 x 0.2 / 0.8 = 9.5, and
each class mean adds 9.5 / 20 of pure noise to mu_hat' Q mu_hat, which `signals` takes out again.
"""

import numpy as np

from ...arrays import Array
from ...generated import formulas
from ..domains import Domains

_CHUNK_ROWS = 1024


def hold_out(
    domains: Domains, ridges: Array, directions: Array, leverage: Array
) -> tuple[Array, ...]:
    """The `signals`, `noise`, `variance` and `target_scores` of a `RidgePath`.

    `directions` has the shape (L, K, p), and `leverage` has (n, L).
    """
    L, K, p = directions.shape
    flat, dof = directions.reshape(-1, p), domains.dof.sum()
    inflation = _inflation(domains, leverage)
    traces = dof * leverage * inflation  # each row's unbiased estimate of tr(Q Sigma)

    signals = (flat @ domains.mu_hat.T).reshape(L, K, K)
    noise, scatter, target_scores = np.empty((L, K, 2)), np.zeros((L, K, K)), []
    cells = zip(*(domains.by_cell(per_row) for per_row in (domains.residuals, inflation, traces)))
    for cell, (rows, inflations, own_traces) in enumerate(cells):
        k, side = divmod(cell, 2)
        sign, size = (1, -1)[side], len(rows)
        mean_trace = np.ones(size) @ own_traces / size
        noise[:, k, side] = mean_trace / size
        for start in range(0, size, _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            seen = (flat @ rows[chunk].T).reshape(L, K, -1)
            unseen = seen * inflations[chunk].T[:, None]
            # The row's own score, and half of what its absence from S adds to d' mu_hat.
            shares = sign / size + seen[:, k] / (2 * dof * max(size - 1, 1))
            signals[..., k] += (unseen @ shares[..., None])[..., 0]
            # A row that is larger than most also meets more of itself in its class's mean.
            unseen[:, k] -= sign * (own_traces[chunk] - mean_trace).T / size
            scatter += unseen @ unseen.mT
            if k == K - 1:
                target_scores.append(unseen)

    # A row that is alone in its class shows no spread, and takes the other class's.
    noise = np.where(domains.counts > 1, noise, (noise * domains.counts)[..., ::-1])
    variance, by_row = scatter / dof, np.concatenate(target_scores, axis=-1).transpose(2, 0, 1)
    if domains.scaling_bias:
        ridge_traces = ridges[:, None] * noise.sum(axis=-1) / domains.sampling
        noisier, wider = domains.scaling_bias.factors(
            ridge_traces, directions, np.linalg.diagonal(variance)
        )
        noise *= noisier
        variance *= wider[..., None] * wider[:, None]
        by_row *= wider
    signals -= (noise.sum(axis=-1) * (1 - domains.pairing))[..., None] * np.eye(K)
    return signals, noise, variance, by_row


def _inflation(domains: Domains, leverage: Array) -> Array:
    """How many times as long Q r would be without the row and any row paired with it."""
    inflation = formulas.ridge_optimism(leverage=leverage)
    pairings = np.full(len(domains.names), domains.pairing)
    for rows, pairing in zip(domains.slices, pairings):
        if pairing:
            mean_leverage = leverage[rows].mean(axis=0)
            inflation[rows] *= formulas.paired_optimism(leverage=mean_leverage, pairing=pairing)
    return inflation

"""Plots of what a fitted classifier found."""

from collections.abc import Hashable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from ..generated import formulas
from .base import TransferClassifier
from .labels import find_target
from .paper import SpikedClassifier


def plot_spectrum(model: SpikedClassifier, domain: Hashable = None, ax: Axes | None = None) -> Axes:
    """Plot the sample eigenvalues of a fitted TLDAO or TLDAE, with its bulk and its spikes.

    For TLDAE, `domain` says whose covariance to show; by default it is the target's.

    >>> from tlda import TLDAO, plot_spectrum
    >>> X = np.random.default_rng(0).standard_normal((100, 10))
    >>> plot_spectrum(TLDAO().fit(X, np.arange(100) % 2)).get_title()
    'Pooled covariance'
    """
    check_is_fitted(model, "coef_")
    if not hasattr(model, "spectrum_"):
        raise ValueError(f"{type(model).__name__} fits no spikes; pass a TLDAO or a TLDAE")
    spectrum, title = model.spectrum_, "Pooled covariance"
    if isinstance(spectrum, dict):
        names = list(spectrum)
        wanted = model.target_ if domain is None else domain
        if wanted in model.weights_ and wanted not in spectrum:
            raise ValueError(f"no covariance was fitted to {wanted!r}; the model's notes_ say why")
        name = names[find_target(names, wanted)]
        spectrum, title = spectrum[name], "Covariance" + ("" if name is None else f" of {name}")
    values, (upper, lower) = spectrum.eigenvalues, spectrum.n_spikes
    rank = np.arange(1, len(values) + 1)
    spike = (rank <= upper) | (rank > len(values) - lower)
    edges = spectrum.sigma2 * np.array(formulas.bulk_edges(gamma=spectrum.gamma))

    ax = ax or plt.subplots(layout="constrained")[1]
    ax.plot(rank[~spike], values[~spike], ".", color="0.35", label="eigenvalues")
    ax.plot(
        rank[spike], values[spike], "D", color="C3", label=f"{upper} upper, {lower} lower spikes"
    )
    ax.set(xlabel="rank", ylabel="sample eigenvalue", yscale="log")
    ax.axhspan(max(edges[0], values[-1] / 2), edges[1], alpha=0.15, label="bulk of the model")
    ax.set_title(title, parse_math=False)
    ax.legend()
    return ax


def plot_weights(model: TransferClassifier, ax: Axes | None = None) -> Axes:
    """Plot a fitted classifier's weight for each domain.

    >>> from tlda import TLDAO, plot_weights
    >>> X, rows = np.random.default_rng(0).standard_normal((90, 10)), np.arange(90)
    >>> len(plot_weights(TLDAO(target=0).fit(X, rows % 2, rows % 3)).patches)
    3
    """
    check_is_fitted(model, "coef_")
    *sources, target = model.weights_
    labels = [*map(str, sources), "target" if target is None else f"{target} (target)"]
    ax = ax or plt.subplots(figsize=(6, 1.2 + 0.3 * len(labels)), layout="constrained")[1]
    ax.barh(range(len(labels)), list(model.weights_.values()), color=["C0"] * len(sources) + ["C3"])
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel="weight", title=f"{type(model).__name__}: weights by domain")
    return ax

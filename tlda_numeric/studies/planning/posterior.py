"""Draws of all that a pilot leaves open, and the accuracy that each gives at any sizes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Codes
from ...classifiers.preparation.study import Study
from ...classifiers.ridge.path import ridge_path
from .pilot import measure_bands, pooled_traces
from .scores import ScoreShapes, draw_shapes
from .separation import separations
from .signals import DRAWS, Signals, draw_signals
from .sizes import Sites
from .spectrum import Spectrum, population_spectrum, sample_spectrum

_MOST_GROUPS = 10
"""More sources than this are modelled in groups of similar size, which bounds the work."""
_MISFIT, _MISFIT_OF_ONE_ROW, _MISFIT_PER_LOG_GROWTH = 0.02, 0.4, 0.025
"""The relative error that the model gives a separation. A small target hides how it departs from
the model, and the error grows with the distance from the pilot's sizes."""
_INTERVAL = (0.11, 0.95)
"""The posterior is too cautious at its lower end. In simulation, each of these misses about 5%."""
_POSSIBLY_NOISE, _SURELY_NOISE = 0.05, 0.6
"""Beyond the first probability of no signal, the interval starts at chance. The forecast falls
evenly to chance as that probability rises to the second, so that noise promises nothing."""
_SEED = 0


class Outlook(NamedTuple):
    """A forecast of the balanced accuracy, and its 90% interval."""

    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Posterior:
    sites: Sites
    spectrum: Spectrum
    groups: Codes  # for each site in the model, its column in `signals`
    signals: Signals
    shapes: ScoreShapes
    misfits: Array  # (N,), standard normal

    @property
    def chance_of_no_signal(self) -> float:
        return float(np.mean(~self.signals.target.any(axis=1)))

    @property
    def may_be_noise(self) -> bool:
        """It is true of a pilot that says nothing, since the prior alone makes it so."""
        return self.chance_of_no_signal > _POSSIBLY_NOISE

    @property
    def is_noise(self) -> bool:
        return self.chance_of_no_signal >= _SURELY_NOISE

    def outlook(self, rows: Codes) -> Outlook:
        accuracies = self.accuracies(rows)
        low, high = np.quantile(accuracies, _INTERVAL).tolist()
        if self.may_be_noise:
            # However likely noise is, the interval keeps the faint signals that would look like it.
            faint = accuracies[accuracies > 0.5]
            low, high = 0.5, max(high, float(np.median(faint)) if faint.size else 0.5)
        noise = self.chance_of_no_signal
        trust = 0 if self.is_noise else (1 - noise / _SURELY_NOISE) / (1 - noise)
        mean = 0.5 + trust * float(accuracies.mean() - 0.5)
        return Outlook(mean, min(low, mean), max(high, mean))

    def accuracies(self, rows: Codes) -> Array:
        """For each draw, the mean balanced accuracy of studies with these rows at each site."""
        sites = self.sites
        counts = sites.taking_part(rows)
        by_site = sites.precisions(counts)[sites.in_model]
        precisions = np.bincount(self.groups, by_site).astype(float)
        dof = np.maximum(counts.sum(axis=1) - 2, 0).sum()
        found = separations(self.signals, self.spectrum, precisions, dof)

        growth = (np.array([rows[-1], rows.sum()]) + 1) / (sites.rows[-1] + 1, sites.rows.sum() + 1)
        misfit = _MISFIT + _MISFIT_OF_ONE_ROW / np.sqrt(max(sites.counts[-1].sum(), 20))
        misfit += _MISFIT_PER_LOG_GROWTH * np.abs(np.log(growth)).max()
        found *= np.exp(misfit * self.misfits) / np.sqrt(1 + sites.midpoint_variance(rows))
        return np.where(found > 0, self.shapes.accuracies(found), 0.5)


def fit_posterior(study: Study, sites: Sites) -> Posterior:
    domains, rng = study.domains, np.random.default_rng(_SEED)
    sample = sample_spectrum(domains)
    path = ridge_path(domains, sample.ridges())
    spectrum = population_spectrum(sample, path.ridges, pooled_traces(path, domains))

    groups, weights = _grouped(sites.precisions(sites.counts)[sites.in_model[:-1]])
    bands = measure_bands(path, domains, spectrum).merged(weights)
    signals = draw_signals(bands, spectrum, np.square(weights).sum(axis=1), rng)
    shapes = draw_shapes(study, path, DRAWS, rng)
    return Posterior(sites, spectrum, groups, signals, shapes, rng.standard_normal(DRAWS))


def _grouped(sources: Array) -> tuple[Codes, Array]:
    """From the sources' precisions, each site's group and each group's weights for the sites."""
    count = min(len(sources), _MOST_GROUPS)
    ranks = sources.argsort(kind="stable").argsort()
    groups = np.append(ranks * count // max(len(sources), 1), count)
    weights = (groups == np.arange(count + 1)[:, None]) * np.append(sources, 1)
    return groups, weights / weights.sum(axis=1, keepdims=True)

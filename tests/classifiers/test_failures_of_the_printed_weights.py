"""Set-ups near section 3.2 that defeat the printed weights must not defeat the defaults."""

from functools import partial

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from proofs_check.experiments.data import TARGET, draw_sample
from tlda_numeric import TLDAE, TLDAO, TransferLDA

P, REPS = 100, 40
FEW_REPS = 12  # enough for a gap of a point, since the fits share their samples
SOURCE = (250, 250)
BASE = {"counts": [SOURCE, SOURCE, (100, 100)]}


def unchanged(sample, rng):
    return sample.X, sample.y


def flip_a_source(sample, rng):
    return sample.X, sample.y ^ (sample.domain == 0)


def unrelated_sources(sample, rng):
    change = 2 * rng.standard_normal(P) / np.sqrt(P) - sample.truth.mu
    change[TARGET] = 0
    return sample.X + (sample.y - 0.5)[:, None] * change[sample.domain], sample.y


def noisy_source(sample, rng):
    sample.X[sample.domain == 0] += 3 * rng.standard_normal((6, P))
    return sample.X, sample.y


def tripled_source(sample, rng):
    sample.X[sample.domain == 0] *= 3
    return sample.X, sample.y


def duplicated_column(sample, rng):
    return np.column_stack([sample.X, sample.X[:, 0]]), sample.y


def constant_at_one_site(sample, rng):
    sample.X[sample.domain == 0, 0] = 1
    return sample.X, sample.y


SMALL_TARGET = {
    "counts": [SOURCE, SOURCE, (20, 20)],
    "spikes": [3],
    "alphas": [0.2, 0.5, 0.2],
    "signal": 1.5,
}
SET_UPS = {
    "base": (BASE, unchanged),
    "flipped source": (BASE, flip_a_source),
    "flipped source, small target": (SMALL_TARGET, flip_a_source),
    "unrelated sources": (BASE, unrelated_sources),
    "tiny noisy source": ({"counts": [(3, 3), SOURCE, (100, 100)]}, noisy_source),
    "tripled source": (BASE, tripled_source),
    "duplicated column": (BASE, duplicated_column),
    "constant at one site": (BASE, constant_at_one_site),
    "spike near -1": (BASE | {"spikes": [3, -0.9999]}, unchanged),
    "target classes of 2 and 198": ({"counts": [SOURCE, SOURCE, (2, 198)]}, unchanged),
}

QUICK = ("flipped source, small target", "tiny noisy source", "spike near -1")


def with_sources(make, X, y, domain):
    return make(TARGET).fit(X, y, domain)


def alone(make, X, y, domain):
    return make().fit(X[domain == TARGET], y[domain == TARGET])


def all_rows(make, X, y, domain):
    return make().fit(X, y)


def errors(fits, setting, spoil, pooled, reps=REPS, seed=0):
    """Equation (1) in per cent, (fits, reps)."""
    rng, result = np.random.default_rng(seed), np.empty((len(fits), reps))
    for rep in range(reps):
        sample = draw_sample(rng, P, pooled=pooled, **setting)
        X, y = spoil(sample, rng)
        for place, fit in enumerate(fits):
            model = fit(X, y, sample.domain)
            coef = model.coef_[0, :P].copy()
            coef[0] += model.coef_[0, P:].sum()  # the duplicate of column 0
            result[place, rep] = 100 * sample.truth.error(coef, model.intercept_[0])
    return result


@pytest.mark.parametrize("pooled", [True, False], ids=["case 1", "case 2"])
@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in SET_UPS]
)
def test_no_default_is_a_point_worse_than_the_target_alone(name, pooled):
    kinds = [TLDAO if pooled else TLDAE, TransferLDA]
    fits = [partial(how, kind) for how in (with_sources, alone) for kind in kinds]
    transfer, own = errors(fits, *SET_UPS[name], pooled, FEW_REPS).mean(axis=1).reshape(2, -1)
    assert np.all(transfer < own + 1)


def test_the_printed_weights_do_fail_there():
    printed = partial(TLDAO, weights="printed", standardize=False)
    fits = [partial(with_sources, printed), partial(with_sources, TLDAO)]
    as_printed, default = errors(fits, SMALL_TARGET, flip_a_source, True, FEW_REPS).mean(axis=1)
    assert as_printed > 45 and default < 35


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [True, False], ids=["case 1", "case 2"])
@pytest.mark.parametrize("n_target", [200, 500])
def test_section_3_2(n_target, pooled):
    kind = partial(TLDAO if pooled else TLDAE, standardize=False)
    shrinkage = partial(LinearDiscriminantAnalysis, solver="lsqr", shrinkage="auto")

    def printed(X, y, domain):
        try:
            return kind(TARGET, weights="printed").fit(X, y, domain)
        except ValueError:  # undefined: count it as a tie
            return kind(TARGET).fit(X, y, domain)

    setting = {"counts": [SOURCE, SOURCE, (n_target // 2,) * 2]}
    fits = [partial(with_sources, kind), printed]
    safeguarded, as_printed = errors(fits, setting, unchanged, pooled)
    loss = safeguarded - as_printed
    assert loss.mean() < 2 * loss.std() / np.sqrt(REPS)

    fits = [partial(with_sources, TransferLDA)]
    fits += [partial(all_rows, shrinkage), partial(alone, shrinkage)]
    transfer, *peers = errors(fits, setting, unchanged, pooled, FEW_REPS).mean(axis=1)
    assert transfer < min(peers)

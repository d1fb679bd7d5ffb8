"""Any spectrum and any word, against reference values, generated code and simulation."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.stats import norm
from support import banded_reference_forms, examples, expected, quarters, two

from proofs_check import best_values, built_in, check_limit, limit_value
from tlda_numeric import Band, Domain, Scenario, limits, simulate
from tlda_theory import (
    LinearRule,
    Model,
    Refusal,
    equal,
    heterogeneous,
    limit,
    rho,
    ridge_lda,
    ridge_transfer,
    to_numpy,
    trace,
)

banded = built_in("banded")
EXPECTED = expected("banded")
m = Model(banded.spike_counts, bulk="general")
S = m.S


def Q(k):
    return (S[k] + m.I).inv()


REFERENCE_FORMS = banded_reference_forms(m)


def both_values(form, scenario):
    """Exactly from the form, and from the code that is generated for its formula."""
    generated = to_numpy(limit(form))(**limits(scenario).parameters)
    return [float(limit_value(form, scenario)), float(generated)]


@pytest.mark.parametrize(
    ("form", "known"), list(zip(REFERENCE_FORMS, EXPECTED["limits"].values(), strict=True))
)
def test_the_reference_limits(form, known):
    assert both_values(form, banded) == pytest.approx([known] * 2, rel=1e-10)


@pytest.mark.parametrize(("j", "k"), [(1, 1), (1, 3), (2, 3)])
def test_the_reference_spikes(j, k):
    outlier, a = EXPECTED["spikes"][f"j={j}, k={k}"].values()
    overlap = m.v[j, k].T @ m.P_hat[j, k] @ m.v[j, k]
    assert both_values(trace(S[k] @ m.P_hat[j, k]), banded) == pytest.approx([outlier] * 2, 1e-10)
    assert both_values(overlap, banded) == pytest.approx([a] * 2, rel=1e-10)


def test_a_projector_is_a_residue_where_its_sample_comes_again():
    form = m.v[1, 3].T @ m.P_hat[1, 3] @ Q(2) @ Q(3) @ m.v[1, 3]
    assert float(limit_value(form, banded)) == pytest.approx(0.0537, abs=5e-5)
    assert check_limit(form, banded).status == "confirmed"


@st.composite
def banded_scenarios(draw):
    """Two domains, the second with p > n; each has a spike above all its levels."""
    bands = [
        Band(draw(quarters(1, 1)), [draw(quarters(1, 12)) for _ in range(2)], draw(quarters(0, 4)))
        for _ in range(draw(st.integers(1, 2)))
    ]
    domains = [
        Domain(ratio, ratio, draw(quarters(0, 4)), draw(quarters(2, 8)), [spike], [direction])
        for ratio, spike, direction in (
            (draw(quarters(1, 4)), draw(quarters(40, 60)), ["3/5", "4/5"]),
            (draw(quarters(12, 16)), draw(quarters(60, 80)), [1]),
        )
    ]
    return Scenario([1, draw(quarters(-4, 4))], domains, bands=bands)


pair = Model((1, 1), bulk="general")
S1, S2, ONE = pair.S[1], pair.S[2], pair.I
OPERATORS = [
    *(S1, S2, pair.S_pooled, pair.Sigma[2], S1.inv(), S2.pinv(), pair.P_hat[1, 1]),
    *((S1 + ONE).inv(), (S2 + ONE / 2).inv(), (S1 + 2 * S2 + ONE).inv(), (S1 - 200 * ONE).inv()),
    (pair.S_pooled + S2 + ONE).inv(),
]
VECTORS = [pair.mu_bar, pair.mu_hat[1], pair.mu_hat[2], pair.v[1, 2]]


@st.composite
def words(draw):
    first, *rest = draw(st.lists(st.sampled_from(OPERATORS), min_size=1, max_size=3))
    for factor in rest:
        first = first @ factor
    x, y = (draw(st.sampled_from(VECTORS)) for _ in range(2))
    return draw(st.sampled_from([x.T @ first @ y, trace(first) / pair.p]))


@examples(15)
@given(words(), banded_scenarios())
def test_no_word_is_refused_and_its_code_is_right(form, scenario):
    exact, generated = both_values(form, scenario)
    assert generated == pytest.approx(exact, rel=1e-9, abs=1e-12)


@examples(6)
@given(words(), banded_scenarios())
def test_words_are_confirmed_by_simulation(form, scenario):
    assert check_limit(form, scenario).status == "confirmed"


def test_a_general_formula_on_a_white_bulk_is_the_closed_form():
    general = Model(bulk="general")
    rule = LinearRule((general.S[general.K] + rho * general.I).inv() @ general.mu_hat[general.K])
    for scenario in (built_in("narrow"), built_in("wide")):
        found, known = (limit_value(x.error, scenario, {rho: 2}) for x in (rule, ridge_lda))
        assert float(found) == pytest.approx(float(known), rel=1e-13)


def test_a_white_formula_is_refused_on_bands():
    for white in (heterogeneous.A, ridge_lda.error):
        with pytest.raises(Refusal, match='bulk="general"'):
            limit_value(white, banded, {rho: 1})


def test_limits_takes_bands_and_correlated_deviations():
    scenario = replace(banded, correlation=[[1, 0, 0.5], [0, 1, -0.25], [0.5, -0.25, 1]])
    errors = simulate(scenario, p=12 * 10**10, reps=4, weights=[1, 2, 3]).errors
    assert errors == pytest.approx(limits(scenario).error([1, 2, 3]), rel=1e-4)


def test_correlated_deviations():
    model = Model(deviations="correlated")
    alphas = sp.sqrt(model.alpha2[1] * model.alpha2[2])
    assert equal(limit(model.delta[1].T @ model.delta[2]), model.correlation[1, 2] * alphas)


def test_priors_move_the_threshold_as_in_bayes_rule():
    one, prior, distance = Model((0,)), 0.8, 2
    shift = np.log(prior / (1 - prior)) / distance
    bayes = prior * norm.cdf(-distance / 2 - shift) + (1 - prior) * norm.cdf(-distance / 2 + shift)
    scenario = Scenario([distance], [Domain(1, 2, 0)])
    assert float(limit_value(LinearRule(one.mu[1], prior).error, scenario)) == pytest.approx(bayes)
    assert check_limit(LinearRule(one.mu_hat[1], prior), scenario).status == "confirmed"


def test_best_values_beats_a_fine_grid():
    white = Scenario([2], [Domain(1, 1, 0)])
    scenario = white.with_spectrum(np.linalg.eigvalsh(toeplitz(0.7 ** np.arange(200))))
    one = Model((0,), bulk="general")
    rule = LinearRule((one.S[1] + rho * one.I).inv() @ one.mu_hat[1])
    ridges, best = np.geomspace(1e-3, 1e3, 20_001), best_values(rule, scenario)
    errors = to_numpy(rule.error)(**limits(scenario).parameters, rho=ridges)
    assert errors.min() - 1e-8 < best.least <= errors.min()
    assert best.values[rho] == pytest.approx(ridges[errors.argmin()], rel=1e-3)


def test_best_values_gives_the_weights_too():
    scenario = built_in("narrow")
    best = best_values(ridge_transfer, scenario, bounds={rho: (0.1, 10)})
    assert float(limit_value(ridge_transfer.error, scenario, best.values)) == pytest.approx(
        best.least
    )
    equal_weights = best_values(ridge_transfer, scenario, {"w": [1, 1]}, {rho: (0.1, 10)})
    assert best.least < equal_weights.least
    with pytest.raises(Refusal, match="does not exist"):
        best_values(rho * (m.mu_bar.T @ S[2].inv() @ m.mu_bar), banded)
    with pytest.raises(Refusal, match="bounds"):
        best_values(ridge_lda, two(), bounds={rho: (2, 1)})

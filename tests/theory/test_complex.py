"""Resolvents at a complex z: Stieltjes transforms and spectral densities."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from support import examples

from tlda import (
    Band,
    Domain,
    Model,
    Refusal,
    Scenario,
    check_limit,
    limit,
    limit_value,
    limits,
    rho,
    to_numpy,
    trace,
)

z = sp.Symbol("z")
DOMAINS = [Domain("1/2", "1/2", 1, spikes=[5], directions=[[1, 0]]), Domain(4, 4, 1, sigma2=2)]
SCENARIOS = {
    "white": Scenario([1, 2], DOMAINS),
    "general": Scenario([1, 2], DOMAINS, bands=[Band("1/3", [3, "1/2"], 1)]),
    "matrix": Scenario.from_matrices(
        [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], mu_bar=[1, 2], alpha2=1, n_pos=[4, 1], n_neg=[4, 1]
    ),
}


def resolvents(m, at):
    return [
        (m.S[1] - at * m.I).inv(),
        (m.S[2] - at * m.I).inv(),
        (m.S[1] + m.S[2] - at * m.I).inv(),
        (m.S[1] - m.S[2] - at * m.I).inv(),
        (m.I - at * m.S[1]).inv(),
        (m.S[2] + m.Sigma[1] - at * m.I).inv(),
    ]


@examples(10)
@given(
    st.sampled_from(list(SCENARIOS)),
    st.lists(st.integers(0, 5), min_size=1, max_size=2),
    st.builds(complex, st.sampled_from([-1, 0.25, 1.5, 4]), st.sampled_from([-2, -0.5, 0.5, 1])),
    st.booleans(),
)
def test_every_route_gives_the_same_value(bulk, word, at, is_trace):
    scenario = SCENARIOS[bulk]
    m = Model(scenario.spike_counts, bulk=bulk)

    def form(at):
        first, *others = (resolvents(m, at)[kind] for kind in word)
        W = first @ m.Sigma[2] @ others[0] if others else first
        return trace(W) / m.p if is_trace else m.mu_hat[1].T @ W @ m.mu_hat[1]

    parameters, result = limits(scenario).parameters, limit(form(z))
    found = [
        limit_value(form(z), scenario, {z: at}),
        limit_value(result, scenario, {z: at}),
        limit_value(result.subs(z, at), scenario),
        to_numpy(result)(**parameters, z=at),
        to_numpy(limit(form(at)))(**parameters),
    ]
    expected = complex(limit_value(form(at), scenario))
    assert list(map(complex, found)) == pytest.approx([expected] * len(found), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("bulk", SCENARIOS)
@pytest.mark.parametrize(
    ("kind", "at"), list(enumerate([1.5 + 0.5j, 4 - 2j, 1j, 0.25 - 1j, 1 + 1j, 2j]))
)
def test_each_resolvent_converges_to_its_limit(bulk, kind, at):
    m = Model(SCENARIOS[bulk].spike_counts, bulk=bulk)
    form = m.mu_hat[1].T @ resolvents(m, at)[kind] @ m.mu_hat[1]
    assert check_limit(form, SCENARIOS[bulk], effort=0.2).status == "confirmed"


def test_the_density_is_marchenko_and_pasturs():
    m, x = Model((1, 0)), np.linspace(0.05, 3, 60)
    density = limit(sp.im(trace(resolvents(m, z)[0])) / m.p / sp.pi)
    found = to_numpy(density)(**limits(SCENARIOS["white"]).parameters, z=x + 1e-13j)
    known = np.sqrt(np.clip((2.25 - x) * (x - 0.25), 0, None)) / (2 * np.pi * x / 4)
    assert found == pytest.approx(known, abs=1e-5)


@pytest.mark.parametrize("bulk", ["general", "matrix"])
def test_a_density_has_the_moments_of_its_matrix(bulk):
    scenario, (x, step) = SCENARIOS[bulk], np.linspace(0, 25, 5000, retstep=True)
    m = Model(scenario.spike_counts, bulk=bulk)
    transform = to_numpy(limit(trace(resolvents(m, z)[2]) / m.p))
    density = transform(**limits(scenario).parameters, z=x + 1e-10j).imag / np.pi
    for power in range(3):
        moment = limit_value(trace((m.S[1] + m.S[2]) ** power) / m.p, scenario)
        assert step * density @ x**power == pytest.approx(float(moment), rel=2e-3)


def test_a_real_z_inside_the_spectrum_and_a_complex_ridge_are_refused():
    m, scenario = Model((1, 0)), SCENARIOS["white"]
    form, ridged = (trace(resolvents(m, at)[0]) / m.p for at in (z, -rho))
    with pytest.raises(Refusal, match="singular"):
        limit_value(form, scenario, {z: 1})
    assert np.isnan(
        to_numpy(limit(form))(**limits(scenario).parameters, z=[1 + 0j, 1j])
    ).tolist() == [True, False]
    with pytest.raises(Refusal, match="declared positive"):
        limit_value(ridged, scenario, {rho: 1j})
    with pytest.raises(ValueError, match="rho is complex"):
        to_numpy(limit(ridged))(**limits(scenario).parameters, rho=1j)

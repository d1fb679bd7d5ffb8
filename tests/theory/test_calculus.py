"""The calculus against independent oracles, on random forms and scenarios."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import LimitSpace, scenarios

from proofs_check import built_in, limit_value
from tlda_numeric import Domain, Scenario, limits
from tlda_theory import K, Model, Phi, Refusal, derive, equal, instantiate, k, k2, limit, to_numpy
from tlda_theory.expressions.named import definitions


def symbolic(m):
    return SimpleNamespace(
        of=m, K=m.K, inv=lambda x: x.inv(), outer=lambda x, y: x @ y.T, total=m.sum
    )


def explicit(scenario):
    def total(term):
        return sum(term(domain) for domain in range(1, scenario.K + 1))

    space = LimitSpace(scenario)
    return SimpleNamespace(of=space, K=scenario.K, inv=np.linalg.inv, outer=np.outer, total=total)


@st.composite
def words(draw, scenario, mixed_inverses=True):
    """A recipe that builds the same form from the model's objects or from the oracle's arrays."""
    domain = st.sampled_from([1, 2, "K"])

    def pick(name, *before):
        chosen = draw(domain)
        index = scenario.K if chosen == "K" else chosen
        if name in ("P", "P_hat", "v"):
            if not scenario.spike_counts[index - 1]:
                return pick("mu" if name == "v" else "Sigma")
            before = (draw(st.integers(1, scenario.spike_counts[index - 1])),)

        def entry(x):
            at = x.K if chosen == "K" else chosen
            return getattr(x.of, name)[(*before, at) if before else at]

        return entry

    def vector():
        kind = draw(st.sampled_from(["mu", "mu_hat", "delta", "v", "mean_hat", "mu_bar", "sum"]))
        if kind == "sum":
            return lambda x: x.total(lambda d: x.inv(x.of.Sigma_hat[d]) @ x.of.mu_hat[d])
        if kind == "mean_hat":
            return pick(kind, draw(st.sampled_from([1, -1])))
        return (lambda x: x.of.mu_bar) if kind == "mu_bar" else pick(kind)

    def operator():
        kinds = ["Sigma", "Sigma_hat", "P", "P_hat", "inverse", "shifted", "outer", "sum"]
        kind = draw(st.sampled_from(kinds + ["mixed"] * mixed_inverses))
        first, second = (pick(draw(st.sampled_from(["Sigma", "Sigma_hat"]))) for _ in range(2))
        left, right = vector(), vector()
        compound = {
            "inverse": lambda x: x.inv(first(x)),
            "shifted": lambda x: x.inv(3 * first(x) + x.of.I),
            "outer": lambda x: x.of.I + x.outer(left(x), right(x)),
            "sum": lambda x: x.total(lambda d: x.of.Sigma_hat[d]) - first(x),
            "mixed": lambda x: x.inv(first(x) @ second(x) @ first(x) + x.outer(left(x), left(x))),
        }
        return compound.get(kind) or pick(kind)

    left, right = vector(), vector()
    operators = [operator() for _ in range(draw(st.integers(0, 5)))]

    def build(x):
        result = right(x)
        for factor in operators:
            result = factor(x) @ result
        return left(x).T @ result

    return build


def close(value, oracle):
    return float(value) == pytest.approx(oracle, rel=1e-8, abs=1e-8)


@settings(max_examples=60)
@given(st.data())
def test_random_words_agree_with_the_oracle(data):
    scenario = data.draw(scenarios(subcritical=True, most_domains=3))
    build = data.draw(words(scenario))
    form = build(symbolic(Model(scenario.spike_counts, scenario.covariance)))
    oracle = build(explicit(scenario))
    assert close(limit_value(form, scenario), oracle)
    assert close(limit_value(limit(form), scenario), oracle)


@settings(max_examples=60)
@given(st.data())
def test_symbolic_results_instantiate_to_the_concrete_ones(data):
    scenario = data.draw(scenarios(subcritical=True, most_domains=4))
    build = data.draw(words(scenario, mixed_inverses=False))
    models = (
        Model(covariance=scenario.covariance),
        Model(scenario.spike_counts, scenario.covariance),
    )
    general, concrete = (limit(build(symbolic(model)), short=False) for model in models)
    assert limit_value(general, scenario) == limit_value(concrete, scenario)
    assert close(to_numpy(general)(**limits(scenario).parameters), build(explicit(scenario)))
    assert close(to_numpy(concrete)(**limits(scenario).parameters), build(explicit(scenario)))


@pytest.mark.parametrize(("spikes", "covariance"), [((2, 0, 3), "per_domain"), ((2, 2), "pooled")])
def test_instantiating_gives_the_same_polynomial(spikes, covariance):
    def variance(m):
        d = m.sum(lambda k: m.w[k] * m.Sigma_hat[k].inv() @ m.mu_hat[k])
        return limit(d.T @ m.Sigma[m.K] @ d)

    general = instantiate(variance(Model(covariance=covariance)), spikes)
    assert sp.expand(general - variance(Model(spikes, covariance))) == 0


def spectral_oracle(lam, gamma, sigma2, function, size=400):
    """v' f(S) v in the limit, where S acts on the Krylov space of v as a Jacobi matrix."""
    B = np.eye(size + 1, size) + np.sqrt(gamma) * np.eye(size + 1, size, -1)
    B[0] *= np.sqrt(1 + lam)
    if gamma < 1:
        B = B[:-1]  # keeps the truncation from adding a null vector
    values, vectors = np.linalg.eigh(sigma2 * B @ B.T)
    return vectors[0] ** 2 @ function(values)


@given(
    gamma=st.sampled_from(["1/4", "2/3", "1", "5/2"]),
    lam=st.sampled_from([4.0, 0.25, -0.25, -0.9]),
    power=st.integers(0, 4),
    ridges=st.lists(st.sampled_from([0, 0.5, 0.5, 2]), max_size=7),
)
def test_functions_of_one_sample_agree_with_its_spectral_measure(gamma, lam, power, ridges):
    gamma = sp.Rational(gamma)
    assume(gamma < 1 or 0 not in ridges)
    domain = Domain(2 * gamma, 2 * gamma, 1, 1.5, [lam], [[1]])
    scenario, m = Scenario([2, 1], [domain, domain]), Model((1, 1))
    word = m.S[1] ** power
    for ridge in ridges:
        word = (m.S[1] + ridge * m.I).inv() @ word

    def function(x):
        return x**power / np.prod([x + ridge for ridge in ridges], axis=0)

    along, bulk = (spectral_oracle(x, float(gamma), 1.5, function) for x in (lam, 0))
    assert close(limit_value(m.mu[1].T @ word @ m.mu[1], scenario), 4 * along + 2 * bulk)


def test_functions_of_one_sample_are_not_replaced_one_at_a_time():
    m = Model((0, 0))
    x = m.mu_bar
    assert equal(limit(x.T @ m.S[1] @ m.S[1] @ x), m.mu_norm2 * m.sigma2[1] ** 2 * (1 + m.gamma[1]))
    assert equal(limit(x.T @ m.S[1] @ m.S[2] @ x), m.mu_norm2 * m.sigma2[1] * m.sigma2[2])


def test_a_sample_covariance_scales_its_own_eigenvector():
    m = Model((1, 1))
    stated = m.sigma2[1] * m.theta[1, 1] * m.a[1, 1] * m.m[1, 1] ** 2
    assert limit(m.mu_bar.T @ m.S[1] @ m.P_hat[1, 1] @ m.mu_bar) == stated
    assert limit(m.mu_bar.T @ m.P_hat[1, 1] @ m.S[1] @ m.mu_bar) == stated


@pytest.mark.parametrize("name", ["ridge", "plain", "beside"])
def test_symbolic_indices_split_on_whether_two_samples_are_one(name):
    m, scenario = Model(), built_in("heterogeneous")
    ridge = {d: (m.S[d] + m.tau[d] * m.I).inv() for d in (k, k2)}
    word = {
        "ridge": ridge[k] @ m.Sigma[K] @ ridge[k2],
        "plain": m.S[k] @ m.Sigma[1] @ m.S[k2] ** 2,
        "beside": m.Sigma_hat[k] @ m.S[k2] @ m.Sigma_hat[K],
    }[name]
    form = m.mu_hat[k].T @ word @ m.mu_hat[k2]
    general, concrete = limit_value(limit(form), scenario), limit_value(form, scenario)
    np.testing.assert_allclose(np.array(general, float), np.array(concrete, float), rtol=1e-12)
    np.testing.assert_allclose(
        to_numpy(limit(form))(**limits(scenario).parameters), np.array(concrete, float)
    )


def test_sums_of_forms_and_rank_one_updates_have_closed_forms():
    m = Model()
    pairs = m.sum(lambda a: m.sum(lambda b: m.mu[a].T @ m.mu[b]))
    assert equal(limit(pairs), K**2 * m.mu_norm2 + m.sum(lambda a: m.alpha2[a]))
    total = m.sum(lambda a: m.mu[a])
    norm = limit(total.T @ total)
    found = limit(total.T @ (m.I + total @ total.T).inv() @ total)
    assert limit_value(found - norm / (1 + norm), built_in("heterogeneous")) == 0


def test_smooth_functions_and_random_coefficients_pass_to_the_limit():
    m, t = Model(), sp.Symbol("t", positive=True)
    norm, size = m.mu[K].T @ m.mu[K], m.mu_norm2 + m.alpha2[K]
    assert limit(Phi(-t / sp.sqrt(norm)) + 1) == Phi(-t / sp.sqrt(size)) + 1
    assert equal(limit((m.mu[K] / norm).T @ m.mu[1]), m.mu_norm2 / size)


def test_a_users_symbol_is_never_taken_for_a_parameter():
    m, mine = Model((1, 1), "pooled"), sp.Symbol("sigma2", positive=True)
    result = limit(mine * m.mu_bar.T @ m.Sigma[1] @ m.v[1])
    assert result.subs(mine, 0) == 0
    assert sp.expand(result / mine) == sp.expand(m.sigma2[1] * (1 + m.lam[1]) * m.m[1])


@pytest.mark.parametrize("spikes", [(2, 2, 3), None])
def test_a_long_word_stays_polynomial_in_size(spikes):
    m, scenario = Model(spikes), built_in("heterogeneous")
    space = LimitSpace(scenario)

    def word(length):
        vector, oracle = m.mu_hat[1], space.mu_hat[1]
        for n in range(length):
            vector, oracle = (
                m.Sigma_hat[n % 3 + 1].inv() @ vector,
                space.precision[n % 3 + 1] @ oracle,
            )
        return limit(m.mu_bar.T @ vector), space.mu_bar @ oracle

    def size(result):
        return sum(sp.count_ops(name.body) for name in definitions(result))

    (short, _), (long, oracle) = word(20), word(40)
    assert size(long) < 2.5 * size(short)
    assert close(limit_value(long, scenario), oracle)
    assert close(limit_value(pickle.loads(pickle.dumps(long)), scenario), oracle)


def test_subs_and_doit_reach_inside_names():
    m, t = Model((1, 1)), sp.Symbol("t")
    result = limit(m.mu_bar.T @ (m.S[1] + t * m.I).inv() @ m.mu_bar)
    assert {t, m.gamma[1]} <= result.free_symbols
    point = {
        t: 1,
        m.gamma[1]: sp.S.Half,
        m.sigma2[1]: 2,
        m.lam[1, 1]: 3,
        m.m[1, 1]: 1,
        m.mu_norm2: 2,
    }
    assert result.subs(point).is_number
    assert float(result.subs(point)) == pytest.approx(float(result.doit().subs(point)))


def test_a_derivation_states_its_conditions():
    m = Model((0, 0))
    derivation = derive(m.mu_bar.T @ m.S[1].inv() @ m.S[1] @ m.mu_bar)
    assert equal(derivation.result, m.mu_norm2)
    assert [condition.test for condition in derivation.conditions] == [m.gamma[1] < 1]
    with pytest.raises(Refusal, match="singular"):
        limit_value(derivation.form, Scenario([1], [Domain(4, 4, 1)] * 2))


def test_scaling_a_form_does_not_print_it(monkeypatch):
    """The text of an iteration that uses its last vector twice doubles with each step."""
    m = Model((0,))
    monkeypatch.setattr(type(m.S[1]), "written", lambda *_: pytest.fail("printed"))
    assert m.w[1] * m.S[1] == m.S[1] * m.w[1]

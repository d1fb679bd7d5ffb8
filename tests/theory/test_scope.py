"""A result holds for one model. Every way to a number gives the right one, or refuses."""

import dataclasses
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, event, given
from hypothesis import strategies as st
from support import examples, quarters

from proofs_check import best_values, check_limit, limit_value, sample
from tlda_numeric import Band, Domain, Scenario, limits
from tlda_theory import (
    LinearRule,
    Model,
    Refusal,
    equal,
    heterogeneous,
    instantiate,
    limit,
    rho,
    second_order,
    to_numpy,
    to_source,
    trace,
)

m, two = Model((0,)), Model((0, 0))
R = LinearRule(m.mu_hat[1])
PLAIN = Scenario([2], [Domain(1, 1, 0)])
SPIKED = Scenario([2], [Domain(1, 1, 0, 1, [9], [[1]])])
BANDED = Scenario([2], [Domain(1, 1, 0), Domain(1, 8, 0)], bands=[Band(0.5, 10)])
CORRELATED = Scenario([2], [Domain(1, 1, 1)] * 2, correlation=[[1, 1], [1, 1]])


def standalone(result):
    module = {}
    exec(to_source(result), module)
    return module["formula"]


ROUTES = {
    "limit_value": lambda result, scenario: limit_value(result, scenario),
    "to_numpy": lambda result, scenario: to_numpy(result)(**limits(scenario).parameters),
    "to_source": lambda result, scenario: standalone(result)(**limits(scenario).parameters),
    "best_values": lambda result, scenario: best_values(result, scenario).least,
    "sample": lambda result, scenario: sample(result, scenario, reps=2)[0],
    "pickle": lambda result, scenario: limit_value(pickle.loads(pickle.dumps(result)), scenario),
}
MISFITS = {
    "spikes": (lambda: R.error, SPIKED, r"spikes=\(0,\)"),
    "variance": (lambda: second_order(m.mu_hat[1].T @ m.mu_hat[1]).variance, SPIKED, "spikes"),
    "K": (lambda: LinearRule(two.mu_hat[2]).error, Scenario([2], [Domain(1, 1, 0)] * 3), "K = 3"),
    "one domain": (lambda: LinearRule(Model().mu_hat[1]).error, PLAIN, "at least 2"),
    "deviations": (lambda: limit(two.mu[1].T @ two.mu[2]), CORRELATED, "correlated"),
    "bulk": (lambda: LinearRule(two.mu_hat[2]).correction, BANDED, "bands"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("case", MISFITS)
def test_a_result_is_refused_in_another_models_scenario(case, route):
    result, scenario, reason = MISFITS[case]
    with pytest.raises(ValueError, match=reason):
        ROUTES[route](result(), scenario)


def test_their_forms_and_the_right_models_give_the_right_values():
    one = Model((1,))
    variance = second_order(one.mu_hat[1].T @ one.mu_hat[1]).variance
    with_deviation = Scenario([1], [Domain(1, 1, 1)])
    assert limit_value(LinearRule(one.mu_hat[1]).error, SPIKED).n() == pytest.approx(0.3788, 2e-4)
    assert limit_value(variance, SPIKED) == 328
    error = limit_value(LinearRule(Model().mu_hat[1]).error_form(), with_deviation)
    assert error.n() == pytest.approx(0.3085, 2e-4)
    assert limit_value(two.mu[1].T @ two.mu[2], CORRELATED) == 5


def test_an_error_form_takes_its_intercept_from_the_scenario():
    form = LinearRule(two.mu_hat[1] + two.mu_hat[2], 0.2).error_form()
    assert float(limit_value(form, BANDED)) == pytest.approx(0.200, abs=5e-4)
    verdict = check_limit(form, BANDED)
    assert verdict.status == "confirmed" and verdict.claim == pytest.approx(0.200, abs=5e-4)
    assert check_limit(form, BANDED, claim=0.546).status == "refuted"


def test_a_form_that_holds_a_finished_limit_is_held_to_its_model():
    rule = LinearRule(two.mu_hat[2])
    for route in (limit_value, check_limit, sample, best_values):
        with pytest.raises(Refusal, match="holds a limit"):
            route(rule.shifted_error_form(rule.correction), BANDED)
    general = Model((0, 0), bulk="general")
    with pytest.raises(Refusal, match="two models"):
        limit(rule.correction * general.mu[1].T @ general.mu[1])
    assert limit_value(two.gamma[1] * trace(two.S[1]) / two.sigma2[1] / two.p, BANDED) * 4 == 11


def test_symbols_of_two_models_still_substitute_and_compare():
    general, result = Model((0, 0), bulk="general"), limit(two.mu[1].T @ two.mu[1])
    assert result.subs({two.mu_norm2: 1, general.alpha2[1]: 2}) == 3
    assert equal(result, limit(general.mu[1].T @ general.mu[1]))
    assert instantiate(limit(Model().mu[1].T @ Model().mu[1]), (0, 0)) == result
    with pytest.raises(Refusal, match="spikes"):
        instantiate(result, (1, 0))


def test_generated_code_drops_no_keyword():
    error, parameters = to_numpy(R.error), limits(PLAIN).parameters
    fewer_rows = parameters | {"gamma_pos": [10], "gamma_neg": [10]}
    with pytest.raises(ValueError, match="tau does not follow from"):
        error(**fewer_rows)
    del fewer_rows["tau"]
    assert error(**fewer_rows) == pytest.approx(0.342, abs=5e-4)
    with pytest.raises(ValueError, match="sigma is neither"):
        error(**parameters, sigma=2)
    with pytest.raises(ValueError, match="complex"):
        error(**parameters | {"mu_norm2": np.array([1 + 2j])})
    with pytest.raises(ValueError, match="K = 3"):
        to_numpy(two.alpha2[2])(alpha2=[1, 2, 3])


@pytest.mark.parametrize("bulk", ["white", "general"])
@pytest.mark.parametrize("covariance", ["per_domain", "pooled"])
@pytest.mark.parametrize("spikes", [None, (1,), (1, 1)])
def test_each_letter_follows_from_what_is_given(spikes, covariance, bulk):
    n = Model(spikes, covariance, bulk)
    domains = [Domain(1, 2, 0, 1, [9], [[1]])] * len(spikes or (1, 1))
    scenario = Scenario([2], domains, covariance, bands=[Band(0.5, 2)] * (bulk == "general"))
    parameters = limits(scenario).parameters
    for name in ("tau", "Delta", "gamma", "a", "b", "theta"):
        letter = getattr(n, name)[(1, n.K) if name in ("a", "b", "theta") else n.K]
        function, right = to_numpy(letter), float(limit_value(letter, scenario))
        assert function(**{x: y for x, y in parameters.items() if x != name}) == pytest.approx(
            right
        )
        with pytest.raises(ValueError, match="does not follow"):
            function(**parameters | {name: parameters[name] * 1.01})


def test_each_of_two_symbols_of_one_name_keeps_its_value():
    other = sp.Symbol("rho")
    assert limit_value(rho + 10 * other, PLAIN, {rho: 1, other: 2}) == 21
    assert limit_value(rho, PLAIN, {other: 2}) == limit_value(rho, PLAIN, {"rho": 2}) == 2
    with pytest.raises(Refusal, match="two different symbols"):
        to_numpy(rho + other)


@pytest.mark.parametrize(
    "values, reason",
    [
        ({two.w: [1, 1], two.w[1]: 2}, "twice"),
        ({rho: 1, "rho": 2}, "twice"),
        ({"sigma2": 2}, "the scenario does"),
        ({two.mu_norm2: 2}, "the scenario does"),
    ],
)
def test_no_value_is_overruled(values, reason):
    with pytest.raises(Refusal, match=reason):
        limit_value(two.mu_bar.T @ two.mu_bar, BANDED, values)


def test_lambdify_counts_a_family_as_generated_code_does():
    n = Model((2, 1))
    assert sp.lambdify([two.alpha2], two.alpha2[1])([10, 20]) == 10
    assert sp.lambdify([n.lam], n.lam[2, 1])([[1, 2], [3, 0]]) == 2
    n = Model()
    assert sp.lambdify([n.alpha2, n.K], n.sum(lambda k: n.alpha2[k]))([1, 2, 4], 3) == 7


def test_a_negative_signal_has_no_best_intercept_under_unequal_priors():
    rule = LinearRule(-m.mu_hat[1], prior=0.2)
    for error in (lambda: rule.error, rule.error_form, lambda: rule.correction):
        with pytest.raises(Refusal, match="signal is not positive"):
            limit_value(error(), PLAIN)
    assert float(limit_value(rule.error_uncorrected, PLAIN)) == pytest.approx(0.793, abs=5e-4)


# Any form or rule, in any model, in any scenario, by any route.


def ridge(n, k):
    return (n.S[k] + rho * n.I).inv()


def without_spikes(n):
    return n.I - n.sum_spikes(n.K, lambda j: n.a[j, n.K] * n.b[j, n.K] * n.P_hat[j, n.K])


VECTORS = [
    lambda n: n.mu_bar,
    lambda n: n.mu[1],
    lambda n: n.mu[n.K],
    lambda n: n.mu_hat[1],
    lambda n: n.mu_hat[n.K],
    lambda n: n.mean_hat[1, n.K],
    lambda n: n.sum(lambda k: n.mu_hat[k]),
    lambda n: n.sum(lambda k: n.w[k] * n.mu_hat[k]),
]
OPERATORS = [
    lambda n: n.I,
    lambda n: n.Sigma[1] / n.sigma2[1],
    lambda n: n.Sigma[n.K].inv(),
    lambda n: n.Sigma_hat[n.K].inv(),
    lambda n: n.S[n.K],
    lambda n: n.S[1].pinv(),
    lambda n: ridge(n, n.K),
    without_spikes,
]


@st.composite
def definitions(draw):
    """A function from a model to a form or a rule."""
    x, y = draw(st.sampled_from(VECTORS)), draw(st.sampled_from(VECTORS))
    M, prior = draw(st.sampled_from(OPERATORS)), draw(st.sampled_from([0.5, 0.2]))
    return draw(
        st.sampled_from(
            [
                lambda n: x(n).T @ M(n) @ y(n),
                lambda n: LinearRule(M(n) @ y(n), prior),
                lambda n: n.mu_norm2 * trace(M(n)) / n.p,
                lambda n: x(n).T @ y(n) + limit(x(n).T @ M(n) @ y(n)) * n.tau[1],
            ]
        )
    )


@st.composite
def any_scenarios(draw):
    K, pooled = draw(st.integers(1, 3)), draw(st.booleans())

    def covariance():
        count = draw(st.integers(0, 2))
        return draw(quarters(2, 8)), [20, 12][:count], [[1, 0], [0, 1]][:count]

    shapes = [covariance()] * K if pooled else [covariance() for _ in range(K)]
    ratios = st.sampled_from([Fraction(1, 2), Fraction(4, 3), 5, 11])
    domains = [Domain(draw(ratios), draw(ratios), draw(quarters(1, 6)), *x) for x in shapes]
    correlation = np.full((K, K), 0.5) + 0.5 * np.eye(K)
    return Scenario(
        [2, draw(quarters(-4, 4))],
        domains,
        "pooled" if pooled else "per_domain",
        bands=[Band("1/4", 3, 1)] * draw(st.booleans()),
        correlation=correlation.tolist() if K > 1 and draw(st.booleans()) else None,
    )


@st.composite
def options_near(draw, own):
    """Those of the scenario, with up to two changed."""
    others = {
        "spikes": st.sampled_from([None, None, (0,), (1,), (0, 0), (1, 1), (2, 2, 2), (0, 0, 0)]),
        "covariance": st.sampled_from(["per_domain", "pooled"]),
        "bulk": st.sampled_from(["white", "general"]),
        "deviations": st.sampled_from(["independent", "correlated"]),
    }
    changed = draw(st.sets(st.sampled_from([*others]), max_size=2))
    return own | {option: draw(others[option]) for option in sorted(changed)}


def form_of(made):
    return made.error_form() if isinstance(made, LinearRule) else made


def result_of(made):
    return made.error if isinstance(made, LinearRule) else limit(made)


def by_generated_code(made, scenario, values):
    result = result_of(made)
    ridge = {"rho": values[rho]} if result.has(rho) else {}
    return to_numpy(result)(**limits(scenario).parameters, w=values[two.w], **ridge)


def by_tuning(made, scenario, values):
    words = re.findall(r"\w+", str(made.direction if isinstance(made, LinearRule) else made))
    return best_values(made, scenario, {x: y for x, y in values.items() if str(x) in words}).least


ANY_ROUTE = {
    "limit_value of the form": lambda x, s, v: limit_value(form_of(x), s, v),
    "limit_value of the result": lambda x, s, v: limit_value(result_of(x), s, v),
    "to_numpy": by_generated_code,
    "best_values": by_tuning,
    "check_limit": lambda x, s, v: check_limit(x, s, result_of(x), 0, v, effort=0.1).claim,
    "sample": lambda x, s, v: sample(x, s, 10**15, 2, values=v).mean(),
}


@examples(30)
@given(definitions(), any_scenarios(), st.sampled_from([*ANY_ROUTE]), st.data())
def test_every_answer_is_right_or_refused(definition, scenario, route, data):
    own = {
        "spikes": scenario.spike_counts,
        "covariance": scenario.covariance,
        "bulk": "general" if scenario.bands else "white",
        "deviations": "correlated" if scenario.correlation else "independent",
    }
    options = data.draw(options_near(own))
    assume(options["covariance"] != "pooled" or len(set(options["spikes"] or (0,))) == 1)
    assume(options["covariance"] == own["covariance"] or "result" not in route)
    values = {rho: 0.75, two.w: [1, 2, 0.5][: scenario.K]}
    try:
        answer = float(ANY_ROUTE[route](definition(Model(**options)), scenario, values))
    except ValueError:
        answer = np.nan
    try:
        right = float(limit_value(form_of(definition(Model(**own))), scenario, values))
    except Refusal:
        right = np.nan
    event(f"{route}: {'refused' if np.isnan(answer) else 'answered'}")
    must_answer = options == own and route not in ("sample", "check_limit")
    if must_answer or not np.isnan(answer):
        tolerance = 1e-4 if route == "sample" else 1e-9  # a sample is still random at p = 1e15
        assert answer == pytest.approx(right, rel=tolerance, abs=tolerance, nan_ok=True)


def test_a_result_of_the_other_covariance_case_is_refused():
    scenario = dataclasses.replace(Scenario([2], [Domain(1, 1, 0)] * 2), covariance="pooled")
    with pytest.raises(Refusal, match="covariance"):
        limit_value(heterogeneous.A, scenario)

"""Generated code against exact values, for any expression and any name of a symbol."""

import inspect
import operator
import os
import pickle
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from support import ROOT, examples, scenarios, two

from proofs_check import built_in, limit_value
from tlda_numeric import Band, Domain, Scenario, limits
from tlda_theory import (
    K,
    LinearRule,
    Model,
    Phi,
    Refusal,
    a_j,
    heterogeneous,
    homogeneous,
    k,
    limit,
    rho,
    ridge_transfer,
    to_numpy,
    to_source,
    trace,
)

m, t, het = Model(), sp.Symbol("t"), built_in("heterogeneous")
PARAMETERS = limits(het).parameters


def test_the_generated_files_are_current():
    script = (
        "from tlda_theory.generate import GENERATED\n"
        "print(*(path.name for path, text in GENERATED.items() if path.read_text() != text()))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    command = [sys.executable, "-c", script]
    stale = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert not stale.strip(), "run python -m tlda_theory.generate"


@pytest.mark.parametrize(
    ("expr", "value"),
    [
        (m.sum(lambda k: (1 + t) * m.alpha2[k]), 5.25),
        (1 / m.sum(lambda k: t), 1 / 6),
        (m.sum(lambda k: t) ** 2, 36),
        (m.sum_spikes(1, lambda j: 1 / abs(m.lam[j, 1])), 0.75),
        (m.sum(lambda k: 2 ** (1 - k) * m.alpha2[k]), 0.875),
        (sp.sqrt(10**30 + 1) * m.mu_norm2, 4.75e15),
        (m.sum(lambda k: sp.KroneckerDelta(k, 4) * m.alpha2[k]), 0),
        (sp.Sum(m.alpha2[k], (k, 2, K - 1)), 1),
        (sp.Product(m.sigma2[k], (k, 1, K)), 1.5),
        (m.sum(lambda k: m.r[k] * m.sum_spikes(k, lambda j: j)), 30),
        (sp.Sum(t**k, (k, 1, 3)) + sp.factorial(K), 20),
    ],
    ids=str,
)
def test_known_values(expr, value):
    assert to_numpy(expr)(**PARAMETERS, **{"t": 2} if expr.has(t) else {}) == pytest.approx(
        value, rel=1e-13
    )
    assert float(limit_value(expr, het, {t: 2})) == pytest.approx(value, rel=1e-13)


@pytest.mark.parametrize("name", ["gamma", "Delta", "a", "tau", "K", "level"])
def test_a_users_symbol_is_never_taken_for_the_models(name):
    own = sp.Symbol(name)
    for expr, value in ((own + m.gamma[1], 7.5), (own**2, 49)):
        function = to_numpy(expr)
        assert function(**PARAMETERS, **{f"{name}_": 7}) == value
        with pytest.raises(TypeError, match=f"{name}_"):
            function(**PARAMETERS)
    assert to_numpy(own**2)(**{name: 3}) == 9  # with no scenario in sight, there is no doubt


@pytest.mark.parametrize("name", ["ρ", "np", "float", "self", "solve", "part1", "given"])  # noqa: RUF001
def test_a_symbol_keeps_its_own_name(name):
    expr = sp.sqrt(sp.Symbol(name)) * m.sum(lambda k: m.alpha2[k])
    assert to_numpy(expr)(**PARAMETERS, **{name: 4}) == 3.5


@pytest.mark.parametrize(("name", "keyword"), [("x'", "x"), ("lambda", "lambda_"), ("2 b", "x2_b")])
def test_a_name_that_python_forbids_is_replaced_and_the_message_says_how(name, keyword):
    function = to_numpy(sp.Symbol(name) + 1)
    assert function(**{keyword: 1}) == 2
    with pytest.raises(TypeError, match=keyword):
        function(**{name: 1})


def test_the_papers_letters_are_the_keywords():
    keywords = inspect.signature(to_numpy(heterogeneous.error_uncorrected)).parameters
    assert {"a", "b", "tau", "Delta", "w"} <= set(keywords)
    assert to_numpy(a_j)(lambda_j=2, gamma=1) == pytest.approx(1 / 2)


def test_digits_survive_near_a_zero_ridge():
    m = Model((0, 0))
    Q = (m.S[2] + rho * m.I).inv()
    ridges = 10.0 ** -np.arange(8, 20)
    for word in (Q @ m.S[2] @ Q, m.S[2] @ Q @ Q, Q - rho * Q @ Q):
        variance = to_numpy(LinearRule(word @ m.mu_hat[2]).variance)
        np.testing.assert_allclose(variance(**limits(two(4)).parameters, rho=ridges), 12, rtol=1e-6)


@pytest.mark.parametrize(
    ("expr", "at", "value"),
    [
        (sp.sqrt(t**2 + 1) - t, 1e9, 5e-10),
        ((1 - sp.exp(-t)) / t, 1e-30, 1),
        ((sp.sin(t) - t) / t**3, 1e-12, -1 / 6),
        (sp.exp(t) / (1 + sp.exp(t + 1)), 1000, np.exp(-1)),
        (1 - Phi(t), 9, 1.128588405953840e-19),
        (Phi(-t), 9, 1.128588405953840e-19),
    ],
    ids=str,
)
def test_digits_survive_any_cancellation(expr, at, value):
    assert to_numpy(expr)(t=[1, at])[1] == pytest.approx(value, rel=1e-12, abs=0)


def test_a_mixture_with_the_identity_holds_at_both_ends():
    m, x = Model((0, 0)), sp.Symbol("x")
    found = limit(m.mu_bar.T @ (x * m.S[2] + (1 - x) * m.I).inv() @ m.mu_bar)
    np.testing.assert_allclose(to_numpy(found)(**limits(two()).parameters, x=[0, 1]), [4, 8])
    assert [limit_value(found, two(), {x: end}) for end in (0, 1)] == [4, 8]


@pytest.mark.parametrize("result", [heterogeneous.weights, heterogeneous.error, rho + m.tau[K]])
def test_plain_source_is_the_bare_formula(result):
    module, given = {}, PARAMETERS | {"w": [1, 2, 3]} | ({"rho": 2} if result.has(rho) else {})
    exec(text := to_source(result, plain=True), module)
    wanted = inspect.signature(module["formula"]).parameters
    found = module["formula"](**{name: given[name] for name in wanted})
    np.testing.assert_allclose(found, to_numpy(result)(**given))
    assert len(text) < len(to_source(result)) / 3


def test_a_function_can_be_pickled():
    function = pickle.loads(pickle.dumps(to_numpy(heterogeneous.u)))
    np.testing.assert_allclose(function(**PARAMETERS), limits(het).u)


def test_source_text_stands_alone_and_takes_a_batch(tmp_path):
    m = Model((2, 2, 3), bulk="general")
    found = limit(m.mu_hat[3].T @ (m.S[1] + m.S[3] + rho * m.I).inv() @ m.mu_hat[3])
    (tmp_path / "generated.py").write_text(to_source(found, "signal"))
    (tmp_path / "inputs").write_bytes(pickle.dumps(PARAMETERS | {"rho": [0.5, 4]}))
    script = (
        "import generated, pickle, sys\n"
        "print(*generated.signal(**pickle.load(open('inputs', 'rb'))))\n"
        "assert not any(name.startswith(('tlda', 'sympy')) for name in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    exact = [float(limit_value(found, het, {rho: ridge})) for ridge in (0.5, 4)]
    np.testing.assert_allclose(np.array(printed.split(), float), exact, rtol=1e-12)


def test_matrices_and_free_indices_become_axes():
    c = Model((2, 2, 3))
    rule = LinearRule(c.sum(lambda k: c.w[k] * c.Sigma_hat[k].inv() @ c.mu_hat[k]))
    for result, known in ((rule, limits(het)), (heterogeneous, limits(het))):
        np.testing.assert_allclose(to_numpy(result.A)(**PARAMETERS), known.A)
        np.testing.assert_allclose(to_numpy(result.weights)(**PARAMETERS), known.weights)
    ridges = np.ones((4, 1)) * [0.5, 1]
    assert to_numpy(ridge_transfer.A)(**PARAMETERS, rho=ridges).shape == (4, 2, 3, 3)
    assert to_numpy(ridge_transfer.A)(**PARAMETERS, rho=[]).shape == (0, 3, 3)


def test_one_domain_needs_no_axis():
    m = Model((0,))
    signal = to_numpy(LinearRule(m.S[1].inv() @ m.mu_hat[1]).signal)
    found = signal(mu_norm2=1, alpha2=0, sigma2=1, gamma=[0.5, 0.75, 2])
    np.testing.assert_array_equal(found, [2, 4, np.nan])
    assert signal(**limits(Scenario([1], [Domain(1, 1, 0)])).parameters) == 2


def test_roots_are_found_on_a_whole_grid_down_to_a_tiny_ridge():
    m, ridges = Model((0,), bulk="general"), np.logspace(-10, 3, 2000)
    result = limit(trace((m.S[1] + rho * m.I).inv()) / m.p)
    for ratio in (1, 2, 5):  # gamma is half of it
        scenario = Scenario([1], [Domain(ratio, ratio, 0)], bands=[Band(0.25, 9), Band(0.5, 0.1)])
        found = to_numpy(result)(**limits(scenario).parameters, rho=ridges)
        exact = [float(limit_value(result, scenario, {rho: x})) for x in ridges[::400]]
        np.testing.assert_allclose(found[::400], exact, rtol=1e-10)


@pytest.mark.parametrize(
    ("reason", "call"),
    [
        (
            'bulk="general"',
            lambda: to_numpy(heterogeneous.u)(**limits(built_in("banded")).parameters),
        ),
        ('covariance="per_domain"', lambda: to_numpy(homogeneous.u)(**PARAMETERS)),
        ("w has 2 domains", lambda: to_numpy(heterogeneous.signal)(**PARAMETERS, w=[1, 1])),
        ("needs a last axis", lambda: to_numpy(heterogeneous.signal)(**PARAMETERS, w=1)),
        ("convert its limit", lambda: to_numpy(m.mu_bar.T @ m.mu_bar)),
        ("no counterpart", lambda: to_numpy(sp.Function("f")(t))),
        ("cannot be the name", lambda: to_source(t, "np")),
    ],
)
def test_what_cannot_be_right_is_refused(reason, call):
    with pytest.raises((Refusal, ValueError), match=reason):
        call()


# Whole expression trees. Each node is built twice: in SymPy, and as a function in mpmath.

NAMES = ["t", "gamma", "a", "ρ", "np", "float", "lambda", "x'", "k", "K", "total1", "w"]  # noqa: RUF001
KEYWORDS = {name: f"{name}_" for name in ("gamma", "a", "lambda", "K", "w")} | {"x'": "x"}
FUNCTIONS = [
    (sp.Abs, abs),
    (lambda x: sp.exp(-(x**2)), lambda x: mpmath.exp(-(x**2))),
    (lambda x: sp.log(sp.Abs(x)), lambda x: mpmath.log(abs(x))),
    (lambda x: sp.sqrt(sp.Abs(x)), lambda x: mpmath.sqrt(abs(x))),
    (lambda x: sp.Abs(x) ** sp.Rational(-2, 3), lambda x: abs(x) ** (mpmath.mpf(-2) / 3)),
    (sp.atan, mpmath.atan),
    (sp.tanh, mpmath.tanh),
    (lambda x: Phi(sp.atan(x)), lambda x: mpmath.ncdf(mpmath.atan(x))),
    (lambda x: 2 ** sp.atan(x), lambda x: 2 ** mpmath.atan(x)),
    (lambda x: sp.Max(x, sp.Rational(1, 7)), lambda x: max(x, mpmath.mpf(1) / 7)),
    (lambda x: sp.Piecewise((x, x > sp.pi), (-1, True)), lambda x: x if x > mpmath.pi else -1),
    *((lambda x, n=n: x**n,) * 2 for n in (-2, -1, 2, 3)),
    (operator.neg, operator.neg),
]


def precise(number):
    number = Fraction(number)
    return mpmath.mpf(number.numerator) / number.denominator


class Trees:
    """Draws pairs (build, value) of functions, which both take the indices that are in scope."""

    def __init__(self, draw, scenario):
        self.draw, self.scenario, self.symbols = draw, scenario, {}
        self.m = Model(covariance=scenario.covariance)

    def choose(self, options):
        return self.draw(st.sampled_from(options))

    def tree(self, depth, scope):
        kinds = ["leaf"] + ["binary", "binary", "function", "domains", "spikes"] * (depth > 0)
        return getattr(self, self.choose(kinds[::-1]))(depth - 1, scope)

    def binary(self, depth, scope):
        join = self.choose([operator.add, operator.sub, operator.mul, operator.truediv])
        left, right = self.tree(depth, scope), self.tree(depth, scope)
        return [lambda at, n=n: join(left[n](at), right[n](at)) for n in (0, 1)]

    def function(self, depth, scope):
        function, inner = self.choose(FUNCTIONS), self.tree(depth, scope)

        def value(at):
            if not mpmath.isfinite(found := function[1](inner[1](at))):
                raise ZeroDivisionError  # mpmath has log(0) and 0**-x, but they have no value
            return found

        return lambda at: function[0](inner[0](at)), value

    def domain(self, scope):
        """A function that gives a domain, in either reading."""
        chosen = self.choose([name for name, owner in scope if owner is None] + [1, "K"])
        return lambda at: at.get(chosen, chosen)

    def domains(self, depth, scope):
        name = f"k{len(scope)}"
        build, value = self.tree(depth, [(name, None), *scope])
        return (
            lambda at: self.m.sum(lambda k: build(at | {name: k})),
            lambda at: mpmath.fsum(value(at | {name: k + 1}) for k in range(self.scenario.K)),
        )

    def spikes(self, depth, scope):
        name, owner, counts = f"j{len(scope)}", self.domain(scope), self.scenario.spike_counts
        build, value = self.tree(depth, [(name, owner), *scope])
        return (
            lambda at: self.m.sum_spikes(owner(at), lambda j: build(at | {name: j})),
            lambda at: mpmath.fsum(value(at | {name: j + 1}) for j in range(counts[owner(at) - 1])),
        )

    def leaf(self, depth, scope):
        spikes = [pair for pair in scope if pair[1] is not None]
        kind = self.choose(
            ["spike"] * 3 * bool(spikes) + ["domain", "index", "own", "number", "delta"]
        )
        domain, domains, m = self.domain(scope), self.scenario.domains, self.m
        if kind == "spike":
            (j, owner), family = self.choose(spikes), self.choose(["lam", "b"])

            def value(at):
                lam = precise(domains[owner(at) - 1].spikes[at[j] - 1])
                return lam if family == "lam" else lam / (1 + lam)

            return lambda at: getattr(m, family)[at[j], owner(at)], value
        if kind == "domain":
            family = self.choose(["alpha2", "sigma2", "gamma_pos", "r"])

            def value(at):
                own = domains[domain(at) - 1]
                return precise(len(own.spikes) if family == "r" else getattr(own, family))

            return lambda at: getattr(m, family)[domain(at)], value
        if kind == "index":
            index = self.choose([name for name, _ in scope] + ["K"])
            return lambda at: sp.sympify(at[index]), lambda at: precise(at[index])
        if kind == "delta":
            index, other = (
                self.choose([name for name, _ in scope] + ["K"]),
                self.choose([1, 3, "K"]),
            )
            return (
                lambda at: sp.KroneckerDelta(at[index], at.get(other, other)),
                lambda at: precise(at[index] == at.get(other, other)),
            )
        if kind == "own":
            name = self.choose(NAMES)
            number = self.symbols.setdefault(name, self.choose([0.75, -2.5, 3]))
            return lambda at: sp.Symbol(name, real=True), lambda at: precise(number)
        number = self.choose([2, -1, Fraction(1, 3), Fraction(-7, 2), 10**20 + 1])
        return lambda at: sp.sympify(number), lambda at: precise(number)


@examples(150)
@given(st.data())
def test_whole_expression_trees_agree_with_a_direct_evaluation(data):
    scenario = data.draw(scenarios(subcritical=True, most_domains=4))
    trees = Trees(data.draw, scenario)
    build, value = trees.tree(data.draw(st.integers(2, 5)), [])
    try:
        with mpmath.workdps(200):
            exact = value({"K": scenario.K})
        with mpmath.workdps(100):
            is_settled = abs(value({"K": scenario.K}) - exact) < 1e-30 * (1 + abs(exact))
        expr = build({"K": K})
    except (ZeroDivisionError, Refusal, TypeError, ValueError):
        assume(False)  # it has no value, or SymPy itself will not build it
    assume(is_settled and mpmath.isfinite(exact) and abs(exact) < 1e200)
    assume(not expr.has(sp.zoo, sp.nan, sp.I, sp.AccumBounds))
    keywords = {KEYWORDS.get(name, name): number for name, number in trees.symbols.items()}
    found = to_numpy(expr)(**limits(scenario).parameters, **keywords)
    # The inputs are rounded to floats, which an exact zero such as sigma2 - 1/3 feels.
    assert found == pytest.approx(float(exact), rel=1e-9, abs=1e-7)
    assert float(limit_value(expr, scenario, trees.symbols)) == pytest.approx(float(exact), 1e-12)

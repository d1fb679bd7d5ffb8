"""Any covariance matrices: against reference values, bands, raw rows and the exact sampler."""

import pickle
from fractions import Fraction
from functools import reduce
from operator import matmul

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from support import compile_latex, examples, needs_pdflatex

from tlda import (
    Band,
    Domain,
    LinearRule,
    Model,
    Refusal,
    Scenario,
    best_values,
    built_in,
    check_limit,
    derive,
    equal,
    heterogeneous,
    instantiate,
    k,
    k2,
    latex,
    limit,
    limit_value,
    limits,
    matrix_ridge_transfer,
    rho,
    ridge_transfer,
    second_order,
    shorten,
    to_numpy,
    to_source,
    trace,
)
from tlda_numeric.runtime import matrices

MATRICES, MU = [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], [[1, 1], [2, -0.5]]
TWO = Scenario.from_matrices(MATRICES, mu=MU, n_pos=[4, 1], n_neg=[4, 2])
m = Model(spikes=(0, 0), bulk="matrix", deviations="fixed")
Q1, Q2, Q = ((x + m.I).inv() for x in (m.S[1], m.S[2], m.S[1] + m.S[2]))


def both_values(form, scenario, **values):
    """From the form, and from the code that is generated for its formula."""
    generated = to_numpy(limit(form))(**limits(scenario).parameters, **values)
    return [complex(limit_value(form, scenario, values)), complex(generated)]


@pytest.mark.parametrize(
    ("form", "known"),
    [
        (m.mu[2].T @ Q1 @ m.mu_hat[1], 0.239634881341),
        (m.mu_hat[1].T @ Q1 @ m.Sigma[2] @ Q1 @ m.mu_hat[1], 1.119388161428),
        (m.mu_hat[2].T @ Q @ m.Sigma[2] @ Q @ m.mu_hat[2], 1.934649361674),
        (trace(Q1 @ Q2 @ Q1 @ Q2) / m.p, 0.078552489400),
    ],
)
def test_the_reference_limits(form, known):
    assert both_values(form, TWO) == pytest.approx([known] * 2, rel=1e-10)


def factors(S, Sigma, eye, x, inv, pinv):
    """Operators of every kind, for forms or for arrays. The target has p > n."""
    return [
        lambda: S[1],
        lambda: S[2],
        lambda: Sigma[1],
        lambda: Sigma[2],
        lambda: inv(S[1] + eye),
        lambda: inv(S[2] + eye / 2),
        lambda: inv(S[1] + 2 * S[2] + eye),
        lambda: inv(S[2] + Sigma[1] + eye / 4),
        lambda: inv(Sigma[1] + Sigma[2] + eye),
        lambda: inv(S[1] + x @ x.T + eye),
        lambda: inv(S[2] + Sigma[1] @ Sigma[2] / 8 + eye),
        lambda: inv(40 * eye - S[1]),
        lambda: pinv(S[1]),
        lambda: pinv(S[2]),
        lambda: pinv(S[1] + S[2]),
        lambda: inv(S[1]),
        lambda: inv(Sigma[2]),
        lambda: inv(inv(Sigma[1]) @ S[2] + eye),
    ]


KINDS = len(factors(*[None] * 6))
ON_ANY_RANK, ON_BANDS = KINDS - 3, KINDS - 1


def words(kinds):
    return st.lists(st.integers(0, kinds - 1), min_size=1, max_size=4)


def forms_of(word, n):
    operators = factors(n.S, n.Sigma, n.I, n.mu_hat[1], lambda x: x.inv(), lambda x: x.pinv())
    W = reduce(matmul, (operators[kind]() for kind in word))
    return [n.mu_hat[1].T @ W @ n.mu_hat[2], (W @ n.mu_hat[2]).T @ n.mu_hat[2], trace(W) / n.p]


def random_scenario(seed, size, singular=False, fixed=True):
    rng = np.random.default_rng(seed)
    turns = (np.linalg.qr(rng.normal(size=(size, size)))[0] for _ in range(2))
    spectra = rng.uniform(0.5, 2.5, (2, size)) * (np.arange(size) >= singular)
    matrices = [turn * spectrum @ turn.T for turn, spectrum in zip(turns, spectra)]
    signal = {"mu": rng.normal(size=(2, size))}
    if not fixed:
        signal = {
            "mu_bar": signal["mu"][0],
            "alpha2": [1, 0.5],
            "correlation": [[1, 0.3], [0.3, 1]],
        }
    return Scenario.from_matrices(matrices, n_pos=[2 * size, 1], n_neg=[size, 1], **signal)


@examples(6)
@given(words(ON_BANDS), st.booleans())
def test_commuting_matrices_give_what_bands_give(word, symbolic):
    levels, turn = [[1, 1, 2, 0.5], [1, 1, 0.25, 3]], np.linalg.qr(np.vander([1, 2, 3, 4.0]))[0]
    domains = [Domain("1/2", 1, 1), Domain(4, 4, "1/2")]
    bands = [Band("1/4", [2, "1/4"], 4), Band("1/4", ["1/2", 3], Fraction(1, 4))]
    matrices = Scenario.from_matrices(
        [turn * own @ turn.T for own in levels],
        mu_bar=turn @ [0.6, 0.8, 2, 0.5],
        alpha2=[1, 0.5],
        n_pos=[8, 1],
        n_neg=[4, 1],
    )
    spikes = None if symbolic and not {6, 14} & set(word) else (0, 0)
    own = forms_of(word, Model(spikes, bulk="matrix"))
    for form, banded in zip(own, forms_of(word, Model((0, 0), bulk="general"))):
        expected = float(limit_value(banded, Scenario([1], domains, bands=bands)))
        assert both_values(form, matrices) == pytest.approx([expected] * 2, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 24), marks=pytest.mark.slow)])
def test_random_words_converge_to_their_limits(seeds):
    statuses = []
    for seed in seeds:
        rng, singular, fixed = np.random.default_rng(seed), seed % 2, seed % 4 < 2
        scenario = random_scenario(seed, 4, singular, fixed)
        word = rng.integers(ON_ANY_RANK if singular else KINDS, size=rng.integers(1, 4))
        n = Model((0, 0), bulk="matrix", deviations=scenario.deviations)
        form = forms_of(word, n)[seed % 3]
        value, generated = both_values(form, scenario)
        assert generated == pytest.approx(value, rel=1e-9, abs=1e-11)
        statuses.append(check_limit(form, scenario).status)
    # A word with several ill-conditioned inverses is too costly to sample at a large p.
    assert "refuted" not in statuses and statuses.count("confirmed") >= 0.9 * len(seeds)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_words_agree_with_plain_rows(seed):
    word = np.random.default_rng(seed).integers(KINDS, size=1 + seed % 4)
    scenario, copies, rng = random_scenario(seed, 8), 30, np.random.default_rng(seed)
    p, found = 8 * copies, []
    Sigma = {k + 1: np.kron(np.eye(copies), x) for k, x in enumerate(scenario.matrices.covariances)}
    for _ in range(12):
        S, x = {}, {}
        for site, own in enumerate(scenario.domains, 1):
            root = np.linalg.cholesky(Sigma[site]).T
            pos, neg = (
                rng.normal(size=(int(p / c), p)) @ root for c in (own.gamma_pos, own.gamma_neg)
            )
            centred = np.vstack([pos - pos.mean(0), neg - neg.mean(0)])
            S[site] = centred.T @ centred / (len(centred) - 2)
            x[site] = np.pad(scenario.matrices.mu[site - 1], (0, p - 8)) + pos.mean(0) - neg.mean(0)
        operators = factors(
            S,
            Sigma,
            np.eye(p),
            x[1][:, None],
            np.linalg.inv,
            lambda M: np.linalg.pinv(M, 1e-9, True),
        )
        W = reduce(matmul, (operators[kind]() for kind in word))
        found.append([x[1] @ W @ x[2], x[2] @ W @ x[2], np.trace(W) / p])
    claimed = np.array([float(limit_value(form, scenario)) for form in forms_of(word, m)])
    # Five standard errors, and a bias of order 1/n for the target's 60 rows.
    allowed = 5 * np.std(found, axis=0, ddof=1) / np.sqrt(12) + 4 * len(word) / 60 * np.abs(claimed)
    assert (np.abs(np.mean(found, axis=0) - claimed) <= allowed).all()


def test_a_verdict_refutes_a_slip_and_two_swapped_factors():
    form, swapped = (m.mu[1].T @ word @ m.mu[2] for word in (Q1 @ Q2, Q2 @ Q1))
    assert check_limit(form, TWO, limit(form) * 1.0001).status == "refuted"
    assert check_limit(form, TWO, limit(swapped)).status == "refuted"
    assert equal(limit(form), limit(swapped)) is False
    assert equal(limit(form), limit(m.mu[2].T @ Q2 @ Q1 @ m.mu[1])) is True


def test_ridge_transfer_is_one_rule_by_every_route():
    scenario, weights = random_scenario(1, 5), [1, 2]
    values = {m.w: weights, rho: 0.7}
    expected = float(limit_value(ridge_transfer.error_form(), scenario, values))
    error, module = matrix_ridge_transfer.error, {}
    exec(to_source(error), module)
    for function in (pickle.loads(pickle.dumps(to_numpy(error))), module["formula"]):
        found = function(**limits(scenario).parameters, w=weights, rho=[0.7, 2])
        assert found[0] == pytest.approx(expected, rel=1e-11) and found[1] != found[0]
    for same in (pickle.loads(pickle.dumps(error)), instantiate(error, (0, 0)), shorten(error)):
        assert float(limit_value(same, scenario, values)) == pytest.approx(expected, rel=1e-11)
    best = best_values(ridge_transfer, scenario)
    assert float(limit_value(error, scenario, best.values)) == pytest.approx(best.least, rel=1e-9)
    assert best.least < expected


@pytest.mark.parametrize("covariance", ["pooled", "per_domain"])
@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("kind", range(3))
def test_generated_code_for_any_number_of_domains(covariance, fixed, kind):
    signal = {"mu": [*MU, [0, 3]]} if fixed else {"mu_bar": MU[1], "alpha2": [1, 0, 2]}
    matrices = [MATRICES[0]] * 3 if covariance == "pooled" else [*MATRICES, np.eye(2)]
    scenario = Scenario.from_matrices(
        matrices, n_pos=[4, 1, 2], n_neg=3, covariance=covariance, **signal
    )
    n = Model(None, covariance, "matrix", scenario.deviations)

    def part(k):
        return [n.I, n.Sigma[k].inv(), (n.S[k] + n.I).inv()][kind] @ n.mu_hat[k]

    rule = LinearRule(n.sum(lambda k: n.w[k] * part(k)))
    expected = np.array(limit_value(rule.A_form(k, k2), scenario), float)
    assert to_numpy(rule.A)(**limits(scenario).parameters) == pytest.approx(expected, rel=1e-11)


def test_a_result_can_be_differentiated_and_substituted():
    resolvent = (m.S[1] + m.S[2] + rho * m.I).inv()
    result = limit(m.mu_hat[1].T @ resolvent @ Q1 @ resolvent @ m.mu_hat[1])
    below, at, above = to_numpy(result)(**limits(TWO).parameters, rho=[1 - 1e-5, 1, 1 + 1e-5])
    assert float(limit_value(result.subs(rho, 1), TWO)) == pytest.approx(at, rel=1e-11)
    slope = float(limit_value(result.diff(rho), TWO, {rho: 1}))
    assert slope == pytest.approx((above - below) / 2e-5, rel=1e-7)


def test_a_sum_of_all_covariances_for_any_number_of_domains():
    n = Model(bulk="matrix", deviations="fixed")

    def form(own):
        mixed = own.sum(lambda k: own.Sigma[k] / own.gamma[k])
        return own.mu_hat[1].T @ (own.S[1] + mixed).inv() @ own.mu_hat[1]

    assert both_values(form(n), TWO) == pytest.approx(both_values(form(m), TWO), rel=1e-11)


def test_a_grid_too_large_for_dense_matrices_is_done_in_parts():
    scenario, ridges = random_scenario(2, 150), np.geomspace(0.1, 10, 100)
    form = trace((m.Sigma[1] + m.Sigma[2] + rho * m.I).inv()) / m.p
    found = to_numpy(limit(form))(**limits(scenario).parameters, rho=ridges)
    spectrum = np.linalg.eigvalsh(scenario.matrices.covariances.sum(axis=0))
    assert found == pytest.approx((1 / (spectrum + ridges[:, None])).mean(axis=1), rel=1e-11)


@pytest.mark.parametrize("operator", [m.S[1], m.Sigma[1], m.S[1] + m.Sigma[1]])
def test_a_singular_covariance_has_no_inverse(operator):
    scenario, form = random_scenario(0, 3, singular=True), trace(operator.inv()) / m.p
    with pytest.raises(Refusal, match="singular"):
        limit_value(form, scenario)
    assert np.isnan(to_numpy(limit(form))(**limits(scenario).parameters))


def test_the_rank_of_sigma_decides_the_regime_of_a_pseudo_inverse():
    flat = np.diag([2.0, 0, 0, 0])
    scenario = Scenario.from_matrices([flat, flat], mu=np.ones((2, 4)), n_pos=1, n_neg=1)
    # Two rows for one dimension of variance 2: S is regular there, though gamma is 2.
    assert both_values(m.mu[1].T @ m.S[1].pinv() @ m.mu[1], scenario) == pytest.approx([1, 1])


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("rows", [1, 2, 20])
def test_a_pseudo_inverse_between_the_regimes_is_refused(rows, turned):
    """The first sample fills its own range, and the sum does not fill its."""
    direction = np.arange(8.0) if turned else np.eye(8)[0]
    matrices = [np.outer(direction, direction), np.eye(8)]
    scenario = Scenario.from_matrices(
        matrices, mu=np.ones((2, 8)), n_pos=[rows, 1], n_neg=[rows, 1]
    )
    form = m.mu[1].T @ (m.S[1] + m.S[2]).pinv() @ m.mu[1]
    with pytest.raises(Refusal, match="singular"):
        limit_value(form, scenario)
    assert np.isnan(to_numpy(limit(form))(**limits(scenario).parameters))


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: m.P_hat[1, 1], "spiked covariances"),
        (lambda: m.sigma2[1], "spiked covariances"),
        (lambda: m.delta[1], "each mu.k. is fixed"),
        (lambda: limit(m.mu_bar.T @ m.mu[1]), "each mu.k. is fixed"),
        (lambda: Model((1, 0), bulk="matrix"), "each count must be 0"),
        (lambda: Model(deviations="fixed"), 'needs bulk="matrix"'),
        (lambda: limit_value(heterogeneous.error_form(), TWO, {m.w: [1, 1]}), "spiked"),
        (lambda: limit_value(ridge_transfer.u, TWO, {rho: 1}), "has matrices"),
        (lambda: limit_value(matrix_ridge_transfer.u, built_in("banded"), {rho: 1}), "no matrices"),
        (lambda: limit_value(matrix_ridge_transfer.u, random_scenario(0, 2, fixed=False)), "fixed"),
        (lambda: to_numpy(ridge_transfer.bias)(**limits(TWO).parameters), "required|matrices"),
        (lambda: second_order(m.mu_hat[1].T @ m.mu[1]), "white bulk"),
        (lambda: limits(TWO).error(), "need spiked covariances"),
        (lambda: limits(TWO, sigma2=[1, 2]), "cannot vary"),
    ],
)
def test_what_does_not_apply_is_refused(attempt, reason):
    with pytest.raises((Refusal, ValueError, TypeError), match=reason):
        attempt()


@needs_pdflatex
def test_results_print_in_matrices_and_traces(tmp_path):
    assert len(latex(matrix_ridge_transfer.A)) < 1200
    forms = [forms_of([kind, 3, kind], m)[1] for kind in (5, 6, 7, 9, 11, 13, 17)]
    forms.append(trace((m.S[1] - m.S[2] + sp.Symbol("z") * m.I).inv()) / m.p)
    for result in map(limit, forms):
        assert all(printer(result) for printer in (str, sp.latex, sp.pretty))
    rules = (matrix_ridge_transfer, LinearRule(m.S[2].pinv() @ m.mu_hat[2]).error)
    body = [*(derive(form).latex() for form in forms), *(rf"\[{latex(x)}\]" for x in rules)]
    start = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    compile_latex("\n\n".join([start, *body, r"\end{document}"]), tmp_path)


def test_a_symbolic_model_of_matrices_is_not_told_to_have_spikes():
    general = Model(bulk="matrix")
    form = general.mu[1].T @ (general.S_pooled + general.I).inv() @ general.mu[1]
    with pytest.raises(Refusal, match=r'Model\(spikes=\(0, 0, 0\), bulk="matrix"\)'):
        limit(form)


def test_a_rule_with_the_resolvents_of_two_domains_needs_no_dense_matrix(monkeypatch):
    """Its short sums of products stay apart, and give what the multiplied matrices give."""
    error = LinearRule(Q2 @ (m.mu_hat[2] + Q1 @ m.mu_hat[1])).error
    with monkeypatch.context() as patch:
        patch.setattr(matrices, "_MOST_TERMS", 0)
        multiplied = limit_value(error, TWO)
    monkeypatch.setattr(matrices, "_within_memory", lambda *_: pytest.fail("dense"))
    assert float(limit_value(error, TWO)) == pytest.approx(float(multiplied), rel=1e-12)

"""RuleClassifier computes a rule as it is written, and tunes it by the derived estimators."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
import sympy as sp
from random_rules import ALL, in_forms, in_numpy, random_direction, random_rows
from scipy.special import ndtr
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tlda_numeric import RuleClassifier, TargetSplit
from tlda_theory import (
    LinearRule,
    Model,
    classical_lda,
    estimator,
    heterogeneous,
    pooled_ridge_transfer,
    rho,
    ridge_lda,
    ridge_transfer,
    trace,
)
from tlda_theory.interface import Member, Named, Solve, forms

SIZES = {"a": (14, 20), "c": (25, 11), "b": (12, 19)}  # in the rule's order, for the target "b"
m, t = Model(), sp.Symbol("t")
S, mu_hat, w = m.S[m.K], m.mu_hat[m.K], m.w


def rows(p=12, seed=0, sizes=SIZES):
    return random_rows(np.random.default_rng(seed), p, sizes)[:3]


def fitted(rule, values=None, data=None):
    rule = rule if isinstance(rule, LinearRule) else LinearRule(rule)
    return RuleClassifier(rule, "b", values).fit(*(data or rows()))


def assert_close(found, expected, tolerance=1e-10):
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


def value_of(node, plain):
    """An observable form in p x p matrices."""
    if isinstance(node, forms.Identity):
        return plain.I
    if isinstance(node, forms.Leaf | Member):
        place, p = int(node.indices[0]) - 1 if node.indices[0].is_Integer else 0, len(plain.I)
        if isinstance(node, forms.Leaf):
            return vars(plain)[node.name][place]
        positive, negative = plain.counts.T
        sizes = {"gamma": plain.dof, "gamma_pos": positive, "gamma_neg": negative}
        return p / sizes[node.head][place]
    if isinstance(node, Named):
        return value_of(node.body, plain)
    if isinstance(node, Solve):
        matrix, vector = ([value_of(x, plain) for x in side] for side in node.args[:2])
        return np.linalg.solve(np.reshape(matrix, (len(vector), -1)), vector)[node.args[2] - 1]
    operations = {
        forms.Plus: lambda *x: sum(x),
        forms.Scaled: np.multiply,
        forms.Product: lambda *x: np.linalg.multi_dot(x) if x[1:] else x[0],
        forms.Outer: np.outer,
        forms.Inverse: np.linalg.inv,
        forms.Inner: np.dot,
        forms.Trace: np.trace,
        forms.Dimension: lambda: len(plain.I),
    }
    operation = operations.get(type(node), lambda *x: float(node.func(*x) if x else node))
    return operation(*(value_of(part, plain) for part in node.args))


@pytest.mark.parametrize("seed", range(12))
def test_a_random_rule_is_plain_numpy_with_the_derived_estimates(seed):
    """The tables are narrow, wider than each site, and wider than all together."""
    data, pooled = rows([9, 60, 130][seed % 3], seed), seed % 4 == 3
    model = Model(spikes=(0, 0, 0), covariance="pooled" if pooled else "per_domain")
    rule = LinearRule(random_direction(in_forms(model, 3), seed, ALL))
    plain, found = in_numpy(*data, SIZES, pooled), fitted(rule, data=data)
    d = random_direction(plain, seed, ALL)
    assert_close(found.coef_[0], d)
    shift = found.intercept_[0] + d @ plain.midpoints[-1]
    assert shift == pytest.approx(value_of(estimator(rule.correction_form), plain), 1e-7, 1e-9)
    assert found.estimated_error_ == pytest.approx(value_of(estimator(rule), plain), 1e-7)


def test_the_inverse_of_a_sum_of_products_has_the_estimates_of_its_factors():
    A, B, C = S + m.I, m.S[1] + S + m.I, S + 2 * m.I
    whole = fitted((A @ m.S[1] @ C + A @ S @ C + A @ C).inv() @ mu_hat)
    factored = fitted(C.inv() @ B.inv() @ A.inv() @ mu_hat)
    assert whole.intercept_ == pytest.approx(factored.intercept_, 1e-9)
    assert whole.estimated_error_ == pytest.approx(factored.estimated_error_, 1e-9)


def test_class_means_and_traces_on_a_wide_table():
    X, y, site = rows(130)
    plain, Q = in_numpy(X + 3, y, site, SIZES), (S + m.I).inv()
    Q_rows = np.linalg.inv(plain.S[-1] + plain.I)
    traces = np.trace(Q_rows), np.trace(Q_rows @ np.linalg.inv(plain.S[0] + 2 * plain.I))
    rule = trace(Q) * m.mean_hat[+1, 1] + trace(Q @ (m.S[1] + 2 * m.I).inv()) * m.mean_hat[-1, m.K]
    means = [X[(site == name) & (y == n)].mean(axis=0) + 3 for name, n in [("a", 1), ("b", 0)]]
    assert_close(fitted(rule, data=(X + 3, y, site)).coef_[0], np.dot(traces, means))


def test_a_weight_keeps_its_sign():
    free = fitted(m.mu_hat[1] - t * m.mu_hat[2] + w[1] * mu_hat)
    signed = fitted(m.mu_hat[1] - gain * m.mu_hat[2] + w[1] * mu_hat)
    without = fitted(m.mu_hat[1] + w[1] * mu_hat)
    assert free.values_[t] < 0 < signed.values_[gain]
    assert_close(signed.coef_, without.coef_, 1e-6)


@pytest.mark.parametrize("p", [9, 60, 130])
def test_a_pseudo_inverse_is_numpys_and_ignores_a_constant_feature(p):
    X, y, site = rows(p)
    plain, rule = in_numpy(X, y, site, SIZES), S.pinv() @ mu_hat
    found = fitted(rule, data=(X, y, site))
    assert_close(found.coef_[0], np.linalg.pinv(plain.S[-1], 1e-12) @ plain.mu_hat[-1])
    padded = fitted(rule, data=(np.pad(X, [(0, 0), (0, 40)]), y, site))
    assert padded.estimated_error_ == pytest.approx(found.estimated_error_)
    assert padded.intercept_ == pytest.approx(found.intercept_)


def test_features_in_very_different_units_keep_all_digits():
    X, y, site = rows()
    units = 10.0 ** np.linspace(-2, 3, X.shape[1])
    plain = in_numpy(X, y, site, SIZES)
    found = fitted(classical_lda, data=(X * units + 5 * units, y, site))
    assert_close(found.coef_[0] * units, np.linalg.solve(plain.S[-1], plain.mu_hat[-1]))


def true_error(model, mu, Sigma, prior=0.5):
    d, b = model.coef_[0], model.intercept_[0]
    margins = (d @ mu / 2 + np.array([b, -b])) / np.sqrt(d @ Sigma @ d)
    return ndtr(-margins) @ [prior, 1 - prior]


def test_tuning_comes_near_the_best_weights_and_ridge():
    rng, gaps, sizes = np.random.default_rng(0), [], {"a": (90, 90), "c": (80, 40), "b": (40, 120)}
    for _ in range(8):
        *data, covariances, differences = random_rows(rng, 80, sizes)
        plain, Sigma, mu, best = in_numpy(*data, sizes), covariances[-1], differences[-1], 0
        for ridge in 2.0 ** np.arange(-2, 8):
            D = np.array(
                [np.linalg.solve(x + ridge * plain.I, v) for x, v in zip(plain.S, plain.mu_hat)]
            )
            best = max(best, D @ mu @ np.linalg.solve(D @ Sigma @ D.T, D @ mu))
        found = true_error(fitted(ridge_transfer, data=data), mu, Sigma)
        gaps.append(found - ndtr(-np.sqrt(best) / 2))
    assert 0 < np.mean(gaps) < 0.015


def test_a_prior_moves_the_intercept_to_its_least_error():
    *data, covariances, differences = random_rows(np.random.default_rng(1), 20, {"b": (900, 400)})
    model = fitted(LinearRule(ridge_lda.direction, prior=0.1), data=data)
    chosen, errors = model.intercept_, []
    for shift in (-0.5, 0.5, 0):
        model.intercept_ = chosen + shift
        errors.append(true_error(model, differences[-1], covariances[-1], prior=0.1))
    assert errors[2] < min(errors[:2])
    assert model.estimated_error_ == pytest.approx(errors[2], abs=0.015)


SHRUNK = ((1 - t) * m.S_pooled + t * trace(S) / m.p * m.I).inv() @ mu_hat
ridges, gain = sp.IndexedBase("r", positive=True), sp.Symbol("gain", positive=True)
OPEN = {
    "ridge transfer": ridge_transfer.direction,
    "a share": SHRUNK,
    "a reciprocal ridge": (m.I + gain * S).inv() @ mu_hat,
    "a ridge for each site": m.sum(lambda k: w[k] * (m.S[k] + ridges[k] * m.I).inv() @ m.mu_hat[k]),
    "a signed weight": ridge_lda.direction - gain * (S + rho * m.I).inv() @ m.mu_hat[1],
}


@pytest.mark.parametrize("name", OPEN)
def test_chosen_values_give_the_same_fit_again_in_any_units(name):
    X, y, site = rows(30)
    model = fitted(OPEN[name], data=(X, y, site))
    again = fitted(OPEN[name], model.values_, (X, y, site))
    assert_close(again.decision_function(X), model.decision_function(X))
    rescaled = fitted(OPEN[name], data=(X * 1e4 + 7, y, site))
    assert_close(rescaled.predict_proba(X * 1e4 + 7), model.predict_proba(X), 1e-6)
    assert 0 < model.values_.get(t, 0.5) < 1 and model.values_.get(gain, 1) > 0


def test_open_weights_give_the_least_estimated_error_beside_given_ones():
    model = fitted(ridge_transfer, {rho: 2, w[m.K]: 3})
    assert model.values_[w][2] == 3 and model.values_["rho"] == 2
    assert model.estimated_error_ == pytest.approx(
        fitted(ridge_transfer, {rho: 2}).estimated_error_
    )
    for step in np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) / 20:
        moved = fitted(ridge_transfer, {rho: 2, w: model.values_[w] + step})
        assert moved.estimated_error_ > model.estimated_error_


def test_few_target_rows_get_a_note():
    assert "31 rows are few for choosing 4 values" in fitted(ridge_transfer).notes_[0]
    assert not fitted(ridge_transfer, {rho: 1}).notes_


def test_values_by_name_by_site_and_from_a_list():
    listed = fitted(ridge_transfer, {rho: 2, w: [1, 2, 3]})
    named = fitted(ridge_transfer, {"rho": sp.Integer(2), "w": {"b": 3, "a": 1, "c": 2}})
    assert listed.domains_ == ["a", "c", "b"] and (listed.coef_ == named.coef_).all()
    assert fitted(ridge_lda, {rho: np.array([1e-9, 3])}, rows(30)).values_ == {rho: 3}


def test_a_wide_table_needs_a_few_copies_of_itself():
    y, site = np.arange(60) % 2, np.repeat(["a", "b"], 30)
    X = np.random.default_rng(0).standard_normal((60, 20_000)) + y[:, None] / 10
    rule = (m.S_pooled @ S + m.I).inv() @ mu_hat + ridge_transfer.direction
    fitted(rule, data=(X[:, :5], y, site))
    tracemalloc.start()
    model = fitted(rule, data=(X, y, site))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes and model.score(X, y, sample_domain=site) == 1


def test_check_estimator():
    results = check_estimator(RuleClassifier(ridge_transfer), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_pipelines_clones_and_pickles():
    X, y, site = rows()
    frame, labels = pd.DataFrame(X).add_prefix("x"), np.where(y, "yes", "no")
    before = frame.copy()
    model = RuleClassifier(pooled_ridge_transfer, "b", {pooled_ridge_transfer.model.w: [1, 1, 1]})
    grid = {"ruleclassifier__rule": [pooled_ridge_transfer, ridge_transfer]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=TargetSplit("b", 2))
    with sklearn.config_context(enable_metadata_routing=True):
        best = search.fit(frame, labels, sample_domain=site).best_estimator_
    restored = pickle.loads(pickle.dumps(best))
    refitted = clone(restored).fit(frame, labels, ruleclassifier__sample_domain=site)
    for other in (restored, refitted):
        assert (other.predict_proba(frame) == best.predict_proba(frame)).all()
    assert frame.equals(before) and set(best.predict(frame)) == {"yes", "no"}


@pytest.mark.slow
def test_the_class_loads_no_sympy():
    code = "import sys; from tlda import RuleClassifier; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=100).returncode == 0


two = Model(spikes=(0, 0))
REFUSED = {
    "TLDAO and TLDAE": (heterogeneous,),
    r"needs Sigma\[K\], which rows do not show": (m.Sigma[m.K].inv() @ mu_hat,),
    r"needs sigma2\[K\]": (mu_hat / m.sigma2[m.K],),
    "written for 2 domains, and the rows are from 3": (two.mu_hat[2],),
    "domain 4 is out of range": (m.mu_hat[4],),
    "is 0": (mu_hat - mu_hat,),
    "two different symbols named rho": (sp.Symbol("rho") * mu_hat + ridge_lda.direction,),
    "function that NumPy lacks": (sp.Function("f")(t) * mu_hat,),
    "singular for these rows": (classical_lda, None, rows(40)),
    "eigenvalues of both signs": ((S - m.I).inv() @ mu_hat,),
    "at each value of t that was tried": ((t * S).inv() @ mu_hat, None, rows(40)),
    "sets t, but the rule has 'rho'": (ridge_lda, {t: 1}),
    "declared positive, so it cannot be -1": (ridge_lda, {rho: -1}),
    "must be a finite number": (ridge_lda, {rho: "1"}),
    "sets rho twice": (ridge_lda, {rho: 1, "rho": 2}),
    "a list with all of its entries": (ridge_transfer, {w: [1, 1]}),
    "has w for 'x'": (ridge_transfer, {w: {"x": 1}}),
    "must be a dict": (ridge_lda, 2),
    "no finite estimates": (ridge_transfer, {w: [0, 0, 0]}),
    "the prior holds t": (LinearRule(mu_hat, prior=t),),
    "must be between 0 and 1": (LinearRule(mu_hat, prior=t), {t: 2}),
    "domain 'a' has 0 rows of the class 0": (
        ridge_lda,
        None,
        rows(3, 0, {"a": (5, 0), "b": (5, 5)}),
    ),
    "cannot choose 4 values": (ridge_transfer, None, rows(3, 0, SIZES | {"b": (2, 3)})),
    "must be real": (sp.I * mu_hat,),
    "NaN in row 0": (ridge_lda, None, (np.full((101, 2), np.nan), *rows()[1:])),
    "no feature varies": (ridge_lda, None, (np.ones((101, 2)), *rows()[1:])),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_an_error_names_its_cause(reason):
    with pytest.raises(ValueError, match=reason):
        fitted(*REFUSED[reason])


def test_a_direction_is_no_rule():
    with pytest.raises(ValueError, match="must be a LinearRule"):
        RuleClassifier(mu_hat, "b").fit(*rows())

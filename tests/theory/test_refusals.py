"""Whatever no rule covers is refused with its reason, never answered wrongly."""

from dataclasses import replace

import pytest
import sympy as sp

from proofs_check import built_in, check_limit, limit_value
from tlda_theory import (
    K,
    LinearRule,
    Model,
    Refusal,
    classical_lda,
    equal,
    heterogeneous,
    k,
    limit,
    trace,
)

m, general, pooled = Model((2, 2, 3)), Model(), Model((3, 3, 3), "pooled")
x, t = m.mu_hat[1], sp.Symbol("t")
scenario = built_in("heterogeneous")


def word(operator, model=m):
    return limit(model.mu_bar.T @ operator @ model.mu_bar)


REFUSED = {
    "not triangular": lambda: word((m.S[1] @ m.S[1] + m.I).inv()),
    "root for each sample": lambda: word((general.S[1] + general.S[2]).inv(), general),
    "only for a sum of sample": lambda: word((m.S[1] - m.S[2]).pinv()),
    "pseudo-inverse has a rule": lambda: word((m.S[1] + m.P[1, 1]).pinv()),
    "may grow with p": lambda: limit(trace(m.S[1])),
    "stay random": lambda: limit(trace(m.S[1]) - m.p * m.sigma2[1]),
    "Divide the trace": lambda: limit(m.p * (m.delta[1].T @ m.mu_bar) ** 2),
    "argument of log grows": lambda: limit(sp.log(m.p * (x.T @ x))),
    "only an operator has a trace": lambda: trace(x),
    "finite rank": lambda: word(m.P[1, 1].inv()),
    "denominator tends to 0": lambda: word((m.I - m.P_hat[1, 1]).inv()),
    "size is symbolic": lambda: word((general.Sigma[1] + general.Sigma[2]).inv(), general),
    "infinite or random": lambda: limit(1 / (m.delta[1].T @ m.delta[2])),
    "sign.*continuous": lambda: limit(sp.sign(m.delta[1].T @ m.delta[2])),
    "no finite real": lambda: limit(sp.sqrt(m.delta[1].T @ m.delta[2] - 1)),
    "at most 40 factors": lambda: word(m.S[1] ** 50),
    "largest power": lambda: m.I**10**9,
    # Shapes
    "not a scalar": lambda: limit(x),
    "inner product is": lambda: x @ x,
    "matrix product is @": lambda: m.I * x,
    "c \\* m.I": lambda: m.S[1] + t,
    "cannot add": lambda: x + m.I,
    "only operators have an inverse": lambda: x.inv(),
    "transposed vector": lambda: m.I @ x.T,
    "only whole ones": lambda: m.Sigma[1] ** 0.5,
    "cannot divide": lambda: 1 / m.I,
    "needs a direction": lambda: LinearRule(m.I),
    # Indices
    "domain 0 is out of range": lambda: m.mu_hat[0],
    "domain 4 is out of range": lambda: m.w[4],
    "spike 3 is out of range": lambda: m.P_hat[3, 1],
    "spike -1 is out of range": lambda: general.a[-1, 1],
    "domain K \\+ 1 is out": lambda: general.mu[K + 1],
    "domain 9 is out": lambda: pooled.Sigma[9],
    "indexed by .spike, domain.": lambda: m.v[1],
    "takes a class": lambda: m.mean[0, 1],
    "not a domain": lambda: m.mu[k],
    "integer or a symbol": lambda: m.mu[1.5],
    "may be out of range in domain": lambda: general.sum_spikes(1, lambda j: general.P[j, K]),
    "KroneckerDelta.k, K.": lambda: general.sum(lambda k: 0 if k == K else general.w[k]),
    "k == 1 cannot": lambda: general.sum(lambda k: general.w[k] * (2 if k != 1 else 1)),
    "cannot be listed": lambda: general.domains,
    # Models
    "two models": lambda: x.T @ pooled.P_hat[1, 1] @ x,
    "cannot meet": lambda: limit(x.T @ x + pooled.mu_bar.T @ pooled.mu_bar),
    "with pooled covariances": lambda: limit(pooled.a[1, 1] * x.T @ x),
    "counts must be equal": lambda: Model((2, 3), "pooled"),
    "a count for each domain": lambda: Model(()),
    "covariance must be": lambda: Model(covariance="shared"),
    "at most 200 domains": lambda: Model([1] * 1000),
    # Scenarios
    "spikes=.2, 2, 3., but": lambda: limit_value(
        Model((2, 2, 2)).mu_bar.T @ Model((2, 2, 2)).mu[1], scenario
    ),
    "its own gamma": lambda: limit_value(pooled.mu_bar.T @ pooled.mu_bar, scenario),
    "with per-domain covariances": lambda: limit_value(heterogeneous.u, built_in("homogeneous")),
    "spike 3 is out": lambda: limit_value(general.v[3, 1].T @ general.mu_bar, scenario),
    "singular for gamma": lambda: limit_value(classical_lda.u, built_in("wide")),
    "needs rho > 0": lambda: limit_value(x.T @ (m.S[1] + t * m.I).inv() @ x, scenario, {t: -1}),
    "is singular": lambda: limit_value(
        x.T @ (m.I - m.P[1, 3] + m.P[2, 3] @ m.P[1, 1] @ m.P[3, 3]).inv() @ x, scenario
    ),
    "t has no value": lambda: limit_value(t * x.T @ x, scenario),
    "needs 3 weights": lambda: limit_value(m.w[1], scenario, {m.w: [1, 1]}),
    "the scenario does": lambda: limit_value(m.tau[1], scenario, {m.tau[1]: 2}),
    "declared real": lambda: limit_value(sp.Symbol("t", real=True), scenario, {t: sp.I}),
    "expected a Scenario": lambda: limit_value(t, "file.toml"),
    "choose an entry": lambda: check_limit(heterogeneous.u_form(k), scenario),
    "itself random": lambda: check_limit(x.T @ x, scenario, claim=x.T @ x),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refused_with_its_reason(reason):
    with pytest.raises(Refusal, match=reason):
        REFUSED[reason]()


def test_zero_over_zero_in_one_scenario_is_refused_though_it_cancels():
    ratio = (m.mu_bar.T @ m.P_hat[1, 3] @ m.mu_bar) / (m.mu_bar.T @ m.P[1, 3] @ m.mu_bar)
    assert equal(limit(ratio), m.a[1, 3])
    with pytest.raises(Refusal, match="denominator tends to 0"):
        limit_value(ratio, replace(scenario, mu_bar=[0, 1]))

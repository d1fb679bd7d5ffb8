"""Each shortcut gives what the long way gives."""

import gc
import random

import numpy as np
import pytest
import sympy as sp

from benchmarks.workloads import scenario
from proofs_check import best_values, built_in, limit_value, long_sums, tuning
from proofs_check.search import Range, least_of
from tlda_numeric import Domain, Scenario
from tlda_numeric.runtime.roots import kappa_roots
from tlda_theory import (
    Model,
    Refusal,
    heterogeneous,
    homogeneous,
    instantiate,
    k,
    k2,
    limit,
    rho,
    ridge_transfer,
)
from tlda_theory.calculus.vectors import Combination
from tlda_theory.derivations.moments import _second_order
from tlda_theory.expressions.named import definitions, name
from tlda_theory.expressions.numbers import solved_in_numbers
from tlda_theory.expressions.tree import product_of, sum_of
from tlda_theory.fluctuation import expansion

m = Model()


def test_products_and_sums_are_sympys_own():
    x, y = sp.symbols("x y", positive=True)
    leaves = [x, y, sp.Dummy(), m.w[k], m.w[1], m.tau[k], m.R[1, k, 2, k2], name("h", x + m.w[k])]
    leaves += [sp.KroneckerDelta(k, k2), sp.sqrt(x), sp.exp(y), sp.sqrt(2), sp.I, sp.Float(0.5)]
    leaves += [*map(sp.S, (0, 1, -1, 2, "2/3")), x + y, sp.log(x)]
    rng, pool = random.Random(0), list(leaves)
    for _ in range(400):
        parts = [rng.choice(rng.choice((leaves, pool))) for _ in range(rng.randrange(4))]
        parts = [part ** rng.choice((1, 1, 2, -1)) if part != 0 else part for part in parts]
        for fast, slow in ((product_of, sp.Mul), (sum_of, sp.Add)):
            assert fast(parts) == slow(*parts)
        pool = [*pool[-30:], rng.choice((sp.Mul, sp.Add))(*parts[:2])]


@pytest.mark.parametrize("s", [built_in("heterogeneous"), built_in("homogeneous"), scenario(2, 2)])
def test_a_sum_at_once_is_the_sum_term_by_term(s, monkeypatch):
    rule, values = homogeneous if s.pooled else heterogeneous, {m.w: range(s.K)}
    unscaled = next(x for x in definitions(rule.weights) if x.name == "x").entry

    def numbers():
        tables = (limit_value(table, s) for table in (rule.A, unscaled))
        return [limit_value(rule.variance, s, values), *(x for table in tables for x in table)]

    slow = numbers()
    monkeypatch.setattr(long_sums, "_FEWEST_TERMS", 2)
    monkeypatch.setattr(long_sums, "_MOST_TERMS", 5)
    for fast, expected in zip(numbers(), slow, strict=True):
        assert fast.is_Rational == expected.is_Rational
        assert abs(fast - expected) <= (0 if fast.is_Rational else 1e-45 * abs(expected))


def test_a_long_sum_stays_exact_or_is_refused():
    many = Scenario([1], [Domain(1, 1, n) for n in range(64)])
    assert limit_value(m.sum(lambda k: m.alpha2[k]), many) == 63 * 32
    assert limit_value(m.sum(lambda k: sp.sqrt(2) * m.alpha2[k]), many) == 63 * 32 * sp.sqrt(2)
    assert limit_value(sp.sqrt(m.alpha2[k]), many)[7] == sp.sqrt(7)
    with pytest.raises(Refusal, match="divides by zero"):
        limit_value(m.sum(lambda k: 1 / m.alpha2[k]), many)


def test_a_system_of_numbers_is_solved_exactly_or_to_fifty_digits():
    matrix, vector = (sp.randMatrix(4, columns, seed=columns) / 7 for columns in (4, 1))
    exact = list(matrix.LUsolve(vector))
    assert solved_in_numbers(matrix, vector) == exact
    rounded = solved_in_numbers(matrix.evalf(50), vector)
    assert all(abs(x / y - 1) < 1e-45 for x, y in zip(rounded, exact))
    assert solved_in_numbers(sp.ones(4).evalf(50), vector) == [sp.nan] * 4


def test_a_ridge_absorbs_the_complement_of_its_smoother(monkeypatch):
    two, s = Model((1, 1)), scenario(2, 1)

    def error(ridge):
        first, second = ((two.S[n] + ridge * two.I).inv() for n in (1, 2))
        left = (two.I - two.S[2] @ second) @ (two.I - first @ two.S[1]) @ two.mu_hat[1]
        return limit(left.T @ two.mu[2], short=False)

    fast = limit_value(error(rho), s, {rho: 3})
    monkeypatch.setattr(Combination, "with_complements", lambda self: self)
    assert abs(limit_value(error(3), s) - fast) < 1e-40


def test_an_estimated_weight_as_one_source_gives_the_same_moments(monkeypatch):
    two, s = Model((0, 0)), scenario(2, 0)
    unscaled = next(x for x in definitions(heterogeneous.plug_in.weights) if x.name == "x")
    first, second = (instantiate(unscaled(n), (0, 0)) for n in (1, 2))
    form = sp.sqrt(first) + sp.log(two.mu_hat[1].T @ (first * two.mu[2] + second * two.mu_hat[2]))

    def moments(most_apart):
        monkeypatch.setattr(expansion, "_MOST_SOURCES_APART", most_apart)
        found = _second_order.__wrapped__(form, short=False)
        return found.bias, [float(limit_value(x, s)) for x in (found.bias, found.variance)]

    (bundled, fast), (apart, slow) = moments(0), moments(1000)
    assert bundled != apart
    assert fast == pytest.approx(slow, rel=1e-13)


def test_best_values_finds_the_same_for_symbolic_k(monkeypatch):
    by_entry = best_values(ridge_transfer, scenario(2, 1), bounds={rho: (0.1, 1)})
    monkeypatch.setattr(tuning, "_FEWEST_DOMAINS_IN_GENERAL", 2)
    monkeypatch.delattr(tuning, "_tables_by_entry")
    general = best_values(ridge_transfer, scenario(2, 1), bounds={rho: (0.1, 1)})
    assert general.least == pytest.approx(by_entry.least, rel=1e-10)
    assert general.values[m.w] == pytest.approx(by_entry.values[m.w], rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_search_on_a_line_finds_the_deepest_of_several_dips(seed):
    rng = np.random.default_rng(seed)
    centres, widths, depths = rng.uniform([-10, 0.1, 1], [10, 1, 2], (8, 3)).T

    def cost(points):
        distances = (np.log(points[0])[..., None] - centres) / widths
        return -(depths * np.exp(-(distances**2))).max(axis=-1)

    found = least_of(cost, [Range(1e-6, 1e6, 1)])
    assert found.point[0] == pytest.approx(np.exp(centres[depths.argmax()]), rel=1e-6)


def test_the_collector_runs_again_after_a_refusal():
    with pytest.raises(Refusal):
        limit(m.mu_bar.T @ (m.S[1] ** 2 + m.I).inv() @ m.mu_bar)
    assert gc.isenabled()


@pytest.mark.parametrize("samples", [1, 2])
def test_roots_that_start_from_their_neighbours_are_the_same(samples):
    """The shifts run through the spectrum, where there is no root."""
    rng, shifts = np.random.default_rng(samples), np.linspace(-12, 3, 70)[:, None]
    columns = [x for _ in range(samples) for x in (rng.uniform(0.2, 1), rng.uniform(0.5, 1.5, 32))]
    together = kappa_roots(1 / 32, shifts, 0, *columns)
    apart = [kappa_roots(1 / 32, half, 0, *columns) for half in np.split(shifts, 2)]
    assert 0 < np.isnan(together).mean() < 1
    np.testing.assert_allclose(together, np.concatenate(apart), rtol=1e-12)

"""Verdicts on complex forms, against Marchenko and Pastur's Stieltjes transform."""

import numpy as np
import pytest
import sympy as sp

from proofs_check import best_values, check_limit, limit_value, sample
from tlda_numeric import Domain, Scenario
from tlda_theory import Model, Refusal, trace

m, z = Model((0,)), sp.Symbol("z")
WHITE, Z = Scenario([1], [Domain(1, 1, 0)]), 1 + 0.5j
STIELTJES = trace((m.S[1] - z * m.I).inv()) / m.p
LIMIT = max(np.roots([Z / 2, Z - 1 / 2, 1]), key=np.imag)


@pytest.mark.parametrize(
    ("claim", "status", "reason"),
    [
        (LIMIT, "confirmed", ""),
        (LIMIT + 1e-5, "refuted", "the real part"),
        (LIMIT + 1e-5j, "refuted", "the imaginary part"),
        (LIMIT.real, "refuted", "the imaginary part"),
    ],
)
def test_both_parts_are_judged(claim, status, reason):
    verdict = check_limit(STIELTJES, WHITE, claim, values={z: Z})
    assert verdict.status == status and reason in verdict.reason
    assert verdict.estimate == pytest.approx(LIMIT, abs=1e-6) and "j" in repr(verdict)


@pytest.mark.parametrize(("part", "value"), [(sp.re, np.real), (sp.im, np.imag), (sp.Abs, abs)])
def test_a_part_of_a_complex_form_is_a_real_form(part, value):
    verdict = check_limit(part(STIELTJES), WHITE, value(LIMIT), values={z: Z})
    assert verdict.status == "confirmed" and verdict.resolution < 1e-5
    assert isinstance(verdict.estimate, float)


@pytest.mark.parametrize("sampler", ["reduced", "lazy", "dense"])
def test_an_inner_product_is_bilinear(sampler):
    x = (1 + sp.I) * m.mu_hat[1]
    forms = [x.T @ x, m.mu_hat[1].T @ m.mu_hat[1]]
    squared, plain = sample(forms, WHITE, 20, 3, sampler=sampler).T
    np.testing.assert_allclose(squared, 2j * plain)


def test_a_long_spectrum_takes_a_complex_point():
    eigenvalues, general = np.geomspace(0.1, 10, 500), Model((0,), bulk="general")
    form = trace((general.Sigma[1] - z * general.I).inv()) / general.p
    value = limit_value(form, WHITE.with_spectrum(eigenvalues), {z: Z})
    assert complex(value) == pytest.approx(np.mean(1 / (eigenvalues - Z)))


def test_only_a_real_part_of_a_complex_form_has_a_least_value():
    x = sp.Symbol("x", real=True)
    form = trace((m.Sigma[1] - (x + sp.I) * m.I).inv()) / m.p
    assert best_values(sp.re(form), WHITE).values[x] == pytest.approx(2, abs=1e-6)
    with pytest.raises(Refusal, match="a complex limit has no least value"):
        best_values(form, WHITE)

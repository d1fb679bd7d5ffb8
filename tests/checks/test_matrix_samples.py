"""`sample` and `check_limit` on covariance matrices, and on forms with complex coefficients."""

import numpy as np
import pytest
import sympy as sp
from scipy.stats import chi2, ks_2samp, kstest

from proofs_check import check_limit, limit_value, sample
from tlda_numeric import Scenario
from tlda_numeric.sampling.linear_algebra.copies import CopiedSpace
from tlda_theory import Model, trace

m = Model((0, 0), bulk="matrix")
S, Sigma, x, Z = m.S, m.Sigma, m.mu_hat, 1 + sp.I / 2
Q1, Q2, Q = ((M + m.I).inv() for M in (S[1], S[2], S[1] + S[2]))
SMALL = Scenario.from_matrices(
    [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], mu=[[1, 1], [2, -0.5]], n_pos=[4, 1], n_neg=[4, 2]
)


def random_scenario(size, seed=0, fixed=True):
    """The source's covariance is singular, and the target has fewer rows than features."""
    rng = np.random.default_rng(seed)
    factors = [rng.standard_normal((size, rank)) / size**0.5 for rank in (size - 1, 2 * size)]
    mu = rng.standard_normal((2, size)) / size**0.5
    signal = {"mu": mu} if fixed else {"mu_bar": mu[0], "alpha2": [0.5, 1]}
    sizes = {"n_pos": [2 * size, 1], "n_neg": [size, size - 2]}
    return Scenario.from_matrices([F @ F.T for F in factors], **sizes, **signal)


def words(S, Sigma, x, y, eye, inv, pinv, z):
    """The same operators, of forms or of matrices."""
    Q, R = inv(S[1] + eye), inv(S[2] - z * eye)
    return [
        S[1] @ Sigma[2] @ S[2],
        Q @ Sigma[2] @ inv(S[2] + eye / 2),
        inv(S[1] + 2 * S[2] + Sigma[2]),
        pinv(S[1]) @ pinv(S[2]),
        pinv(Sigma[1]) @ inv(Sigma[1] @ Sigma[2] + eye),
        inv(Sigma[2] @ (Sigma[1] + eye) + x @ y.T / 9) @ Sigma[1],
        R @ Q @ R,
        inv(Sigma[1] - z * eye + S[1] @ S[2] / 9),
        pinv(S[1] @ (Sigma[2] - z * eye)),
    ]


WORDS = words(S, Sigma, x[1], x[2], m.I, lambda M: M.inv(), lambda M: M.pinv(), Z)


@pytest.mark.parametrize("copies", [1, 3])
def test_raw_rows_are_plain_linear_algebra(copies):
    scenario, drawn = random_scenario(6), []

    def recorded(rng, shape):
        drawn.append(rng.standard_normal(shape))
        return drawn[-1]

    forms = [x[1].T @ M @ m.mu[2] for M in WORDS] + [trace(M) for M in WORDS]
    found = sample(forms, scenario, None if copies == 1 else 6 * copies, 1, noise=recorded)
    eye, samples, truths, gaps = np.eye(6 * copies), {}, {}, {}
    for k, (z, n_pos) in enumerate(zip(drawn[1:], (12, 1)), 1):  # after the law's trial
        matrix = scenario.matrices.covariances[k - 1]
        values, axes = np.linalg.eigh(matrix)
        root = axes * np.sqrt(values * (values > 1e-12)) @ axes.T
        classes = np.split(z @ np.kron(np.eye(copies), root), [n_pos * copies])
        centred = np.vstack([rows - rows.mean(axis=0) for rows in classes])
        samples[k], truths[k] = centred.T @ centred / (len(z) - 2), np.kron(np.eye(copies), matrix)
        mu = np.pad(scenario.matrices.mu[k - 1], (0, 6 * copies - 6))
        gaps[k] = (mu + classes[0].mean(axis=0) - classes[1].mean(axis=0))[:, None]
    inverses = np.linalg.inv, lambda M: np.linalg.pinv(M, rtol=1e-11)
    matrices = words(samples, truths, gaps[1], gaps[2], eye, *inverses, complex(Z))
    expected = [(gaps[1].T @ M @ mu)[0] for M in matrices] + [np.trace(M) for M in matrices]
    assert [len(z) for z in drawn[1:]] == [18 * copies, 5 * copies]
    np.testing.assert_allclose(found[0], expected, rtol=1e-7)


def smallest_p_value(scenario, p):
    forms = [x[1].T @ M @ x[2] for M in WORDS] + [x[2].T @ M @ x[2] for M in WORDS]
    rows, revealed = (
        sample(forms, scenario, p, 500, seed, sampler=name).round(7)
        for seed, name in enumerate(("dense", "lazy"))
    )
    rows, revealed = np.c_[rows.real, rows.imag], np.c_[revealed.real, revealed.imag]
    return ks_2samp(rows, revealed, method="asymp").pvalue.min() * rows.shape[1]


@pytest.mark.parametrize(("size", "p", "fixed"), [(3, 15, True), (4, 12, False)])
def test_the_lazy_sampler_and_raw_rows_agree_in_distribution(size, p, fixed):
    assert smallest_p_value(random_scenario(size, fixed=fixed), p) > 1e-3


@pytest.mark.parametrize("copies", [4, 10**13])
def test_the_inverse_has_its_known_exact_law_at_any_p(copies):
    matrix, mu = SMALL.matrices.covariances[0], SMALL.matrices.mu[0]
    draws = sample(m.mu[1].T @ S[1].inv() @ m.mu[1], SMALL, 2 * copies, 1000, sampler="lazy")
    dof, distance = 8 * copies - 2, mu @ np.linalg.solve(matrix, mu)
    assert kstest(dof * distance / draws, chi2(dof - 2 * copies + 1).cdf).pvalue > 1e-3


def test_forms_without_samples_are_exact_at_any_p():
    def value(A, B, u, v, inv):
        return u.T @ inv((A + u @ v.T) @ (A @ B + v @ u.T)) @ v

    expected = value(*SMALL.matrices.covariances, *SMALL.matrices.mu[..., None], np.linalg.inv)
    form = value(Sigma[1], Sigma[2], m.mu[1], m.mu[2], lambda M: M.inv())
    assert sample(form, SMALL, 10**12, 1) == pytest.approx(expected[0], rel=1e-12)


def test_a_pseudo_inverse_sends_a_null_vector_to_zero():
    line = Scenario.from_matrices(
        [np.outer([0.6, 0.8], [0.6, 0.8])] * 2, mu=[[-0.8, 0.6]] * 2, n_pos=4, n_neg=3
    )
    forms = [m.mu[1].T @ M.pinv() @ m.mu[1] for M in (S[1], Sigma[1], S[1] + Sigma[1])]
    np.testing.assert_allclose(sample(forms, line, 10**12, 2), 0, atol=1e-14)


def test_fresh_vectors_have_the_inner_products_of_gaussian_ones():
    """Between coordinates of each copy, summed over the copies, for two vectors in turn."""
    space, rng = CopiedSpace(15, 3, 4000, np.random.default_rng(0)), np.random.default_rng(1)
    first, second = space.gaussian(), space.gaussian()
    drawn = np.pad(first, [(0, 0), (0, 3)]).reshape(-1, 5, 3), second.reshape(-1, 5, 3)
    tables = np.concatenate(drawn, axis=2), rng.standard_normal((4000, 5, 6))
    revealed, plain = ((table.mT @ table).reshape(4000, -1) for table in tables)
    assert ks_2samp(revealed, plain).pvalue.min() * 21 > 1e-3


@pytest.mark.parametrize(
    ("form", "limit"),
    [
        (m.mu[2].T @ Q1 @ x[1], 0.239634881341),
        (x[1].T @ Q1 @ Sigma[2] @ Q1 @ x[1], 1.119388161428),
        (x[2].T @ Q @ Sigma[2] @ Q @ x[2], 1.934649361674),
        (trace(Q1 @ Q2 @ Q1 @ Q2) / m.p, 0.078552489400),
    ],
)
def test_a_verdict_on_small_matrices_refutes_a_slip_of_a_hundredth_of_a_percent(form, limit):
    verdict = check_limit(form, SMALL, limit)
    assert (verdict.status, verdict.p[-1]) == ("confirmed", 10**14)
    assert verdict.resolution < 1e-5 * limit


@pytest.mark.slow
def test_a_verdict_on_large_matrices_is_coarse_but_right():
    scenario, form = random_scenario(50), x[1].T @ S[1] @ m.mu[1]
    limit = scenario.matrices.mu[0] @ scenario.matrices.covariances[0] @ scenario.matrices.mu[0]
    verdict = check_limit(form, scenario, limit, effort=0.5)
    assert verdict.status == "confirmed" and not any(p % 50 for p in verdict.p)
    assert check_limit(form, scenario, 1.1 * limit, effort=0.1).status == "refuted"


@pytest.mark.parametrize("noise", ["gaussian", "uniform"])
def test_matrices_too_large_for_a_ladder_give_no_verdict(noise):
    verdict = check_limit(x[1].T @ Q @ x[1], random_scenario(200), 1, noise=noise, effort=0.01)
    assert verdict.status == "inconclusive" and "several copies" in verdict.reason


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(x[1].T @ x[1], SMALL, 101), "multiple of 2"),
        (lambda: sample(x[1].T @ S[1].inv() @ x[1], random_scenario(3), 30), "Sigma is singular"),
        (lambda: sample(x[1].T @ S[1].inv() @ x[1], random_scenario(3), 3e9), "Sigma is singular"),
        (lambda: sample(trace(Sigma[1].inv()), random_scenario(3), 3e9), "Sigma is singular"),
        (lambda: sample(x[1].T @ Q @ x[1], random_scenario(200), 2e9), "too much memory"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_reason(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("size", [20, 501])
def test_the_inverse_of_a_singular_sample_is_refused_even_within_its_range(size):
    """Beyond 500 rows there is no preconditioner whose own inverse would fail."""
    last_is_constant = np.diag(np.r_[np.linspace(1, 2, size - 1), 0])
    covariances = [last_is_constant, last_is_constant, last_is_constant[::-1, ::-1]]
    mu = np.eye(size)[[1, 1, 1]]
    scenario = Scenario.from_matrices(covariances, mu=mu, n_pos=4 * size, n_neg=4 * size)
    own = Model((0, 0, 0), bulk="matrix", deviations="fixed")

    def drawn(operator):
        form = own.mu[1].T @ operator.inv() @ own.mu[1]
        return sample(form, scenario, 250_000 // size * size, reps=2, sampler="lazy")

    for singular in (own.S[1], own.S[1] + 2 * own.S[2], own.S[1] + 3 * own.Sigma[2]):
        with pytest.raises(ValueError, match="inverts a singular operator"):
            drawn(singular)
    for regular in (own.S[1] + own.S[3], own.S[1] + own.Sigma[3]):
        exact = limit_value(own.mu[1].T @ regular.inv() @ own.mu[1], scenario)
        assert drawn(regular) == pytest.approx(float(exact), rel=10 / (8 * 250_000) ** 0.5)

"""Theorem 1 and the lemmas on sample eigenpairs: 1, 2, 3, 5, 6, 7 and 8."""

from collections.abc import Iterator
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from tlda_numeric import Domain, Scenario
from tlda_numeric.interface import Array, Draw, Need, spike_needs
from tlda_theory import K, Model, a_j, b_j, gamma, heterogeneous, homogeneous, j, k, k2, lambda_j
from tlda_theory import limit as limit_of
from tlda_theory.interface import delta, ell, spike

from ...convergence.ladder import Sampling
from ...convergence.quantities import Computed
from ...scenarios import built_in
from .. import printed
from ..claim import Claim, Evidence, NotApplicable, Setting, claims_into
from ..facts import Close, Converges, Fact, Quantity, Same

CLAIMS: list[Claim] = []
claim = claims_into(CLAIMS)

_POOLED, _OWN = homogeneous.model, heterogeneous.model
_DIGITS = 50
_mp = mpmath.MPContext()  # its own precision, as workers that are threads share the global one
_mp.dps = _DIGITS + 15
_SPIKES = [(3, "1/2"), ("3/2", 2), ("-4/5", "1/2"), ("-3/5", "1/3")]
"""(lambda, gamma): upper spikes on both sides of gamma = 1, and lower ones."""


def _skewed(effort: float) -> Sampling:
    """Gaussian class means are independent of S, and Lemmas 2, 5 and 7 then have no content."""
    return Sampling(noise="exponential", effort=effort)


def _spiked(setting: Setting, pooled: bool) -> Scenario:
    scenario = setting.scenario(pooled)
    if not any(scenario.spike_counts):
        raise NotApplicable("the scenario has no spike")
    return scenario


def overlap_quantities(m: Model) -> list[Quantity]:
    v, P_hat, a = m.v[j, k], m.P_hat[j, k], m.a[j, k]
    return [
        Quantity("along v", v.T @ P_hat @ v, a),
        Quantity("along the signal", m.mu_bar.T @ P_hat @ m.mu_bar, a * m.m[j, k] ** 2),
    ]


@claim(
    "Theorem 1",
    "A sample spike keeps the share a of its direction",
    Evidence.SIMULATED,
    r"\xi^{\top} \widehat{v}_j \widehat{v}_j^{\top} \xi - "
    r"\frac{\lambda_j^2 - \gamma}{\lambda_j (\lambda_j + \gamma)} (\xi^{\top} v_j)^2 \to 0",
)
def theorem_1(setting: Setting) -> Iterator[Fact]:
    yield Converges(_spiked(setting, pooled=True), overlap_quantities(_POOLED))


@claim(
    "Lemma 1",
    "The residue is the printed a; b and theta are the printed ones too",
    Evidence.IDENTITY,
    lambda: [("a_j", a_j), ("b_j", b_j), (r"\theta_j", spike.theta_j)],
)
def lemma_1(setting: Setting) -> Iterator[Fact]:
    yield Same("a", a_j, printed.a_j)
    yield Same("b", b_j, printed.b_j)
    yield Same("theta", spike.theta_j, printed.theta_j)


def stieltjes(z: Any, ratio: Any) -> Any:
    """Two principal roots put the cut on the bulk alone. The textbook's one root does not."""
    roots = (_mp.sqrt(z - (1 + side * _mp.sqrt(ratio)) ** 2) for side in (1, -1))
    return (1 - ratio - z + _mp.fprod(roots)) / (2 * ratio * z)


def _contour_integral(lam: Any, ratio: Any, nodes: int = 4 * _DIGITS) -> Any:
    """The trapezoid rule on a circle half way to the nearest singularity gains a bit a node."""
    centre = 1 + lam + ratio + ratio / lam
    radius = min(centre, *(abs(centre - (1 + s * _mp.sqrt(ratio)) ** 2) for s in (1, -1))) / 2

    def term(node: int) -> Any:
        offset = radius * _mp.expjpi(_mp.mpf(2 * node) / nodes)
        z = centre + offset
        m = stieltjes(z, ratio)
        return z * m**2 * lam / (1 + lam + lam * z * m) / (1 + lam) * offset

    return _mp.fsum(map(term, range(nodes))) / nodes


def _at_spikes(expr: sp.Expr) -> Iterator[tuple[Any, ...]]:
    for pair in _SPIKES:
        lam, ratio = map(sp.Rational, pair)
        numbers = (lam, ratio, expr.subs({lambda_j: lam, spike.zeta: lam, gamma: ratio}))
        yield (f"lambda = {lam}, gamma = {ratio}", *(_mp.mpf(x.p) / x.q for x in numbers))


@claim(
    "Lemma 1",
    "The contour integral in the z-plane gives a, to 50 digits, for upper and lower spikes",
    Evidence.NUMERICAL,
    r"\frac{1}{2 \pi i} \oint z m(z)^2 \frac{\lambda_j}{1 + \lambda_j + \lambda_j z m(z)} "
    r"\frac{dz}{1 + \lambda_j} = a_j",
)
def lemma_1_contour(setting: Setting) -> list[Fact]:
    return [
        Close(label, _contour_integral(lam, ratio), a, _DIGITS)
        for label, lam, ratio, a in _at_spikes(a_j)
    ]


@claim(
    "Lemma 1",
    "The change of variable takes the true branch of m, above and below the bulk",
    Evidence.NUMERICAL,
    r"\int \frac{d F_{\gamma}(x)}{x - \vartheta(\zeta)} = -\frac{1}{\zeta + \gamma}",
)
def lemma_1_branch(setting: Setting) -> list[Fact]:
    def integral(z: Any, ratio: Any) -> Any:
        def density(angle: Any) -> Any:
            x = 1 + ratio + 2 * _mp.sqrt(ratio) * _mp.cos(angle)
            return 2 * _mp.sin(angle) ** 2 / (_mp.pi * x * (x - z))

        return _mp.quad(density, [0, 2, 3, _mp.pi]) - max(0, 1 - 1 / ratio) / z

    return [
        Close(label, integral(1 + lam + ratio + ratio / lam, ratio), m, _DIGITS)
        for label, lam, ratio, m in _at_spikes(spike.stieltjes_of_zeta)
    ]


_Z = 1 + 0.5j
_UNSPIKED = Scenario([1], [Domain(2, 2, 0), Domain(2, 2, 0)], "pooled")


_AVERAGED_ENTRIES = 8  # they have one distribution, and their mean has less noise


def _centred_and_means(draw: Draw) -> tuple[Array, Array]:
    """C and U, where C - z is to be inverted about the sample means, and C + U U' - z about the
    true ones. Both have the divisor n, and are over sigma^2."""
    summary, sample = draw.summary, draw.samples[0]
    assert sample is not None
    mu = draw.lifted(draw.population.mu_bar) + draw.delta
    noise = (summary.means - np.stack([mu, -mu], 2) / 2) * np.sqrt(summary.counts)[..., None]
    scale = summary.counts.sum() * draw.population.sigma2[0]
    centred = sample.matrix() * (summary.covariances[0].dof / scale)
    return centred, noise.reshape(len(mu), -1, mu.shape[-1]).mT / np.sqrt(scale)


def _resolvent_times(matrices: Array, columns: Array) -> NDArray[Any]:
    return np.linalg.solve(matrices - _Z * np.eye(matrices.shape[-1]), columns)


def _resolvent_entry(draw: Draw) -> Array:
    """The real and the imaginary part of xi' Q(z) xi, with xi along the axes."""
    centred, means = _centred_and_means(draw)
    axes = np.eye(centred.shape[-1], _AVERAGED_ENTRIES)[None]
    solved = _resolvent_times(centred + means @ means.mT, axes)
    entry = np.trace(solved, axis1=1, axis2=2) / _AVERAGED_ENTRIES
    return np.stack([entry.real, entry.imag], axis=1)


def _change_by_centring(draw: Draw) -> Array:
    """What the means add to Q(z)[0, 0], by Woodbury's identity: its real and imaginary part."""
    centred, means = _centred_and_means(draw)
    solved = _resolvent_times(centred, means)
    core = np.eye(means.shape[-1]) + means.mT @ solved
    change = -(solved[:, :1] @ np.linalg.solve(core, solved[:, :1].mT))[:, 0, 0]
    return np.stack([change.real, change.imag], axis=1)


@claim(
    "(25)",
    "The isotropic Marchenko-Pastur law, at z = 1 + i/2, with skewed noise",
    Evidence.SIMULATED,
    r"\xi^{\top} (B - z I)^{-1} \xi - m_{\gamma}(z) \to 0",
)
def equation_25(setting: Setting) -> Iterator[Fact]:
    m = complex(stieltjes(_Z, 0.5))
    parts = Quantity("Q", Computed(_resolvent_entry, smooth=True), [m.real, m.imag])
    yield Converges(_UNSPIKED, [parts], {}, _skewed(0.1), (Need(whole=True),))


@claim(
    "Lemma 2",
    "Centring the rows does not change the resolvent, with skewed noise",
    Evidence.SIMULATED,
    r"\xi^{\top} Q_n(z) \xi - \xi^{\top} Q_n^{e}(z) \xi \to 0",
)
def lemma_2(setting: Setting) -> Iterator[Fact]:
    change = Computed(_change_by_centring, abs(complex(stieltjes(_Z, 0.5))), smooth=True)
    parts = Quantity("change of Q", change, [0, 0])
    yield Converges(built_in("subcritical"), [parts], {}, _skewed(0.2), (Need(whole=True),))


def _outliers(draw: Draw) -> Array:
    population = draw.population
    return (draw.at_spikes()[0] / population.sigma2[:, None])[:, population.spikes != 0]


@claim(
    "Lemma 3",
    "The outlier eigenvalues, pooled and per domain",
    Evidence.SIMULATED,
    r"\widehat{\ell}_j / \sigma^2 \to \theta_j = 1 + \lambda_j + \gamma + \frac{\gamma}{\lambda_j}",
)
def lemma_3(setting: Setting) -> Iterator[Fact]:
    for name, m in (("pooled", _POOLED), ("per domain", _OWN)):
        if any((scenario := setting.scenario(m.layout.covariance == "pooled")).spike_counts):
            outliers = Quantity(name, Computed(_outliers, smooth=True), m.theta[j, k])
            yield Converges(scenario, [outliers], needs=spike_needs(scenario))


def _noise_quantities(m: Model, domain: sp.Expr) -> list[Quantity]:
    noises = {"e": m.noise[+1, k] - m.noise[-1, k], "s": m.noise[+1, k] + m.noise[-1, k]}
    return [Quantity(name, x.T @ m.P_hat[j, domain] @ x, 0) for name, x in noises.items()]


@claim(
    "Lemma 5",
    "The noise of a mean is orthogonal to the pooled eigenvectors, with skewed noise",
    Evidence.SIMULATED,
    r"(e_k^{\top} \widehat{v}_j)^2 \to 0, \quad (s_k^{\top} \widehat{v}_j)^2 \to 0",
)
def lemma_5(setting: Setting) -> Iterator[Fact]:
    yield Converges(built_in("homogeneous"), _noise_quantities(_POOLED, K), {}, _skewed(0.12))


@claim(
    "Lemma 6",
    "Theorem 1 within each domain, between two different vectors as well",
    Evidence.SIMULATED,
    r"x^{\top} \widehat{P}_{j,k} y - a_{j,k} (x^{\top} v_{j,k}) (y^{\top} v_{j,k}) \to 0",
)
def lemma_6(setting: Setting) -> Iterator[Fact]:
    m = _OWN
    mixed = m.mu_bar.T @ m.P_hat[j, k] @ m.v[j, k]
    quantities = [*overlap_quantities(m), Quantity("mixed", mixed, m.a[j, k] * m.m[j, k])]
    yield Converges(_spiked(setting, pooled=False), quantities)


@claim(
    "Lemma 7",
    "Lemma 5 within each domain, with skewed noise",
    Evidence.SIMULATED,
    r"(e_k^{\top} \widehat{v}_{j,k})^2 \to 0, \quad (s_k^{\top} \widehat{v}_{j,k})^2 \to 0",
)
def lemma_7(setting: Setting) -> Iterator[Fact]:
    yield Converges(built_in("heterogeneous"), _noise_quantities(_OWN, k), {}, _skewed(0.3))


def _lemma_8() -> list[tuple[sp.Expr, sp.Expr]]:
    """Each form beside its printed limit. Spike j is of domain k, i of k', and l of the target."""
    m, i = _OWN, sp.Symbol("i", integer=True, positive=True)
    first, second, target = m.P_hat[j, k], m.P_hat[i, k2], m.P[ell, K]
    left, right = m.a[j, k] * m.m[j, k], m.a[i, k2] * m.m[i, k2]
    into, out_of, same = m.R[j, k, ell, K], m.R[ell, K, i, k2], delta(k, k2)
    both = same * delta(j, i) * left * m.m[j, k] + (1 - same) * left * m.R[j, k, i, k2] * right
    words = [
        (first, left * m.m[j, k]),
        (first @ target, left * into * m.m[ell, K]),
        (target @ second, m.m[ell, K] * out_of * right),
        (first @ target @ second, left * into * out_of * right),
        (first @ second, both),
    ]
    return [(m.mu_bar.T @ word @ m.mu_bar, stated) for word, stated in words]


@claim(
    "Lemma 8",
    "Words of two projectors",
    Evidence.DERIVED,
    lambda: [(form, limit_of(form)) for form, _ in _lemma_8()],
    relation=r"\simeq",
)
def lemma_8(setting: Setting) -> Iterator[Fact]:
    for display, (form, stated) in enumerate(_lemma_8(), 1):
        yield Same(f"display {display}", limit_of(form), stated)

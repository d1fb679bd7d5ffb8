"""The steps of the proofs that are algebra: identities, and matrix identities on instances."""

from collections.abc import Iterator
from random import Random

import sympy as sp

from tlda_theory import Phi, a_j, b_j, c_j, gamma, heterogeneous, lambda_j
from tlda_theory.interface import gaussian_error, spike

from ...scenarios import built_in
from ...values import limit_value
from .. import printed
from ..claim import Claim, Evidence, Setting, claims_into
from ..facts import Fact, Positive, Same

CLAIMS: list[Claim] = []
claim = claims_into(CLAIMS)

theta, zeta, _m = spike.theta, spike.zeta, spike.stieltjes_of_zeta
_s, _e, _t = sp.symbols("s e t", positive=True)


@claim(
    "Lemmas 1 and 3",
    "The change of variable is one-to-one, and maps spikes outside the bulk",
    Evidence.IDENTITY,
    r"\vartheta(\zeta) = \frac{(1 + \zeta)(\zeta + \gamma)}{\zeta}, \quad "
    r"\vartheta'(\zeta) = 1 - \frac{\gamma}{\zeta^2}",
    r"\vartheta(\zeta) - (1 \pm \sqrt{\gamma})^2 = \frac{(\zeta \mp \sqrt{\gamma})^2}{\zeta}",
    r"\vartheta(\zeta) - \vartheta(\omega) = (\zeta - \omega) "
    r"\left(1 - \frac{\gamma}{\zeta \omega}\right)",
)
def change_of_variable(setting: Setting) -> Iterator[Fact]:
    other = sp.Symbol("omega")
    yield Same("factored", theta, (1 + zeta) * (zeta + gamma) / zeta)
    yield Same("derivative", theta.diff(zeta), 1 - gamma / zeta**2)
    for side in (_s, -_s):
        yield Same("edge", theta.subs(gamma, _s**2) - (1 + side) ** 2, (zeta - side) ** 2 / zeta)
    difference = theta - theta.subs(zeta, other)
    yield Same("difference", difference, (zeta - other) * (1 - gamma / (zeta * other)))


@claim(
    "Lemma 1",
    "From the Marchenko-Pastur equation to the residue",
    Evidence.IDENTITY,
    r"\frac{1}{b} + \vartheta m = \frac{1}{\lambda} - \frac{1}{\zeta}, \quad "
    r"L_{ll} = \frac{\zeta \lambda_l}{\zeta - \lambda_l}",
    r"\text{integrand} = \frac{\lambda}{1 + \lambda} \cdot \frac{(1 + \zeta)(\zeta^2 - \gamma)}"
    r"{\zeta^2 (\zeta + \gamma)(\zeta - \lambda)}",
)
def integrand(setting: Setting) -> Iterator[Fact]:
    lam = lambda_j
    stated = b_j * (1 + zeta) * (zeta**2 - gamma) / (zeta**2 * (zeta + gamma) * (zeta - lam))
    yield Same("equation", spike.marchenko_pastur.subs({spike.z: theta, spike.stieltjes: _m}), 0)
    yield Same("secular", 1 / b_j + theta * _m, 1 / lam - 1 / zeta)
    yield Same("L", lam / (1 + lam + lam * theta * _m), zeta * lam / (zeta - lam))
    yield Same("integrand", spike.integrand, stated)
    yield Same("residue", sp.cancel(stated * (zeta - lam)).subs(zeta, lam), printed.a_j)


@claim(
    "Lemma 4",
    "A spike's share of the variance is positive",
    Evidence.IDENTITY,
    r"1 + c = (1 + \lambda)(1 - b a)^2 + b^2 a (1 - a)",
    r"1 - a = \frac{\gamma (1 + \lambda)}{\lambda (\lambda + \gamma)}, \quad 0 < a < 1",
)
def lemma_4_identities(setting: Setting) -> Iterator[Fact]:
    yield Same("c", c_j, printed.c(lambda_j, printed.a_j, printed.b_j))
    yield Same("1 + c", 1 + c_j, (1 + lambda_j) * (1 - b_j * a_j) ** 2 + b_j**2 * a_j * (1 - a_j))
    yield Same("1 - a", 1 - a_j, gamma * (1 + lambda_j) / (lambda_j * (lambda_j + gamma)))
    # Positive s, e and t reach every upper spike, and every lower one.
    root = _s / (1 + _s)
    upper = {gamma: _s**2, lambda_j: _s + _e}
    lower = {gamma: root**2, lambda_j: -(root + _t) / (1 + _t)}
    for side, at in (("upper", upper), ("lower", lower)):
        yield Positive(f"a > 0, {side}", a_j.subs(at))
        yield Positive(f"a < 1, {side}", 1 - a_j.subs(at))


@claim(
    "(29) and (50)",
    "Equation (1) in terms of the two margins",
    Evidence.IDENTITY,
    r"d^{\top} \mu_{+1} + b = \frac{D_+}{2}, \quad d^{\top} \mu_{-1} + b = -\frac{D_-}{2}",
)
def margins(setting: Setting) -> Iterator[Fact]:
    # Both sides are linear in d, so the scores of the four means stand for the vectors.
    plus, minus, plus_hat, minus_hat = sp.symbols("x y x_hat y_hat")
    b, root = -(plus_hat + minus_hat) / 2, sp.sqrt(gaussian_error.variance)
    at = {
        gaussian_error.margin_pos: 2 * plus - plus_hat - minus_hat,
        gaussian_error.margin_neg: plus_hat + minus_hat - 2 * minus,
        gaussian_error.shift: 0,
    }
    equation_1 = (Phi((minus + b) / root) + Phi(-(plus + b) / root)) / 2
    yield Same("error", sp.expand(gaussian_error.error.subs(at)), sp.expand(equation_1))


@claim(
    "A.3 and A.7",
    "The best shift is the only stationary point, and a minimum if the margins sum to more than 0",
    Evidence.IDENTITY,
    r"t^{*} = \frac{D_- - D_+}{4}, \quad "
    r"\mathrm{Err}_{t^{*}} = \Phi\left(-\frac{D_+ + D_-}{4 \sqrt{V}}\right)",
)
def best_shift(setting: Setting) -> Iterator[Fact]:
    plus, minus = gaussian_error.margin_pos, gaussian_error.margin_neg
    t, best = gaussian_error.shift, gaussian_error.best_shift()
    yield Same("t*", best, (minus - plus) / 4)
    # The slope is a difference of two densities, and the log of their ratio is linear in t.
    rising, falling = sorted(
        sp.Add.make_args(gaussian_error.error.diff(t)), key=lambda x: x.is_negative
    )
    log_ratio = sp.log(sp.powsimp(-rising / falling)).expand(force=True)
    yield Same("only root", log_ratio, (plus + minus) * (t - best) / (2 * gaussian_error.variance))
    yield Positive("minimum", log_ratio.diff(t).subs(minus, _s - plus))
    value = Phi(-(plus + minus) / (4 * sp.sqrt(gaussian_error.variance)))
    yield Same("value", sp.expand(gaussian_error.error.subs(t, best)), sp.expand(value))


@claim(
    "A.4 and A.8",
    "No weights beat the optimal ones; shown in free symbols for three domains",
    Evidence.IDENTITY,
    r"(u^{\top} x)(w^{\top} A w) - (u^{\top} w)^2 = (u^{\top} x) \, r^{\top} A r",
    r"\text{for } A x = u \text{ and } r = w - \frac{u^{\top} w}{u^{\top} x} x",
)
def cauchy_schwarz(setting: Setting) -> Iterator[Fact]:
    A = sp.Matrix(3, 3, lambda row, column: sp.Symbol(f"A{min(row, column)}{max(row, column)}"))
    x, w = sp.Matrix(sp.symbols("x:3")), sp.Matrix(sp.symbols("w:3"))
    best, signal = x.dot(A * x), w.dot(A * x)
    scaled = best * w - signal * x
    gap = best * w.dot(A * w) - signal**2
    yield Same("gap", best * gap, scaled.dot(A * scaled))


@claim(
    "Lemma 6",
    "Polarisation; shown in free symbols in three dimensions",
    Evidence.IDENTITY,
    r"4 x^{\top} P y = (x + y)^{\top} P (x + y) - (x - y)^{\top} P (x - y)",
)
def polarisation(setting: Setting) -> Iterator[Fact]:
    x, y, v = (sp.Matrix(sp.symbols(f"{name}:3")) for name in "xyv")
    yield Same("identity", 4 * x.dot(v) * v.dot(y), (x + y).dot(v) ** 2 - (x - y).dot(v) ** 2)


def rational_matrix(rows: int, columns: int, seed: int) -> sp.Matrix:
    draw = Random(seed)
    return sp.Matrix(rows, columns, lambda *_: sp.Rational(draw.randint(-9, 9), draw.randint(1, 5)))


class Instance:
    """A small spiked model in rational numbers: B, the spikes V and D, and a point z."""

    def __init__(self, seed: int, p: int = 4) -> None:
        self.eye, self.z = sp.eye(p), sp.Rational(-2 - seed, 7)
        self.rows, skew = rational_matrix(2 * p, p, seed), rational_matrix(p, p, seed + 100)
        rotation = (self.eye - skew + skew.T) * (self.eye + skew - skew.T).inv()  # Cayley's
        spikes = [3 + seed, sp.Rational(-4, 5 + seed)]
        self.V, self.Lambda = rotation[:, :2], sp.diag(*spikes)
        self.D = sp.diag(*(b_j.subs(lambda_j, spike) for spike in spikes))
        self.B = self.rows.T * self.rows / (2 * p)
        self.Sigma = self.eye + self.V * self.Lambda * self.V.T
        self.R = self.resolvent(self.z)
        self.T = self.V.T * self.R * self.V
        self.G = (self.B - self.z * self.Sigma.inv()).inv()

    def resolvent(self, z: sp.Expr) -> sp.Matrix:
        return (self.B - z * self.eye).inv()


def instances() -> Iterator[Instance]:
    return map(Instance, range(3))


@claim(
    "Lemma 1",
    "The inverse of a spiked covariance, and Woodbury's identity",
    Evidence.INSTANCES,
    r"(I + V \Lambda V^{\top})^{-1} = I - V D V^{\top}",
    r"(R^{-1} + z V D V^{\top})^{-1} = R - z R V (D^{-1} + z V^{\top} R V)^{-1} V^{\top} R",
)
def woodbury(setting: Setting) -> Iterator[Fact]:
    for x in instances():
        yield Same("inverse", x.Sigma.inv(), x.eye - x.V * x.D * x.V.T)
        yield Same(
            "Woodbury", x.G, x.R - x.z * x.R * x.V * (x.D.inv() + x.z * x.T).inv() * x.V.T * x.R
        )


@claim(
    "Lemma 3",
    "The map between N and T, and the determinant whose zeros are the outliers",
    Evidence.INSTANCES,
    r"N = T (I + z D T)^{-1}, \quad T = (I - z N D)^{-1} N",
    r"\det(B - z \Sigma^{-1}) = \det(B - z I) \det D \det(D^{-1} + z T)",
)
def lemma_3_matrices(setting: Setting) -> Iterator[Fact]:
    for x in instances():
        N, eye = x.V.T * x.G * x.V, sp.eye(2)
        yield Same("N", N, x.T * (eye + x.z * x.D * x.T).inv())
        yield Same("T", x.T, (eye - x.z * N * x.D).inv() * N)
        yield Same("determinant", x.R.det() / x.G.det(), x.D.det() * (x.D.inv() + x.z * x.T).det())
    spikes = sp.symbols("lambda_1:3")
    secular = sp.diag(*(spike.secular.subs(lambda_j, lam) for lam in spikes))
    yield Same("limit", secular.det(), sp.Mul(*(1 / lam - 1 / zeta for lam in spikes)))


@claim(
    "Lemmas 1 and 5",
    "The resolvent identity, and Sherman and Morrison's",
    Evidence.INSTANCES,
    r"R(z_1) - R(z_2) = (z_1 - z_2) R(z_1) R(z_2)",
    r"Q = Q_{(i)} - \frac{Q_{(i)} y y^{\top} Q_{(i)}}{1 + y^{\top} Q_{(i)} y}",
)
def resolvent_identities(setting: Setting) -> Iterator[Fact]:
    for x in instances():
        y, other = x.rows[0, :].T, x.resolvent(x.z - 1)
        yield Same("resolvent", x.R - other, x.R * other)
        updated = (x.R.inv() + y * y.T).inv()
        yield Same("rank one", updated, x.R - x.R * y * y.T * x.R / (1 + y.dot(x.R * y)))


@claim(
    "Lemmas 2 and 3",
    "Centring within classes is a projector",
    Evidence.INSTANCES,
    r"G_K^2 = G_K = G_K^{\top}, \quad \mathrm{rank}\, G_K = n - 2K",
)
def centring(setting: Setting) -> Iterator[Fact]:
    for sizes in ((2, 3, 4, 2), (1, 5, 2, 2, 3, 4)):
        G = sp.diag(*(sp.eye(size) - sp.ones(size) / size for size in sizes))
        yield Same("projector", G.T * G, G)
        yield Same("rank", G.rank(), sum(sizes) - len(sizes))


@claim(
    "Lemma 9",
    "Omega is a Gram matrix",
    Evidence.INSTANCES,
    r"\Omega^{E}_{k k'} = \langle h_k, N_K h_{k'} \rangle, \quad "
    r"h_k = \bar{\mu} - \sum_j b_{j,k} m_{j,k} g_{j,k}",
)
def lemma_9_gram(setting: Setting) -> Iterator[Fact]:
    scenario, m = built_in("heterogeneous"), heterogeneous.model
    size = scenario.frame + sum(scenario.spike_counts)
    fresh = (sp.eye(size)[:, axis] for axis in range(scenario.frame, size))

    def lifted(vector: tuple) -> sp.Matrix:
        return sp.Matrix([*vector, *[0] * (size - len(vector))])

    mu_bar, columns = lifted(scenario.mu_bar), []
    for k, domain in enumerate(scenario.domains, 1):
        h = mu_bar
        for j, v in enumerate(map(lifted, domain.directions), 1):
            a, b = (limit_value(entries[j, k], scenario) for entries in (m.a, m.b))
            h = h - b * mu_bar.dot(v) * (a * v + sp.sqrt(a * (1 - a)) * next(fresh))
        columns.append(h)
    target, H = scenario.domains[-1], sp.Matrix.hstack(*columns)
    V = sp.Matrix.hstack(*map(lifted, target.directions))
    N = sp.eye(size) + V * sp.diag(*target.spikes) * V.T
    yield Same("Gram", H.T * N * H, limit_value(heterogeneous.Omega, scenario))

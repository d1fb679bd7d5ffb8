"""One spike against the bulk: the residue calculation of Lemmas 1 and 3, step by step.

The overlap a_j is the residue of v'(z - S)^-1 v at the outlier. In the z-plane that function has a
square root, and SymPy's `residue` silently returns 0 for a lower spike. So we change to a variable
zeta in which everything is rational. Each step is an object of this module, in order.
"""

import sympy as sp

from .expressions.named import Definition

lambda_j = sp.Symbol("lambda_j", real=True)
gamma = sp.Symbol("gamma", positive=True)
z, zeta, stieltjes = sp.symbols("z zeta m")

marchenko_pastur = gamma * z * stieltjes**2 + (z + gamma - 1) * stieltjes + 1
"""Zero when m is the Stieltjes transform, at z, of the Marchenko-Pastur law with ratio gamma."""

stieltjes_of_zeta = -1 / (zeta + gamma)
"""The change of variable. The true branch, with m ~ -1/z at infinity, is |zeta|^2 > gamma."""


def _only_root(equation: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    numerator = sp.Poly(sp.fraction(sp.cancel(equation))[0], unknown)
    slope, constant = numerator.all_coeffs()
    return sp.factor(-constant / slope)


unknown_b, projector = sp.symbols("b P")
inverse_product = (1 + lambda_j * projector) * (1 - unknown_b * projector)
"""Sigma times its inverse, along one spike. It must be the identity."""

inverse_equation = sp.expand(inverse_product).subs(projector**2, projector).coeff(projector)
"""What multiplies P in that product, since P^2 = P. It must vanish."""

b_j = _only_root(inverse_equation, unknown_b)
"""Sigma^-1 = (I - sum b_j v_j v_j') / sigma^2."""

theta = sp.expand(_only_root(marchenko_pastur.subs(stieltjes, stieltjes_of_zeta), z))
"""z as a function of zeta."""

secular_in_z = 1 / b_j + z * stieltjes
"""The diagonal of D^-1 + z m(z) I in Woodbury's identity. It vanishes at an outlier."""

_in_zeta = {z: theta, stieltjes: stieltjes_of_zeta}
secular = secular_in_z.subs(_in_zeta)

pole = _only_root(secular, zeta)
theta_j = theta.subs(zeta, pole)
"""Lemma 3: the outlier eigenvalue over sigma^2, for lambda_j^2 > gamma."""

integrand_in_z = z * stieltjes**2 / secular_in_z / (1 + lambda_j)
"""v_j' (z - S)^-1 v_j by Woodbury's identity, less its part that has no pole at the outlier."""

integrand = sp.cancel(integrand_in_z.subs(_in_zeta) * theta.diff(zeta))
"""The same times dz / dzeta."""

without_pole = sp.factor(integrand * (zeta - pole))
_residue = sp.fraction(sp.factor(without_pole.subs(zeta, pole)))
a_j = sp.expand(_residue[0]) / _residue[1]
"""Lemma 1 and Theorem 1: the limit of (v_hat_j' v_j)^2, for lambda_j^2 > gamma of either sign."""

_root = sp.Dummy(positive=True)
_turning_points = sp.roots(sp.numer(sp.together(theta.diff(zeta))), zeta)
threshold = next(point for point in _turning_points if point.is_positive)
"""The |lambda| at which an outlier leaves the bulk: there theta turns."""

is_supercritical = lambda_j**2 > threshold**2

lower_edge, upper_edge = (
    sp.factor(theta.subs({zeta: side * _root, gamma: _root**2})).subs(_root, threshold)
    for side in (-1, 1)
)

overlap = sp.Piecewise((a_j, is_supercritical), (0, True))
"""a_j for any spike. At or below the threshold the sample eigenvector has forgotten v_j."""

location = sp.Piecewise((theta_j, is_supercritical), (upper_edge, lambda_j > 0), (lower_edge, True))
"""theta_j for any spike. At or below the threshold the eigenvalue sticks to the bulk's edge."""


def strength(eigenvalue: sp.Expr) -> sp.Expr:
    """The lambda_j whose outlier is `eigenvalue` (over sigma^2); zero inside the bulk."""
    _, linear, constant = sp.Poly(sp.expand(zeta * (theta - eigenvalue)), zeta).all_coeffs()
    middle = Definition("middle", (), -linear / 2)()
    spread = Definition("spread", (), sp.sqrt(middle**2 - constant))()
    above, below = eigenvalue > upper_edge, eigenvalue < lower_edge
    return sp.Piecewise((middle + spread, above), (middle - spread, below), (0, True))

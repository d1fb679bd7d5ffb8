"""One spike against any bulk: the residue calculation of `spike.py`, from kappa's equation.

Between vectors independent of S, (z - S)^-1 acts as (z - kappa Sigma)^-1. In the variable
zeta = z / kappa both kappa and z are explicit, and the spike t is a simple pole at zeta = t.
Eigenvalues are over sigma^2. Each step is an object of this module, in order.
"""

import sympy as sp

from .expressions.indices import N_BANDS, BandIndex
from .expressions.roots import Kappa
from .spike import gamma, z, zeta

kappa, t_j = sp.symbols("kappa t_j")
band = BandIndex.called("s", summed=True)
share, level = sp.IndexedBase("share")[band], sp.IndexedBase("level")[band]

((_left, _right),) = Kappa(1, band, N_BANDS, share, z, 0, gamma, -level).equations([kappa])
kappa_equation = sp.Eq(_left, _right, evaluate=False)
"""For z - S, which is S with the weight -1 and the shift z."""


def _solved_in_zeta() -> sp.Expr:
    (integral,) = kappa_equation.lhs.atoms(sp.Sum)
    summand = sp.factor(-kappa * integral.function.subs(z, kappa * zeta))
    unknown = sp.Dummy()
    linear = kappa_equation.lhs.xreplace({integral: -unknown / kappa}) - kappa_equation.rhs
    (found,) = sp.roots(linear, kappa)
    return found.xreplace({unknown: sp.Sum(summand, *integral.limits)})


kappa_of_zeta = _solved_in_zeta()
"""After the change of variable z = kappa zeta."""

theta = zeta * kappa_of_zeta
"""z as a function of zeta."""

along_spike = 1 / (z - kappa * t_j)
"""v_j' (z - S)^-1 v_j, for the spike t_j = 1 + lambda_j."""

(pole,) = sp.roots((1 / along_spike).subs(z, kappa * zeta), zeta)
theta_j = theta.subs(zeta, pole)
"""The outlier eigenvalue, if `slope` is positive at the pole."""


def _slope() -> sp.Expr:
    """d theta / d zeta, differentiated under the integral."""
    (integral,) = kappa_of_zeta.atoms(sp.Sum)
    summand = sp.factor((zeta * integral.function).diff(zeta))
    sign, summand = summand.as_coeff_Mul()
    return kappa_of_zeta.xreplace({integral: sign * sp.Sum(summand, *integral.limits)})


slope = _slope()

_dz = sp.Dummy()
_residue = sp.cancel(along_spike.subs(z, kappa * zeta) * _dz * (zeta - pole))
a_j = _residue.xreplace({_dz: slope, kappa: kappa_of_zeta}).subs(zeta, pole)
"""The residue of `along_spike` dz at the pole, which is t theta'(t) / theta(t)."""

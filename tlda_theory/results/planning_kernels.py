"""What `forecast` computes with: ridge rules on a pooled covariance with any spectrum."""

import sympy as sp

from ..codegen.function import Kernel
from ..derivations.limits import limit
from ..expressions.named import Named
from ..model.definition import Model
from ..model.forms import trace

_rho, _other, _rho_star, _eigenvalue = sp.symbols("rho other rho_star eigenvalue", positive=True)
_m = Model(spikes=(0, 0), covariance="pooled", bulk="general")
_S, _Sigma, _mu = _m.S[_m.K], _m.Sigma[_m.K], _m.mu_bar
_Q = (_S + _rho * _m.I).inv()


def _ridge_limits() -> list[sp.Expr]:
    forms = [
        _mu.T @ _Q @ _mu,
        _mu.T @ _Q @ _Sigma @ _Q @ _mu,
        trace(_Sigma @ _Q @ _Sigma @ _Q) / _m.p,
        _rho * trace(_S @ _Q @ _Q) / _m.p,
    ]
    return [limit(form) for form in forms]


def _fitted_share() -> sp.Expr:
    """The integrand of the limit of tr(SQ) / p, with the effective ridge as a free symbol."""
    integral = limit(trace(_S @ _Q) / _m.p).body
    (band,), (effective_ridge,) = integral.variables, integral.function.atoms(Named)
    one_band = {_m.level[band, _m.K]: _eigenvalue, _m.share[band]: 1, _m.sigma2[_m.K]: 1}
    return integral.function.xreplace({effective_ridge: _rho_star}).xreplace(one_band)


KERNELS = [
    Kernel(
        "ridge_limits",
        "mu'Q mu, mu'Q Sigma Q mu, tr(Q Sigma Q Sigma) / p and rho tr(S Q^2) / p, for a ridge Q.",
        _ridge_limits(),
    ),
    Kernel(
        "fitted_share",
        "v'SQv for a unit eigenvector v of Sigma, at the effective ridge `rho_star`.",
        [_fitted_share()],
    ),
    Kernel(
        "shared_noise",
        "tr(Q Sigma Q' Sigma) / p for two ridges: how the noise in two signals varies together.",
        [limit(trace(_Q @ _Sigma @ (_S + _other * _m.I).inv() @ _Sigma) / _m.p)],
    ),
]

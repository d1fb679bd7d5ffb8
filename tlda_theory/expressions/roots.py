"""The two implicit roots of the theory: a resolvent's kappa, and the edge of a bulk.

A root has the arguments (position, band, n_bands, share, *columns). The share and the columns are
expressions in the index `band`, which the root binds. It prints as its equations, differentiates
implicitly, and gets its number from a routine in `runtime/roots.py`.
"""

from cmath import isfinite
from decimal import Context, Decimal, localcontext
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, ClassVar

import sympy as sp
from mpmath.libmp import prec_to_dps
from sympy.printing.printer import Printer

from .conditions import Invertible, WhereReal, for_all
from .indices import ModelSymbol
from .linear import solution
from .named import subscripted_name
from .sympy_hooks import Implicit, superscript
from .tree import rename, summed, symbols_in

RUNTIME = "tlda_numeric.runtime"  # it needs NumPy, so it is loaded only once a number is wanted


class Root(Implicit):
    """One unknown of a system of equations whose coefficients are integrals over the bands."""

    routine: ClassVar[str]
    label: ClassVar[str]
    letter: ClassVar[str]

    def __new__(cls, *args: Any) -> sp.Expr:
        self = super().__new__(cls, *map(sp.sympify, args))
        if any(column in (sp.nan, sp.zoo) for column in self.columns):
            return sp.nan
        return self.body if self.is_settled else self

    @property
    def is_settled(self) -> bool:
        """Whether the closed form is as plain as the root itself."""
        return self.n_bands == 1 and self.is_number and self.closed_form is not None

    @property
    def position(self) -> sp.Expr:
        return self.args[0]

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return (self.args[1],)

    @property
    def n_bands(self) -> sp.Expr:
        return self.args[2]

    @property
    def columns(self) -> tuple[sp.Expr, ...]:
        """The share, and then the other arguments of the routine."""
        return self.args[3:]

    @property
    def count(self) -> int:
        """The number of unknowns."""
        return 1

    @property
    def closed_form(self) -> sp.Expr | None:
        return None

    @property
    def plain_form(self) -> sp.Expr | None:
        """The closed form to print, which relies on the signs that its symbols were given."""
        return self.closed_form

    @property
    def stable_form(self) -> sp.Expr | None:
        """The closed form, arranged so that it loses no digits in floating point."""
        return self.closed_form

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        """The left and right side of each equation."""
        raise NotImplementedError

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        """What tells this root from the other solutions of its equations."""
        raise NotImplementedError

    def mean(self, function: sp.Expr) -> sp.Expr:
        """The integral of a function of the band against the spectral distribution."""
        (band,) = self.variables
        weighted = self.columns[0] * function
        if self.n_bands == 1:
            return rename(weighted, {band: sp.S.One})
        return summed(weighted, ((band, self.n_bands),))

    def all_named(self) -> list[sp.Expr]:
        """Each unknown, under its name unless it is plain."""
        found = []
        for position in range(1, self.count + 1):
            root = self.func(position, *self.args[1:])
            if isinstance(root, Root):
                root = subscripted_name(self.label, root, self.letter, *self.owner(position))
            found.append(root)
        return found

    def owner(self, position: int) -> tuple[sp.Expr, ...]:
        """The domain that an unknown belongs to, if that shows."""
        return ()

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        """From F(x, t) = 0: (dF/dx) x' = -dF/dt."""
        unknowns = [sp.Dummy() for _ in range(self.count)]
        residuals = [left - right for left, right in self.equations(unknowns)]
        at_root = dict(zip(unknowns, self.all_named()))
        slopes = sp.Matrix([[x.diff(unknown) for unknown in unknowns] for x in residuals])
        changes = sp.Matrix([-x.diff(symbol) for x in residuals])
        return solution(slopes.xreplace(at_root), changes.xreplace(at_root))[self.position - 1]

    def as_kappa(self) -> "Kappa":
        """For a root that has the columns of `Kappa`."""
        return sp.Expr.__new__(Kappa, *self.args)

    def table(self) -> tuple[tuple[sp.Expr, ...], ...]:
        """Each column's value in each band."""
        bands = [{self.variables[0]: sp.Integer(n)} for n in range(1, self.n_bands + 1)]
        return tuple(tuple(rename(column, at) for at in bands) for column in self.columns)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if not self.is_number:
            return None
        return solved(self.routine, self.table(), prec_to_dps(prec) + 1)[self.position - 1]

    def _code(self, printer: Printer, *unused: Any, **settings: Any) -> str:
        if self.closed_form is not None or not self.n_bands.is_Integer:
            return super()._code(printer)
        routine = printer._module_format(f"{RUNTIME}.roots.{self.routine}")
        stacked = printer._module_format(f"{RUNTIME}.arrays.stacked")
        rows = (", ".join(map(printer._print, column)) for column in self.table())
        columns = ", ".join(f"{stacked}(({self.n_bands},), {row})" for row in rows)
        return f"{routine}({columns})[..., {self.position - 1}]"

    _pythoncode = _numpycode = _lambdacode = _code

    def _sympystr(self, printer: Printer) -> str:
        if self.closed_form is not None:
            return f"({printer._print(self.plain_form)})"
        unknowns = [sp.Symbol(f"x{n}") for n in range(1, self.count + 1)]
        equations = ", ".join(f"{left} = {right}" for left, right in self.equations(unknowns))
        return f"root(x{self.position}: {equations})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        if self.closed_form is not None:
            return rf"\left({printer._print(self.plain_form)}\right)" + superscript(exp)
        unknowns = [sp.Symbol(f"x_{n}") for n in range(1, self.count + 1)]
        equations = (sp.Eq(*sides, evaluate=False) for sides in self.equations(unknowns))
        shown = r",\; ".join(map(printer._print, (*equations, self.branch(unknowns))))
        return rf"\left[x_{{{self.position}}} : {shown}\right]" + superscript(exp)


@lru_cache(maxsize=1 << 10)
def solved(routine: str, table: tuple[tuple[sp.Expr, ...], ...], digits: int) -> list[sp.Expr]:
    """All unknowns to `digits` digits, for columns of numbers; NaN if there is no such root."""
    runtime = import_module(f"{RUNTIME}.roots")
    working = 2 * digits  # a root near a double one has half the digits of its equation
    numbers = [[entry.evalf(working) for entry in column] for column in table]
    if not all(entry.is_number and entry.is_finite for column in numbers for entry in column):
        return [sp.nan] * len(table)
    if not all(entry.is_Number for column in numbers for entry in column):
        roots = getattr(runtime, routine)(*([complex(x) for x in column] for column in numbers))
        return [from_float(root) for root in roots]
    with localcontext(Context(working, traps=[])):
        columns = ([Decimal(str(entry)) for entry in column] for column in numbers)
        roots = getattr(runtime, routine)(*columns)
    return [sp.Float(str(root), digits) if root.is_finite() else sp.nan for root in roots]


def from_float(number: complex) -> sp.Expr:
    """A real or complex float as a SymPy number; NaN unless it is finite."""
    number = complex(number)
    return sp.Float(number.real) + sp.I * sp.Float(number.imag) if isfinite(number) else sp.nan


class Kappa(Root):
    """The kappa_k with which sum_k S_k + shift acts as sum_k kappa_k Sigma_k + shift.

    The columns are (share, shift, wide, gamma_1, scale_1, gamma_2, scale_2, ...), where scale_k is
    the eigenvalue of Sigma_k times the weight of S_k. `wide` is 0, except for the pseudo-inverse
    of a singular sum: then kappa is divided by the vanishing ridge, and `wide` and `shift` are 1.
    """

    routine, label, letter = "kappa_roots", "kappa", r"\kappa"
    has_positive_weight = False

    @property
    def count(self) -> int:
        return (len(self.columns) - 3) // 2

    @property
    def is_settled(self) -> bool:
        _, shift, wide = self.columns[:3]
        is_plain = shift == wide or self.columns[-1] == 0
        return super().is_settled or (is_plain and self.closed_form is not None)

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        _, shift, wide, *samples = self.columns
        gammas, scales = samples[::2], samples[1::2]
        resolvent = 1 / (shift + sum(x * scale for x, scale in zip(unknowns, scales)))
        return [
            ((1 - wide) * x + gamma * x * self.mean(scale * resolvent), sp.S.One)
            for x, gamma, scale in zip(unknowns, gammas, scales)
        ]

    def owner(self, position: int) -> tuple[sp.Expr, ...]:
        return tuple(getattr(self.columns[1 + 2 * position], "indices", ()))

    @property
    def is_definite(self) -> bool:
        return all(column.is_nonnegative for column in (self.columns[1], *self.columns[4::2]))

    @property
    def has_effective_ridge(self) -> bool:
        """Whether it is the root of one sample, plus a multiple of the identity."""
        _, shift, _, _, scale = self.columns[:5]
        is_scalar = self.variables[0] not in symbols_in(shift)
        return self.count == 1 and is_scalar and shift != 0 and bool(scale.is_nonzero)

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        _, shift, _, *samples = self.columns
        gammas, scales = samples[::2], samples[1::2]
        if self.is_definite:
            return sp.And(*(sp.Gt(x, 0, evaluate=False) for x in unknowns))
        resolvent = 1 / (shift + sum(x * scale for x, scale in zip(unknowns, scales)))
        slopes = [
            [gamma * x**2 * self.mean(scale * other * resolvent**2) for other in scales]
            for x, gamma, scale in zip(unknowns, gammas, scales)
        ]
        radius = sp.Function("radius")(sp.ImmutableMatrix(slopes)) if scales[1:] else slopes[0][0]
        return sp.Lt(radius, 1, evaluate=False)

    @cached_property
    def closed_form(self) -> sp.Expr | None:
        """It is on the right branch whatever is put for a user's symbol, as by `lambdify`."""
        is_settled = all(isinstance(x, ModelSymbol) for x in self._centre.atoms(sp.Symbol))
        return self._solved(trusts_signs=is_settled)

    @cached_property
    def plain_form(self) -> sp.Expr | None:
        return self._solved(trusts_signs=True)

    def _solved(self, trusts_signs: bool) -> sp.Expr | None:
        if self.count == 1 and self.columns[1] == self.columns[2] == 0:  # on any bulk
            return self._without_ridge()
        if self.count > 1 or self.n_bands != 1 or self.variables[0] in symbols_in(self.columns[-1]):
            return None
        _, shift, wide, gamma, scale = self.columns
        if shift == wide:
            return (1 - wide) * (1 - gamma) + wide / (scale * (gamma - 1))
        if scale == 0:
            return sp.S.One
        linear, root = self._linear, self._signed_root(trusts_signs)
        if root.is_number and not root.is_real and shift.is_real and scale.is_real:
            return sp.nan
        if scale.is_nonzero or self.has_positive_weight:
            return (root - linear) / (2 * scale)
        # The same root, in a form that stays finite as the weight of S vanishes.
        return 1 / (1 + 2 * gamma * scale / (2 * shift - linear + root))

    def _without_ridge(self) -> sp.Expr:
        return 1 - self.columns[3]

    @property
    def stable_form(self) -> sp.Expr | None:
        if self.closed_form is None:
            return None
        linear, root = self._linear, self._signed_root(trusts_signs=True)
        by_sum, by_difference = self._from(root + linear, root - linear)
        has_one_sign = sp.Gt(linear * root, 0, evaluate=False)
        return sp.Piecewise((by_sum, has_one_sign), (by_difference, True), evaluate=False)

    def _from(self, total: sp.Expr, difference: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """This root from the discriminant's root plus b, and from that root minus b."""
        return 2 * self.columns[1] / total, difference / (2 * self.columns[4])

    @property
    def _linear(self) -> sp.Expr:
        """The b in scale kappa^2 + b kappa = shift."""
        _, shift, _, gamma, scale = self.columns
        return shift + scale * gamma - scale

    @property
    def _centre(self) -> sp.Expr:
        """The middle of the spectrum of the operator that is inverted."""
        _, shift, _, gamma, scale = self.columns[:5]
        return shift + scale * gamma + scale

    def _signed_root(self, trusts_signs: bool) -> sp.Expr:
        """Of the discriminant: positive if -shift is below the spectrum, and negative above it."""
        _, shift, _, gamma, scale = self.columns
        centre = self._centre
        if trusts_signs and (centre.is_positive or centre.is_negative):
            return sp.sign(centre) * sp.sqrt(self._linear**2 + 4 * scale * shift)
        return centre * sp.sqrt(1 - 4 * gamma * scale**2 / centre**2)

    @property
    def is_regular(self) -> sp.Basic:
        """For a root with a closed form: that the operator has a bounded inverse."""
        _, shift, _, gamma, scale = self.columns
        gap = WhereReal(self._linear**2 + 4 * scale * shift, shift, scale)
        return sp.And(gap > 0, sp.Or(sp.Ne(shift, 0), gamma < 1))


class RidgeKappa(Kappa):
    """The same for a positive ridge and weight, with which a result needs no condition.

    So the root itself brings the condition if the ridge is later set to 0.
    """

    has_positive_weight = True

    def _without_ridge(self) -> sp.Expr:
        return super()._without_ridge() * Invertible((1, self.columns[3] < 1))


class EffectiveRidge(Kappa):
    """The rho* = shift / kappa with which (S + shift)^-1 acts as (Sigma + rho*)^-1 / kappa."""

    routine, label, letter = "effective_ridge", "rho_star", r"\rho^{*}"

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        _, shift, wide, gamma, scale = self.columns
        used = gamma * self.mean(scale / (scale + unknowns[0]))
        return [(used, sp.S.One) if wide == 1 else (unknowns[0] * (1 - used), (1 - wide) * shift)]

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        *_, gamma, scale = self.columns
        if self.is_definite:
            return sp.Gt(unknowns[0], 0, evaluate=False)
        return sp.Lt(gamma * self.mean((scale / (scale + unknowns[0])) ** 2), 1, evaluate=False)

    def _solved(self, trusts_signs: bool) -> sp.Expr | None:
        _, shift, wide, gamma, _ = self.columns
        if shift == 0:
            return Invertible((0, gamma < 1))
        if (kappa := super()._solved(trusts_signs)) is None or wide != 0 or kappa is sp.nan:
            return None if kappa is None else shift / kappa
        total = self._linear + self._signed_root(trusts_signs)
        return sp.Mul(sp.S.Half, total, evaluate=not total.is_Add)

    def _from(self, total: sp.Expr, difference: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        return total / 2, 2 * self.columns[1] * self.columns[4] / difference


class BulkResolvent(Root):
    """The g with which an inverse acts on a white bulk: 1 / (shift + sum_k kappa_k scale_k).

    It has the columns of `Kappa`, and one equation in place of one for each sample.
    """

    routine, label, letter = "resolvent_root", "g", "g"

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        (g,), (_, shift, wide, *samples) = unknowns, self.columns
        pairs = zip(samples[::2], samples[1::2])
        return [(g * (shift + sum(x / (1 - wide + gamma * x * g) for gamma, x in pairs)), sp.S.One)]

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        (g,), (_, shift, wide, *samples) = unknowns, self.columns
        if all(column.is_nonnegative for column in (shift, *samples)):
            return sp.Gt(g, 0, evaluate=False)
        pairs = zip(samples[::2], samples[1::2])
        slope = sum(gamma * (x * g / (1 - wide + gamma * x * g)) ** 2 for gamma, x in pairs)
        return sp.Lt(slope, 1, evaluate=False)


class Edge(Root):
    """The t beyond all levels at which theta(t) turns, so that theta(t) is an edge of the bulk.

    The columns are (share, level, gamma, side), where `side` is positive for the upper edge.
    """

    routine, label, letter = "edge_root", "zeta_edge", r"\zeta^{\mathrm{edge}}"

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        _, level, gamma, _ = self.columns
        return [(gamma * self.mean(level**2 / (unknowns[0] - level) ** 2), sp.S.One)]

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        _, level, _, side = self.columns
        return for_all(sp.Gt(side * (unknowns[0] - level), 0, evaluate=False), symbols_in(side))

"""Write an array expression as NumPy source. SymPy's printer places the brackets."""

from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ..expressions.indices import Index
from ..expressions.tree import outline
from ..refusal import Refusal
from .arrays import Axes, Call, Infix, OnAxes, Slice, einsum_letters

_LARGEST_EXACT_INTEGER = 2**53
_MODULES = {"numpy": "np", "scipy": "np", "scipy.special": "special", "scipy.constants": "np"}


class ArrayPrinter(SciPyPrinter):
    """With `any_arithmetic`, no constant is a Python float, so the code can run on decimals."""

    printmethod = "_array_code"  # the nodes' own `_numpycode` is for `lambdify`

    def __init__(self, any_arithmetic: bool) -> None:
        super().__init__({"strict": True})
        self._any_arithmetic = any_arithmetic
        self._axes: Axes = ()

    def on_axes(self, expr: sp.Expr, axes: Axes) -> str:
        """Source for an array that broadcasts against one with these trailing axes."""
        outer, self._axes = self._axes, axes
        try:
            return str(self._print(expr))
        finally:
            self._axes = outer

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        """SymPy's own order has ties, which fall differently in each process."""
        return sorted(
            sp.Add.make_args(expr),
            key=lambda x: (bool(x.as_coeff_Mul()[0].is_negative), outline(x)),
        )

    def terms(self, expr: sp.Expr, axes: Axes) -> list[str]:
        return [self.on_axes(term, axes) for term in self._as_ordered_terms(expr)]

    def _print_Slice(self, node: Slice) -> str:
        own = [subscript for subscript in node.subscripts if isinstance(subscript, Index)]
        wanted = [axis for axis in self._axes if axis in own]
        if not (own or node.variable.is_batched):
            return _subscripted(node.variable.name, list(map(str, node.subscripts)))
        selection = [":" if isinstance(x, Index) else str(x) for x in node.subscripts]
        spread = [":" if axis in own else "None" for axis in self._axes]
        if own == wanted:
            return _subscripted(node.variable.name, _merged(selection, spread))
        letter = einsum_letters(own)
        before, after = ("".join(map(letter.__getitem__, axes)) for axes in (own, wanted))
        selected = _subscripted(node.variable.name, selection)
        return _subscripted(f'np.einsum("...{before}->...{after}", {selected})', spread)

    def _print_Call(self, node: Call) -> str:
        if node.args[0].name == "np.float64" and not self._any_arithmetic:
            return str(node.args[1])
        return f"{node.args[0]}({', '.join(self.arguments(node, self._axes))})"

    def _print_Infix(self, node: Call) -> str:
        return "(" + f" {node.args[0]} ".join(self.arguments(node, self._axes)) + ")"

    def arguments(self, node: Call, axes: Axes) -> list[str]:
        function, *arguments = node.args

        def text(argument: sp.Basic) -> str:
            if isinstance(argument, Str):
                return str(argument.name)
            # NumPy would make an integer array of two integers, and that has no negative powers.
            if function.name == "np.where" and argument.is_Integer and abs(argument) < 10**15:
                return f"{argument}.0"
            shown = self.on_axes(argument, axes)
            return shown[1:-1] if isinstance(argument, Infix) and type(node) is Call else shown

        return list(map(text, arguments))

    def _print_OnAxes(self, node: OnAxes) -> str:
        return self.on_axes(node.args[0], node.args[1:])

    def _print_Integer(self, number: sp.Integer) -> str:
        return str(number) if abs(number) <= _LARGEST_EXACT_INTEGER else f'np.float64("{number}")'

    def _print_Rational(self, number: sp.Rational) -> str:
        top, bottom = (self._print_Integer(sp.Integer(x)) for x in (number.p, number.q))
        is_python = self._any_arithmetic and not top.startswith("np")
        return f"np.float64({top})/{bottom}" if is_python else f"{top}/{bottom}"

    _print_Half = _print_Rational

    def _print_Float(self, number: sp.Float) -> str:
        return f'np.float64("{number if number._prec > 53 else float(number)}")'

    def _print_Mul(self, expr: sp.Mul) -> str:
        return str(StrPrinter._print_Mul(self, expr))

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        base, power = expr.args
        if power.is_Number and power < 0:
            return f"1/{self.parenthesize(sp.Pow(base, -power), PRECEDENCE['Mul'], strict=False)}"
        if power is sp.S.Half:
            return f"np.sqrt({self._print(base)})"
        sides = (self.parenthesize(side, PRECEDENCE["Pow"], strict=False) for side in expr.args)
        return "**".join(sides)

    def _print_Phi(self, expr: sp.Expr) -> str:
        return f"special.ndtr({self._print(expr.args[0])})"

    def _print_Max(self, expr: sp.Expr) -> str:
        function = "np.maximum" if expr.func is sp.Max else "np.minimum"
        text, *rest = sorted(map(self._print, expr.args))
        for other in rest:
            text = f"{function}({text}, {other})"
        return text

    _print_Min = _print_Max

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"np.abs({self._print(expr.args[0])})"

    def _print_Mod(self, expr: sp.Expr) -> str:
        return "np.mod({}, {})".format(*map(self._print, expr.args))

    def _print_Heaviside(self, expr: sp.Expr) -> str:
        return "np.heaviside({}, {})".format(*map(self._print, expr.args))

    def _print_re(self, expr: sp.Expr) -> str:
        function = {sp.re: "real", sp.im: "imag", sp.conjugate: "conj"}[expr.func]
        return f"np.{function}({self._print(expr.args[0])})"

    _print_im = _print_conjugate = _print_re

    def _print_ImaginaryUnit(self, expr: sp.Expr) -> str:
        return "1j"

    def _module_format(self, fqn: str, register: bool = True) -> str:
        module, _, name = fqn.rpartition(".")
        if module not in _MODULES:
            raise Refusal(f"NumPy and SciPy have no counterpart for {name}")
        return f"{_MODULES[module]}.{name}"

    def _print_not_supported(self, expr: Any) -> str:
        raise Refusal(f"NumPy and SciPy have no counterpart for {type(expr).__name__}")


def _merged(selection: list[str], spread: list[str]) -> list[str]:
    """One subscript that both selects positions, and adds the axes that the array lacks."""
    merged, unplaced = [], list(spread)
    for item in selection:
        while item == ":" and unplaced.pop(0) == "None":
            merged.append("None")
        merged.append(item)
    return merged + unplaced


def _subscripted(array: str, subscripts: list[str]) -> str:
    return array if set(subscripts) <= {":"} else f"{array}[..., {', '.join(subscripts)}]"

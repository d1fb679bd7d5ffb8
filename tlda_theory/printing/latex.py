"""LaTeX to paste: long formulas break across lines, and every name is defined below them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import sympy as sp

from ..expressions.conditions import Provided, unguarded
from ..expressions.indices import shown
from ..expressions.named import Definition, Named, definitions, may_be_complex
from ..expressions.roots import EffectiveRidge, Kappa, Root
from ..model.forms import Row
from ..refusal import Refusal
from .alphabet import PLAIN, Style
from .lines import LINE_WIDTH, broken, width
from .scalars import PaperPrinter

Equation = tuple[Any, Any]
"""A left side, as LaTeX or an object to print, and a right side."""
Line = tuple[str, str]
"""What stands left of the alignment point, and what stands right of it."""

_ALIGNED_WIDTH = 7.0  # the room that the left sides have beside LINE_WIDTH


class Statement(NamedTuple):
    """One equation as LaTeX, before it is broken into lines."""

    left: str
    sign: str
    right: str


def formula(expr: sp.Basic) -> str:
    """`expr` on one line, with its names left undefined."""
    return PaperPrinter(expr).line(expr)


def latex(expr: object, names: Mapping[Any, str] | None = None, p_over_n: bool = False) -> str:
    r"""Any expression, form, rule or derivation, in the paper's notation, for math mode.

    Parameters
    ----------
    expr : sympy.Expr, matrix, form, LinearRule, Derivation or SecondOrder
    names : dict, optional
        Your own LaTeX for a symbol, a whole family or a named quantity, as in
        `{rho: r"\lambda", m.gamma: "c", "rho_star": r"\kappa"}`. Indices are added as subscripts.
    p_over_n : bool
        Whether to write p/n for gamma.

    Returns
    -------
    str
        A short formula as it is. A long one, or one with named intermediates, as an `aligned`
        block that defines each name. It needs the packages amsmath and amssymb.

    Raises
    ------
    Refusal
        If `expr` is none of these, or `names` has something that it does not hold.

    Examples
    --------
    >>> from tlda_theory import b_j
    >>> print(latex(b_j))
    \frac{\lambda_{j}}{1 + \lambda_{j}}
    """
    letters = {_name_of(key): letter for key, letter in (names or {}).items()}
    if isinstance(expr, Row):
        return rf"\left({latex(expr.vector, names, p_over_n)}\right)^{{\top}}"
    if not (hasattr(expr, "equations") or isinstance(expr, sp.Basic | sp.MatrixBase | Real)):
        raise Refusal(f"latex takes an expression, a form, a rule or a derivation; got {expr!r}")
    equations = (
        expr.equations()
        if hasattr(expr, "equations") and not isinstance(expr, Root)
        else [("", expr)]
    )
    relation = getattr(expr, "relation", "=")
    found = lines(equations, relation, Style(letters, p_over_n), explains_measures=True)
    is_one_line = len(found) == 1 and not hasattr(expr, "equations")
    return " ".join(found[0]).strip() if is_one_line else aligned(found)


def _name_of(key: Any) -> str:
    if isinstance(key, Named):
        return str(key.definition.name)
    if shown(getattr(key, "indices", ())):
        raise Refusal(f"names takes a whole family, such as {key.base}, and not its entry {key}")
    return str(getattr(key, "name", key))


def aligned(found: Iterable[Line], environment: str = "aligned") -> str:
    body = " \\\\\n".join(f"{left} &{right}".strip() for left, right in found)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def lines(
    equations: Sequence[Equation],
    relation: str = "=",
    style: Style = PLAIN,
    explains_measures: bool = False,
) -> list[Line]:
    """The equations, and under them the definitions that they rest on."""
    equations = [(left, sp.sympify(right, strict=True)) for left, right in equations]
    sides = [side for equation in equations for side in equation if isinstance(side, sp.Basic)]
    own = {right.definition for left, right in equations if _is_definition(left, right)}
    stated = [(x[1], x[1].body) if _is_definition(*x) else x for x in equations]
    names = defined_under(*sides)
    printer = PaperPrinter(*sides, *(name.entry for name in names), style=style)
    found = block(printer, stated, relation, [name for name in names if name not in own])
    legend = printer.legend(*sides) if explains_measures else []
    return found + [(letter, rf": \;{text}") for letter, text in zip("HM", legend)]


def defined_under(*roots: sp.Basic) -> list[Definition]:
    """The names under the roots. One unknown of a system brings the others along."""
    systems = (name.body for name in definitions(*roots) if isinstance(name.body, Root))
    return definitions(*(x for root in systems if root.count > 1 for x in root.all_named()), *roots)


def block(
    printer: PaperPrinter, equations: Sequence[Equation], relation: str, names: Sequence[Definition]
) -> list[Line]:
    """Equations and then definitions, outermost first. They align if all left sides are short."""
    shared = _shared_guards(equations)
    if shared:
        equations = [(left, unguarded(x)[0] if _guards(x) else x) for left, x in equations]
    rows = [row for equation in equations for row in _statements(printer, *equation, relation)]
    rows += [Statement("", "", printer.condition([x.test for x in shared]))] if shared else []
    for name in names[::-1]:
        rows += _statements(printer, name.entry, _shown_body(name, names), "=")
    align = all(width(row.left) <= _ALIGNED_WIDTH for row in rows)
    found = []
    for left, sign, right in rows:
        if align or not left:
            first, *rest = broken(right)
            found.append((left, f"{sign} {first}" if left else f" {first}"))
        else:
            first, *rest = broken(left, f" {sign} {right}", room=LINE_WIDTH + _ALIGNED_WIDTH)
            found.append(("", f" {first}"))
        found += [("", rf"\quad {{}}{line}") for line in rest]
    return found


def _shown_body(name: Definition, names: Sequence[Definition]) -> sp.Expr:
    """Beside its effective ridge, kappa needs no equation of its own."""
    for ridge in (other for other in names if isinstance(other.body, EffectiveRidge)):
        if isinstance(name.body, Kappa) and ridge is not name and ridge.body.args == name.body.args:
            return name.body.columns[1] / ridge.entry
    return name.body


def _guards(right: Any) -> tuple[sp.Expr, ...]:
    return tuple(unguarded(right)[1]) if isinstance(right, sp.Expr) else ()


def _shared_guards(equations: Sequence[Equation]) -> tuple[sp.Expr, ...]:
    """The conditions, if several equations have them and all have the same, to be stated once."""
    found = [guards for _, right in equations if (guards := _guards(right))]
    return found[0] if len(found) > 1 and len(set(found)) == 1 else ()


def _is_definition(left: Any, right: Any) -> bool:
    """A name with no left side stands for its own definition."""
    return left == "" and isinstance(right, Named)


def _statements(printer: PaperPrinter, left: Any, right: Any, sign: str) -> list[Statement]:
    """A root is stated by its equation; a wide matrix, or cases, take a row each."""
    sides = [side for side in (left, right) if isinstance(side, sp.Basic)]
    head = left if isinstance(left, str) else printer.line(left, *sides)
    if isinstance(right, Root) and right.closed_form is None and isinstance(left, Named):
        unknowns = right.all_named()
        unknowns[right.position - 1] = left
        equation, value = right.equations(unknowns)[right.position - 1]
        solves = f"{printer.line(equation, *sides)} = {printer.line(value)}"
        rows = [Statement(head, ":", rf"\;{solves}")]
        return rows + _which_root(printer, right, unknowns) if right.position == 1 else rows
    if isinstance(right, sp.MatrixBase) and _is_wide(printer, right):
        label, rows = head or r"\cdot", []
        for row, column in product(range(right.rows), range(right.cols)):
            at = f"{row + 1},{column + 1}" if right.cols > 1 else row + 1
            rows += _statements(printer, f"({label})_{{{at}}}", right[row, column], sign)
        return rows
    value, guards = unguarded(right) if isinstance(right, sp.Expr) else (right, [])
    is_cases = isinstance(value, sp.Piecewise) and not isinstance(value, Provided)
    shared = [guard.test for guard in guards]
    rows = []
    for case, test in value.args if is_cases else [(value, sp.true)]:
        tests = ([] if test is sp.true else [test]) if is_cases else shared
        condition = printer.condition(tests, *sides) or r"\text{otherwise}" * is_cases
        text = printer.line(case, *sides) + (rf" \;\quad {condition}" if condition else "")
        rows.append(Statement(head, sign, text))
    if is_cases and shared:
        rows.append(
            Statement("", "", printer.condition(shared, *sides).replace("if", "in each case if", 1))
        )
    return rows


def _which_root(printer: PaperPrinter, root: Root, unknowns: list[sp.Expr]) -> list[Statement]:
    branch = root.branch(unknowns)
    tests = branch.args if isinstance(branch, sp.And) else (branch,)
    rows = [r"\text{for the root with } " + r",\; ".join(map(printer.line, tests))]
    if isinstance(branch, sp.Lt) and may_be_complex(root):
        rows.append(r"\text{on the real axis, and continued analytically off it}")
    if isinstance(branch, sp.Lt):
        rows.append(r"\text{which exists if 0 is outside the spectrum of what is inverted}")
    return [Statement("", "", row) for row in rows]


def _is_wide(printer: PaperPrinter, matrix: sp.MatrixBase) -> bool:
    widest = max((width(printer.line(entry)) + 2 for entry in matrix), default=0)
    return bool(matrix.cols * widest > LINE_WIDTH)

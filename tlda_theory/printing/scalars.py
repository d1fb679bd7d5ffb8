"""SymPy's LaTeX printer, taught the paper's notation and order of terms."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

from .. import spike
from ..expressions.conditions import Provided, WhereReal
from ..expressions.families import Member, filled
from ..expressions.functions import Indicator, Phi
from ..expressions.indices import BASE_BAND, N_BANDS, BandIndex, Index, K, ModelSymbol
from ..expressions.linear import Solve, SolveOverDomains
from ..expressions.matrices import MatrixFunction, is_matrix, matrix_latex
from ..expressions.named import Named, all_nodes
from ..expressions.roots import Root
from ..expressions.tree import nodes, outline
from ..model import parameters
from ..model.forms import ScalarForm, Written
from ..model.notation import LATEX, Writer
from .alphabet import PLAIN, Alphabet, Style
from .lines import LINE_WIDTH, width

_ORDER = (
    *("w", "mu_norm2", "lam", "b", "a", "alpha2", "tau", "Delta", "gamma", "sigma2"),
    *("", "R", "m"),
)
"""The order of the factors of a product, as in the paper; "" stands for all others."""
_CONSTANTS = (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)
_SELF_PRINTING = Provided | Indicator | MatrixFunction | sp.NumberSymbol
_FORMS = ScalarForm | MatrixFunction
_MEASURES = {parameters.share: "H", parameters.signal: "M"}
_LONG = 0.7 * LINE_WIDTH  # anything wider must stay outside braces, where lines can break


class PaperPrinter(LatexPrinter):
    """Prints `roots` and the definitions under them, giving distinct things distinct letters."""

    printmethod = "_paper"  # the nodes' own `_latex` is for SymPy's printer

    def __init__(self, *roots: sp.Basic, style: Style = PLAIN) -> None:
        super().__init__()
        self._alphabet = Alphabet(*roots, style=style)
        self._letters: dict[sp.Basic, Index] = {}
        self._texts: dict[sp.Basic, str] = {}

    def line(self, expr: sp.Basic, *beside: sp.Basic) -> str:
        """One formula; the indices in it, and in what stands beside it, get distinct letters."""
        symbols = [node for node in nodes(*beside, expr) if node.is_Symbol]
        summed = [x for x in symbols if isinstance(x, Index) and x.is_summed]
        taken = {symbol.name for symbol in symbols if symbol not in summed}
        kept = [x for x in summed if x.name in x.letters and x.name not in taken]
        taken |= {index.name for index in kept}
        letters: dict[sp.Basic, Index] = {}
        for index in (index for index in summed if index not in kept):
            letters[index] = next(index.readable(taken))
            taken.add(letters[index].name)
        if letters != self._letters:
            self._letters, self._texts = letters, {}
        return str(self._print(expr))

    def condition(self, tests: list[sp.Basic], *beside: sp.Basic) -> str:
        """ "if ... and ...", or nothing if there is no test."""
        each = (x for test in tests for x in (test.args if isinstance(test, sp.And) else (test,)))
        shown = (self.line(test, *beside) for test in dict.fromkeys(each))
        return r"\text{if } " + r" \;\text{and }".join(shown) if tests else ""

    def _print(self, expr: Any, **settings: Any) -> str:
        """SymPy dispatches by class name, and has a Product and a Trace of its own."""
        if settings or not isinstance(expr, sp.Basic):
            return str(super()._print(expr, **settings))
        if expr not in self._texts:  # a product prints each factor more than once, for its width
            if isinstance(expr, Written):
                self._texts[expr] = Writer(LATEX, self._print).text(expr)
            elif isinstance(expr, Member):
                self._texts[expr] = self._entry(expr, sp.S.One)
            elif is_matrix(expr) and not isinstance(expr, Named | MatrixFunction):
                self._texts[expr] = matrix_latex(expr, self)
            elif isinstance(expr, _SELF_PRINTING) or expr in _CONSTANTS:
                self._texts[expr] = expr._latex(self)
            else:
                self._texts[expr] = str(super()._print(expr))
        return self._texts[expr]

    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        if isinstance(expr, ModelSymbol) and expr.name not in self._alphabet.chosen:
            return str(self._letters.get(expr, expr)._latex(self))
        return self._alphabet.symbol(expr.name)

    _print_Dummy = _print_Symbol

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return filled(self._alphabet.symbol(expr.base.name), expr.indices, self)

    def _entry(self, entry: Member, power: sp.Expr) -> str:
        template, indices = self._alphabet.family(entry), entry.indices
        if template.endswith("^2"):
            template, power = template[:-2], 2 * power
        if entry.head == "level" and isinstance(indices[0], BandIndex):
            indices = indices[1:]  # it is the variable of integration
        return _raised(filled(template, indices, self), self._print(power))

    def _print_Named(self, expr: Named) -> str:
        """A function of the band is a function of the levels t, which are 1 in the base band."""
        template, formal = self._alphabet.name(expr.definition), expr.definition.indices
        if not (formal and isinstance(formal[0], BandIndex)):
            return filled(template, expr.indices, self)
        band, *others = expr.indices
        level = self._alphabet.family(parameters.family("level")(BandIndex.called("s"), K))
        at = level if band.is_Symbol else "1" if band == BASE_BAND else f"{level}_{{{band}}}"
        return f"{filled(template, tuple(others), self)}({at})"

    def _print_KroneckerDelta(self, expr: sp.Expr, exp: Any = None) -> str:
        sides = sorted(expr.args, key=lambda side: (side.is_number, side.has(K), outline(side)))
        return r"\mathbf{1}_{\{" + "=".join(map(self._print, sides)) + r"\}}"

    def _print_Relational(self, expr: sp.Rel) -> str:
        """A pooled ratio 1 / x is compared with 1 as x is."""
        if expr.rhs == 1 and expr.lhs.is_Pow and expr.lhs.exp == -1 and expr.lhs.is_positive:
            expr = expr.reversed.func(expr.lhs.base, 1, evaluate=False)
        if isinstance(expr.lhs, WhereReal):
            gap, shift, scale = expr.lhs.args
            point = sp.Mul(*(x for x in sp.Mul.make_args(shift / scale) if not x.is_real))
            off_axis = rf"{self._print(point)} \notin \mathbb{{R}}"
            return rf"\bigl({self._print(gap)} > 0 \text{{ or }} {off_axis}\bigr)"
        return str(super()._print_Relational(expr))

    def _print_Equality(self, expr: sp.Eq) -> str:
        """That no index fails a test is shown as the test for all of them."""
        total = expr.lhs
        if isinstance(total, sp.Sum) and isinstance(total.function, Indicator) and expr.rhs == 0:
            indices = ", ".join(map(self._print, total.variables[::-1]))
            return rf"{self._print(sp.Not(total.function.args[0]))} \text{{ for all }} {indices}"
        return str(self._print_Relational(expr))

    def _print_Root(self, expr: Root) -> str:
        return str(expr._latex(self)) if expr.closed_form is None else self._print(expr.plain_form)

    def _print_SolveOverDomains(self, expr: SolveOverDomains) -> str:
        matrix, vector, position = expr.args[:3]
        shown = [self._whole(part, *expr.variables) for part in (matrix, vector)]
        return rf"\Bigl({shown[0]}^{{-1}}\, {shown[1]}\Bigr)_{{{self._print(position)}}}"

    def _whole(self, entry: sp.Expr, *indices: sp.Symbol) -> str:
        """The matrix or vector that has this entry."""
        if not (isinstance(entry, Named) and set(entry.indices) <= set(indices)):
            return rf"\bigl[{self._print(entry)}\bigr]"
        letter = re.sub(r"_\{#[^}]*\}", "", self._alphabet.name(entry.definition))
        bold = re.sub(
            r"(?<![A-Za-z\\])([A-Za-z])(?![A-Za-z])", r"\\boldsymbol{\1}", letter, count=1
        )
        return _bracketed(bold) if "^" in bold and len(entry.indices) > 1 else bold

    def _print_Solve(self, expr: Solve) -> str:
        matrix, vector, position = expr.args
        shown = [self._print(matrix), self._print(vector)]
        if width(shown[0]) > _LONG * matrix.rows:
            shown = [self._listed(matrix), self._listed(vector)]
        return rf"\Bigl({shown[0]}^{{-1}}\, {shown[1]}\Bigr)_{{{self._print(position)}}}"

    def _listed(self, matrix: sp.MatrixBase) -> str:
        """A matrix too wide for a grid, row by row, so that lines can break inside it."""
        rows = (r",\; ".join(map(self._print, row)) for row in matrix.tolist())
        return r"\bigl[" + r";\; ".join(rows) + r"\bigr]"

    def _print_Function(self, expr: sp.Function, exp: str | None = None) -> str:
        inside = r",\; ".join(map(self._print, expr.args))
        if isinstance(expr, Phi):
            head = r"\Phi"
        elif width(inside) > _LONG:
            head = rf"\operatorname{{{type(expr).__name__}}}"
        else:
            return str(super()._print_Function(expr, exp))
        return _raised(head + _bracketed(inside), exp or "1")

    def _integral(self, expr: sp.Sum) -> str | None:
        """A sum over all bands is an integral against their shares H, or their signals M."""
        band, first, last = expr.limits[0]
        factors = list(sp.Mul.make_args(expr.function))
        for family, measure in _MEASURES.items() if (first, last) == (1, N_BANDS) else ():
            if len(expr.limits) == 1 and family(band) in factors:
                factors.remove(family(band))
                integrand = sp.Mul(*factors)
                text = self._print(integrand)
                return rf"\int {_bracketed(text) if integrand.is_Add else text}\, d{measure}"
        return None

    def legend(self, *roots: sp.Basic) -> list[str]:
        """What the integrals are over."""
        families = {x.family for x in all_nodes(*roots) if isinstance(x, Member)}
        level = self._alphabet.family(parameters.family("level")(BandIndex.called("s"), K))
        spectrum = (
            rf"\text{{the distribution of the eigenvalues }} {level} \text{{ of }} \Sigma/\sigma^2"
        )
        signal = r"\text{the same, weighted by the squared coordinates of } \bar\mu"
        lines = [spectrum, signal][: 2 if parameters.signal in families else 1]
        return lines if families & _MEASURES.keys() else []

    def _print_Sum(self, expr: sp.Sum) -> str:
        if integral := self._integral(expr):
            return integral
        signs = (
            rf"\sum_{{{self._print(i)}={self._print(first)}}}^{{{self._print(last)}}} "
            for i, first, last in reversed(expr.limits)
        )
        summand = self._print(expr.function)
        loose = expr.function.is_Add or summand.startswith("-")
        return "".join(signs) + (_bracketed(summand) if loose else summand)

    def _print_Add(self, expr: sp.Add, order: Any = None) -> str:
        """Terms with the same scale, such as 1/sigma^2, share it."""
        by_scale: defaultdict[sp.Expr, list[sp.Expr]] = defaultdict(list)
        for term in expr.args:
            scale = sp.Mul(*filter(_is_scale, sp.Mul.make_args(term)))
            indicators = scale.atoms(sp.KroneckerDelta)
            by_scale[sp.Mul(*indicators) if indicators else scale].append(term)
        terms = []
        for scale, group in by_scale.items():
            if scale == 1 or len(group) == 1 or (len(by_scale) == 1 and sp.denom(scale) == 1):
                terms += group
            else:
                terms.append(sp.Mul(scale, sp.Add(*(x / scale for x in group)), evaluate=False))
        texts = [text for _, text in sorted((_term_order(x), self._print(x)) for x in terms)]
        first = next((text for text in texts if not text.startswith("-")), texts[0])
        texts.remove(first)
        return first + "".join(f" - {x[1:]}" if x.startswith("-") else f" + {x}" for x in texts)

    def _print_Mul(self, expr: sp.Expr) -> str:
        number, rest = expr.as_coeff_Mul()
        sign, (top, bottom) = "-" if number < 0 else "", abs(number).as_numer_denom()
        above, below = [top], [bottom]
        after: list[sp.Expr] = []
        for factor in (part for x in sp.Mul.make_args(rest) for part in sp.Mul.make_args(x)):
            base, power = factor.as_base_exp()
            if power.is_Number and power < 0 and width(self._print(base)) <= _LONG:
                below.append(base**-power)
            else:
                (after if isinstance(factor, sp.KroneckerDelta) else above).append(factor)
        numerator, denominator = self._factors(above), self._factors(below)
        if denominator == "1":
            return sign + self._factors(above + after, alone=not sign)
        if width(numerator) > _LONG or (
            re.search(r"\\sum|\\int|\\top", numerator) and not _is_ratio(below)
        ):
            after += [factor for factor in above if not _is_small(factor)]
            numerator = self._factors([factor for factor in above if _is_small(factor)])
        tail = rf"\, {self._factors(after, alone=False)}" if after else ""
        return rf"{sign}\frac{{{numerator}}}{{{denominator}}}{tail}"

    def _factors(self, factors: list[sp.Expr], alone: bool = True) -> str:
        ordered = sorted((factor for factor in factors if factor != 1), key=_factor_order)
        texts = []
        for position, factor in enumerate(ordered, 1):
            open_ended = isinstance(factor, sp.Sum) and position < len(ordered)
            loose = (factor.is_Add or isinstance(factor, Root)) and (len(ordered) > 1 or not alone)
            text = self._print(factor)
            texts.append(_bracketed(text) if loose or open_ended else text)
        joints = (r" \cdot " if text[0].isdigit() else r"\, " for text in texts[1:])
        return "".join(texts[:1] + [joint + text for joint, text in zip(joints, texts[1:])]) or "1"

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, power = expr.args
        text = self._print(base)
        is_square = isinstance(base, Member) and self._alphabet.family(base).endswith("^2")
        if is_square and power.is_positive and (2 * power).is_Integer:
            return self._entry(base, power)
        if power.is_Number and power < 0 and width(text) <= _LONG:
            return self._print_Mul(expr)
        if power is sp.S.Half and width(text) <= _LONG:
            return rf"\sqrt{{{text}}}"
        if isinstance(base, Member) and power.is_Integer:
            return self._entry(base, power)
        tight = isinstance(base, sp.Symbol | sp.Indexed | Member | Named) or (
            base.is_Integer and base > 0
        )
        shown = str(power) if power.is_Rational else self._print(power)
        return _raised(text, shown) if tight else f"{_bracketed(text)}^{{{shown}}}"


def _bracketed(text: str) -> str:
    return rf"\Bigl({text}\Bigr)" if width(text) > _LONG else rf"\left({text}\right)"


def _raised(text: str, power: str) -> str:
    if power == "1":
        return text
    already_raised = "^" in text or "frac" in text or "'" in re.sub(r"_\{[^{}]*\}", "", text)
    return f"{_bracketed(text) if already_raised else text}^{{{power}}}"


def _is_scale(factor: sp.Expr) -> bool:
    base = factor.as_base_exp()[0]
    return isinstance(base, sp.KroneckerDelta) or getattr(base, "head", "") == "sigma2"


def _is_small(factor: sp.Expr) -> bool:
    return not isinstance(factor.as_base_exp()[0], sp.Add | sp.Sum | sp.Function | _FORMS)


def _is_ratio(denominators: list[sp.Expr]) -> bool:
    return any(isinstance(x, sp.Sum | _FORMS) for x in nodes(*denominators))


def _rank(node: sp.Basic) -> int:
    label = (
        "lam"
        if node == spike.lambda_j
        else node.head
        if isinstance(node, Member)
        else outline(node)
    )
    return _ORDER.index(label) if label in _ORDER else _ORDER.index("")


@lru_cache(maxsize=1 << 14)
def _factor_order(factor: sp.Expr) -> tuple[Any, ...]:
    base = factor.as_base_exp()[0]
    late = (sp.Add, sp.Function, _FORMS, sp.Sum, sp.KroneckerDelta)
    lateness = max((n for n, kind in enumerate(late, 1) if isinstance(base, kind)), default=0)
    places = [outline(index) for index in getattr(base, "indices", ())[::-1]]
    return not factor.is_number, lateness, _rank(base), places, outline(base)


@lru_cache(maxsize=1 << 14)
def _term_order(term: sp.Expr) -> tuple[Any, ...]:
    """Simple terms first, and those behind an indicator last."""
    found = list(nodes(term))
    indicated = any(isinstance(factor, sp.KroneckerDelta) for factor in sp.Mul.make_args(term))
    sums = sum(len(node.limits) for node in found if isinstance(node, sp.Sum))
    leaves = [
        _rank(node) for node in found if isinstance(node, sp.Indexed | Member | Named | sp.Symbol)
    ]
    return indicated, sums, len(leaves), sorted(leaves)

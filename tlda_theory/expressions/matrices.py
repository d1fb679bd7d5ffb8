"""Deterministic matrices, and the scalars that are made of them.

A matrix is a SymPy expression that does not commute: a covariance, or a sum, product or inverse
of such. A scalar in a sum stands for that multiple of the identity. Matrices enter a result only
through `MeanTrace`, `Bilinear` and `Rank`, which keep their factors as arguments, in order:

    mean_trace(2 * G * Sigma + rho)  ==  2 * MeanTrace(G, Sigma) + rho

A node's `routine` is the function of `runtime/matrices.py` that computes it from its arguments.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any, ClassVar

import sympy as sp
from sympy.printing.printer import Printer

from .families import Member
from .indices import K
from .named import Named, name, names_in
from .sympy_hooks import superscript
from .tree import outline, rebuilt

Word = tuple[sp.Expr, ...]
_MOST_TERMS = 4  # a sum with more terms, once it is multiplied out, stays one factor


def is_matrix(node: sp.Basic) -> bool:
    """SymPy's explicit matrices, and functions of them, do not commute either, and are none."""
    is_explicit = isinstance(node, sp.MatrixBase | sp.Function)
    return isinstance(node, sp.Expr) and node.is_commutative is False and not is_explicit


class MatrixFunction(sp.Expr):
    """A function of matrices, which SymPy's algebra must take as a whole."""

    routine: ClassVar[str]
    is_number = False
    is_Atom = True  # `cse` and `expand` must not take its arguments for scalars

    def sort_key(self, order: Any = None) -> Any:
        return (4, 1, "Matrix"), (1, (outline(self),)), sp.S.One.sort_key(), sp.S.One

    def doit(self, **hints: Any) -> sp.Expr:
        return self

    def _pretty(self, printer: Printer) -> Any:
        return printer.emptyPrinter(self)

    def _code(self, printer: Printer, *unused: Any, **settings: Any) -> str:
        raise NotImplementedError(f"SymPy has no code for {self}; use to_numpy or to_source")

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _code


class Pinv(MatrixFunction):
    """The pseudo-inverse of a symmetric matrix."""

    routine = "pseudo_inverse"
    is_commutative = False

    def __new__(cls, matrix: sp.Expr) -> sp.Expr:
        scale, word = _split(sp.sympify(matrix))
        if not word:
            return 1 / scale if scale != 0 else scale
        return sp.Expr.__new__(cls, sp.Mul(*word)) / scale

    def _sympystr(self, printer: Printer) -> str:
        return f"pinv({printer._print(self.args[0])})"

    def _latex(self, printer: Printer) -> str:
        return _as_base(self.args[0], printer) + "^{+}"


class MatrixScalar(MatrixFunction):
    is_commutative = True

    def _eval_is_meromorphic(self, x: sp.Symbol, a: sp.Expr) -> bool | None:
        return None if self.has(x) else True

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: Any = 0) -> sp.Expr:
        return self._eval_as_leading_term(x, logx, cdir)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: Any) -> sp.Expr:
        if self.has(x):
            raise NotImplementedError(f"SymPy cannot expand {self} in {x}. `diff` and `subs` work")
        return self


class MeanTrace(MatrixScalar):
    """The trace of the product of its arguments, over p."""

    routine = "mean_trace"

    def __new__(cls, *factors: sp.Expr) -> sp.Expr:
        return mean_trace(sp.Mul(*factors))

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        return mean_trace(slope(sp.Mul(*self.args), symbol))

    def _sympystr(self, printer: Printer) -> str:
        return f"mean_trace({printer._print(sp.Mul(*self.args))})"

    def _latex(self, printer: Printer) -> str:
        return rf"\tfrac1p\operatorname{{tr}}({matrix_latex(sp.Mul(*self.args), printer)})"


class Bilinear(MatrixScalar):
    """(x, *factors, y): the scalar x' W y, for the product W of the factors."""

    routine = "bilinear"

    def __new__(cls, *args: sp.Expr) -> sp.Expr:
        return bilinear(args[0], sp.Mul(*args[1:-1]), args[-1])

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        x, *word, y = self.args
        return bilinear(x, slope(sp.Mul(*word), symbol), y)

    def _sympystr(self, printer: Printer) -> str:
        return f"bilinear({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Printer) -> str:
        x, *word, y = self.args
        between = matrix_latex(sp.Mul(*word), printer) if word else ""
        return rf"{printer._print(x)}^\top {between} {printer._print(y)}"


class Rank(MatrixScalar):
    """The rank of a matrix, over p."""

    routine = "mean_rank"
    is_nonnegative = True

    def __new__(cls, matrix: sp.Expr) -> sp.Expr:
        scale, word = _split(sp.sympify(matrix))
        if scale == 0 or not word:
            return sp.Piecewise((0, sp.Eq(scale, 0)), (1, True))
        return sp.Expr.__new__(cls, sp.Mul(*word) if scale.is_nonzero else matrix)

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        return sp.S.Zero

    def _sympystr(self, printer: Printer) -> str:
        return f"mean_rank({printer._print(self.args[0])})"

    def _latex(self, printer: Printer) -> str:
        return rf"\tfrac1p\operatorname{{rank}}({matrix_latex(self.args[0], printer)})"


def mean_trace(matrix: sp.Expr) -> sp.Expr:
    """tr(matrix) / p. Of the orders of its factors that have one trace, it takes the first."""

    def of_word(word: Word) -> sp.Expr:
        if len(word) == 2 and _are_partners(*word):
            return Rank(next(factor for factor in word if not isinstance(factor, Pinv)))
        turned = (each[n:] + each[:n] for each in _readings(word) for n in range(len(word)))
        return sp.Expr.__new__(MeanTrace, *min(turned, key=_order)) if word else sp.S.One

    return _linear(of_word, matrix)


def bilinear(x: sp.Expr, matrix: sp.Expr, y: sp.Expr) -> sp.Expr:
    """x' matrix y."""

    def of_word(word: Word) -> sp.Expr:
        ways = zip(((x, y), (y, x)), _readings(word))
        chosen = min(((left, *each, right) for (left, right), each in ways), key=_order)
        return sp.Expr.__new__(Bilinear, *chosen)

    return _linear(of_word, matrix)


def _linear(of_word: Callable[[Word], sp.Expr], matrix: sp.Expr) -> sp.Expr:
    terms = _terms(multiplied_out(matrix))
    return sp.Add(*(scale * of_word(_without_projectors(word)) for scale, word in terms))


def _are_partners(first: sp.Expr, second: sp.Expr) -> bool:
    """Whether one is the pseudo-inverse of the other."""
    pairs = ((first, second), (second, first))
    return any(isinstance(x, Pinv) and x.args[0] == y for x, y in pairs)


def _without_projectors(word: Word) -> Word:
    """X X^+ X is X."""
    kept: list[sp.Expr] = []
    for factor in word:
        if len(kept) > 1 and kept[-2] == factor and _are_partners(kept[-1], factor):
            kept.pop()
        else:
            kept.append(factor)
    return tuple(kept)


def _readings(word: Word) -> list[Word]:
    """The word, and backwards too if that is its transpose."""
    return [word, word[::-1]] if all(map(_is_symmetric, word)) else [word]


def _order(word: Word) -> list[tuple[bool, str]]:
    return [
        (not isinstance(factor, Member), outline(factor).replace(K.name, "~")) for factor in word
    ]


def _split(term: sp.Expr) -> tuple[sp.Expr, Word]:
    """The scalar and the matrices of a product, with powers written out."""
    scalars, word = [], []
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if not is_matrix(factor):
            scalars.append(factor)
        else:
            word += [base if power > 0 else base**-1] * abs(int(power))
    return sp.Mul(*scalars), tuple(word)


def _terms(matrix: sp.Expr) -> Iterator[tuple[sp.Expr, Word]]:
    return map(_split, sp.Add.make_args(matrix) if is_matrix(matrix) else (matrix,))


@lru_cache(maxsize=1 << 14)
def multiplied_out(matrix: sp.Expr) -> sp.Expr:
    """A sum of products. A product that would give many terms stays as it is."""
    if not is_matrix(matrix):
        return matrix
    if matrix.is_Add:
        return sp.Add(*map(multiplied_out, matrix.args))
    scale, word = _split(matrix)
    sums = [sp.Add.make_args(multiplied_out(x)) if x.is_Add else (x,) for x in word]
    if sum(len(terms) > 1 for terms in sums) > 1 and sp.prod(map(len, sums)) > _MOST_TERMS:
        return matrix
    return sp.Add(*(sp.Mul(scale, *chosen) for chosen in product(*sums)))


def brief_matrix(matrix: sp.Expr) -> sp.Expr:
    """`matrix` multiplied out, or a name for it if that is long."""
    matrix = multiplied_out(matrix)
    words = [word for _, word in _terms(matrix)]
    is_short = len(words) <= 2 and sum(map(len, words)) <= 8
    return matrix if is_short else name("W", matrix, r"\mathbf{W}")


@lru_cache(maxsize=1 << 14)
def transposed(matrix: sp.Expr) -> sp.Expr:
    if not is_matrix(matrix) or isinstance(matrix, Member):
        return matrix
    if isinstance(matrix, Named):
        return matrix if _is_symmetric(matrix) else brief_matrix(transposed(matrix.body))
    parts = list(map(transposed, matrix.args))
    return sp.Mul(*parts[::-1]) if matrix.is_Mul else rebuilt(matrix, parts)


@lru_cache(maxsize=1 << 14)
def _is_symmetric(matrix: sp.Expr) -> bool:
    """Whether it plainly is. A name for a sum of products is not looked into."""
    if isinstance(matrix, Named):
        return not matrix.body.is_Add and _is_symmetric(matrix.body)
    names = (x for x in names_in(matrix) if is_matrix(x))
    return all(map(_is_symmetric, names)) and transposed(matrix) == matrix


@lru_cache(maxsize=1 << 14)
def slope(matrix: sp.Expr, symbol: sp.Basic) -> sp.Expr:
    """The derivative of a matrix. SymPy's own takes the factors of a power to commute."""
    if not is_matrix(matrix):
        return matrix.diff(symbol)
    if isinstance(matrix, Member):
        return sp.S.Zero
    if matrix.is_Add:
        return sp.Add(*(slope(term, symbol) for term in matrix.args))
    if isinstance(matrix, sp.Sum):
        summand = slope(matrix.function, symbol)
        return rebuilt(matrix, [summand, *matrix.limits]) if summand != 0 else summand
    body = matrix.body if isinstance(matrix, Named) else matrix
    if isinstance(body, Pinv) or (body.is_Pow and body.exp == -1):
        return -matrix * slope(body.args[0], symbol) * matrix
    if isinstance(matrix, Named):
        return brief_matrix(slope(body, symbol))
    scale, word = _split(matrix)
    factors = (scale, *word)
    return sp.Add(
        *(sp.Mul(*factors[:n], slope(x, symbol), *factors[n + 1 :]) for n, x in enumerate(factors))
    )


def as_call(node: sp.Expr) -> tuple[str, tuple[sp.Expr, ...]]:
    """The routine and the arguments for a function, sum, product or power of matrices."""
    if node.is_Add or (node.is_Mul and _split(node)[0] != 1):
        pairs = ((scale, sp.Mul(*word)) for scale, word in _terms(node))
        return "combined", sum(sorted(pairs, key=lambda pair: _order(pair[::-1])), ())
    if node.is_Pow and node.exp == -1:
        return "inverse", (node.base,)
    if node.is_Mul or node.is_Pow:
        return "product", _split(node)[1]
    return node.routine, node.args


def matrix_latex(matrix: sp.Expr, printer: Printer) -> str:
    """With the identity written out where a scalar stands for it."""
    if matrix.is_Add and is_matrix(matrix):
        terms = sorted(matrix.args, key=lambda term: (not is_matrix(term), outline(term)))
        return " + ".join(matrix_latex(x, printer) for x in terms).replace("+ -", "- ")
    if matrix.is_Pow and is_matrix(matrix):
        return _as_base(matrix.base, printer) + superscript(str(matrix.exp))
    if isinstance(matrix, sp.Sum) and is_matrix(matrix):
        (index, _, last), summand = matrix.limits[-1], matrix.function
        inner = rebuilt(matrix, [summand, *matrix.limits[:-1]]) if matrix.limits[1:] else summand
        ends = rf"\sum_{{{printer._print(index)}=1}}^{{{printer._print(last)}}}"
        return f"{ends} {_as_factor(inner, printer)}"
    if is_matrix(matrix) and not matrix.is_Mul:
        return str(printer._print(matrix))
    scale, _ = _split(matrix)
    word = [_as_factor(x, printer) for x in sp.Mul.make_args(matrix) if is_matrix(x)]
    text = {1: "", -1: "-"}.get(scale)
    if text is None:
        text = printer._print(scale)
        text = rf"\left({text}\right)" if isinstance(scale, sp.Add | sp.Sum) else text + " "
    return text + (" ".join(word) or r"\mathbf{I}")


def _as_factor(matrix: sp.Expr, printer: Printer) -> str:
    text = matrix_latex(matrix, printer)
    return f"({text})" if isinstance(matrix, sp.Add | sp.Sum) else text


def _as_base(matrix: sp.Expr, printer: Printer) -> str:
    text = matrix_latex(matrix, printer)
    is_letter = isinstance(matrix, Member | Named) and "^" not in text
    return text if is_letter else f"({text})"

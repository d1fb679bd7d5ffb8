"""Vectors, operators and inner products, as trees that remember how they were written.

Nothing is computed here. The calculus reads a tree for its limit, and a check reads the same
tree to evaluate it on a simulated sample. The model's own vectors and operators are in `atoms`.
"""

from functools import cached_property, lru_cache
from numbers import Complex, Real
from typing import Any, ClassVar, TypeAlias

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.printer import Printer

from ..expressions.families import Indices, Slot, lasts_of
from ..expressions.indices import Label, shown
from ..expressions.named import all_nodes, may_be_complex
from ..expressions.tree import outline, summed
from ..refusal import Refusal
from .notation import LATEX, TEXT, Writer
from .options import Covariance, Layout

Scalar: TypeAlias = sp.Expr | complex
"""A number, a SymPy expression, or a scalar form."""

MAX_POWER = 1000
# SymPy looks for `_op_priority` in every `scalar * form`, and a refusal would print the whole form.
_OF_SCALARS = frozenset(dir(sp.Expr)) - {"_op_priority"}


class _NotAScalar(Refusal, AttributeError):
    pass


def scalar(value: Any) -> sp.Expr:
    """A number or SymPy scalar. A float means the decimal that it prints as."""
    if isinstance(value, float) and abs(value) < float("inf"):
        return sp.Rational(str(value))
    if isinstance(value, Complex) and not isinstance(value, Real):
        return scalar(float(value.real)) + sp.I * scalar(float(value.imag))
    if isinstance(value, Real | sp.Expr) or hasattr(value, "_sympy_"):
        number = sp.sympify(value, strict=not isinstance(value, Real))
        if isinstance(number, sp.IndexedBase):
            raise Refusal(f"{number} is a whole family; choose an entry, as in {number}[1]")
        if not (number.is_commutative is False or number in (sp.nan, sp.oo, -sp.oo, sp.zoo)):
            return number
    if isinstance(value, Form | Row):
        raise Refusal(f"{value} is {value.shape}, not a scalar. Close it, as in x.T @ y")
    raise Refusal(f"{value!r} is not a finite number or a SymPy scalar")


class Written:
    """A node that prints itself, in text and in LaTeX, through its method `written`."""

    is_random: ClassVar[bool] = True

    def written(self, writer: Writer) -> str:
        raise NotImplementedError

    def _sympystr(self, printer: Printer) -> str:
        return Writer(TEXT, printer._print).text(self)

    def _pretty(self, printer: Printer) -> Any:
        return printer.emptyPrinter(f"({self})")

    def _latex(self, printer: Printer) -> str:
        return Writer(LATEX, printer._print).text(self)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {sp.latex(self)}$"


class Form(Written, sp.Basic):
    """A vector in R^p or a p x p operator.

    Forms combine with `+`, `-`, `@`, `.T`, `.inv()`, `.pinv()`, whole powers, and `*` or `/` by a
    scalar. `x.T @ y` is a SymPy scalar.
    """

    __array_ufunc__ = None  # so that a NumPy number on the left defers to __rmul__
    layout: Layout
    is_vector: bool

    def __new__(cls, *args: Any) -> Any:
        self = super().__new__(cls, *map(sp.sympify, args))
        self.layout = _shared_layout(*args)
        self.is_vector = self._is_vector()
        hash(self)  # cached from the leaves up, so that a deep tree never recurses for it
        return self

    def __getattr__(self, name: str) -> Any:
        """SymPy's functions ask their argument for a scalar's methods, as in `sp.log(S)`."""
        if name in _OF_SCALARS:
            raise _NotAScalar(
                f"{self} is {self.shape}, and SymPy's functions take scalars. Only rational "
                "functions of an operator have a rule: write them with +, @ and .inv()"
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _is_vector(self) -> bool:
        return next(part.is_vector for part in reversed(self.args) if isinstance(part, Form))

    def expansion(self) -> "Form | None":
        """What this form is short for, if it is not basic."""
        return None

    @property
    def shape(self) -> str:
        return "a vector" if self.is_vector else "an operator"

    @cached_property
    def _free(self) -> frozenset[sp.Basic]:
        return frozenset().union(*(part.free_symbols for part in self.args))

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return set(self._free)

    @property
    def T(self) -> "Row | Form":
        """The transpose."""
        return Row(self) if self.is_vector else self.transposed()

    def transposed(self) -> "Form":
        parts = (part.transposed() if isinstance(part, Form) else part for part in self.args)
        return self.func(*parts)

    def derivative(self, symbol: sp.Expr) -> "Form":
        """In a weight or a symbol of the user's. Most forms are linear in each of their parts."""
        terms = []
        for place, part in enumerate(self.args):
            if not part.has(getattr(symbol, "base", symbol)):
                continue
            slope = part.derivative(symbol) if isinstance(part, Form) else part.diff(symbol)
            terms.append(self.func(*self.args[:place], slope, *self.args[place + 1 :]))
        return sum(terms[1:], terms[0]) if terms else self * 0

    def inv(self) -> "Form":
        """The inverse of an operator."""
        return Inverse(self._operator("an inverse"))

    def pinv(self) -> "Form":
        """The Moore-Penrose pseudo-inverse of an operator."""
        return PseudoInverse(self._operator("a pseudo-inverse"))

    def _operator(self, wanted: str) -> "Form":
        if self.is_vector:
            raise Refusal(f"{self} is a vector, and only operators have {wanted}")
        return self

    def __add__(self, other: "Form") -> "Form":
        if isinstance(other, Real | sp.Number) and other == 0:
            return self
        if not isinstance(other, Form) or other.is_vector != self.is_vector:
            hint = "" if self.is_vector else "; a multiple of the identity is c * m.I"
            raise Refusal(f"cannot add {self} ({self.shape}) and {other} ({_shape(other)}){hint}")
        return Plus(*_parts(self, Plus), *_parts(other, Plus))

    def __mul__(self, other: Scalar) -> "Form":
        if isinstance(other, Form | Row):
            raise Refusal(f"{self} * {other}: * takes a scalar; the matrix product is @")
        weight = scalar(other)
        return self if weight == 1 else Scaled(weight, self)

    def __radd__(self, other: "Form") -> "Form":
        return self + other

    def __rmul__(self, other: Scalar) -> "Form":
        return self * other

    def __neg__(self) -> "Form":
        return self * -1

    def __sub__(self, other: "Form") -> "Form":
        return self + -other

    def __rsub__(self, other: "Form") -> "Form":
        return -self + other

    def __truediv__(self, other: Scalar) -> "Form":
        return self * (1 / scalar(other))

    def __rtruediv__(self, other: Scalar) -> "Form":
        raise Refusal(f"cannot divide by {self} ({self.shape}); an operator's inverse is .inv()")

    def __pow__(self, exponent: int) -> "Form":
        if self.is_vector or not scalar(exponent).is_Integer:
            raise Refusal(f"({self})**{exponent}: only operators have powers, and only whole ones")
        if abs(exponent) > MAX_POWER:
            raise Refusal(f"({self})**{exponent}: the largest power is {MAX_POWER}")
        factor = self if exponent >= 0 else self.inv()
        factors = _parts(factor, Product) * abs(int(exponent))
        return Product(*factors) if factors else Identity(self.layout)

    def __matmul__(self, other: "Form | Row") -> "Form":
        if self.is_vector and isinstance(other, Row):
            return Outer(self, other.vector)
        if self.is_vector or not isinstance(other, Form):
            hint = "; an inner product is x.T @ y" if self.is_vector else ""
            raise Refusal(
                f"cannot multiply {self} ({self.shape}) by {other} ({_shape(other)}){hint}"
            )
        return Product(*_parts(self, Product), *_parts(other, Product))

    def __rmatmul__(self, other: Scalar) -> "Form":
        if other == 0:  # a sum over the spikes of a domain that has none
            return self * 0
        raise Refusal(f"{other} @ {self}: the left side is {_shape(other)}; a scalar takes *")


class Leaf(Form):
    """One of the model's own vectors or operators: (layout, *indices)."""

    slots: ClassVar[tuple[Slot, ...]] = ()
    text: ClassVar[str]
    latex: ClassVar[str]
    """Templates, in which @ stands for the indices."""

    @property
    def indices(self) -> Indices:
        return self.args[1:]

    @property
    def lasts(self) -> Indices:
        return lasts_of(self.slots, self.indices)

    @property
    def head(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        return self.text.partition("[")[0]

    def at(self, *indices: sp.Expr) -> "Leaf":
        return self.func(self.layout, *indices)

    def inverse_expansion(self) -> Form | None:
        """The inverse, where the model gives it."""
        return None

    @property
    def domain(self) -> sp.Expr:
        """Its domain, counted from 1."""
        return sp.S.One if isinstance(self.indices[-1], Label) else self.indices[-1]

    covariance_number = domain

    @property
    def covariance(self) -> Covariance:
        return self.layout.covariance_of(self.indices[-1])

    @property
    def spike(self) -> sp.Expr:
        return self.indices[0]

    def written(self, writer: Writer) -> str:
        template = self.latex if writer.notation.is_latex else self.text
        indices = ",".join(map(writer.scalar, shown(self.indices)))
        if not indices:
            for empty in (",@", "@,", "[@]", "_{@}"):
                template = template.replace(empty, "")
        return template.replace("@", indices)


class LeafVector(Leaf):
    def _is_vector(self) -> bool:
        return True


class LeafOperator(Leaf):
    def _is_vector(self) -> bool:
        return False


class Identity(LeafOperator):
    text, latex = "I", r"\boldsymbol{I}"


class Plus(Form):
    """A sum of vectors or of operators."""

    def derivative(self, symbol: sp.Expr) -> Form:
        return Plus(*(term.derivative(symbol) for term in self.args))

    def written(self, writer: Writer) -> str:
        return " + ".join(map(writer.text, self.args)).replace("+ -", "- ")


class Scaled(Form):
    """(scalar, form)."""

    def written(self, writer: Writer) -> str:
        weight, form = self.args
        scaled = writer.bracketed(form, Plus, Scaled)
        if weight in (1, -1):
            return ("" if weight == 1 else "-") + scaled
        text = writer.scalar(weight)
        if isinstance(weight, sp.Add | sp.Sum):
            text = writer.notation.brackets.format(text)
        return text + writer.notation.times + scaled


class Product(Form):
    """Operators multiplied together; a vector if the last factor is one."""

    def transposed(self) -> Form:
        return Product(*(factor.transposed() for factor in reversed(self.args)))

    def written(self, writer: Writer) -> str:
        first, *rest = self.args
        # A plain coefficient at the head of a product needs no brackets.
        is_plain = isinstance(first, Scaled) and not isinstance(first.args[1], Summed)
        is_plain = is_plain and not first.args[0].could_extract_minus_sign()
        head = writer.text(first) if is_plain else _as_factor(first, writer)
        return writer.notation.matmul.join([head, *(_as_factor(x, writer) for x in rest)])


class Outer(Form):
    """The operator x y'."""

    def _is_vector(self) -> bool:
        return False

    def transposed(self) -> Form:
        return Outer(*reversed(self.args))

    def written(self, writer: Writer) -> str:
        row = writer.notation.transpose.format(_as_base(self.args[1], writer))
        return _as_factor(self.args[0], writer) + writer.notation.matmul + row


class Inverse(Form):
    """The inverse of its one operator."""

    def expansion(self) -> Form | None:
        (operator,) = self.args
        return operator.inverse_expansion() if isinstance(operator, Leaf) else None

    def derivative(self, symbol: sp.Expr) -> Form:
        return -self @ self.args[0].derivative(symbol) @ self

    def written(self, writer: Writer) -> str:
        return writer.notation.inverse.format(_as_base(self.args[0], writer))


class PseudoInverse(Form):
    """The Moore-Penrose pseudo-inverse of its one operator."""

    def derivative(self, symbol: sp.Expr) -> Form:
        if not self.has(getattr(symbol, "base", symbol)):
            return self * 0
        raise Refusal(f"{self} jumps where its rank changes; differentiate its limit instead")

    def written(self, writer: Writer) -> str:
        return writer.notation.pseudo_inverse.format(_as_base(self.args[0], writer))


class Summed(Form):
    """(form, index, last): the sum over index = 1..last, where `last` is symbolic."""

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return (self.args[1],)

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return {symbol for symbol in self._free if not symbol.has(self.args[1])}

    def written(self, writer: Writer) -> str:
        body, index, last = self.args
        text = writer.bracketed(body, Plus)
        ends = {"index": writer.scalar(index), "last": writer.scalar(last)}
        total = writer.notation.total.format(body=text.removeprefix("-").lstrip(), **ends)
        return "-" * text.startswith("-") + total


class ScalarForm(Written, sp.Expr):
    """A number that depends on the sample. It is a SymPy expression, as is any function of it."""

    is_commutative = True
    is_complex = True
    is_number = False
    is_Atom = True  # SymPy's `cse` and `expand` must not take its vectors for scalars

    def sort_key(self, order: Any = None) -> Any:
        return (4, 1, "Form"), (1, (outline(self),)), sp.S.One.sort_key(), sp.S.One

    def doit(self, **hints: Any) -> sp.Expr:
        return self

    def _eval_is_extended_real(self) -> bool | None:
        return None if may_be_complex(self) else True


class Inner(ScalarForm):
    """The scalar x'y."""

    precedence = PRECEDENCE["Mul"] - 1  # so that text shows (x.T @ y)**2 with its brackets

    def __new__(cls, left: Form, right: Form) -> "Inner":
        _shared_layout(left, right)
        return super().__new__(cls, left, right)

    def _eval_derivative(self, symbol: sp.Expr) -> sp.Expr:
        left, right = self.args
        return Inner(left.derivative(symbol), right) + Inner(left, right.derivative(symbol))

    def written(self, writer: Writer) -> str:
        row = writer.notation.transpose.format(_as_base(self.args[0], writer))
        return row + writer.notation.matmul + _as_factor(self.args[1], writer)

    def _latex(self, printer: Printer) -> str:
        return rf"\left({super()._latex(printer)}\right)"


class Trace(ScalarForm):
    """The trace of its one operator."""

    def _eval_derivative(self, symbol: sp.Expr) -> sp.Expr:
        return Trace(self.args[0].derivative(symbol))

    def written(self, writer: Writer) -> str:
        return writer.notation.trace.format(writer.text(self.args[0]))


class Limit(ScalarForm):
    """The limit of its one scalar form, to be taken in whichever scenario it is evaluated."""

    def _eval_derivative(self, symbol: sp.Expr) -> sp.Expr:
        return Limit(self.args[0].diff(symbol))

    def written(self, writer: Writer) -> str:
        name = r"\lim" if writer.notation.is_latex else "limit"
        return name + writer.notation.brackets.format(writer.scalar(self.args[0]))


class Dimension(ScalarForm):
    """p, the number of features."""

    is_positive = True

    def written(self, writer: Writer) -> str:
        return "p"


def trace(operator: Form) -> sp.Expr:
    """The trace of an operator. Divide it by `m.p` unless the operator has finite rank.

    >>> from tlda_theory import Model, limit
    >>> m = Model(spikes=(1,))
    >>> limit(trace(m.S[1] @ m.S[1]) / m.p), limit(trace(m.P_hat[1] @ m.P[1]))
    ((gamma + 1)*sigma2**2, a[1])
    """
    if isinstance(operator, Real | sp.Number) and operator == 0:  # a sum over no spikes
        return sp.S.Zero
    if not isinstance(operator, Form) or operator.is_vector:
        raise Refusal(f"only an operator has a trace, and {operator} is {_shape(operator)}")
    if isinstance(operator, Scaled):
        return operator.args[0] * trace(operator.args[1])
    return Trace(operator)


class Row:
    """A transposed vector, waiting for the rest of its product."""

    __array_ufunc__ = None
    shape = "a transposed vector"

    def __init__(self, vector: Form, operators: tuple[Form, ...] = ()) -> None:
        self._head, self._operators = vector, operators

    @property
    def vector(self) -> Form:
        if not self._operators:
            return self._head
        return Product(*self._operators).transposed() @ self._head

    T = vector

    def __matmul__(self, other: Form) -> "Row | Inner":
        if not isinstance(other, Form):
            raise Refusal(f"cannot multiply {self} ({self.shape}) by {other} ({_shape(other)})")
        _shared_layout(self._head, other)
        if not other.is_vector:
            return Row(self._head, self._operators + _parts(other, Product))
        return Inner(self._head, Product(*self._operators) @ other if self._operators else other)

    def __mul__(self, other: Scalar) -> "Row":
        return Row(self._head * other, self._operators)

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar) -> "Row":
        return Row(self._head / other, self._operators)

    def __neg__(self) -> "Row":
        return self * -1

    def __add__(self, other: "Row") -> "Row":
        if not isinstance(other, Row):
            raise Refusal(f"cannot add {self} ({self.shape}) and {other} ({_shape(other)})")
        return Row(self.vector + other.vector)

    def __radd__(self, other: "Row") -> "Row":
        return self if other == 0 else self + other

    def __sub__(self, other: "Row") -> "Row":
        return self + -other

    def __repr__(self) -> str:
        return f"({self.vector}).T"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle \left({sp.latex(self.vector)}\right)^\top$"


def total(body: Any, index: sp.Symbol, last: sp.Expr) -> Any:
    """The sum of a form or a scalar over index = 1..last, for a symbolic `last`."""
    if isinstance(body, Form):
        return Summed(body, index, last)
    return summed(scalar(body), ((index, last),))


@lru_cache(maxsize=1 << 10)
def layout_of(expr: sp.Basic) -> Layout | None:
    """The one model that `expr` is built from; None if it holds no vector or operator."""
    leaves = [node for node in all_nodes(expr) if isinstance(node, Leaf)]
    return _shared_layout(*leaves) if leaves else None


def _shared_layout(*parts: sp.Basic) -> Layout:
    owners = (part.layout if isinstance(part, Form) else part for part in parts)
    first, *others = (owner for owner in owners if isinstance(owner, Layout))
    for other in others:
        if other != first:
            raise Refusal(
                f"objects from two models cannot meet in one form: {first} and {other}. "
                "Build every factor from the same Model"
            )
    return first


def _parts(form: Form, kind: type) -> tuple[Form, ...]:
    return form.args if isinstance(form, kind) else (form,)


def _shape(value: Any) -> str:
    return value.shape if isinstance(value, Form | Row) else "a scalar"


def _as_factor(form: Form, writer: Writer) -> str:
    return writer.bracketed(form, Plus, Scaled, Summed)


def _as_base(form: Form, writer: Writer) -> str:
    """Ready for a superscript."""
    return writer.text(form) if isinstance(form, Leaf) else writer.bracketed(form, Form)

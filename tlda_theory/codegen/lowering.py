"""Lower an indexed expression to arrays: indices become trailing axes, and sums `einsum`.

    Sum(w[k] / sigma2[k], (k, 1, K)) + t

becomes the assignment total = einsum("...k->...", w / sigma2), and the expression total + t.

A parameter with a spike index is stored domain first, and is padded to the largest count with
spikes of strength zero. A sum over spikes must get nothing from those, not even NaN.
"""

from collections import defaultdict
from functools import lru_cache, reduce

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..expressions.conditions import WhereReal
from ..expressions.families import Member, Slot, is_spike_count
from ..expressions.functions import Indicator
from ..expressions.indices import (
    SOLE,
    WHOLE_AXES,
    DomainIndex,
    Index,
    K,
    Label,
    ScalarParameter,
    index_type,
)
from ..expressions.linear import Solve, SolveOverDomains
from ..expressions.matrices import MatrixFunction, as_call, is_matrix
from ..expressions.matrix_root import MatrixKappa
from ..expressions.named import Definition, Named, name
from ..expressions.roots import Root
from ..expressions.tree import (
    free_indices,
    nodes,
    outline,
    rebuilt,
    rebuilt_sum,
    rename,
    summed,
    symbols_in,
    unevaluated,
)
from ..model import parameters
from ..refusal import Refusal
from .arrays import Axes, Call, Infix, OnAxes, Slice, axes_of, is_finite_on_padding, where, width
from .program import AXIS_NAMES, Program

_WIDEST_TERM = 84  # characters; a wider one has its parts assigned to variables first
_MOST_UNROLLED = 1000
_ZERO_ON_PADDING = {"lam", "a", "b", "m", "R", "R_pooled", "projection", "R_hat"}
_AXIS_OF_SLOT = {Slot.SPIKE: "spikes", Slot.BAND: "bands", Slot.POOLED_SPIKE: "pooled spikes"}


class Lowering:
    """Lowers the expressions of one function into its `program`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._lowered: dict[sp.Basic, sp.Expr] = {}
        self._names: dict[Definition, Slice] = {}

    def __call__(self, expr: sp.Basic) -> sp.Expr:
        if expr not in self._lowered:
            self._lowered[expr] = self._lower(expr)
        return self._lowered[expr]

    def define(self, definition: Definition) -> Slice:
        """The variable of a name, with an axis for each index that its body has."""
        if definition not in self._names:
            value = self(definition.body)
            is_plain = isinstance(value, Slice) and definition.minor
            self._names[definition] = (
                value if is_plain else self.program.assign(value, definition.name)
            )
        return self._names[definition]

    def output(self, expr: sp.Expr, axes: Axes) -> sp.Expr:
        """`expr` with every one of these axes, and with 0 for NaN on padding."""
        value = self._zero_on_padding(expr)
        return self._with_axes(value, axes)

    def _zero_on_padding(self, expr: sp.Expr) -> sp.Expr:
        value = self(expr)
        for index, last in () if is_finite_on_padding(value) else free_indices(expr).items():
            if is_spike_count(last):
                value = where(self._in_range(index, sp.S.One, last), self._short(value), 0)
        return value

    def _factors(self, product: sp.Expr) -> dict[sp.Expr, sp.Expr]:
        """Behind a delta that is 0, a spike index may be out of range, and must not give NaN."""
        factors = sorted(sp.Mul.make_args(product), key=outline)
        has_delta = any(isinstance(factor, sp.KroneckerDelta) for factor in factors)
        return {x: self._zero_on_padding(x) if has_delta else self(x) for x in factors}

    def _lower(self, node: sp.Basic) -> sp.Expr:
        if (gathered := _by_one_hot(node)) is not None:
            return self(gathered)
        match node:
            case Member():
                return self._parameter(node)
            case Named():
                return self._named(node)
            case _ if is_matrix(node) or isinstance(node, MatrixFunction):
                return self._of_matrices(node)
            case sp.Indexed():
                return self._users_entry(node)
            case sp.Symbol():
                return self._symbol(node)
            case sp.Sum() | sp.Product():
                return self._over_range(node)
            case sp.KroneckerDelta():
                return self._delta(*node.args[:2])
            case WhereReal():
                return self(node.in_parts())
            case Indicator():
                return where(self(node.args[0]), 1, 0)
            case sp.Piecewise():
                return self._piecewise(node)
            case Boolean():
                return self._condition(node)
            case Solve() | SolveOverDomains():
                return self._solution(node)
            case Root():
                return self._root(node)
        if not isinstance(node, sp.Expr):
            raise Refusal(f"NumPy has no counterpart for {node}")
        return self._elementwise(node) if node.args else node

    def _elementwise(self, node: sp.Expr) -> sp.Expr:
        parts = list(
            self._factors(node).values() if node.is_Mul else map(self, sorted_arguments(node))
        )
        if node.is_Add:  # it can take a line a term
            return sp.Add(*parts)
        for position in sorted(range(len(parts)), key=lambda n: -width(parts[n])):
            if width(*parts) > _WIDEST_TERM and parts[position].args:
                parts[position] = self.program.assign(parts[position])
        # SymPy would take an array for real, or split it into parts that it cannot print.
        is_part = isinstance(node, sp.re | sp.im | sp.conjugate)
        return node.func(*parts, evaluate=False) if is_part else node.func(*parts)

    def _short(self, value: sp.Expr) -> sp.Expr:
        return self.program.assign(value) if width(value) > _WIDEST_TERM // 2 else value

    def _with_axes(self, value: sp.Expr, axes: Axes) -> sp.Expr:
        missing = (axis for axis in axes if axis not in axes_of(value))
        return sp.Add(value, *(self.program.constant("zero", "np.zeros", "{}", i) for i in missing))

    # Arrays in their own right.

    def _parameter(self, entry: Member) -> sp.Expr:
        if is_spike_count(entry):
            return self(summed(sp.S.One, ((index_type(entry).called("j", True), entry),)))
        stored = entry.stored_indices
        axes = ("one domain" if i == SOLE else _AXIS_OF_SLOT.get(x, "domains") for x, i in stored)
        features = ("features",) * entry.family.signature.features
        variable = self.program.argument(entry.family, (*axes, *features), is_users=False)
        return Slice(variable, (_subscript(index) for _, index in stored))

    def _users_entry(self, entry: sp.Indexed) -> sp.Expr:
        axes = tuple(AXIS_NAMES.get(type(index), "entries") for index in entry.indices)
        variable = self.program.argument(entry.base, axes, is_users=True)
        return Slice(variable, map(_subscript, entry.indices))

    def _symbol(self, symbol: sp.Symbol) -> sp.Expr:
        if isinstance(symbol, Index):
            return self.program.constant("all", "np.arange", "1.0, {} + 1", symbol)
        if symbol in WHOLE_AXES:
            return Call("np.float64", self.program.size(index_type(symbol)))
        return Slice(self.program.argument(symbol, (), not isinstance(symbol, ScalarParameter)))

    def _named(self, entry: Named) -> sp.Expr:
        if any(isinstance(index, Label) for index in entry.indices):  # it takes an axis away
            return self(name(entry.definition.name, entry.body, minor=entry.definition.minor))
        stored = self.define(entry.definition)
        given = dict(zip(entry.definition.indices, map(_subscript, entry.indices)))
        return Slice(stored.variable, (given.get(axis, axis) for axis in stored.subscripts))

    def _delta(self, first: sp.Expr, second: sp.Expr) -> sp.Expr:
        if isinstance(first, Index) and type(first) is type(second):
            return self.program.constant("same", "np.eye", "{}", first, second)
        if {type(first), second} == {DomainIndex, K} or {first, type(second)} == {DomainIndex, K}:
            index = second if first == K else first
            return Slice(self._delta(index, DomainIndex.called("target")).variable, (index, -1))
        return where(self(sp.Eq(first, second, evaluate=False)), 1, 0)

    def _piecewise(self, node: sp.Piecewise) -> sp.Expr:
        result: sp.Expr = sp.nan
        for value, test in reversed(node.args):
            chosen = self._short(self(value))
            result = chosen if test is sp.true else where(self(test), chosen, self._short(result))
        return result

    def _condition(self, test: Boolean) -> sp.Expr:
        if test.is_Relational:
            sides = (self._short(self(side)) for side in test.args)
            return Infix(test.rel_op, *sides)
        if isinstance(test, sp.And | sp.Or):
            operator = "&" if isinstance(test, sp.And) else "|"
            parts = (self._short(self(part)) for part in sorted_arguments(test))
            return reduce(lambda left, right: Infix(operator, left, right), parts)
        if test in (sp.true, sp.false):
            return Infix("==", 0, int(not test))
        if test == (plain := test.to_nnf(simplify=False)):
            raise Refusal(f"NumPy has no counterpart for the condition {test}")
        return self(plain)

    def _of_matrices(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Sum):
            *inner, (index, _, _) = node.limits
            terms = self(rebuilt_sum(node.function, *inner) if inner else node.function)
            kept = tuple(axis for axis in axes_of(terms) if axis != index)
            return self.program.assign(Call("matrix_sum", OnAxes(terms, *kept, index)), axes=kept)
        routine, arguments = as_call(node)
        return self.program.assign(Call(routine, *(self._short(self(x)) for x in arguments)))

    # Sums and products.

    def _over_range(self, total: sp.Sum | sp.Product) -> sp.Expr:
        total = _with_typed_indices(total)
        *inner, (index, first, last) = total.limits
        rest = total.func(total.function, *inner) if inner else total.function
        if first.is_Integer and last.is_Integer:
            if last - first >= _MOST_UNROLLED:
                raise Refusal(f"{total} has over {_MOST_UNROLLED} terms")
            unrolled = (rename(rest, {index: sp.Integer(n)}) for n in range(first, last + 1))
            return self((sp.Add if isinstance(total, sp.Sum) else sp.Mul)(*unrolled))
        if isinstance(total, sp.Product):
            factor = where(self._in_range(index, first, last), self._short(self(rest)), 1)
            kept = tuple(axis for axis in axes_of(factor) if axis != index)
            call = Call("np.prod", OnAxes(factor, *kept, index), "axis=-1")
            return self.program.assign(call, "total", kept)
        if any(end.is_Integer and start.is_Integer for _, start, end in inner):
            return self._contracted(rest, [(index, first, last)])
        terms = sorted(sp.Add.make_args(total.function), key=outline)
        return sp.Add(*(self._contracted(term, list(total.limits)) for term in terms))

    def _contracted(self, term: sp.Expr, limits: list[sp.Tuple]) -> sp.Expr:
        indices = {index for index, _, _ in limits}
        factors = self._factors(term)
        by_axes: defaultdict[frozenset[Index], list[sp.Expr]] = defaultdict(list)
        for value in (self._unless_empty(*factor, limits) for factor in factors.items()):
            axes = frozenset(axes_of(value))
            by_axes[axes if indices & axes else frozenset()].append(value)
        outside = by_axes.pop(frozenset(), [])
        operands = [sp.Mul(*group) for group in by_axes.values()]
        for index, first, last in limits:
            operands = self._restricted(operands, list(factors), index, first, last)
        operands = sorted(map(self._short, operands), key=lambda x: len(axes_of(x)))
        return sp.Mul(*map(self._short, outside), self.program.contraction(operands, indices))

    def _unless_empty(self, factor: sp.Expr, value: sp.Expr, limits: list[sp.Tuple]) -> sp.Expr:
        """A factor of a sum with no terms may have no value, as 1 / r[k] has none then."""
        for index, first, last in () if _is_surely_finite(factor) else limits:
            if index not in axes_of(value) and not (first == 1 and last in WHOLE_AXES):
                value = where(self(sp.Le(first, last, evaluate=False)), self._short(value), 0)
        return value

    def _restricted(
        self,
        operands: list[sp.Expr],
        factors: list[sp.Expr],
        index: Index,
        first: sp.Expr,
        last: sp.Expr,
    ) -> list[sp.Expr]:
        """The same product with an axis for `index`, and with 0 outside its range."""
        has_axis = any(index in axes_of(operand) for operand in operands)
        if first == 1 and last in WHOLE_AXES:
            return operands if has_axis else [*operands, self._with_axes(sp.S.One, (index,))]
        inside, is_padded = self._in_range(index, first, last), first == 1 and is_spike_count(last)

        def masked(operand: sp.Expr) -> sp.Expr:
            is_safe = index not in axes_of(operand) or (is_padded and is_finite_on_padding(operand))
            return operand if is_safe else where(inside, self._short(operand), 0)

        restricted = list(map(masked, operands))
        vanishes = is_padded and any(_is_zero_on_padding(x, index, last) for x in factors)
        return (
            restricted if vanishes or restricted != operands else [*operands, where(inside, 1, 0)]
        )

    def _in_range(self, index: Index, first: sp.Expr, last: sp.Expr) -> sp.Expr:
        if first == 1 and is_spike_count(last):
            return self(sp.Ne(parameters.family("lam")(index, *last.indices), 0, evaluate=False))
        ends = (sp.Le(first, index, evaluate=False), sp.Le(index, last, evaluate=False))
        return Infix("&", *map(self, ends))

    # Numbers that solve equations.

    def _solution(self, node: Solve | SolveOverDomains) -> sp.Expr:
        matrix, vector, position, *over_domains = node.args
        if over_domains and over_domains[0] != K:
            return self(node.body)
        if over_domains:
            row, column = node.variables
            left = self._with_axes(self(matrix), (row, column))
            right = self._with_axes(self(vector), (row,))
            free = tuple(axis for axis in axes_of(left, right) if axis not in (row, column))
            sides = OnAxes(left, *free, row, column), OnAxes(right, *free, row)
        else:
            free = axes_of(*map(self, (*matrix, *vector)))
            sides = (
                self.stacked(matrix, matrix.shape, free),
                self.stacked(vector, (len(vector),), free),
            )
        unknown = DomainIndex.called("unknown")
        found = self.program.assign(Call("solve", *sides), "solution", (*free, unknown))
        return Slice(found.variable, (*free, _subscript(position)))

    def stacked(self, entries: sp.MatrixBase, shape: tuple[int, ...], free: Axes) -> sp.Expr:
        """A matrix, with its own axes after the free ones."""
        values = (OnAxes(self._short(self._with_axes(self(x), free)), *free) for x in entries)
        return Call("stacked", str(shape), *values)

    def _root(self, root: Root) -> sp.Expr:
        if root.stable_form is not None:
            return self(root.stable_form)
        if isinstance(root, MatrixKappa):
            arguments = [self._short(self(column)) for column in root.columns]
            free = axes_of(*arguments)
            arguments = [OnAxes(argument, *free) for argument in arguments]
        elif root.n_bands.is_Integer and root.n_bands > 1:
            tables = [sp.Matrix(column) for column in root.table()]
            free = axes_of(*(self(entry) for table in tables for entry in table))
            arguments = [self.stacked(table, (len(table),), free) for table in tables]
        else:
            (band,), columns = root.variables, [self._short(self(x)) for x in root.columns]
            free = tuple(axis for axis in axes_of(*columns) if axis != band)
            arguments = [OnAxes(column, *free, band) for column in columns]
        call = Call(root.routine, *arguments)
        found = self.program.assign(call, "roots", (*free, DomainIndex.called("unknown")))
        return Slice(found.variable, (*free, _subscript(root.position)))


def sorted_arguments(node: sp.Basic) -> list[sp.Basic]:
    """In an order that is the same in every process, so that generated code is too."""
    is_unordered = isinstance(node, sp.Add | sp.Mul | sp.And | sp.Or | sp.Max | sp.Min)
    return sorted(node.args, key=outline) if is_unordered else list(node.args)


def _subscript(index: sp.Expr) -> Index | int:
    if isinstance(index, Index):
        return index
    return 0 if index == SOLE else int(index.subs(K, 0)) - 1


def _is_subscript(index: sp.Expr) -> bool:
    return isinstance(index, Index | Label) or index.is_Integer or (index - K).is_Integer


def _by_one_hot(node: sp.Basic) -> sp.Expr | None:
    """An entry at a computed index, such as k + 1, as a sum over all indices."""
    for position, index in enumerate(getattr(node, "indices", ())):
        if not _is_subscript(index):
            last = node.lasts[position] if hasattr(node, "lasts") else K
            other = index_type(last).called(f"at{position}", summed=True)
            entry = rebuilt(
                node, [other if n == position else x for n, x in enumerate(node.indices)]
            )
            chosen = sp.Piecewise((entry, sp.Eq(other, index)), (0, True), evaluate=False)
            return summed(chosen, ((other, last),))
    return None


def _with_typed_indices(total: sp.Sum | sp.Product) -> sp.Sum | sp.Product:
    """A user's own summed symbol gets the type of its range."""
    typed = {}
    for index, first, last in total.limits:
        if not (first.is_Integer and last.is_Integer):
            ends = [x for x in nodes(last, first) if is_spike_count(x) or x in WHOLE_AXES]
            ends += [x.last for x in symbols_in(last) if isinstance(x, Index)]
            ends += [last for x, last in free_indices(total.function).items() if x == index]
            others = symbols_in(last) - {*WHOLE_AXES, *total.variables}
            if not ends or not all(isinstance(symbol, Index) for symbol in others):
                raise Refusal(f"{total} must run over domains, spikes or bands, or between numbers")
            if type(index) is not index_type(ends[0]):
                typed[index] = index_type(ends[0]).called(f"own_{index.name}", summed=True)
    return unevaluated(total.func, *(rename(x, typed) for x in total.args)) if typed else total


@lru_cache(maxsize=1 << 14)
def _is_surely_finite(node: sp.Basic) -> bool:
    if isinstance(node, Named):
        return _is_surely_finite(node.definition.body)
    if node.is_Pow:
        is_safe = node.exp.is_nonnegative or (
            isinstance(node.base, Member) and node.base.is_positive
        )
        return bool(is_safe and node.exp.is_Integer) and _is_surely_finite(node.base)
    if isinstance(node, sp.Add | sp.Mul | sp.Sum):
        return all(map(_is_surely_finite, node.args[:1] if isinstance(node, sp.Sum) else node.args))
    return bool(node.is_Atom or isinstance(node, sp.KroneckerDelta))


def _is_zero_on_padding(factor: sp.Expr, spike: Index, last: sp.Expr) -> bool:
    base = factor.base if factor.is_Pow and factor.exp.is_Integer and factor.exp > 0 else factor
    is_padded = isinstance(base, Member) and base.head in _ZERO_ON_PADDING
    return is_padded and (spike, last) in zip(base.indices, base.lasts)

"""The delta method: from the basic statistics' jets to that of any smooth function of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial, reduce
from itertools import combinations, product

import sympy as sp

from ..calculus.engine import Calculus
from ..calculus.vectors import Combination, Part
from ..expressions.conditions import Smooth
from ..expressions.linear import Solve, solution
from ..expressions.named import Definition, Named, brief, name
from ..expressions.sympy_hooks import Implicit
from ..expressions.tree import parts
from ..model.options import Layout
from ..refusal import Refusal
from ..simplification.sums import expanded, to_expr
from ..simplification.terms import Terms, is_model_sum
from .basic import jet_of
from .jets import Jet
from .sources import Source
from .statistics import Statistic

_LONGEST_FACTORED = 40  # terms; factoring more is slow
_MOST_SOURCES_APART = 8


@lru_cache(maxsize=1 << 16)
def fluctuates(node: sp.Basic) -> bool:
    if isinstance(node, Named):
        return fluctuates(node.definition.body)
    return isinstance(node, Statistic) or any(map(fluctuates, parts(node)))


class Bundle(Source):
    """(expr,): the whole noise of one function of statistics."""

    def group(self) -> Hashable:
        return Bundle


def _opened(expr: sp.Expr) -> sp.Expr:
    """A function of sums of symbolic length hides behind a name."""
    is_hidden = isinstance(expr, Named) and not expr.indices and not expr.body.is_Add
    return expr.body if is_hidden else expr


def _is_nonlinear(expr: sp.Expr) -> bool:
    """Whether `expr` is a function, or a product, of whole sums."""
    varying = [_opened(factor) for factor in sp.Mul.make_args(expr) if fluctuates(factor)]
    is_function = (isinstance(x, sp.Function | sp.Max | sp.Min) for x in varying)
    return any(is_function) or any(
        x.is_Pow and not (x.exp.is_Integer and x.exp > 0) for x in varying
    )


class Expansion:
    """Expands functions of statistics. `space` takes limits, and collects the conditions."""

    def __init__(self, layout: Layout) -> None:
        self.space = Calculus(layout, naming=True)
        self._jets: dict[sp.Basic, Jet] = {}
        self._covariances: dict[tuple[Source, Source], Terms] = {}
        self._rows: dict[Combination, Callable[[Source], Terms]] = {}
        self._shortened: dict[sp.Expr, Jet] = {}
        self._solutions: dict[tuple[sp.Basic, ...], list[Jet]] = {}

    def __call__(self, expr: sp.Expr) -> Jet:
        if expr not in self._jets:
            self._jets[expr] = self._expanded(expr) if fluctuates(expr) else Jet(Terms.of(expr))
        return self._jets[expr]

    def outermost(self, expr: sp.Expr) -> Jet:
        """The same jet, for a function of a few long sums, with one source for each of them.

        Their covariances are then derived once, however deeply the functions are nested.
        """
        if not fluctuates(expr):
            return self(expr)
        expr = _opened(expr)
        if expr.is_Add and not any(map(_is_nonlinear, expr.args)):
            return self._bundled(expr)
        if expr.is_Add:
            return Jet.add(map(self.outermost, expr.args))
        if not _is_nonlinear(expr):
            return self._bundled(expr)
        if expr.is_Mul:
            return reduce(self._times, map(self.outermost, expr.args))
        return self._function(expr, self.outermost)

    def _bundled(self, expr: sp.Expr) -> Jet:
        jet = self._short(expr)
        return jet._replace(noise=Combination.of(Bundle(expr))) if jet.noise else jet

    def unbundled(self, noise: Combination) -> Combination:
        """A noise of `outermost`, in the basic sources."""

        def opened(part: Part) -> Combination:
            if not isinstance(source := part.direction.leaf, Bundle):
                return Combination([part])
            return self.unbundled(self._noise_of(source)).mapped(part.coefficient.__mul__)

        return Combination.add(map(opened, noise))

    def _noise_of(self, bundle: Source) -> Combination:
        return self._short(bundle.args[0]).noise

    def _short(self, expr: sp.Expr) -> Jet:
        if expr not in self._shortened:
            jet = shortened(self(expr))
            self._shortened.setdefault(expr, jet)  # `_as_one_source` may just have kept its own
        return self._shortened[expr]

    def _expanded(self, expr: sp.Expr) -> Jet:
        if isinstance(expr, Statistic):
            return jet_of(expr, self.space)
        if isinstance(expr, Named):
            return self._named(expr.definition, expr.indices)
        if expr.is_Add:
            return Jet.add(map(self, expr.args))
        if expr.is_Mul:
            constant = sp.Mul(*(factor for factor in expr.args if not fluctuates(factor)))
            factors = [self(factor) for factor in expr.args if fluctuates(factor)]
            return reduce(self._times, factors).scaled(Terms.of(constant))
        if is_model_sum(expr):
            limits = tuple((index, last) for index, _, last in reversed(expr.limits))
            return self(expr.function).summed(limits)
        if isinstance(expr, Solve):
            return self._as_one_source(expr, self._solved(*expr.args[:2])[expr.args[2] - 1])
        if isinstance(expr, Implicit | sp.Sum):
            raise Refusal(
                "second_order needs the size of every linear system and partial sum. Give the "
                "model its spike counts, or use instantiate(form, spikes)"
            )
        return self._as_one_source(expr, self._function(expr, self))

    def _as_one_source(self, expr: sp.Expr, jet: Jet) -> Jet:
        """A weight that was estimated depends on all sources, and so would each product with it."""
        if self.space.layout.spikes is None or len(jet.noise.parts) <= _MOST_SOURCES_APART:
            return jet
        self._shortened[expr] = shortened(jet)
        return self._bundled(expr)

    def _named(self, definition: Definition, indices: tuple[sp.Expr, ...]) -> Jet:
        if isinstance(definition.body, Solve):
            return self(definition.body_at(indices))
        if definition not in self._jets:
            self._jets[definition] = shortened(self(definition.body))
        return self._jets[definition].renamed(dict(zip(definition.indices, indices)))

    def _times(self, left: Jet, right: Jet) -> Jet:
        left, right = (x._replace(value=_named_if_long(x.value, most=3)) for x in (left, right))
        first, second = left.scaled(right.value), right.scaled(left.value)
        bias = Terms.add([first.bias, second.bias, self.covariance(left.noise, right.noise)])
        return Jet(first.value, Combination.add([first.noise, second.noise]), bias)

    def _function(self, expr: sp.Expr, jet_of_argument: Callable[[sp.Expr], Jet]) -> Jet:
        """f(x) + f'(x) noise + (f'(x) bias + f''(x) variance / 2) / p, for each argument x."""
        jets = {
            sp.Dummy(real=True): shortened(jet_of_argument(x)) for x in expr.args if fluctuates(x)
        }
        symbols = iter(jets)
        f = expr.func(*(next(symbols) if fluctuates(x) else x for x in expr.args))
        limits = {symbol: to_expr(jet.value) for symbol, jet in jets.items()}
        self._require_smooth(expr, [x.xreplace(limits) for x in f.args] if f.args else [])

        def derivative(*variables: sp.Dummy) -> Terms:
            slope = (f.diff(*variables) if variables else f).replace(
                sp.DiracDelta, lambda *_: sp.S.Zero
            )
            return Terms.of(brief(slope.xreplace(limits), longest=1))

        first = Jet.add(jet.scaled(derivative(symbol)) for symbol, jet in jets.items())
        second = (
            derivative(x, y) * self.covariance(jets[x].noise, jets[y].noise)
            for x, y in product(jets, repeat=2)
        )
        return Jet(derivative(), first.noise, first.bias + Terms.of(sp.S.Half) * Terms.add(second))

    def _require_smooth(self, expr: sp.Expr, limits: list[sp.Expr]) -> None:
        is_root = expr.is_Pow and not expr.exp.is_Integer
        if is_root or isinstance(expr, sp.Abs):
            self.space.require_nonzero(limits[0], type(expr).__name__, Smooth, is_divided_by=False)
        for x, y in combinations(limits, 2) if isinstance(expr, sp.Max | sp.Min) else ():
            self.space.require_nonzero(x - y, type(expr).__name__, Smooth, is_divided_by=False)

    def _solved(self, matrix: sp.MatrixBase, vector: sp.MatrixBase) -> list[Jet]:
        """With x0 the limit of x, A x = u gives A (x - x0) = u - A x0."""
        if (matrix, vector) not in self._solutions:
            rows = range(matrix.rows)
            A = [[shortened(self(entry)) for entry in matrix.row(n)] for n in rows]
            A0 = sp.Matrix([[to_expr(entry.value) for entry in row] for row in A])
            x0 = solution(A0, vector.applyfunc(lambda entry: to_expr(self(entry).value)))
            columns = [solution(A0, sp.eye(matrix.rows)[:, n], "W") for n in rows]

            def solved(right: list[Jet]) -> list[Jet]:
                terms = ([right[n].scaled(Terms.of(columns[n][m])) for n in rows] for m in rows)
                return [shortened(Jet.add(row)) for row in terms]

            moved = ([A[n][m].scaled(Terms.of(-x0[m])) for m in rows] for n in rows)
            x = solved([shortened(Jet.add([self(u), *row])) for u, row in zip(vector, moved)])
            crossed = ((self.covariance(A[n][m].noise, x[m].noise) for m in rows) for n in rows)
            second = solved([Jet(bias=-Terms.add(row)) for row in crossed])
            self._solutions[matrix, vector] = [
                Jet(Terms.of(x0[n]), x[n].noise, x[n].bias + second[n].bias) for n in rows
            ]
        return self._solutions[matrix, vector]

    def covariance(self, left: Combination, right: Combination) -> Terms:
        """p times the covariance of two noises."""
        if not (left and right):
            return Terms()
        with_right = self._covariance_with(right)
        return Terms.add(
            (weight * with_right(source)).summed(bound)
            for bound, (source, _), weight in _labelled(left, "left")
        )

    def _covariance_with(self, noise: Combination) -> Callable[[Source], Terms]:
        """That of any one source with this noise, each derived once."""
        if noise not in self._rows:
            groups: defaultdict[Hashable, list[Part]] = defaultdict(list)
            for part in _labelled(noise, "right"):
                groups[part.direction.leaf.group()].append(part)
            self._rows[noise] = cache(partial(self._row, groups))
        return self._rows[noise]

    def _row(self, groups: dict[Hashable, list[Part]], source: Source) -> Terms:
        linked = groups if isinstance(source, Bundle) else (source.group(), Bundle)
        row = Terms.add(
            (self._between(source, other) * coefficient).summed(bound)
            for group in linked
            for bound, (other, _), coefficient in groups.get(group, ())
        )
        return _named_if_long(row, most=2)

    def _between(self, source: Source, other: Source) -> Terms:
        if (source, other) not in self._covariances:
            if isinstance(source, Bundle) and isinstance(other, Bundle):
                found = _named_if_long(self.covariance(*map(self._noise_of, (source, other))))
            elif isinstance(source, Bundle) or isinstance(other, Bundle):
                bundle, basic = (source, other) if isinstance(source, Bundle) else (other, source)
                found = self._covariance_with(self._noise_of(bundle))(basic)
            else:
                found = source.covariance(other, self.space)
            self._covariances[source, other] = self._covariances[other, source] = found
        return self._covariances[source, other]


def _labelled(noise: Combination, side: str) -> list[Part]:
    """The parts, with the same bound indices on every call, so that covariances are reused."""

    def names(part: Part) -> list[sp.Symbol]:
        return [type(i).called(f"{side}{n}", summed=True) for n, (i, _) in enumerate(part.bound)]

    return [part.relabelled(names(part)) for part in noise]


def _named_if_long(terms: Terms, most: int = 4) -> Terms:
    """A sum and its negative share one name."""
    if len(terms) <= most:
        return terms
    sign = Terms.of(-1 if sum(terms.items.values()) < 0 else 1)
    body = (to_expr if len(terms) < _LONGEST_FACTORED else expanded)(sign * terms)
    return sign * Terms.of(name("h", body, minor=True))


def shortened(jet: Jet) -> Jet:
    """With names for its long coefficients, which a product would otherwise multiply out."""
    return Jet(
        _named_if_long(jet.value, most=1),
        jet.noise.mapped(lambda coefficient: _named_if_long(coefficient, most=2)),
        _named_if_long(jet.bias, most=2),
    )

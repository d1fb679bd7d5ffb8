"""Read a result into a normal form: one fraction in variables that are independent.

Names are written out, sums become combinations of basic ones, and each root's equation eliminates
a variable. For one sample with the ridge rho, the root is the effective ridge rho* = rho / kappa.
Then kappa is 1 - gamma df_1, and the equation rho = rho* kappa eliminates rho or df_1.
"""

from collections.abc import Mapping
from functools import reduce
from operator import mul

import sympy as sp

from ...expressions.conditions import Provided
from ...expressions.families import Member, is_spike_count
from ...expressions.functions import Indicator, Phi
from ...expressions.indices import N_BANDS, Index, index_type
from ...expressions.letters import Letter
from ...expressions.linear import Solve
from ...expressions.named import Named, subscripted_name
from ...expressions.roots import BulkResolvent, EffectiveRidge, Kappa, RidgeKappa
from ...expressions.sympy_hooks import Implicit
from ...expressions.tree import free_indices, rename, summed, symbols_in
from ...model import parameters
from ...model.scope import models_of
from ..sums import expanded
from ..terms import Terms, is_model_sum
from .algebra import Algebra, Equation
from .polynomials import Ratio, Ring, TooLarge
from .signs import Signs
from .summation import monomials, partial_fractions
from .vocabulary import is_opened

_LARGEST_SYSTEM = 4
_EFFORT_OF_A_SUM = 1000  # SymPy builds each one


class NoValue(Exception):
    """No case of a Piecewise applies."""


class Reader(Algebra):
    """Reads the parts of `subject`, which may be a tuple of results, in the same variables.

    `letters` are written out, and so are closed forms if "roots" is among them. `decided` has the
    values of tests and of Kronecker deltas. When `proving` an identity, every name is written out,
    and conditions are taken as met.
    """

    def __init__(
        self,
        subject: sp.Basic,
        ring: Ring,
        letters: frozenset[str],
        proving: bool = False,
        decided: Mapping[sp.Basic, sp.Basic] | None = None,
    ) -> None:
        super().__init__(ring, Signs(ring))
        self._letters, self._proving, self._decided = letters, proving, decided or {}
        self.model = next(iter(models_of(subject)), None)
        self._ranges = [x for x in free_indices(subject).items() if is_spike_count(x[1])]
        self._read: dict[sp.Basic, Ratio] = {}
        self._roots: dict[tuple[sp.Basic, ...], list[Ratio]] = {}
        self.ridges: dict[int, EffectiveRidge] = {}
        self.synonyms: dict[sp.Expr, Ratio] = {}
        """Parts of the result that are no variables, though they might be shorter to write in."""
        self.integrals: dict[str, tuple[Ratio, sp.Symbol]] = {}
        """The summands over the bands that the result itself has."""
        self.undecided: dict[sp.Basic, None] = {}

    def __call__(self, node: sp.Basic) -> Ratio:
        if node not in self._read:
            self._read[node] = self._value(node)
        return self._read[node]

    def normal(self, node: sp.Basic) -> Ratio:
        return self.reduced(self(node), always=self._proving)

    def assume(self, test: sp.Basic) -> None:
        if isinstance(test, sp.Lt | sp.Gt):
            self.assume_positive(self.normal(test.gts - test.lts))

    def assume_positive(self, ratio: Ratio) -> None:
        self.signs.assume_sign(self.ring.factored(ratio))
        self.signs.assume_nonzero(self.ring.factored(ratio))
        self.signs.certain.update(self.ring.factors(ratio.top)[1])

    def _value(self, node: sp.Expr) -> Ratio:
        if node.is_Rational:
            return self.ring.ratio(node)
        if node.is_Add:
            shifted = None if self._proving else self._through_ridge(node)
            return shifted or self.ring.total(map(self, node.args))
        if node.is_Mul:
            return reduce(mul, map(self, node.args))
        if node.is_Pow and (2 * node.exp).is_Integer:
            return self._power(*node.args)
        match node:
            case sp.Float() if self._proving:
                return self.ring.ratio(sp.Rational(str(node)))
            case Letter() if node.head in self._letters:
                self.synonyms[node] = self(node.body)
                return self.synonyms[node]
            case Named() if node.indices and node.body.is_Number:
                return self(node.body)
            case Named() if self._proving or is_opened(node.definition):
                return self.normal(node.body)
            case Kappa() if "roots" in self._letters and node.closed_form is not None:
                return self(node.plain_form)
            case Kappa() | BulkResolvent():
                return self._root(node)
            case Solve() if node.args[2].is_Integer and node.args[0].rows <= _LARGEST_SYSTEM:
                return self._solution(*node.args[:2])[node.args[2] - 1]
            case sp.Sum() if is_model_sum(node):
                return self._sum(node)
            case sp.Piecewise() | Indicator() if self._proving:
                return self._cases(node.as_code() if isinstance(node, Indicator) else node)
            case sp.KroneckerDelta() | Indicator():
                return self._indicator(node)
            case sp.Function() | sp.Max() | sp.Min() | sp.Pow():
                if not isinstance(node, sp.Piecewise | Implicit):
                    return self._function(node)
        if node in (sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise ZeroDivisionError
        return self.ring.opaque(node)

    def _power(self, base: sp.Expr, exponent: sp.Rational) -> Ratio:
        value = self.normal(base) if exponent < 0 or exponent.q == 2 else self(base)
        if exponent < 0 and not self._proving:
            self.signs.assume_nonzero(self.ring.factored(value))
            self.signs.nonzero_ridges |= value.variables if base.is_Symbol else set()
        return (self.square_root(value) if exponent.q == 2 else value) ** exponent.p

    def _function(self, node: sp.Expr) -> Ratio:
        arguments = list(map(self.normal, node.args))
        if isinstance(node, sp.Abs):
            return self.square_root(arguments[0] ** 2)
        opposite = (node.func, (-arguments[0]).key)
        if isinstance(node, Phi | sp.exp) and opposite in self.ring:
            known = self.ring.variable(self.ring.number_of(node, opposite))
            return -known + 1 if isinstance(node, Phi) else known**-1
        if not any(argument.variables for argument in arguments):
            number = node.func(*map(self.ring.plain, arguments))
            return self.ring.ratio(number) if number.is_Rational else self.ring.opaque(number)
        variable = self.ring.number_of(node, (node.func, *(x.key for x in arguments)))
        self.functions[variable] = node.func, arguments
        if isinstance(node, Phi | sp.exp):
            self.signs.positive.add(variable)
        return self.ring.variable(variable)

    def _indicator(self, node: sp.Expr) -> Ratio:
        if node in self._decided:
            return self.ring.ratio(self._decided[node])
        self.undecided[node] = None
        self.squares[self.ring.number_of(node)] = self.ring.opaque(node)
        return self.ring.opaque(node)

    def _cases(self, node: sp.Piecewise) -> Ratio:
        for value, test in node.args:
            verdict = test.xreplace(self._decided)
            if verdict is sp.true or (isinstance(node, Provided) and verdict is not sp.false):
                return self(value)
            if verdict is not sp.false:
                self.undecided |= dict.fromkeys(sp.ordered(verdict.atoms(sp.Rel)))
                return self.ring.opaque(node)
        raise NoValue

    def _solution(self, matrix: sp.MatrixBase, vector: sp.MatrixBase) -> list[Ratio]:
        rows = [list(map(self.normal, row)) for row in matrix.row_join(vector).tolist()]
        determinant = self.ring.ratio(1)
        for column in range(len(rows)):
            rows[column:] = sorted(rows[column:], key=lambda row: not row[column])
            determinant *= rows[column][column]
            pivot = [entry / rows[column][column] for entry in rows[column]]
            rows = [[x - y * row[column] for x, y in zip(row, pivot)] for row in rows]
            rows[column] = pivot
        self.signs.assume_nonzero(self.ring.factored(self.reduced(determinant)))
        return [row[-1] for row in rows]

    # Sums.

    def _sum(self, total: sp.Sum) -> Ratio:
        *inner, (index, _, last) = total.limits
        summand = summed(total.function, tuple((i, end) for i, _, end in reversed(inner)))
        taken = {symbol.name for symbol in free_indices(total)}
        own = next(index_type(last).readable(taken, summed=True))
        return self.summed(self.normal(rename(summand, {index: own})), own, last)

    def summed(self, summand: Ratio, index: Index, last: sp.Expr) -> Ratio:
        running = sorted(n for n in summand.variables if self.depends_on(n, index))
        if last == N_BANDS and not self._proving:
            for _, basic in monomials(self.ring, summand, running):
                self.integrals.setdefault(basic.key, (basic, index))
        # A variable of the denominator goes first, so that its fractions are split.
        below = self.ring.ratio(summand.bottom).variables
        running.sort(key=lambda variable: variable not in below)
        basic_sum = self._integral if last == N_BANDS else self._basic_sum
        pieces = partial_fractions(self.ring, summand, running)
        return self.ring.total(x * basic_sum(basic, index, last) for x, basic in pieces)

    def _integral(self, basic: Ratio, index: Index, last: sp.Expr) -> Ratio:
        if basic.key == self(parameters.share(index)).key:
            return self.ring.ratio(1)
        if self.model and basic.key == self(parameters.signal(index)).key:
            return self(parameters.mu_norm2(self.model))
        key = ("integral", basic.key)
        atom = None if key in self.ring else summed(self.ring.plain(basic), ((index, last),))
        variable = self.ring.number_of(atom, key)
        self.integrands[variable] = basic
        if all(self.signs.of(prime) == 1 for prime in self.ring.factored(basic)[1]):
            self.signs.nonnegative.add(variable)
        return self.ring.variable(variable)

    def _basic_sum(self, basic: Ratio, index: Index, last: sp.Expr) -> Ratio:
        """`Terms` contracts deltas, and gives equal sums the same indices."""
        self.ring.spend(len(basic.top), _EFFORT_OF_A_SUM)
        # A free spike index is in range, which a factor with it shows to a delta.
        lam = parameters.family("lam")
        witness = sp.Mul(*(lam(spike, *count.indices) for spike, count in self._ranges))
        total = Terms.of(summed(self.ring.plain(basic) * witness, ((index, last),)))
        value = expanded(total).replace(
            lambda x: getattr(x, "family", None) is lam, lambda x: sp.S.One
        )

        return self.ring.read(
            value, lambda x: self.ring.opaque(x) if isinstance(x, sp.Sum) else self(x)
        )

    # Roots.

    def _root(self, root: Kappa | BulkResolvent) -> Ratio:
        key = root.args[1:]
        if key not in self._roots:
            if not root.columns[2].is_Number:
                raise TooLarge  # its regime is open
            kappa = root.as_kappa()
            if not (kappa.has_effective_ridge or self._proving or kappa.closed_form is None):
                raise TooLarge  # the weight of S may be 0, and its own closed form allows for that
            if kappa.has_effective_ridge:
                self._roots[key] = self._one_sample(EffectiveRidge(1, *key))
            else:
                self._roots[key] = (self._on_white if root.n_bands == 1 else self._on_bands)(kappa)
        is_own = isinstance(root, EffectiveRidge | BulkResolvent)
        return self._roots[key][-1 if is_own else root.position - 1]

    def _through_ridge(self, total: sp.Add) -> Ratio | None:
        """rho + kappa x as kappa (rho* + x), which needs no equation to factor."""
        for named in (x for term in total.args for x in sp.Mul.make_args(term)):
            root = named.body if isinstance(named, Named) else named
            if type(root) in (Kappa, RidgeKappa) and root.has_effective_ridge:
                with_kappa = [term for term in total.args if named in sp.Mul.make_args(term)]
                if total - sp.Add(*with_kappa) == root.columns[1]:
                    kappa, ridge = self._root(root), self._roots[root.args[1:]][-1]
                    return kappa * ridge + self.ring.total(map(self, with_kappa))
        return None

    def _one_sample(self, ridge: EffectiveRidge) -> list[Ratio]:
        """kappa, and the effective ridge."""
        _, shift, wide, gamma, scale = ridge.columns
        (named,) = ridge.all_named()
        variable = self.ring.number_of(named)
        self._read[named], self.ridges[variable] = self.ring.opaque(named), ridge
        if ridge.is_definite:
            self.signs.positive.add(variable)
        symbols = sorted(x for x in self(shift).variables if self.ring.atoms[x].is_Symbol)
        self.signs.ridges |= {variable, *symbols} if symbols else set()
        self.signs.assume_nonzero(self.ring.factored(self(named)))
        df1, df2 = (self(ridge.mean((scale / (scale + named)) ** power)) for power in (1, 2))
        kappa = -self(gamma) * df1 + 1
        if wide == 1:
            self._define(variable, kappa, ridge, freely=True)
            kappa = self(named) ** -1
        elif self._proving:
            self._define(variable, kappa * self(named) - self(shift), ridge, freely=True)
        else:
            equation = Equation(variable, kappa * self(named) - self(shift), is_prime=True)
            if symbols and (value := equation.residual.zero_in(symbols[0])):
                equation.eliminated, equation.value = symbols[0], value
            self.equations.append(equation)
        self.signs.assume_nonzero(self.ring.factored(kappa))
        for positive in (-self(gamma) * df2 + 1, *[kappa] * ridge.is_definite):
            self.assume_positive(self.reduced(positive, always=self._proving))
        return [kappa, self(named)]

    def _on_white(self, root: Kappa) -> list[Ratio]:
        """Each kappa, and then g, the bulk's resolvent, in which they are rational."""
        _, shift, wide, *samples = root.columns
        (g,) = BulkResolvent(1, *root.args[1:]).all_named()
        variable, resolvent = self.ring.number_of(g), self.ring.opaque(g)
        if root.is_definite:
            self.signs.positive.add(variable)
        kappas, total = [], self(shift)
        for gamma, scale in zip(samples[::2], samples[1::2]):
            kappas.append((self(gamma * scale) * resolvent + self(1 - wide)) ** -1)
            self.signs.assume_nonzero(self.ring.factored(kappas[-1] ** -1))
            total += kappas[-1] * self(scale)
        self._define(variable, total * resolvent - 1, root, freely=self._proving)
        for position, kappa in enumerate(kappas if self.equations[-1].value is None else (), 1):
            body = 1 / (1 - wide + g * sp.Mul(*samples[2 * position - 2 : 2 * position]))
            self.synonyms[subscripted_name("kappa", body, root.letter, *root.owner(position))] = (
                kappa
            )
        return [*kappas, resolvent]

    def _on_bands(self, root: Kappa) -> list[Ratio]:
        names = root.all_named()
        self._read |= {named: self.ring.opaque(named) for named in names}
        if root.is_definite:
            self.signs.positive |= set(map(self.ring.number_of, names))
        for named, (left, right) in zip(names, root.equations(names)):
            self._define(self.ring.number_of(named), self(left - right), root, self._proving)
        return list(map(self, names))

    def _define(self, variable: int, residual: Ratio, root: Kappa, freely: bool) -> None:
        """Solve for the root or an integral; or, if `freely`, for any other variable."""
        _, primes = self.ring.factors(self.reduced(residual, always=True).top)
        kept = [x for x in primes if not self.signs.is_nonzero(x, even_without_ridge=False)]
        equation = Equation(variable, self.ring.product(dict.fromkeys(kept, 1)), len(kept) == 1)
        indices = free_indices(root).keys()

        def rank(other: int) -> int | None:
            atom = self.ring.atoms[other]
            if other in self.integrands or other == variable:
                return int(other == variable)
            is_plain = isinstance(atom, Member | sp.Symbol) and indices <= symbols_in(atom)
            return 2 + isinstance(atom, Member) if freely and is_plain else None

        ranks = {other: rank(other) for other in equation.residual.variables if equation.is_prime}
        for _, other in sorted((x, other) for other, x in ranks.items() if x is not None):
            if (value := equation.residual.zero_in(other)) is not None:
                equation.eliminated, equation.value = other, value
                break
        self.equations.append(equation)

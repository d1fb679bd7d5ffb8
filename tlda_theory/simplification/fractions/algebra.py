"""A ring with the relations between its variables: squares of roots, and fixed-point equations."""

from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from ...expressions.tree import free_indices
from .polynomials import Prime, Ratio, Ring
from .signs import Signs


@dataclass
class Equation:
    """`residual` is 0, by the definition of the variable `root`."""

    root: int
    residual: Ratio
    is_prime: bool
    """If not, it is unknown which factor is 0, and nothing can be solved for."""
    eliminated: int | None = None
    value: Ratio | None = None
    """That of the variable `eliminated`, if the equation is linear in one."""


@dataclass
class Algebra:
    """What is known of the variables that one result has been read into."""

    ring: Ring
    signs: Signs
    equations: list[Equation] = field(default_factory=list)
    squares: dict[int, Ratio] = field(default_factory=dict)
    """The square of each square root, and of each indicator."""
    radicands: dict[int, tuple[int, Prime]] = field(default_factory=dict)
    """The sign and the prime under each root that has just one."""
    functions: dict[int, tuple[Callable[..., sp.Expr], list[Ratio]]] = field(default_factory=dict)
    integrands: dict[int, Ratio] = field(default_factory=dict)
    """For each variable that is an integral over the bands."""

    def depends_on(self, variable: int, index: sp.Symbol) -> bool:
        return index in free_indices(self.ring.atoms[variable])

    def reduced(self, ratio: Ratio, always: bool = False) -> Ratio:
        """The normal form. Unless `always`, a root that is absent eliminates nothing."""
        present = ratio.variables
        for equation in self.equations:
            # A ridge that several roots share is best left as it is.
            roots = {x.root for x in self.equations if x.eliminated == equation.eliminated}
            is_own = equation.eliminated in (equation.root, *self.integrands)
            is_due = always or is_own or roots & present == {equation.root}
            if is_due and equation.eliminated in present and equation.value is not None:
                ratio = ratio.subs(equation.eliminated, equation.value)
                present = ratio.variables
        for variable in sorted(self.squares, reverse=True):  # an outer root first
            if variable in present:
                ratio = self._without_square(ratio, variable)
                present = ratio.variables
        return ratio

    def _without_square(self, ratio: Ratio, variable: int) -> Ratio:
        ring, square = self.ring, self.squares[variable]
        root = ring.variable(variable)

        def linear(polynomial: object) -> Ratio:
            terms = enumerate(ring.coefficients(polynomial, variable))
            if square.key == root.key:
                return ring.total(ring.ratio(x) * root ** min(n, 1) for n, x in terms)
            return ring.total(
                ring.ratio(x) * square ** (n // 2) * root ** (n % 2) for n, x in terms
            )

        top, bottom = linear(ratio.top), linear(ratio.bottom)
        if square.key != root.key and bottom.top.subs({variable: 0}).is_zero():
            top, bottom = linear((top * root).top) / ring.ratio(top.bottom), bottom / root * square
        return top / bottom

    def square_root(self, ratio: Ratio) -> Ratio:
        """A product of the roots of its primes, as far as their signs are known."""
        ring, result = self.ring, self.ring.ratio(1)
        number, powers = product = ring.factored(ratio)
        if number == 0:
            return ratio
        self.signs.assume_sign(product)
        unknown = {prime: power for prime, power in powers.items() if not self.signs.of(prime)}
        for prime, power in powers.items():
            if sign := self.signs.of(prime):
                number *= sp.S(sign) ** power
                root = self._root_of(ring.ratio(prime.polynomial) * sign)
                self.radicands[root] = sign, prime
                result *= ring.variable(root) ** int(power)
        if unknown or number < 0:
            result *= ring.variable(self._root_of(ring.product(unknown) * int(sp.sign(number))))
        whole, rest = sp.sqrt(abs(number)).as_coeff_Mul()
        for prime in sp.primefactors(rest**2):
            result *= ring.variable(self._root_of(ring.ratio(prime)))
        return self.reduced(result * ring.ratio(whole))

    def _root_of(self, radicand: Ratio) -> int:
        atom = sp.Pow(self.ring.plain(radicand), sp.S.Half, evaluate=False)
        root = self.ring.number_of(atom, ("root", radicand.key))
        self.squares[root], self.functions[root] = radicand, (sp.sqrt, [radicand])
        self.signs.positive.add(root)
        return root

    def is_zero(self, ratio: Ratio) -> bool:
        """True is a proof."""
        ring, top = self.ring, self.reduced(ratio, always=True).top
        for equation in (x for x in reversed(self.equations) if x.value is None):
            divisor = self.reduced(equation.residual, always=True).top
            *lower, leading = ring.coefficients(divisor, equation.root)
            while lower and len(own := ring.coefficients(top, equation.root)) > len(lower):
                shift = ring.variable(equation.root) ** (len(own) - len(lower) - 1)
                top = ring.ratio(top * leading - divisor * own[-1] * shift.top).top
        return bool(top.is_zero())

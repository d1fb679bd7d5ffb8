"""Rational functions in variables that stand for SymPy expressions, computed by FLINT.

SymPy's own `cancel` and `factor` take seconds where FLINT takes microseconds. Work is bounded by
counting terms and never by time, so a result is the same on every machine.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from functools import cached_property, lru_cache, reduce
from math import gcd, lcm
from operator import add, mul
from typing import Any, TypeAlias, TypeVar

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

T = TypeVar("T")
Polynomial: TypeAlias = Any  # FLINT's fmpq_mpoly

_WORK_A_TERM = 1500
_FEWEST_TO_SPLIT = 30  # terms; with fewer, FLINT alone is as fast


class TooLarge(Exception):
    """A polynomial has too many terms, or the ring's allowance of work is spent."""


class TooManyVariables(TooLarge):
    pass


class Ratio:
    """A quotient of polynomials in lowest terms."""

    def __init__(self, ring: "Ring", top: Polynomial, bottom: Polynomial) -> None:
        ring.spend(len(top) + len(bottom), 1 if bottom.is_one() else 3)
        if not bottom.is_one():
            common = top.gcd(bottom)
            common *= bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.ring, self.top, self.bottom = ring, top, bottom

    def __add__(self, other: "Ratio | int") -> "Ratio":
        other = self.ring.ratio(other)
        common = self.bottom.gcd(other.bottom)
        own, others = self.bottom / common, other.bottom / common
        return Ratio(self.ring, self.top * others + other.top * own, self.bottom * others)

    def __mul__(self, other: "Ratio | int") -> "Ratio":
        other = self.ring.ratio(other)
        if len(self.top) * len(other.top) > 100 * self.ring.most_terms:
            raise TooLarge
        return Ratio(self.ring, self.top * other.top, self.bottom * other.bottom)

    def __pow__(self, exponent: int) -> "Ratio":
        if exponent < 0 and not self:
            raise ZeroDivisionError
        base = self if exponent >= 0 else Ratio(self.ring, self.bottom, self.top)
        result = base if exponent else self.ring.ratio(1)
        for _ in range(abs(exponent) - 1):
            result *= base
        return result

    def __neg__(self) -> "Ratio":
        return self * -1

    def __sub__(self, other: "Ratio | int") -> "Ratio":
        return self + -other

    def __truediv__(self, other: "Ratio | int") -> "Ratio":
        return self * self.ring.ratio(other) ** -1

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    @cached_property
    def key(self) -> str:
        return f"{self.top} / {self.bottom}"

    @property
    def variables(self) -> frozenset[int]:
        return variables_in(self.key)

    def subs(self, variable: int, value: "Ratio") -> "Ratio":
        (top, above), (bottom, below) = (
            self.ring.substituted(side, variable, value) for side in (self.top, self.bottom)
        )
        if bottom.is_zero():
            raise ZeroDivisionError
        common = min(above, below)
        top, bottom = (
            top * value.bottom ** (below - common),
            bottom * value.bottom ** (above - common),
        )
        return Ratio(self.ring, top, bottom)

    def zero_in(self, variable: int) -> "Ratio | None":
        """The value of `variable` at which this is 0, if the numerator is linear in it."""
        coefficients = self.ring.coefficients(self.top, variable)
        return (
            Ratio(self.ring, -coefficients[0], coefficients[1]) if len(coefficients) == 2 else None
        )


@lru_cache(maxsize=1 << 12)
def variables_in(text: str) -> frozenset[int]:
    return frozenset(map(int, re.findall(r"x(\d+)", text)))


class Prime:
    """An irreducible polynomial."""

    def __init__(self, polynomial: Polynomial) -> None:
        self.polynomial, self.text = polynomial, str(polynomial)
        self.variables = variables_in(self.text)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prime) and self.text == other.text

    @property
    def variable(self) -> int | None:
        """The variable, if it is no more than that."""
        return min(self.variables) if len(self.polynomial) == 1 else None


Term: TypeAlias = tuple[sp.Rational, dict[int, int]]
Powers: TypeAlias = dict[Prime, Fraction | int]
Factored: TypeAlias = tuple[sp.Expr, Powers]
"""A number, times powers of primes."""


def multiplied(*products: Powers) -> Powers:
    total: Powers = {}
    for product in products:
        for prime, power in product.items():
            total[prime] = total.get(prime, 0) + power
    return {prime: power for prime, power in total.items() if power}


class Ring:
    """Polynomials in up to `capacity` variables, which are numbered as they are met."""

    def __init__(self, capacity: int, most_terms: int) -> None:
        self._context = fmpq_mpoly_ctx.get(("x", capacity), "lex")
        self._capacity, self.most_terms = capacity, most_terms
        self._work = 0
        self.atoms: list[sp.Expr] = []
        """What each variable stands for."""
        self._numbers: dict[Hashable, int] = {}
        self._factored: dict[str, Factored] = {}
        self._terms: dict[str, list[Term]] = {}
        self._one = self._context.constant(1)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._numbers

    def spend(self, terms: int, effort: int) -> None:
        """Count one operation on so many terms."""
        self._work += (terms + 8) * effort
        if terms > self.most_terms or self._work > _WORK_A_TERM * self.most_terms:
            raise TooLarge

    @property
    def is_half_spent(self) -> bool:
        return 2 * self._work > _WORK_A_TERM * self.most_terms

    def number_of(self, atom: sp.Expr, key: Hashable = None) -> int:
        """Atoms with the same `key` are one variable."""
        key = atom if key is None else key
        if key not in self._numbers:
            if len(self.atoms) == self._capacity:
                raise TooManyVariables
            self._numbers[key] = len(self.atoms)
            self.atoms.append(atom)
        return self._numbers[key]

    def variable(self, number: int) -> Ratio:
        return Ratio(self, self._context.gen(number), self._one)

    def prime(self, variable: int) -> Prime:
        return Prime(self._context.gen(variable))

    def ratio(self, value: "Ratio | sp.Rational | int | Polynomial") -> Ratio:
        if isinstance(value, Ratio):
            return value
        number = fmpq(value.p, value.q) if isinstance(value, sp.Rational) else value
        return Ratio(self, self._one * number, self._one)

    def read(self, expr: sp.Expr, leaf: Callable[[sp.Expr], Ratio]) -> Ratio:
        """Sums, products and whole powers of numbers, and of what `leaf` makes of anything else."""
        if expr.is_Rational:
            return self.ratio(expr)
        if expr.is_Add or expr.is_Mul:
            return reduce(add if expr.is_Add else mul, (self.read(x, leaf) for x in expr.args))
        is_power = expr.is_Pow and expr.exp.is_Integer
        return self.read(expr.base, leaf) ** int(expr.exp) if is_power else leaf(expr)

    def opaque(self, atom: sp.Expr) -> Ratio:
        return self.variable(self.number_of(atom))

    def total(self, terms: Iterable[Ratio]) -> Ratio:
        return sum(terms, self.ratio(0))

    def product(self, powers: Powers) -> Ratio:
        result = self.ratio(1)
        for prime, power in powers.items():
            result *= self.ratio(prime.polynomial) ** int(power)
        return result

    def coefficients(self, polynomial: Polynomial, variable: int) -> list[Polynomial]:
        """Those of the powers 0, 1, ... of one variable."""
        found, generator = [], self._context.gen(variable)
        while not polynomial.is_zero():
            found.append(polynomial.subs({variable: 0}))
            polynomial = (polynomial - found[-1]) / generator
        return found

    def substituted(
        self, polynomial: Polynomial, variable: int, value: Ratio
    ) -> tuple[Polynomial, int]:
        """(top, n), such that the polynomial at `value` is top / value.bottom**n."""
        *lower, top = self.coefficients(polynomial, variable) or [polynomial]
        for power, coefficient in enumerate(reversed(lower), 1):
            top = top * value.top + coefficient * value.bottom**power
            self.spend(len(top), 5)
        return top, len(lower)

    def factors(self, polynomial: Polynomial) -> Factored:
        if (text := str(polynomial)) not in self._factored:
            self.spend(len(polynomial), self._capacity)
            self._factored[text] = self._factors(polynomial)
        return self._factored[text]

    def _factors(self, polynomial: Polynomial) -> Factored:
        if len(polynomial) >= _FEWEST_TO_SPLIT and 1 in (degrees := polynomial.degrees()):
            return self.split(polynomial, degrees.index(1))
        number, primes = polynomial.factor()
        return rational(number), {Prime(prime): int(power) for prime, power in primes}

    def split(self, polynomial: Polynomial, variable: int) -> Factored:
        """`factors`, if just one of them has `variable`. It is many times faster."""
        content = reduce(lambda x, y: x.gcd(y), self.coefficients(polynomial, variable))
        rest, (number, powers) = polynomial / content, self.factors(content)
        coefficients = rest.coeffs()
        scale = fmpq(gcd(*(int(x.p) for x in coefficients)), lcm(*(int(x.q) for x in coefficients)))
        scale *= 1 if coefficients[0] > 0 else -1
        own: Powers = {} if rest.is_constant() else {Prime(rest / scale): 1}
        return number * rational(scale), powers | own

    def factored(self, ratio: Ratio) -> Factored:
        (above, top), (below, bottom) = self.factors(ratio.top), self.factors(ratio.bottom)
        return above / below, top | {prime: -power for prime, power in bottom.items()}

    def terms(self, polynomial: Polynomial) -> list[Term]:
        """Each term's coefficient, and the power of each variable in it."""
        if (text := str(polynomial)) not in self._terms:
            present = sorted(variables_in(text))
            self._terms[text] = [
                (rational(number), {n: int(powers[n]) for n in present if powers[n]})
                for powers, number in polynomial.terms()
            ]
        return self._terms[text]

    def plain(self, ratio: Ratio) -> sp.Expr:
        """In SymPy, as a product of expanded factors."""

        def expanded(prime: Prime) -> sp.Expr:
            terms = self.terms(prime.polynomial)
            return sp.Add(*(sp.Mul(x, *(self.atoms[n] ** own[n] for n in own)) for x, own in terms))

        number, powers = self.factored(ratio)
        return sp.Mul(number, *(expanded(prime) ** power for prime, power in powers.items()))


def in_a_ring(
    work: Callable[[Ring], T], most_variables: int, most_terms: int, capacity: int = 24
) -> T:
    """Every operation costs in proportion to the ring's capacity, so a small one is tried first."""
    while True:
        try:
            return work(Ring(capacity, most_terms))
        except TooManyVariables:
            if capacity >= most_variables:
                raise
            capacity *= 3


def rational(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))

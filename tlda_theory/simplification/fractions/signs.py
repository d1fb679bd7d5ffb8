"""Which polynomials have a known sign, and which are known not to vanish.

A square leaves a root only if its sign is known. And a short formula may divide only by what
cannot be 0 where the long one has a value, so that (f(x) - f(y)) / (x - y) is never introduced.
"""

from collections.abc import Container
from math import prod

import sympy as sp

from ...expressions.named import Named
from .polynomials import Factored, Prime, Ring, Term


class Signs:
    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self._known: dict[Prime, int] = {}
        self._shifted: dict[Prime, list[Term]] = {}
        self.certain: set[Prime] = set()
        """Primes that a root's definition, or a condition, keeps from 0."""
        self._divisors: set[Prime] = set()
        self.positive: set[int] = set()
        self.nonnegative: set[int] = set()
        """Variables whose atoms do not show it themselves."""
        self.shares: set[int] = set()
        """Variables in (0, 1], as df is."""
        self.ridges: set[int] = set()
        """Variables that are 0 at a zero ridge, even if they were declared positive."""
        self.nonzero_ridges: set[int] = set()
        """Those of them that the long formula divides by as well."""

    def of(self, prime: Prime) -> int | None:
        """1 if it is never negative, and -1 if it is never positive."""
        if prime not in self._known:
            terms = self._terms(prime)
            odd = (n for _, powers in terms for n, power in powers.items() if power % 2)
            signs = {1 if number.p > 0 else -1 for number, _ in terms}
            if len(signs) == 1 and all(map(self._is_nonnegative, odd)):
                self._known[prime] = signs.pop()
        return self._known.get(prime)

    def negated(self, prime: Prime) -> Prime:
        """For a prime that is never positive."""
        other = Prime(-prime.polynomial)
        self._known[other] = 1
        self._divisors |= {other} if prime in self._divisors else set()
        return other

    def oriented(self, product: Factored) -> Factored:
        """With no factor that is known to be negative."""
        number, powers = product[0], {}
        for prime, power in product[1].items():
            if self.of(prime) == -1:
                number, prime = number * (-1) ** int(power % 2), self.negated(prime)
            powers[prime] = power
        return number, powers

    def is_nonzero(self, prime: Prime, even_without_ridge: bool = True) -> bool:
        ridges = self.ridges - self.nonzero_ridges if even_without_ridge else set()
        if prime in self._divisors and prime.variables.isdisjoint(ridges):
            return True
        if prime in self._divisors or prime.variable in self.ridges:
            return any(
                ridges.isdisjoint(powers) for _, powers in self._ring.terms(prime.polynomial)
            )
        return self.is_strict(prime, ridges)

    def is_strict(self, prime: Prime, zeros: Container[int] = ()) -> bool:
        """Whether its terms alone show it to be positive, even if these variables are 0."""
        terms = self._terms(prime)
        if any(number.p < 0 for number, _ in terms) or self.of(prime) != 1:
            return False
        return any(all(self._is_positive(n) and n not in zeros for n in own) for _, own in terms)

    def assume_nonzero(self, product: Factored) -> None:
        self._divisors |= {prime for prime, power in product[1].items() if power > 0}

    def assume_sign(self, product: Factored, sign: int = 1) -> None:
        """If just one factor of an odd power has no known sign, it gets the one that fits."""
        number, powers = product
        odd = [prime for prime, power in powers.items() if power % 2]
        unknown = [prime for prime in odd if self.of(prime) is None]
        if len(unknown) == 1:
            others = prod(self.of(prime) or 1 for prime in odd)
            self._known[unknown[0]] = sign * others * int(sp.sign(number))

    def _terms(self, prime: Prime) -> list[Term]:
        """In variables whose range starts at 0: 1 + lambda for a spike, and 1/x - 1 for a share."""
        if prime not in self._shifted:
            ring, shifted = self._ring, self._ring.ratio(prime.polynomial)
            for variable in filter(self._is_spike, prime.variables):
                shifted = shifted.subs(variable, ring.variable(variable) - 1)
            for variable in prime.variables & self.shares:
                shifted = shifted.subs(variable, (ring.variable(variable) + 1) ** -1)
            self._shifted[prime] = ring.terms(shifted.top)
        return self._shifted[prime]

    def _is_spike(self, variable: int) -> bool:
        return getattr(self._ring.atoms[variable], "head", "") == "lam"

    def _is_nonnegative(self, variable: int) -> bool:
        is_known = variable in self.nonnegative | self.shares or self._is_positive(variable)
        return is_known or self._was_declared(variable, "nonnegative")

    def _is_positive(self, variable: int) -> bool:
        is_known = variable in self.positive or self._is_spike(variable)
        return is_known or self._was_declared(variable, "positive")

    def _was_declared(self, variable: int, assumption: str) -> bool:
        """SymPy would take long to deduce nothing about a sum or a name."""
        atom = self._ring.atoms[variable]
        return not isinstance(atom, sp.Sum | Named) and bool(getattr(atom, f"is_{assumption}"))

"""Search for the variables in which a product is shortest.

A synonym is a variable y that is not in use, with its value in those that are. If that value is
linear in a variable x, or a quotient of two such, then y can take x's place; x becomes a synonym.
The search makes the best such exchange until none helps: first in the whole product, and then in
each factor by itself. It never changes the value, so it need not be complete.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from .algebra import Algebra
from .polynomials import Factored, Powers, Prime, Ratio, TooLarge, multiplied

NO_VARIABLE = -1
UNSAFE = 1000
"""The cost of a denominator that may vanish where the result has a value."""


class Synonym(NamedTuple):
    """`residual` is 0. It holds `variable`, which is `NO_VARIABLE` in the equation of a root."""

    variable: int
    residual: Ratio


class Move(NamedTuple):
    """`synonym` takes the place of `variable`, which has this `value`."""

    synonym: Synonym
    variable: int
    value: Ratio


class Exchange:
    """`prices` has the cost of the definition that each variable needs."""

    def __init__(self, algebra: Algebra, prices: dict[int, float]) -> None:
        self._ring, self._signs, self._prices = algebra.ring, algebra.signs, prices
        self._images: dict[tuple[Prime, int, str], Factored | None] = {}

    def shortest(self, product: Factored, synonyms: list[Synonym]) -> Factored:
        (number, powers), synonyms = self._descend(product, {}, synonyms)
        for prime in sorted(powers, key=lambda prime: -len(prime.text)):
            if prime in powers and len(powers) > 1:
                rest = {other: power for other, power in powers.items() if other != prime}
                (number, own), _ = self._descend((number, {prime: powers[prime]}), rest, synonyms)
                powers = multiplied(own, rest)
        return number, powers

    def cost(self, powers: Powers) -> float:
        variables = set().union(*(prime.variables for prime in powers))
        total = sum(self._prices.get(variable, 0) for variable in variables)
        for prime, power in powers.items():
            total += (
                prime.text.count("x") + (len(prime.polynomial) - 1) + 0.1 * prime.text.count("^")
            )
            total += UNSAFE * (1 - power) if power < 0 and not self._signs.is_nonzero(prime) else 0
        return total

    def _descend(
        self, product: Factored, rest: Powers, synonyms: list[Synonym]
    ) -> tuple[Factored, list[Synonym]]:
        least = self.cost(multiplied(product[1], rest))
        while not self._ring.is_half_spent:
            best = None
            for move in self._moves(product[1], synonyms):
                changed = self._after(move, product)
                if changed and (cost := self.cost(multiplied(changed[1], rest))) < least - 0.01:
                    least, best = cost, (changed, move)
            if best is None:
                break
            product, synonyms = best[0], self._exchanged(synonyms, best[1])
        return product, synonyms

    def _moves(self, powers: Powers, synonyms: list[Synonym]) -> Iterator[Move]:
        present = set().union(*(prime.variables for prime in powers))
        for synonym in synonyms:
            own = synonym.residual.variables
            # One that brings in many variables of its own will hardly shorten anything.
            for variable in sorted(own & present) if len(own - present) <= 3 else ():
                if (value := synonym.residual.zero_in(variable)) is not None:
                    yield Move(synonym, variable, value)

    def _after(self, move: Move, product: Factored) -> Factored | None:
        """None if it would grow too long, or split a root into factors of unknown sign."""
        number, parts = product[0], []
        for prime, power in product[1].items():
            if move.variable not in prime.variables:
                parts.append({prime: power})
                continue
            if (image := self._image(prime, move)) is None:
                return None
            factor, powers = self._signs.oriented(image) if power < 0 or power % 1 else image
            if power.denominator == 2 and (factor < 0 or not all(map(self._signs.of, powers))):
                return None
            number *= 1 if factor is sp.S.One else factor ** sp.Rational(power)
            parts.append({part: own * power for part, own in powers.items()})
        return number, multiplied(*parts)

    def _image(self, prime: Prime, move: Move) -> Factored | None:
        ring, (synonym, variable, value) = self._ring, move
        key = (prime, variable, value.key)
        if key not in self._images:
            self._images[key] = None
            with suppress(TooLarge):
                top, degree = ring.substituted(prime.polynomial, variable, value)
                if not 0 < len(top) <= 3 * len(prime.polynomial) + 10:
                    return None
                # The exchange can be undone, so one factor has the synonym and is a prime.
                is_new = synonym.variable not in (NO_VARIABLE, *prime.variables)
                number, above = ring.split(top, synonym.variable) if is_new else ring.factors(top)
                scale, below = ring.factors(value.bottom)
                divided = {part: -degree * power for part, power in below.items()}
                self._images[key] = image = number / scale**degree, multiplied(above, divided)
                self._carry_over(prime, image)
        return self._images[key]

    def _carry_over(self, prime: Prime, image: Factored) -> None:
        if sign := self._signs.of(prime):
            self._signs.assume_sign(image, sign)
        needed = [prime, *(part for part, power in image[1].items() if power < 0)]
        is_safe = all(self._signs.is_nonzero(part, even_without_ridge=False) for part in needed)
        if is_safe and prime.variable not in self._signs.ridges - self._signs.nonzero_ridges:
            self._signs.assume_nonzero(image)

    def _exchanged(self, synonyms: list[Synonym], move: Move) -> list[Synonym]:
        used, variable, value = move
        found = [Synonym(variable, self._ring.variable(variable) - value)]
        for synonym in (x for x in synonyms if x is not used):
            if variable not in synonym.residual.variables:
                found.append(synonym)
                continue
            with suppress(TooLarge, ZeroDivisionError):
                residual = synonym.residual.subs(variable, value)
                if synonym.variable == NO_VARIABLE:  # an equation may gain a factor that is not 0
                    primes = self._ring.factors(residual.top)[1]
                    kept = [x for x in primes if not self._signs.is_nonzero(x, False)]
                    residual = self._ring.ratio(kept[0].polynomial if len(kept) == 1 else 0)
                found += [synonym._replace(residual=residual)] if residual else []
        return found

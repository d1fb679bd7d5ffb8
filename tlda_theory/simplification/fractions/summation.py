"""A sum over bands, spikes or domains, as a combination of a few basic sums.

The summand is split into partial fractions in whatever depends on the index. With L = t + r,

    the mean of t^2 / L^2   is   1 - 2 r I_1 + r^2 I_2,   where I_n is the mean of 1 / L^n.

The basic sums are independent variables, so sums that are written differently can cancel.
"""

from collections.abc import Iterator

from .polynomials import Ratio, Ring

Split = Iterator[tuple[Ratio, Ratio]]
"""Coefficients that do not depend on the index, each with a basic summand."""


def partial_fractions(ring: Ring, summand: Ratio, running: list[int]) -> Split:
    """`running` has the variables that depend on the index."""
    present = [variable for variable in running if variable in summand.variables]
    if not present:
        yield summand, ring.ratio(1)
        return
    variable, *others = present
    poles = {
        prime: power
        for prime, power in ring.factors(summand.bottom)[1].items()
        if variable in prime.variables
    }
    slopes = [ring.coefficients(pole.polynomial, variable)[1:] for pole in poles]
    is_linear = all(len(x) == 1 and ring.ratio(x[0]).variables.isdisjoint(others) for x in slopes)
    # Poles that move with another variable would cross, and each fraction would be singular there.
    may_cross = len(poles) > 1 and any(pole.variables & set(others) for pole in poles)
    if may_cross or not is_linear:
        yield from monomials(ring, summand, present)
        return
    pieces = []
    for pole, order in poles.items():
        linear = ring.ratio(pole.polynomial)
        constant, slope = ring.coefficients(pole.polynomial, variable)
        place = Ratio(ring, -constant, slope)
        for power in range(int(order), 0, -1):
            coefficient = (summand * linear**power).subs(variable, place)
            pieces.append((coefficient, linear**-power))
            summand -= coefficient / linear**power
    for power, top in enumerate(ring.coefficients(summand.top, variable)):
        pieces.append((Ratio(ring, top, summand.bottom), ring.variable(variable) ** power))
    for coefficient, basic in (piece for piece in pieces if piece[0]):
        yield from ((x, basic * rest) for x, rest in partial_fractions(ring, coefficient, others))


def monomials(ring: Ring, summand: Ratio, running: list[int]) -> Split:
    """Each monomial of the numerator, over the factors below that depend on the index."""
    _, primes = ring.factors(summand.bottom)
    below = ring.product({x: n for x, n in primes.items() if not x.variables.isdisjoint(running)})
    pieces = [(summand * below, below**-1)]
    for variable in running:
        pieces = [
            (Ratio(ring, top, whole.bottom), basic * ring.variable(variable) ** power)
            for whole, basic in pieces
            for power, top in enumerate(ring.coefficients(whole.top, variable))
            if not top.is_zero()
        ]
    yield from pieces

"""Write a normal form back as a short SymPy expression, in the best of its synonyms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce

import sympy as sp

from ...expressions.indices import N_BANDS, K, index_type
from ...expressions.named import Named, name
from ...expressions.tree import free_indices, outline, rename, size, summed, symbols_in
from .exchange import UNSAFE, Exchange
from .polynomials import Factored, Polynomial, Prime, Ratio, multiplied, variables_in
from .reading import Reader
from .summation import monomials
from .synonyms import Synonyms

_MOST_TERMS_TO_SEARCH = 400
_MOST_TERMS_UNSPLIT = 48


class NotShort(Exception):
    """Every short way to write it divides by something that may be 0, or it is too long."""


class Writer:
    def __init__(self, reader: Reader, terms: str, longest: float = UNSAFE) -> None:
        """Nothing is written that costs more than `longest`."""
        self._longest = min(longest, UNSAFE)
        self._reader, self._ring, self._signs = reader, reader.ring, reader.signs
        self._synonyms = Synonyms(reader, terms)
        self._exchange = Exchange(reader, self._synonyms.prices)
        self._written: dict[str, sp.Expr | None] = {}
        self._collections: dict[Prime, tuple[int, list[Factored]]] = {}
        self.divisors: set[Prime] = set()
        """What the normal forms that were written divide by."""

    def __call__(self, ratio: Ratio) -> sp.Expr:
        self.divisors |= set(self._ring.factors(ratio.bottom)[1])
        if (found := self._shortest(ratio)) is None:
            raise NotShort
        return found

    def _shortest(self, ratio: Ratio) -> sp.Expr | None:
        if not ratio:
            return sp.S.Zero
        if ratio.key not in self._written:
            options = [self._in_parts(ratio)]
            most = _MOST_TERMS_TO_SEARCH if options[0] is None else _MOST_TERMS_UNSPLIT
            if (
                max(map(len, (x.polynomial for x in self._ring.factored(ratio)[1])), default=0)
                <= most
            ):
                options.insert(0, self._as_product(ratio))
            self._written[ratio.key] = min(filter(None, options), key=size, default=None)
        return self._written[ratio.key]

    # As one product.

    def _as_product(self, ratio: Ratio) -> sp.Expr | None:
        number, powers = self._signs.oriented(self._with_own_ridges(self._ring.factored(ratio)))
        for prime, power in list(powers.items()):
            if prime.variable in self._reader.radicands:
                sign, radicand = self._reader.radicands[prime.variable]
                radicand = radicand if sign > 0 else self._signs.negated(radicand)
                powers = multiplied(powers, {prime: -power}, {radicand: Fraction(power, 2)})
        product = self._exchange.shortest((number, powers), self._synonyms.of(ratio))
        return self._product(product) if self._exchange.cost(product[1]) < self._longest else None

    def _with_own_ridges(self, product: Factored) -> Factored:
        """A ridge that several roots share, as kappa rho* of each root whose kappa then cancels."""
        number, powers = product
        for equation in self._reader.equations:
            if equation.eliminated not in self._signs.ridges or equation.value is None:
                continue
            ridge = self._ring.prime(equation.eliminated)
            scale, image = self._ring.factored(equation.value)
            above = [
                prime for prime, power in image.items() if power > 0 and prime.variable is None
            ]
            while powers.get(ridge, 0) > 0 and any(powers.get(prime, 0) < 0 for prime in above):
                number, powers = number * scale, multiplied(powers, {ridge: -1}, image)
        return number, powers

    def _product(self, product: Factored) -> sp.Expr:
        number, powers = product
        factors = []
        for prime, power in powers.items():
            sign = self._signs.of(prime) if prime.variable is None else 1
            sign = sign or (-1 if self._is_upside_down(prime.polynomial) else 1)
            number *= sign if power % 2 else 1
            factors.append(self._polynomial(prime, sign) ** sp.Rational(power))
        # A minus sign goes into a difference, if there is one.
        for position, (prime, power) in enumerate(powers.items()):
            if number < 0 and power == 1 and factors[position].is_Add and not self._signs.of(prime):
                number, factors[position] = -number, -factors[position]
        return sp.Mul(number, *factors)

    def _is_upside_down(self, polynomial: Polynomial) -> bool:
        """As gamma - 1 is, or a sum with mostly negative terms."""
        terms = self._ring.terms(polynomial)
        lowest = min(terms, key=lambda term: sum(term[1].values()))
        return bool(lowest[0] < 0 if not lowest[1] else sum(sp.sign(x) for x, _ in terms) < 0)

    def _polynomial(self, prime: Prime, sign: int) -> sp.Expr:
        if prime.variable is not None:
            return sign * self._variable(prime.variable)
        parts = self._collected(prime)[1]
        return sp.Add(*(self._product((sign * number, powers)) for number, powers in parts))

    def _collected(self, prime: Prime) -> tuple[int, list[Factored]]:
        """A sum of products with the fewest symbols, from collecting in its commonest variables."""
        if prime.variable is not None:
            return 1, []
        if prime not in self._collections:
            ring, polynomial = self._ring, prime.polynomial
            splits: list[list[Factored]] = [
                [(x, {ring.prime(n): own[n] for n in own}) for x, own in ring.terms(polynomial)]
            ]
            counts = Counter(re.findall(r"x(\d+)", prime.text))
            for variable, count in counts.most_common(3 if len(polynomial) <= 8 else 1):
                rest = polynomial.subs({int(variable): 0})
                splits += [[ring.factors(polynomial - rest), ring.factors(rest)]] * (count > 1)
            options = [(sum(map(self._symbols_in, parts)), parts) for parts in splits]
            self._collections[prime] = min(options, key=lambda option: option[0])
        return self._collections[prime]

    def _symbols_in(self, term: Factored) -> int:
        """A pair of brackets counts as two."""
        number, powers = term
        is_plain = abs(number) == 1 and list(powers.values()) == [1]
        brackets = 0 if is_plain else sum(2 for prime in powers if prime.variable is None)
        return (
            sum(self._collected(x)[0] for x in powers) + brackets + (abs(number) != 1 or not powers)
        )

    def _variable(self, variable: int) -> sp.Expr:
        if variable in self._reader.functions:
            function, arguments = self._reader.functions[variable]
            return function(*map(self, arguments))
        atom = self._ring.atoms[variable]
        if isinstance(atom, Named) and atom.definition.name.startswith("m_F"):
            body = Writer(self._reader, "ridge")(self._reader.normal(atom))
            return name(atom.definition.name, body, atom.definition.latex)
        return atom

    # As a sum of parts.

    def _in_parts(self, ratio: Ratio) -> sp.Expr | None:
        above = ratio.variables - variables_in(str(ratio.bottom))
        atoms = {variable: self._ring.atoms[variable] for variable in sorted(above)}
        for is_chosen in (_is_indicator, _is_weight):
            if chosen := [n for n, atom in atoms.items() if is_chosen(atom)]:
                pieces = list(monomials(self._ring, ratio, chosen))
                parts = [(self._shortest(x), self._ring.plain(basic)) for x, basic in pieces]
                if any(x is None for x, _ in parts):
                    return None
                return with_common_factors([x * basic for x, basic in parts])
        sums = {
            n: x for n, x in atoms.items() if isinstance(x, sp.Sum) and x.limits[0][2] != N_BANDS
        }
        return self._under_one_sum(ratio, sums) if sums else None

    def _under_one_sum(self, ratio: Ratio, sums: dict[int, sp.Sum]) -> sp.Expr | None:
        """The basic sums over one range as one sum, whose summand may then factor."""
        ranges = {last for total in sums.values() for _, last in _outer_limits(total)}
        last = min(ranges, key=lambda x: (not x.has(K), outline(x)))
        taken = {x.name for n in ratio.variables for x in free_indices(self._ring.atoms[n])}
        index = next(index_type(last).readable(taken, summed=True))
        summands = {n: _summand(x, index, last) for n, x in sums.items()}
        chosen = [n for n, summand in summands.items() if summand is not None]
        inside = rest = self._ring.ratio(0)
        for coefficient, basic in monomials(self._ring, ratio, chosen):
            if len(basic.variables) == 1 and basic.top.total_degree() == 1:
                inside += coefficient * self._reader.normal(summands[min(basic.variables)])
            else:
                rest += coefficient * basic
        if not inside:
            return None
        summand, others = self._shortest(self._reader.reduced(inside)), self._shortest(rest)
        if summand is None or others is None:
            return None
        factors: defaultdict[bool, list[sp.Expr]] = defaultdict(list)
        for factor in sp.Mul.make_args(summand):
            factors[index in symbols_in(factor)].append(factor)
        total = sp.Mul(*factors[False], summed(sp.Mul(*factors[True]), ((index, last),)))
        return with_common_factors([total, others] if rest else [total])


def _is_indicator(atom: sp.Expr) -> bool:
    return isinstance(atom, sp.KroneckerDelta)


def _is_weight(atom: sp.Expr) -> bool:
    return getattr(atom, "head", "") == "w"


def _outer_limits(total: sp.Sum) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """The indices that could be summed last."""
    return (
        (i, last) for i, _, last in total.limits if symbols_in(last).isdisjoint(total.variables)
    )


def _summand(total: sp.Sum, index: sp.Symbol, last: sp.Expr) -> sp.Expr | None:
    """What `total` sums over this range, if it has that range."""
    for own in (i for i, end in _outer_limits(total) if end == last):
        others = tuple((i, end) for i, _, end in reversed(total.limits) if i != own)
        return rename(summed(total.function, others), {own: index})
    return None


def with_common_factors(terms: list[sp.Expr]) -> sp.Expr:
    """Their sum, with the powers that all of them have in front."""

    def shared(first: dict[sp.Expr, sp.Expr], second: dict[sp.Expr, sp.Expr]) -> dict:
        both = ((x, n, second[x]) for x, n in first.items() if x in second and not x.is_Number)
        return {x: min(a, b, key=abs) for x, a, b in both if a.is_Number and (a * b).is_positive}

    if len(terms) == 1:
        return terms[0]
    powers = [dict(x.as_base_exp() for x in sp.Mul.make_args(term)) for term in terms]
    common = sp.Mul(*(base**power for base, power in reduce(shared, powers).items()))
    return common * sp.Add(*(term / common for term in terms))

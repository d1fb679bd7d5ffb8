"""Which of the literature's quantities might shorten a normal form, and what each is worth."""

import sympy as sp

from ...expressions.indices import N_BANDS, ScalarParameter
from ...expressions.named import name
from ...expressions.roots import EffectiveRidge, Kappa, RidgeKappa
from ...expressions.tree import outline, summed
from . import vocabulary
from .exchange import NO_VARIABLE, Synonym
from .polynomials import Ratio
from .reading import Reader

TERMS = ("ridge", "stieltjes")

# What a variable costs beside its symbols. The literature's come cheap, though each needs a line.
_FAMILIAR, _GROUP, _INTEGRAL, _UNWANTED = 0.5, 1.5, 6, 60


class Synonyms:
    def __init__(self, reader: Reader, terms: str) -> None:
        self._reader, self._ring, self._terms = reader, reader.ring, terms
        self._known: dict[sp.Expr, Synonym] = {}
        self.prices: dict[int, float] = {}

    def of(self, ratio: Ratio) -> list[Synonym]:
        """Those that bear on `ratio`."""
        reader, ring, present = self._reader, self._ring, ratio.variables
        integrals = [reader.integrands[n] for n in sorted(present) if n in reader.integrands]
        self.prices |= dict.fromkeys(reader.integrands, _INTEGRAL)
        inside = set(present).union(*(x.variables for x in integrals))
        inside |= {
            n for n in reader.ridges if any(ring.atoms[x].has(ring.atoms[n]) for x in present)
        }
        for root in sorted(present & reader.squares.keys()):
            inside |= reader.squares[root].variables
        atoms = [ring.atoms[variable] for variable in sorted(inside)]
        deviations = [x for x in atoms if getattr(x, "head", "") == "alpha2"]
        alpha2 = deviations[0] if len(deviations) == 1 else sp.S.Zero
        has_signal = any(isinstance(x, ScalarParameter) or "signal" in outline(x) for x in atoms)

        found = []
        for equation in (x for x in reader.equations if x.root in inside and x.is_prime):
            if equation.value is None:
                found.append(Synonym(NO_VARIABLE, equation.residual))
            elif equation.eliminated is not None and equation.eliminated not in present:
                residual = ring.variable(equation.eliminated) - equation.value
                found.append(Synonym(equation.eliminated, residual))
        for variable in (n for n in reader.ridges if n in inside):
            found += self._of_ridge(variable, integrals, alpha2 if has_signal else None)
        for noise in (x for x in atoms if getattr(x, "head", "") == "sigma2" and has_signal):
            covariance = vocabulary.covariance_in(noise)
            if covariance and (
                covariance.layout.bulk == "white" or not inside & reader.ridges.keys()
            ):
                found.append(self._synonym(vocabulary.distance(covariance, alpha2), _GROUP))
        for part, value in list(reader.synonyms.items()):
            if not inside.isdisjoint(value.variables):
                found.append(self._synonym(part, 0))
        return found + self._of_integrals(inside)

    def _of_ridge(
        self, variable: int, integrals: list[Ratio], alpha2: sp.Expr | None
    ) -> list[Synonym]:
        reader, ring = self._reader, self._ring
        ridge: EffectiveRidge = reader.ridges[variable]
        _, _, wide, gamma, _ = ridge.columns
        is_white, is_stieltjes = ridge.n_bands == 1, self._terms == "stieltjes" and wide == 0
        degrees = [len(ring.coefficients(x.bottom, variable)) - 1 for x in integrals]
        orders = vocabulary.ORDERS[: max([2, *degrees])]
        self.prices[variable] = _UNWANTED if is_stieltjes else 0
        freedoms = [
            vocabulary.degrees_of_freedom(ridge, n) for n in orders[: 1 if is_white else None]
        ]
        found = [self._synonym(df, _FAMILIAR) for df in freedoms]
        reader.signs.positive -= {x.variable for x in found}
        reader.signs.shares |= {x.variable for x in found} if ridge.is_definite else set()

        first, second = (ring.variable(x.variable) for x in (found[0], found[not is_white]))
        reader.assume_positive(-reader(gamma) * (first**2 if is_white else second) + 1)
        if wide == 0:
            root = (RidgeKappa if ridge.is_definite else Kappa)(*ridge.args)
            found.append(self._synonym(root.all_named()[0], _FAMILIAR, ridge.is_definite))
            for kappa in (ring.variable(found[-1].variable), -reader(gamma) * first + 1):
                reader.signs.assume_nonzero(ring.factored(kappa))
                if ridge.is_definite:
                    reader.assume_positive(kappa)
        if is_stieltjes:
            found = []  # their signs are of use, but the search would settle for them
        has_spikes = (own := vocabulary.covariance_in(ridge)) and own.spike_count != 0
        if alpha2 is not None and reader.model and (has_spikes or not is_white):
            signals = (vocabulary.resolved_signal(ridge, n, reader.model, alpha2) for n in orders)
            found += [self._synonym(q, _GROUP) for q in signals]
        if is_stieltjes:
            transforms = (vocabulary.stieltjes(ridge, n) for n in orders)
            found += [self._synonym(m, 0, ridge.is_definite) for m in transforms]
            self.prices |= dict.fromkeys(reader.integrands, _UNWANTED)
            shift = reader(ridge.columns[1])
            reader.signs.nonzero_ridges |= {variable, *shift.variables}
            kappa = reader(gamma) * (shift * ring.variable(found[-len(orders)].variable) - 1) + 1
            reader.signs.assume_nonzero(ring.factored(kappa))
            if ridge.is_definite:
                reader.assume_positive(kappa)
        return found

    def _of_integrals(self, present: set[int]) -> list[Synonym]:
        """Integrals as the result had them, which need no difference of two ridges, for example."""
        reader, found = self._reader, []
        for basic, index in list(reader.integrals.values())[:40]:
            running = [n for n in basic.variables if reader.depends_on(n, index)]
            poles = self._ring.factors(basic.bottom)[1]
            if (
                len(running) <= 2
                and len(poles) == 1
                and not basic.variables.isdisjoint(reader.ridges)
            ):
                continue  # df and q serve for it
            value = reader.reduced(reader.summed(basic, index, N_BANDS))
            if len(value.top) > 1 and not present.isdisjoint(
                value.variables & reader.integrands.keys()
            ):
                integral = name(
                    "T", summed(self._ring.plain(basic), ((index, N_BANDS),)), minor=True
                )
                price = _UNWANTED if self._terms == "stieltjes" else _INTEGRAL
                found.append(self._synonym(integral, price))
        return found

    def _synonym(self, quantity: sp.Expr, price: float, is_positive: bool = False) -> Synonym:
        if quantity not in self._known:
            value = self._reader.normal(quantity)
            variable = self._ring.number_of(quantity, ("synonym", quantity))
            self.prices[variable] = price
            signs, (number, primes) = self._reader.signs, self._ring.factored(value)
            if is_positive or (number > 0 and all(map(signs.is_strict, primes))):
                signs.positive.add(variable)
            self._known[quantity] = Synonym(variable, self._ring.variable(variable) - value)
        return self._known[quantity]

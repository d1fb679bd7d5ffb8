"""A rule's direction and its estimators, as the code that `RuleClassifier` runs."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from tlda_numeric.runtime.programs import Program

from ..calculus.result import check_indices
from ..expressions.tree import free_indices
from ..model.definition import Model
from ..model.forms import Form, Inner
from ..model.instantiation import Unroller
from ..refusal import Refusal
from .observables import check_computable
from .parameters import described, linear_parts, open_symbols, with_ranges
from .rewriting import Estimation
from .source import IMPORTS, Statements
from .words import Word, as_form, collected, words


class Formulas(NamedTuple):
    """A rule's best shift of the intercept and its error with any shift."""

    arguments: tuple[sp.Symbol, ...]  # the signal, the bias, the variance and that shift
    shift: sp.Expr
    error: sp.Expr


@lru_cache(maxsize=64)
def program(direction: Form, formulas: Formulas, n_domains: int) -> Program:
    """The code for rows from this many domains."""
    check_computable(sp.Tuple(direction, formulas.shift))
    m = _model_for(direction, n_domains)
    unrolled = Unroller(m.layout)
    found = collected(words(unrolled(direction)))
    if not found:
        raise Refusal(f"the direction {direction} is 0")
    shift, error = unrolled(formulas.shift), unrolled(formulas.error)

    given = [symbol for symbol in open_symbols(shift) if symbol not in formulas.arguments]
    symbols = [symbol for symbol in open_symbols(as_form(found)) if symbol not in given]
    parts = linear_parts(found, symbols)
    others = [symbol for symbol in symbols if symbol not in parts]
    variables = {symbol: f"x[{n}]" for n, symbol in enumerate(others + given)}

    functions = [IMPORTS, _parts_function(m, list(parts.values()), Statements(variables))]
    variables |= dict(zip(formulas.arguments, ("signal", "bias", "variance", "shift")))
    for signature, formula in (
        ("best_shift(data, x, signal, bias, variance)", shift),
        ("error(data, x, signal, bias, variance, shift)", error),
    ):
        body = Statements(variables)
        functions.append(body.function(signature, body(formula)))
    return Program(
        source="\n\n".join(functions),
        has_fixed_part=sp.S.One in parts,
        linear=tuple(described(symbol) for symbol in parts if symbol != 1),
        others=with_ranges(others, found),
        given=tuple(map(described, given)),
    )


def _model_for(direction: Form, n_domains: int) -> Model:
    layout = direction.layout
    check_indices(direction, layout)
    if free := list(free_indices(direction)):
        raise Refusal(f"the direction has the free index {free[0]}; sum it with m.sum")
    if layout.spikes and len(layout.spikes) != n_domains:
        written = f"{len(layout.spikes)} domain" + "s" * (len(layout.spikes) > 1)
        raise Refusal(
            f"the rule is written for {written}, and the rows are from {n_domains}. "
            "A rule in Model(), without spikes=, takes any number"
        )
    return Model.of(layout.with_spikes(layout.spikes or (0,) * n_domains))


def _parts_function(m: Model, parts: list[list[Word]], body: Statements) -> str:
    """The estimated variance of a sum of parts is a Gram matrix, so each is held out just once."""
    estimated = Estimation()
    held_out, directions = estimated.held_out(m.Sigma[m.K]), [as_form(part) for part in parts]
    misplacement = m.noise[+1, m.K] + m.noise[-1, m.K]
    returned = [
        body.array(directions),
        body.array(estimated(Inner(m.mu[m.K], d)) for d in directions),
        body.array(estimated(Inner(misplacement, d)) for d in directions),
        f"{body(held_out.S)}.gram({body.array(as_form(held_out.vector(x)) for x in parts)})",
        f"{body(held_out.S)}.gram({body.array(directions)})",
    ]
    return body.function("parts(data, x)", ", ".join(returned))

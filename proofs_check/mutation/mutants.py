"""Systematic wrong versions of derived formulas.

Each term of each sum gets a factor of its own, a *slip*, which is 1 in the true formula. So
u = a + b (c - d) becomes s1 a + s2 b (s3 c - s4 d), and is compiled once. A mutant then only sets
one slip to 0, -1 or 1.0001. In a product of matrices, a slip of 0 swaps two neighbours.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from tlda_numeric.interface import Array, call
from tlda_theory import equal, to_numpy
from tlda_theory.interface import (
    Bilinear,
    Definition,
    Kernel,
    Named,
    Root,
    all_nodes,
    definitions,
    parts,
    rebuilt,
    runtime_namespace,
    transformed,
)

CHANGES = {
    "dropped": sp.S.Zero,
    "sign flipped": -sp.S.One,
    "scaled by 1.0001": sp.Rational(10001, 10000),
}
_SWAP = {"two factors swapped": sp.S.Zero}

Inputs = dict[str, Any]
"""The arguments of generated code, laid out as `Limits.parameters`."""


@dataclass(frozen=True)
class Mutant:
    """One fault in one formula: a slip that is not 1, or inputs that are mixed up."""

    formula: str
    term: sp.Expr
    change: str
    slips: Mapping[str, float] = field(default_factory=dict)
    mix_up: Callable[[Inputs], Inputs] = dict
    is_equivalent: Callable[[], bool] = lambda: False
    """Whether the fault provably changes no value."""


INTACT = Mutant("", sp.S.Zero, "")


class Slippable:
    """Formulas by name, compiled with a slip on each term of the definitions that they rest on.

    `label_of` gives the name under which a definition is mutated, or None to leave it alone. Two
    sets of formulas that are given the same mutants need a `prefix` each for their slips' names.
    """

    def __init__(
        self,
        outputs: Mapping[str, sp.Expr],
        label_of: Callable[[Definition], str | None],
        prefix: str = "slip",
    ) -> None:
        self._prefix = prefix
        self._label_of, self._names = label_of, list(outputs)
        self.mutants: list[Mutant] = []
        self._slips: dict[sp.Symbol, sp.Expr] = {}  # each with its term
        self._swaps: set[sp.Symbol] = set()
        self._slipped: dict[Definition, Definition] = {}
        for definition in definitions(*outputs.values()):
            self._slipped[definition] = definition.with_body(self._slipped_body(definition))
        self._outputs = [transformed(output, self._to_slipped_name) for output in outputs.values()]
        self._function = _compiled(self._outputs)
        self._ones = {slip.name: 1.0 for slip in self._slips}

    def __call__(self, mutant: Mutant, inputs: Inputs) -> dict[str, Array]:
        """Each formula's value, with the mutant's slip in it."""
        with np.errstate(all="ignore"):  # a broken formula may well divide by zero
            return dict(zip(self._names, self._function(inputs | self._ones | dict(mutant.slips))))

    def _slipped_body(self, definition: Definition) -> sp.Expr:
        body, label = definition.body, self._label_of(definition)
        if label is not None:
            earlier = len(self._slips)
            body = self._with_slips(body)
            if not definition.body.is_Add:
                body *= self._new_slip(definition.body)
            self.mutants += [
                Mutant(
                    label,
                    term,
                    change,
                    {slip.name: float(factor)},
                    is_equivalent=partial(self._changes_nothing, slip, factor),
                )
                for slip, term in list(self._slips.items())[earlier:]
                for change, factor in (_SWAP if slip in self._swaps else CHANGES).items()
            ]
        return transformed(body, self._to_slipped_name)

    def _to_slipped_name(self, node: sp.Basic) -> sp.Basic:
        return self._slipped[node.definition](*node.indices) if isinstance(node, Named) else node

    def _changes_nothing(self, slip: sp.Symbol, factor: sp.Expr) -> bool:
        """As a sign does in a name that is only ever squared."""
        ones = dict.fromkeys(self._slips, sp.S.One)
        return all(
            equal(output.xreplace(ones | {slip: factor}), output.xreplace(ones))
            for output in self._outputs
            if output.has(slip)
        )

    def _with_slips(self, node: sp.Basic) -> sp.Basic:
        """A slip on each term of each sum in sight, at any depth."""
        if isinstance(node, Root):
            return node if node.closed_form is None else self._with_slips(node.closed_form)
        if isinstance(node, Bilinear):
            return node + sum(self._swapped(node, place) for place in range(1, len(node.args) - 2))
        if node.is_Relational or hasattr(node, "indices") or not node.args:
            return node
        inside = [self._with_slips(part) for part in parts(node)]
        if node.is_Add:
            inside = [self._new_slip(term) * slipped for term, slipped in zip(node.args, inside)]
        return node if inside == list(parts(node)) else rebuilt(node, inside)

    def _swapped(self, form: Bilinear, place: int) -> sp.Expr:
        """What swapping two matrices would add. Those of one domain commute."""
        first, second = form.args[place : place + 2]
        if first.indices == second.indices:
            return sp.S.Zero
        swapped = Bilinear(*form.args[:place], second, first, *form.args[place + 2 :])
        self._swaps.add(slip := self._new_slip(swapped))
        return (1 - slip) * (swapped - form)

    def _new_slip(self, term: sp.Expr) -> sp.Symbol:
        slip = sp.Symbol(f"{self._prefix}{len(self._slips) + 1}", real=True)
        self._slips[slip] = term
        return slip


def _compiled(outputs: list[sp.Expr]) -> Callable[[Inputs], Sequence[Array]]:
    """In plain floats, as the generated formulas are."""
    if any(isinstance(node, Bilinear) for node in all_nodes(*outputs)):
        functions = list(map(to_numpy, outputs))
        return lambda inputs: [_called(function, inputs) for function in functions]
    namespace = runtime_namespace() | {"special": special, "Array": Array}
    exec(Kernel("formulas", "", outputs).source(), namespace)
    together = partial(call, namespace["formulas"])
    return together if len(outputs) > 1 else lambda inputs: [together(inputs)]


def _called(function: Callable[..., Array], inputs: Inputs) -> Array:
    wanted = inspect.signature(function).parameters
    return function(**{name: value for name, value in inputs.items() if name in wanted})

"""The entry points of the calculus: `limit`, and `derive` for the steps as well."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import sympy as sp

from ..calculus.result import bare_limit, finished_limit
from ..expressions.conditions import Condition
from ..model.forms import Scalar, scalar
from ..printing.derivation import steps_of
from ..printing.latex import Equation
from ..printing.steps import Step, WithSteps


@dataclass(frozen=True, eq=False)
class Derivation(WithSteps):
    """A `form`, its limit `result`, and the `steps` between them. `derive` returns it.

    Each of its `conditions` on the parameters has a `test` and a `reason`.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(0,))
    >>> [found.test for found in derive(m.mu_bar.T @ m.S[1].inv() @ m.mu_bar).conditions]
    [gamma < 1]
    """

    form: sp.Expr
    result: sp.Expr
    relation: ClassVar[str] = r"\simeq"

    def equations(self) -> list[Equation]:
        return [(self.form, self.result)]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(bare_limit(self.form).trail.conditions)

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.form, self.result, bare_limit(self.form).trail)

    def __repr__(self) -> str:
        rules = (f"{n}. {step.rule} [{step.source}]" for n, step in enumerate(self.steps, 1))
        return "\n".join([*rules, f"Limit: {self.result}"])


def limit(form: Scalar | sp.MatrixBase, short: bool = True) -> sp.Expr:
    """The limit in probability of a scalar form, or of a matrix of them, as p and all n grow.

    The result is an ordinary SymPy expression in the model's parameters. A long one has named
    intermediates, which `.doit()` writes out, and a condition such as gamma < 1 is a Piecewise
    factor. `short=False` skips `shorten`. If no rule covers the form, or it has no finite limit, a
    `Refusal` says why.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(1,))
    >>> limit(m.mu_hat[1].T @ m.P_hat[1] @ m.mu_hat[1])
    a[1]*m[1]**2
    """
    if isinstance(form, sp.MatrixBase):
        return form.applyfunc(lambda entry: limit(entry, short))
    return finished_limit(scalar(form), short)


def derive(form: Scalar) -> Derivation:
    """The same as `limit`, with each step of the derivation and the rule that it uses.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(0,))
    >>> derive(m.mu[1].T @ m.mu[1]).result
    mu_norm2 + alpha2
    """
    return Derivation(scalar(form), finished_limit(scalar(form)))

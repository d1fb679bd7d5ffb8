"""The entry points: `estimator`, and `derive_estimator` for the steps as well."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import sympy as sp

from ..calculus.result import check_indices
from ..model.forms import Scalar, layout_of, scalar
from ..printing.latex import Equation, block, defined_under
from ..printing.scalars import PaperPrinter
from ..printing.steps import Step, WithSteps
from .rewriting import Estimation, Stage, finished

_MAX_SHOWN = 6
_HEADINGS = {
    Stage.MEANS: (
        "Put sample means for the true ones, and allow for their noise",
        "a class mean's noise is independent of every sample covariance",
    ),
    Stage.PRODUCTS: (
        "Put the sample covariance for the true one, and hold each row out of the words beside it",
        "Woodbury's identity",
    ),
    Stage.TRACES: ("Do the same in each trace", "Woodbury's identity"),
}
_RESULT = ("The estimator", "the steps above")


@dataclass(frozen=True, eq=False)
class EstimatorDerivation(WithSteps):
    """A `form`, its estimator `result`, and the `steps` between them."""

    form: sp.Expr
    result: sp.Expr
    relation: ClassVar[str] = r"\simeq"

    def equations(self) -> list[Equation]:
        return [(self.form, self.result)]

    @cached_property
    def steps(self) -> list[Step]:
        found, blocks = _estimation(self.form)[1].steps, {}
        for stage in (stage for stage in Stage if stage in found):
            shown = list(found[stage].items())[:_MAX_SHOWN]
            blocks[_HEADINGS[stage]] = [(x, finished(y)) for x, y in shown]
        blocks[_RESULT] = self.equations()
        sides = [side for group in blocks.values() for equation in group for side in equation]
        printer, steps = PaperPrinter(*sides), []
        for heading, equations in blocks.items():
            names = defined_under(*sides) if heading == _RESULT else []
            steps.append(Step(*heading, tuple(block(printer, equations, self.relation, names))))
        return steps

    def __repr__(self) -> str:
        rules = (f"{n}. {step.rule} [{step.source}]" for n, step in enumerate(self.steps, 1))
        return "\n".join([*rules, f"Estimator: {self.result}"])


def estimator(form: Scalar | sp.MatrixBase | Any) -> sp.Expr:
    """A form with the same limit for any covariances, in things that a sample shows.

    Those are the sample covariances and means, their traces, and the sizes. `form` may be rational
    in them, with the true means and covariances anywhere outside an inverse. It may be a matrix of
    forms, or a `LinearRule`, which stands for its error with the corrected intercept. If there is
    no such estimator, a `Refusal` says why.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(0,))
    >>> d = m.S[1].inv() @ m.mu_hat[1]
    >>> estimator(d.T @ m.mu[1])
    (S.inv() @ mu_hat).T @ mu_hat - (gamma_neg + gamma_pos)/(1 - gamma)
    """
    if isinstance(form, sp.MatrixBase):
        return form.applyfunc(estimator)
    return _estimation(_as_form(form))[0]


def derive_estimator(form: Scalar | Any) -> EstimatorDerivation:
    """The same as `estimator`, with each step. It has `.result`, `.steps` and `.latex()`.

    >>> from tlda_theory import Model
    >>> m = Model(spikes=(0,))
    >>> derive_estimator(m.mu[1].T @ m.mu[1]).steps[0].rule
    'Put sample means for the true ones, and allow for their noise'
    """
    return EstimatorDerivation(_as_form(form), estimator(_as_form(form)))


def _as_form(given: Any) -> sp.Expr:
    if hasattr(type(given), "error_with"):
        return given.error_with(given.u_form(), given.variance_form)
    return scalar(given)


@lru_cache(maxsize=256)
def _estimation(form: sp.Expr) -> tuple[sp.Expr, Estimation]:
    if layout := layout_of(form):
        check_indices(form, layout)
    estimation = Estimation()
    return estimation(form), estimation

"""Every named result, as `tlda latex` and the report print it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import general_spike, spike
from ..derivations.limits import derive
from ..derivations.linear_rule import LinearRule
from ..derivations.moments import SecondOrder
from ..expressions.indices import K, j, k, k2
from ..printing import residue
from ..printing.latex import Equation
from ..printing.steps import Step
from . import variants
from .finite_p import finite_p
from .paper import PaperRule, c_j, heterogeneous, homogeneous
from .pooling import pooled_transfer

Derivations = dict[str, Sequence[Step]]
"""Steps, under a heading for each thing that they derive."""


@dataclass(frozen=True)
class Result:
    """`equations` are left and right sides, and `derivations` show how they follow."""

    title: str
    equations: Callable[[], list[Equation]]
    derivations: Callable[[], Derivations] = dict
    is_long: bool = False
    """Whether it takes pages, and is therefore printed only on request."""


def _from_direction(rule: LinearRule) -> Derivations:
    is_tabled = k in rule.u.free_symbols
    forms = {
        "The signal": rule.u_form(k) if is_tabled else rule.u_form(),
        "The variance": rule.A_form(k, k2) if is_tabled else rule.variance_form,
        "The best intercept": rule.correction_form,
    }
    return {heading: derive(form).steps for heading, form in forms.items()}


def _to_c() -> Derivations:
    along_spike = homogeneous.shared(homogeneous.model.v[j]) - 1
    closing = residue.step("Write a and b in the spike and the ratio", "Theorem 2", ("c_j", c_j))
    return {"A unit of signal along one spike": [*derive(along_spike).steps, closing]}


def _at_finite_p(name: str, title: str, is_long: bool = False) -> dict[str, Result]:
    def found() -> SecondOrder:
        return getattr(finite_p, name)

    def steps() -> Derivations:
        return {"The expansion": found().steps}

    title = f"{title}: its bias, and the variance of its central limit theorem"
    return {f"finite_p.{name}": Result(title, lambda: found().equations(), steps, is_long)}


def _named(*entries: Any) -> list[Equation]:
    return [("", entry) for entry in entries]


def _of_rule(title: str, rule: LinearRule) -> Result:
    return Result(title, rule.equations, lambda: _from_direction(rule))


def _of_paper(name: str, rule: PaperRule, places: list[str]) -> dict[str, Result]:
    classifier, theorem, proposition, corollary, plug_in = places
    margins = ("D_{+}", "D_{-}")
    return {
        name: _of_rule(f"{classifier}: {theorem}, {proposition} and {corollary}", rule),
        f"{name}.u": Result(f"{theorem}: the signal", lambda: _named(rule.u)),
        f"{name}.A": Result(f"{theorem}: the variance", lambda: _named(rule.A)),
        f"{name}.Omega": Result(f"{theorem}: the shared variance", lambda: _named(rule.Omega)),
        f"{name}.margins": Result(
            f"{theorem}: the two margins", lambda: list(zip(margins, rule.margins))
        ),
        f"{name}.error_uncorrected": Result(
            f"{theorem}: the error", lambda: [(r"\mathrm{Err}", rule.error_uncorrected)]
        ),
        f"{name}.correction": Result(
            f"{proposition}: the best intercept", lambda: [("t^{*}", rule.correction)]
        ),
        f"{name}.error": Result(
            f"{proposition}: the corrected error", lambda: [(r"\mathrm{Err}", rule.error)]
        ),
        f"{name}.weights": Result(f"{corollary}: the best weights", lambda: _named(rule.weights)),
        f"{name}.plug_in": Result(
            f"{plug_in}: the plug-in estimators", lambda: _named(rule.plug_in.u, rule.plug_in.A)
        ),
    }


_own, _subcritical = heterogeneous.model, variants.subcritical
_RATIOS = (_own.tau[k], _own.Delta[k], _own.gamma[k], homogeneous.model.gamma[K])
CATALOGUE: dict[str, Result] = {
    "a_j": Result(
        "Theorem 1: the overlap of a sample spike",
        lambda: [("a_{j}", spike.a_j)],
        lambda: {"The residue calculation": residue.overlap_steps()},
    ),
    "b_j": Result(
        "The inverse of a spiked covariance",
        lambda: [("b_{j}", spike.b_j)],
        lambda: {"The inverse along one spike": residue.inverse_steps()},
    ),
    "c_j": Result(
        "Theorem 2: a spike's share of the variance", lambda: _named(homogeneous.c), _to_c
    ),
    "theta_j": Result(
        "Lemma 3: the outlier eigenvalue",
        lambda: [(r"\theta_{j}", spike.theta_j)],
        lambda: {"The zero of the secular equation": residue.outlier_steps()},
    ),
    "general_spike": Result(
        "The outlier and the overlap of a spike s on any bulk H",
        lambda: [
            (r"\theta_{j}", residue.in_model_notation(general_spike.theta_j)),
            ("a_{j}", residue.in_model_notation(general_spike.a_j)),
        ],
        lambda: {"The residue calculation": residue.general_steps()},
    ),
    "ratios": Result("Assumption 4: the ratios", lambda: [(x, x.body) for x in _RATIOS]),
    **_of_paper(
        "homogeneous",
        homogeneous,
        ["TLDA-O", "Theorem 2", "Proposition 1", "Corollary 1", "Theorem 3"],
    ),
    **_of_paper(
        "heterogeneous",
        heterogeneous,
        ["TLDA-E", "Theorem 4", "Proposition 2", "Corollary 2", "Theorem 5"],
    ),
    "shorter_c": Result("A shorter form of c", lambda: _named(variants.shorter_c)),
    "closed_form_weights": Result(
        "TLDA-O's weights in closed form, up to scale",
        lambda: _named(variants.closed_form_weights.unscaled),
    ),
    "optimal_shrinkage": Result(
        "The optimal shrinkage, in place of b", variants.optimal_shrinkage.equations
    ),
    "target_covariance": _of_rule(
        "The target's covariance estimate for every mean", variants.target_covariance
    ),
    "subcritical": Result(
        "TLDA-O with sub-critical spikes",
        lambda: [
            ("a_{j}", _subcritical.a),
            *_named(_subcritical.c, _subcritical.u, _subcritical.A),
        ],
    ),
    "classical_lda": _of_rule("Classical LDA, for gamma below 1", variants.classical_lda),
    "ridge_lda": _of_rule("Ridge LDA", variants.ridge_lda),
    "ridge_transfer": _of_rule("Weighted ridge transfer, per domain", variants.ridge_transfer),
    "pooled_ridge_transfer": _of_rule(
        "Weighted ridge transfer, pooled", variants.pooled_ridge_transfer
    ),
    "pooled_transfer": _of_rule("TLDA-O where the covariances differ", pooled_transfer),
    "matrix_ridge_transfer": _of_rule(
        "Weighted ridge transfer, for any covariance matrices", variants.matrix_ridge_transfer
    ),
    **_at_finite_p("outlier", "An outlier"),
    **_at_finite_p("overlap", "A spike's overlap"),
    **_at_finite_p("homogeneous", "The error of TLDA-O", is_long=True),
    **_at_finite_p("heterogeneous", "The error of TLDA-E", is_long=True),
}

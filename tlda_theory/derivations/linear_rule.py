"""Any linear rule: from its direction to its margins, best intercept, best weights and error."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp

from tlda_numeric.runtime.programs import Program

from ..estimation.program import Formulas, program
from ..expressions.conditions import PositiveSignal, provided, unguarded
from ..expressions.families import Member
from ..expressions.indices import SOLE, delta, k, k2
from ..expressions.named import Definition, Named, definitions
from ..expressions.tree import free_indices, nodes, rename
from ..model import parameters
from ..model.definition import Model
from ..model.forms import Form, Inner, Limit, Plus, Product, Scalar, Scaled, Summed, scalar
from ..printing.latex import Equation, latex
from ..refusal import Refusal
from ..simplification.shortening import shorten
from ..simplification.tidy import given
from . import gaussian_error as gaussian
from .limits import limit
from .weights import optimal_weight_vector, optimal_weights, weighted

_SIGNAL, _BIAS, _VARIANCE = _LIMITS = sp.symbols("signal bias variance", cls=sp.Dummy)
_IN_LIMITS = dict(zip(gaussian.MOMENTS, (_SIGNAL - _BIAS, _SIGNAL + _BIAS, _VARIANCE)))


class LinearRule:
    """The classifier sign(d'x + b) on the target, with b = -d'(mean_hat[+1] + mean_hat[-1])/2.

    Parameters
    ----------
    direction : vector form
        d. If it is linear in the weights `m.w[k]`, as in equation (5), `u`, `A` and `weights`
        have an entry for each weight: they are matrices in a concrete model, and entries in
        `k` and `k2` for symbolic K. If it has no weights, they are scalars.
    prior : number or symbol
        The probability of class +1 among the target's new rows.
    short : bool
        Whether to `shorten` the limits.

    Attributes
    ----------
    u, A, signal, variance, margins, bias, correction, weights, error, error_uncorrected
        The limits. Each is derived when it is first used, and has a finite-sample form.

    Raises
    ------
    Refusal
        If `direction` is not a vector, or `prior` is not between 0 and 1.

    Examples
    --------
    >>> m = Model(spikes=(0,))
    >>> LinearRule(m.mu_hat[1]).variance
    sigma2*(mu_norm2 + alpha2 + sigma2*tau)
    """

    def __init__(self, direction: Form, prior: Scalar = sp.S.Half, short: bool = True) -> None:
        if not (isinstance(direction, Form) and direction.is_vector):
            raise Refusal(f"a rule needs a direction, which is a vector; got {direction}")
        self.direction, self.prior, self.short = direction, scalar(prior), short
        if (self.prior * (1 - self.prior)).is_positive is False:
            raise Refusal(f"prior is the probability of class +1, between 0 and 1; got {prior}")
        self.model = Model.of(direction.layout)

    # The finite-sample side: forms, for `check_limit` and `sample`.

    @cached_property
    def margin_forms(self) -> tuple[sp.Expr, sp.Expr]:
        """D+ and D- of (29): twice each class mean's distance from the boundary."""
        m, d = self.model, self.direction
        estimated = m.mean_hat[+1, m.K] + m.mean_hat[-1, m.K]
        return Inner(m.mean[+1, m.K] * 2 - estimated, d), Inner(estimated - m.mean[-1, m.K] * 2, d)

    @cached_property
    def variance_form(self) -> sp.Expr:
        """V of (29)."""
        return self._covariance(self.direction, self.direction)

    @cached_property
    def bias_form(self) -> sp.Expr:
        """(D- - D+)/2."""
        return (self.margin_forms[1] - self.margin_forms[0]) / 2

    @cached_property
    def correction_form(self) -> sp.Expr:
        """The shift of the intercept that minimises the error in this very sample."""
        return self._in_forms(gaussian.best_shift(self.prior))

    def u_form(self, *domain: sp.Expr | int) -> sp.Expr:
        """mu_K' d_k, whose limit is u_k; with no domain, mu_K' d."""
        return Inner(self.model.mu[self.model.K], self.part(*domain) if domain else self.direction)

    def A_form(self, first: sp.Expr | int, second: sp.Expr | int) -> sp.Expr:
        """d_k' Sigma_K d_k', whose limit is A_kk'."""
        return self._covariance(self.part(first), self.part(second))

    def error_form(self, corrected: bool = True) -> sp.Expr:
        """Equation (1) for this rule, with or without the limit `correction` in its intercept.

        That limit is taken anew in each scenario, so the form holds on any bulk.
        """
        if not corrected:
            return self.shifted_error_form(sp.S.Zero)
        limits = (Limit(form) for form in (self.u_form(), self.bias_form, self.variance_form))
        added = self._best_shift * self._needs_a_signal
        return self.shifted_error_form(added.xreplace(dict(zip(_LIMITS, limits))))

    def shifted_error_form(self, added: sp.Expr) -> sp.Expr:
        """Equation (1) for this rule, with `added` in its intercept."""
        return self._in_forms(self._shifted_error(added))

    # The limits.

    @cached_property
    def margins(self) -> tuple[sp.Expr, sp.Expr]:
        """The limits of D+ and D-."""
        return self._limit(self.margin_forms[0]), self._limit(self.margin_forms[1])

    @cached_property
    def correction(self) -> sp.Expr:
        """t*, the best amount to add to the intercept."""
        return self._in_limits(self._best_shift * self._needs_a_signal)

    @cached_property
    def bias(self) -> sp.Expr:
        """The limit of `bias_form`; it is w_K Delta_K for the paper's rules."""
        return self._limit(self.bias_form)

    @cached_property
    def u(self) -> sp.Expr | sp.MatrixBase:
        """The signal: u'w is the limit of (D+ + D-)/2."""
        return self._table("u", (k,), self.u_form) if self._has_weights else self.signal

    @cached_property
    def A(self) -> sp.Expr | sp.MatrixBase:
        """The variance: w'Aw is the limit of V."""
        return self._table("A", (k, k2), self.A_form) if self._has_weights else self.variance

    @cached_property
    def signal(self) -> sp.Expr:
        """u'w."""
        return weighted(self.u) if self._has_symbolic_tables else self._limit(self.u_form())

    @cached_property
    def variance(self) -> sp.Expr:
        """w'Aw."""
        return weighted(self.A) if self._has_symbolic_tables else self._limit(self.variance_form)

    @cached_property
    def weights(self) -> sp.Expr | sp.MatrixBase:
        """The weights with the least corrected error, scaled so that w'Aw = 1."""
        if not self._has_weights:
            raise Refusal(f"{self.direction} has no weights m.w[k] to optimise")
        if not self.has_best_weights:
            raise Refusal(
                "this rule's coefficients depend on the weights, so A^-1 u is not optimal"
            )
        if self._has_symbolic_tables:
            return optimal_weights(self.u.definition, self.A.definition)
        return optimal_weight_vector(self.u, self.A)

    @cached_property
    def error(self) -> sp.Expr:
        """The limit error with the corrected intercept, as in Propositions 1 and 2."""
        return self._in_limits(self._least_error * self._needs_a_signal)

    @cached_property
    def error_uncorrected(self) -> sp.Expr:
        """The limit error with the plain intercept, as in Theorems 2 and 4."""
        return self._in_limits(self._shifted_error(sp.S.Zero).xreplace(_IN_LIMITS))

    @property
    def has_best_weights(self) -> bool:
        """Whether the direction is linear in the weights, so that A^-1 u is best."""
        is_hidden = any(name.body.has(parameters.w) for name in definitions(self.direction))
        return _degree(self.direction) == 1 and not is_hidden

    def error_with(self, signal: sp.Expr, variance: sp.Expr) -> sp.Expr:
        """The corrected error for this signal and variance, which are all that it depends on."""
        return self._least_error.xreplace({_SIGNAL: signal, _VARIANCE: variance})

    def part(self, domain: sp.Expr | int) -> Form:
        """d_k: the direction with weight 1 on `domain` and 0 on the others."""
        return _part(self.direction, self.model.layout.domain(sp.sympify(domain)))

    @property
    def weighted_domains(self) -> list[int]:
        """In a concrete model, the domains that the entries of `u`, `A` and `weights` belong to."""
        indices = (weight.indices[0] for weight in _weights_in(self.direction))
        return sorted(1 if index == SOLE else int(index) for index in indices)

    def present(self, name: str, indices: tuple[sp.Symbol, ...], body: sp.Expr) -> sp.Expr:
        """Name u or A for symbolic K. The paper's rules override this with a compact form."""
        return Definition(name, indices, body).entry

    def equations(self) -> list[Equation]:
        """The rule's results, each with its left side, for `latex`."""
        tables = [("u", self.u), ("A", self.A), ("t^{*}", self.correction)]
        named = [("" if isinstance(table, Named) else left, table) for left, table in tables]
        found = [(r"\boldsymbol{d}", self.direction), *named]
        if self._has_symbolic_tables:
            found += [(r"\mathrm{Err}", self.error), ("", self.weights)]
        return found

    def program(self, n_domains: int) -> Program:
        """The NumPy code of the direction and its estimators, which `RuleClassifier` runs."""
        error = self._shifted_error(gaussian.shift).xreplace(_IN_LIMITS)
        formulas = Formulas((*_LIMITS, gaussian.shift), self._best_shift, error)
        return program(self.direction, formulas, n_domains)

    def __repr__(self) -> str:
        prior = "" if self.prior == sp.S.Half else f", prior={self.prior}"
        return f"LinearRule({self.direction}{prior})"

    def __deepcopy__(self, memo: dict[int, Any]) -> "LinearRule":
        """A rule never changes, so scikit-learn's clones may share it and its derived limits."""
        return self

    def _repr_latex_(self) -> str:
        return f"$${latex(self)}$$"

    def _limit(self, form: sp.Expr) -> sp.Expr:
        return limit(form, self.short)

    def _covariance(self, first: Form, second: Form) -> sp.Expr:
        return Inner(first, self.model.Sigma[self.model.K] @ second)

    def _shifted_error(self, added: sp.Expr) -> sp.Expr:
        at = {gaussian.prior: self.prior, gaussian.shift: added}
        return gaussian.error_with_prior.xreplace(at)

    def _in_forms(self, formula: sp.Expr) -> sp.Expr:
        forms = (*self.margin_forms, self.variance_form)
        return formula.xreplace(dict(zip(gaussian.MOMENTS, forms)))

    @property
    def _best_shift(self) -> sp.Expr:
        return gaussian.best_shift(self.prior).xreplace(_IN_LIMITS)

    @property
    def _least_error(self) -> sp.Expr:
        return self._shifted_error(gaussian.best_shift(self.prior)).xreplace(_IN_LIMITS)

    @property
    def _needs_a_signal(self) -> sp.Expr:
        """With equal priors t* puts the boundary midway between the classes, whatever the sign."""
        return sp.S.One if self.prior == sp.S.Half else PositiveSignal((1, _SIGNAL > 0))

    def _in_limits(self, formula: sp.Expr) -> sp.Expr:
        found = self._with_limits(formula)
        return shorten(found) if self.short and not self._has_symbolic_tables else found

    def _with_limits(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the signal, the bias and the variance. Only those in it are derived."""
        values, guards = {}, []
        for symbol in filter(formula.has, _LIMITS):
            values[symbol], own = unguarded(getattr(self, symbol.name))
            guards += own
        tests = [guard.test for guard in guards]
        if formula.has(PositiveSignal) and values[_SIGNAL].is_nonpositive:
            raise Refusal(PositiveSignal.reason)

        # The limits of a pseudo-inverse rule all have the same two cases.
        splits = {tuple(x.cond for x in y.args) if y.is_Piecewise else () for y in values.values()}
        if len(splits) > 1 or splits == {()}:
            return provided(given(tests, formula.xreplace(values)), guards)
        cases = []
        for position, test in enumerate(splits.pop()):
            in_case = {symbol: value.args[position].expr for symbol, value in values.items()}
            cases.append((given([test, *tests], formula.xreplace(in_case)), test))
        return provided(sp.Piecewise(*cases), guards)

    @property
    def _has_symbolic_tables(self) -> bool:
        return _degree(self.direction) == 1 and self.model.layout.spikes is None

    @property
    def _has_weights(self) -> bool:
        if _degree(self.direction) not in (0, 1):
            raise Refusal(
                f"{self.direction} is not linear in the weights m.w, so it has no u and A. Its "
                "signal, variance, correction and error are still available"
            )
        return _degree(self.direction) == 1

    def _table(self, name: str, indices: tuple[sp.Symbol, ...], form: Callable[..., Any]) -> Any:
        if self._has_symbolic_tables:
            if {k, k2} & set(free_indices(self.direction)):
                raise Refusal("the direction has a free index; sum it with m.sum(lambda k: ...)")
            return self.present(name, indices, self._limit(form(*indices)))
        used = self.weighted_domains
        if len(indices) == 1:
            return sp.ImmutableMatrix([self._limit(form(domain)) for domain in used])
        return sp.ImmutableMatrix(
            [[self._limit(form(*sorted((a, b)))) for b in used] for a in used]
        )


@lru_cache(maxsize=1 << 10)
def _part(direction: Form, at: sp.Expr) -> Form:
    weights = _weights_in(direction)
    if isinstance(direction, Summed) and weights == [parameters.w(direction.args[1])]:
        summand, index, _ = direction.args
        return rename(_with_weights(summand, lambda _: sp.S.One), {index: at})
    return _with_weights(direction, lambda index: delta(index, at))


def _is_weight(node: sp.Basic) -> bool:
    return isinstance(node, Member) and node.family is parameters.w


def _weights_in(form: Form) -> list[sp.Expr]:
    return list(filter(_is_weight, nodes(form)))


def _with_weights(form: Form, weight: Callable[[sp.Expr], sp.Expr]) -> Form:
    return form.xreplace({entry: weight(*entry.indices) for entry in _weights_in(form)})


@lru_cache(maxsize=1 << 14)
def _degree(node: sp.Basic) -> int | None:
    """The degree in the weights, if `node` is homogeneous in them. Names count as constants."""
    if hasattr(node, "indices"):
        return int(_is_weight(node))
    if isinstance(node, sp.Sum | Summed):
        return _degree(node.args[0])
    degrees = [_degree(part) for part in node.args]
    if not any(degree != 0 for degree in degrees):
        return 0
    if None in degrees:
        return None
    if isinstance(node, sp.Add | Plus):
        return degrees[0] if len(set(degrees)) == 1 else None
    return sum(filter(None, degrees)) if isinstance(node, sp.Mul | Scaled | Product) else None

"""Whether two limits are the same, and limits with their names written out."""

from functools import lru_cache

import sympy as sp

from ..expressions.conditions import unguarded
from ..expressions.indices import Index, K
from ..expressions.letters import Letter
from ..expressions.named import Named, all_nodes, room_for, transformed
from ..expressions.named import definitions as definitions_of
from ..expressions.roots import BulkResolvent, Kappa, Root
from ..expressions.tree import free_indices, outline, rename, symbols_in
from ..model.forms import Scalar, scalar
from ..model.scope import in_one_model
from .counterexample import differ_somewhere
from .fractions.polynomials import Ring, TooLarge, in_a_ring
from .fractions.reading import NoValue, Reader
from .sums import expanded
from .terms import Terms

_WRITTEN_OUT = [("b",), ("roots",), ("tau", "Delta", "gamma"), ("a", "theta")]
"""What each attempt at a proof writes out, besides all that the attempts before it did."""

Decided = dict[sp.Basic, sp.Basic]
_MOST_VARIABLES, _MOST_TERMS, _MOST_CASES = 600, 50_000, 7


def normal_form(expr: Scalar) -> sp.Expr:
    """A limit, expanded, with its names written out, deltas contracted and like sums merged.

    >>> from tlda_theory import K, Model
    >>> m = Model()
    >>> normal_form(m.sum(lambda k: m.w[k] * (sp.KroneckerDelta(k, K) + 1)))
    w[K] + Sum(w[k], (k, 1, K))
    """
    return expanded(_written_out(scalar(expr)))


def equal(first: Scalar, second: Scalar) -> bool | None:
    """Whether two limits are the same for every K and all spike counts, wherever both hold.

    True is a proof. False means that values were found at which the two differ. None means that
    neither could be shown. Rational identities in one sample covariance are always decided; with
    sums of samples, it proves what follows from the roots' equations.

    >>> from tlda_theory import Model
    >>> m = Model()
    >>> equal(m.tau[2], m.gamma_pos[2] + m.gamma_neg[2]), equal(m.tau[2], m.Delta[2])
    (True, False)
    """
    first, second = scalar(first), scalar(second)
    with room_for(*definitions_of(first, second)):
        sides = in_one_model(sp.Tuple(first, second))
        letters = frozenset(_WRITTEN_OUT[0])
        if _proved(sides, letters):
            return True
        if differ_somewhere(first, second):
            return False
        present = {getattr(node, "head", "") for node in all_nodes(sides)}
        present |= {"roots" for node in all_nodes(sides) if isinstance(node, Kappa)}
        for more in _WRITTEN_OUT[1:]:
            letters |= set(more)
            if present & set(more) and _proved(sides, letters):
                return True
    return None


def in_basic_parameters(expr: Scalar) -> sp.Expr:
    """A result in what a scenario sets, with its names and a, b, theta, tau, Delta, gamma gone.

    >>> from tlda_theory import Model
    >>> m = Model()
    >>> in_basic_parameters(m.tau[1] * m.b[1, 1])
    lam[1, 1]*(gamma_neg[1] + gamma_pos[1])/(lam[1, 1] + 1)
    """
    if isinstance(expr, sp.MatrixBase):
        return expr.applyfunc(in_basic_parameters)
    with room_for(*definitions_of(scalar(expr))):
        return _without_names(scalar(expr))


@lru_cache(maxsize=1 << 12)
def _without_names(expr: sp.Expr) -> sp.Expr:
    def written(node: sp.Basic) -> sp.Basic:
        is_solved = isinstance(node, Root) and node.closed_form is not None
        return _without_names(node.body) if is_solved or isinstance(node, Letter | Named) else node

    return transformed(expr, written)


@lru_cache(maxsize=1 << 10)
def _written_out(expr: sp.Expr) -> Terms:
    def inline(node: sp.Expr) -> Terms | None:
        if isinstance(node, Named):
            at = dict(zip(node.definition.indices, node.indices))
            return _written_out(node.definition.body).renamed(at)
        has_body = isinstance(node, Root) and node.closed_form is not None
        return _written_out(node.body) if has_body else None

    return Terms.of(expr, inline)


def _proved(
    sides: sp.Tuple, letters: frozenset[str], decided: Decided | None = None, depth: int = 0
) -> bool:
    """Their difference has the normal form 0; or has it in each case of a delta or a test."""
    decided = decided or {}

    def attempt(ring: Ring) -> list[sp.Basic] | None:
        """What is undecided; None if the proof is done."""
        reader = Reader(sides, ring, letters, proving=True, decided=decided)
        roots = (x for x in all_nodes(sides) if isinstance(x, Kappa | BulkResolvent))
        for root in (x for x in roots if not free_indices(x)):
            reader(root)
        guards = [guard.test for side in sides for guard in unguarded(side)[1]]
        for test in (*guards, *(x for x, verdict in decided.items() if verdict is sp.true)):
            reader.assume(test)
        difference = reader(sides[0]) - reader(sides[1])
        return None if reader.is_zero(difference) else list(reader.undecided)

    try:
        undecided = in_a_ring(attempt, _MOST_VARIABLES, _MOST_TERMS)
    except NoValue:  # in this case they do not both hold
        return True
    except (TooLarge, ZeroDivisionError):
        return False
    if undecided is None:
        return True
    cases = next(filter(None, (_cases(x, sides, decided) for x in undecided)), [])
    is_split = bool(cases) and depth < _MOST_CASES
    return is_split and all(_proved(own, letters, known, depth + 1) for own, known in cases)


def _cases(open_: sp.Basic, sides: sp.Tuple, decided: Decided) -> list[tuple[sp.Tuple, Decided]]:
    """Both ways in which a delta or a test can go, unless it differs between the terms of a sum."""
    if any(isinstance(x, Index) and x.is_summed for x in free_indices(open_)):
        return []
    if isinstance(open_, sp.KroneckerDelta):
        kept, removed = sorted(open_.args, key=lambda x: (x.is_Symbol and x != K, outline(x)))
        if not removed.is_Symbol or removed == K or removed in symbols_in(kept):
            return []
        merged = {rename(x, {removed: kept}): verdict for x, verdict in decided.items()}
        together = [] if merged.get(sp.S.One) == 0 else [(rename(sides, {removed: kept}), merged)]
        return [(sides, decided | {open_: sp.S.Zero}), *together]
    holds, fails = {open_: sp.true, ~open_: sp.false}, {open_: sp.false, ~open_: sp.true}
    if isinstance(open_, sp.Lt | sp.Gt):
        holds[open_.reversed.func(*open_.args)] = sp.false
    return [(sides, decided | holds), (sides, decided | fails)]

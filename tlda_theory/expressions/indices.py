"""Indices, which know what they run over, and the labels that stand in an index's place."""

from collections.abc import Container, Iterator
from functools import cache, lru_cache
from itertools import chain, count
from typing import Any, ClassVar, Self

import sympy as sp
from sympy.printing.printer import Printer

_LATEX = {
    "mu_norm2": r"\|\bar{\boldsymbol{\mu}}\|^{2}",
    "n_bands": "B",
    "k2": "k'",
    "k3": "k''",
    "l": r"\ell",
    "n2": "n'",
    "n_pooled": r"\bar{r}",
    "J2": "J'",
    "J3": "J''",
}
_serials = count()


class ModelSymbol(sp.Symbol):
    """A symbol of the model. Being its own class, it never equals a user's `Symbol("K")`."""

    def _do_eq_sympify(self, other: object) -> Any:
        """Leave `K == k` to a running index, which refuses it."""
        return NotImplemented

    def _latex(self, printer: Printer) -> str:
        return _LATEX.get(self.name) or str(sp.latex(sp.Symbol(self.name)))


class ScalarParameter(ModelSymbol):
    """A parameter with no index. Each model has its own, though all print alike."""

    model: Any

    def __new__(cls, name: str, model: Any) -> "ScalarParameter":
        self = sp.Symbol.__xnew__(cls, name, nonnegative=True)
        self.model = model
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.model), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, str(self.model))

    @property
    def head(self) -> str:
        return str(self.name)


K = ModelSymbol("K", integer=True, positive=True)
"""The number of domains, and so the index of the target."""
N_BANDS = ModelSymbol("n_bands", integer=True, positive=True)
N_SPIKES = ModelSymbol("n_spikes", integer=True, nonnegative=True)
"""The end of a spike index whose covariance is not known."""
N_POOLED = ModelSymbol("n_pooled", integer=True, nonnegative=True)
"""The number of spikes of the averaged covariance, which is that of all domains together."""
N_ROWS = ModelSymbol("n_rows", integer=True, positive=True)


class Index(ModelSymbol):
    """A symbol that runs from 1 to `last`.

    An index that a sum binds is `summed`. It never equals a free one of the same name, so that
    SymPy's `subs` cannot capture a free index in a sum.
    """

    last: ClassVar[sp.Symbol]
    letters: ClassVar[tuple[str, ...]]

    @property
    def is_summed(self) -> bool:
        return bool(self._assumptions.get("summed"))

    @classmethod
    @cache
    def called(cls, name: str, summed: bool = False) -> Self:
        return cls(name, integer=True, positive=True, **({"summed": True} if summed else {}))

    @classmethod
    def fresh(cls) -> Self:
        """An index that no expression holds yet."""
        return cls(f"{cls.letters[0]}_{next(_serials)}", integer=True, positive=True, summed=True)

    @classmethod
    def readable(cls, taken: Container[str] = (), summed: bool = False) -> Iterator[Self]:
        """The usual letters in order, leaving out the names that are taken."""
        numbered = (f"{cls.letters[0]}{number}" for number in count(4))
        names = chain(cls.letters, numbered)
        return (cls.called(name, summed) for name in names if name not in taken)


class DomainIndex(Index):
    last, letters = K, ("k", "k2", "k3")


class SpikeIndex(Index):
    last, letters = N_SPIKES, ("j", "l", "i")


class BandIndex(Index):
    last, letters = N_BANDS, ("s", "s2", "s3")


class PooledIndex(Index):
    last, letters = N_POOLED, ("J", "J2", "J3")


class RowIndex(Index):
    """A position in the solution of an explicit linear system."""

    last, letters = N_ROWS, ("n", "n2", "n3")


k, k2 = DomainIndex.called("k"), DomainIndex.called("k2")
j, ell = SpikeIndex.called("j"), SpikeIndex.called("l")
band = BandIndex.called("s")
WHOLE_AXES = (K, N_BANDS, N_POOLED)
"""The ends of the indices whose arrays have no padding."""
BASE_BAND = sp.S.One
"""The band at level 1, which holds the spike directions."""


def index_type(last: sp.Expr) -> type[Index]:
    """The kind of index that runs up to `last`. Every other end is a count of spikes."""
    kinds = {K: DomainIndex, N_BANDS: BandIndex, N_POOLED: PooledIndex, N_ROWS: RowIndex}
    return kinds.get(last, SpikeIndex)


class Label(sp.AtomicExpr):
    """Stands where an index would, when there is nothing to choose from. It is not printed."""

    is_commutative = True
    is_number = False
    name: str

    def __new__(cls, name: str) -> "Label":
        self = super().__new__(cls)
        self.name = name
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.name,)

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name,)

    def _sympystr(self, printer: Printer) -> str:
        return self.name


POOL = Label("pooled")
"""The one covariance that all domains share."""
SOLE = Label("sole")
"""The domain, and the covariance, of a model with one domain."""


def shown(indices: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
    return tuple(index for index in indices if not isinstance(index, Label))


def delta(first: sp.Expr | int, second: sp.Expr | int) -> sp.Expr:
    """The indicator of first = second. A symbolic K is at least 2, so domain 1 is a source."""
    return _delta(sp.sympify(first), sp.sympify(second))


@lru_cache(maxsize=1 << 16)
def _delta(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    if first == second:
        return sp.S.One
    are_numbers = first.is_Integer and second.is_Integer
    if are_numbers or {first, second} == {sp.S.One, K} or not shown((first, second))[1:]:
        return sp.S.Zero
    if isinstance(first, Index) and isinstance(second, Index):  # SymPy would take long to agree
        return sp.KroneckerDelta(*sorted((first, second), key=sp.default_sort_key), evaluate=False)
    return sp.KroneckerDelta(first, second)

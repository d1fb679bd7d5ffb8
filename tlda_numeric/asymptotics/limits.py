"""A scenario's limits, from the generated formulas: Theorems 2 and 4 and what follows them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, call
from ..generated import formulas
from ..scenario import Scenario
from ..scenario.assumptions import MAX_P, whole_number
from .parameters import all_parameters, for_target, inputs_of, with_whole_classes
from .weights import check_weights_are_determined, checked_weights

if TYPE_CHECKING:
    from .expected_error import ExpectedError

MAX_GRID_ENTRIES = 400_000_000
_BLOCK_ENTRIES = 300_000  # of the largest intermediate, so that a grid is worked through in cache


class _Tables(NamedTuple):
    u: Array
    A: Array
    Omega: Array
    Delta: Array
    imbalance: Array
    """What stands for Delta in the intercept. It is Delta itself in the paper's model."""


@dataclass(frozen=True)
class Limits:
    """The limits of TLDA-O (pooled) or TLDA-E, as `limits` gives them. A grid's axes come first.

    For a scenario with matrices, in which neither is defined, there are only the `parameters`.

    Attributes
    ----------
    u, A, Omega : arrays (..., K), (..., K, K) and (..., K, K)
        The signal, the variance, and the shared signal's part of the variance before scaling.
    Delta : array (..., K)
        Each domain's class imbalance.
    p : int or None
        The dimension that `expected_error` is for.
    weights, target_only_error, gain, parameters
        Each is computed when it is first used.

    Examples
    --------
    >>> from tlda import Domain
    >>> found = limits(Scenario([2], [Domain(1, 1, 0), Domain(4, 4, 0)]))
    >>> found.weights.round(3), float(found.gain.round(3))
    (array([0.338, 0.085]), 0.083)
    """

    p: int | None
    _tables: "_Tables | None" = field(repr=False)
    _scenario: Scenario = field(repr=False)
    _inputs: dict[str, Array] = field(repr=False)

    @property
    def _of_the_rule(self) -> _Tables:
        if self._tables is None:
            raise ValueError(
                "the paper's rules need spiked covariances, so a scenario with matrices has only "
                "its `parameters` here. Use limit_value or best_values with a rule, such as "
                "matrix_ridge_transfer"
            )
        return self._tables

    @property
    def u(self) -> Array:
        return self._of_the_rule.u

    @property
    def A(self) -> Array:
        return self._of_the_rule.A

    @property
    def Omega(self) -> Array:
        return self._of_the_rule.Omega

    @property
    def Delta(self) -> Array:
        return self._of_the_rule.Delta

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Every parameter by name, laid out for the functions of `tlda_theory.to_numpy`."""
        return all_parameters(self._scenario, self._inputs)

    @cached_property
    def weights(self) -> Array:
        """w* of Corollaries 1 and 2, with w'Aw = 1. It is optimal with the corrected intercept."""
        if not self.u.any(axis=-1).all():
            raise ValueError(
                "no weights are optimal: u = 0, since mu_bar and the target's alpha2 are both 0 "
                "(Corollaries 1 and 2 need a signal)"
            )
        check_weights_are_determined(self.A)
        return formulas.optimal_weights(u=self.u, A=self.A)

    def correction(self, w: ArrayLike | None = None) -> Array:
        """t* of Propositions 1 and 2: what to add to the intercept. By default w is optimal."""
        return formulas.correction(Delta=self._of_the_rule.imbalance, w=self._checked(w))

    def error(self, w: ArrayLike | None = None, corrected: bool = True) -> Array:
        """The limit of equation (1): (8) and (21) if `corrected`, else (7) and (20)."""
        w = self._unit(w)
        positive, negative, variance = formulas.limit_margins(
            u=self.u, A=self.A, Delta=self._of_the_rule.imbalance, w=w
        )
        shift = self.correction(w) if corrected else 0.0
        return formulas.error(
            margin_pos=positive, margin_neg=negative, variance=variance, shift=shift
        )

    def expected_error(self, w: ArrayLike | None = None, corrected: bool = True) -> "ExpectedError":
        """The mean and the range of the error at dimension `p`, over Gaussian training sets.

        It is for known spectra, and fixed weights `w`, which by default are the optimal ones. It
        needs a white bulk and independent deviations. Where the expansion in 1/p cannot be trusted,
        a single scenario raises a ValueError, and a point of a grid is NaN.
        """
        from .expected_error import expected_error

        if self.p is None:
            raise ValueError("the expected error needs a dimension: limits(scenario, p=...)")
        if not _is_the_papers(self._scenario):
            raise ValueError(
                "the expected error is derived for a white bulk and independent deviations, and "
                "pools only equal covariances; simulate the error instead"
            )
        w = self._unit(w)
        shift = self.correction(w) if corrected else 0.0
        given = self.parameters | {"w": w, "shift": shift}
        return expected_error(given, self.p, np.asarray(self.error(w, corrected)))

    @property
    def target_only_error(self) -> Array:
        """The corrected error with no weight on any source's mean."""
        return self.error(np.eye(self.u.shape[-1])[-1])

    @property
    def gain(self) -> Array:
        """How much lower the optimal error is than `target_only_error`."""
        return self.target_only_error - self.error()

    def _unit(self, w: ArrayLike | None) -> Array:
        """The scale of the weights changes no error, but can overflow."""
        w = self._checked(w)
        return w / np.abs(w).max(axis=-1, keepdims=True)

    def _checked(self, w: ArrayLike | None) -> Array:
        return self.weights if w is None else checked_weights(w, self.u.shape[-1])


def limits(
    scenario: Scenario,
    target: Mapping[str, ArrayLike] | None = None,
    p: int | None = None,
    **grid: ArrayLike,
) -> Limits:
    """The limits of a scenario, or of a whole grid of variations on it.

    Parameters
    ----------
    scenario : Scenario
    target : dict of arrays, optional
        A grid for the target alone: any of `gamma_pos`, `gamma_neg` and `alpha2`, of any shapes
        that broadcast together.
    p : int, optional
        The number of features, for `expected_error`. Each class then has a whole number of rows,
        so every result is for the ratios p / round(p / gamma).
    **grid : arrays
        Replacements, with any leading axes, which broadcast together: `gamma_pos`, `gamma_neg`
        and `alpha2` (..., K); `mu_bar` (..., frame); `sigma2` (..., K) and `spikes` (..., K, r),
        both without the K if the scenario has one covariance.

    Raises
    ------
    ValueError
        If a grid has the wrong shape or breaks an assumption, or p leaves a class under two rows.

    Examples
    --------
    >>> from tlda import Domain
    >>> scenario = Scenario([2], [Domain(1, 1, 0), Domain(4, 4, 0)])
    >>> limits(scenario, target={"alpha2": [0, 4]}).error().round(3)
    array([0.199, 0.137])
    """
    if not isinstance(scenario, Scenario):
        raise TypeError(f"expected a Scenario, such as Scenario.from_toml(path); got {scenario!r}")
    inputs, leading = inputs_of(scenario, for_target(scenario, target or {}, grid))
    if p is not None:
        p = whole_number("p", p, MAX_P)
        inputs |= with_whole_classes(scenario, inputs, p)
    try:
        shape = np.broadcast_shapes(*leading.values())
    except ValueError:
        raise ValueError(f"the grid's leading axes do not broadcast together: {leading}") from None
    if scenario.matrices:
        return Limits(p, None, scenario, inputs)
    K, r, size = scenario.K, scenario.population.spikes.shape[1], prod(shape)
    if size * K**2 > MAX_GRID_ENTRIES:
        raise ValueError(
            f"a grid's A may have {MAX_GRID_ENTRIES:,} entries; split this {shape} grid"
        )

    flat = {}
    for name, axes in leading.items():
        own = inputs[name].shape[len(axes) :]
        flat[name] = np.broadcast_to(inputs[name], shape + own).reshape(size, *own)
    # The grid's axis goes innermost in memory: the others are far too short for NumPy's loops.
    results = [np.empty((size, *own), order="F") for own in ((K,), (K, K), (K, K), (K,), (K,))]
    few_bands = scenario.compressed
    step = max(1, _BLOCK_ENTRIES // (K * max(K, len(few_bands.shares)) * max(r, 1)))
    for start in range(0, size, step):
        block = {name: np.asfortranarray(x[start : start + step]) for name, x in flat.items()}
        for result, part in zip(results, _block_limits(few_bands, inputs | block)):
            result[start : start + step] = part
    return Limits(p, _Tables(*(x.reshape(shape + x.shape[1:]) for x in results)), scenario, inputs)


def _is_the_papers(scenario: Scenario) -> bool:
    is_white = scenario.bulk == "white" and not scenario.correlation
    return is_white and scenario.pooled == scenario.has_one_covariance


def _block_limits(scenario: Scenario, inputs: dict[str, Array]) -> tuple[Array, ...]:
    found = all_parameters(scenario, inputs)
    if _is_the_papers(scenario):
        paper = formulas.homogeneous_limits if scenario.pooled else formulas.heterogeneous_limits
        return *call(paper, found), found["Delta"], found["Delta"]
    general: Callable[..., Any] = formulas.general_heterogeneous_limits
    if scenario.has_one_covariance:
        general = formulas.general_homogeneous_limits
    elif scenario.pooled:
        general = formulas.unequal_pooled_limits
    u, A, Omega, bias = call(general, found)
    if scenario.bulk == "white" and not np.isfinite(A).all():
        raise ValueError(
            "two outliers of the pooled sample coincide, though their spikes differ, so TLDA-O's "
            "error stays random. Change a spike or a ratio slightly"
        )
    if not np.isfinite(A).all():
        raise ValueError(
            "a spike lies within the range of the bands' levels, so its eigenvector cannot be "
            "found, and the paper's rules are not defined"
        )
    return u, A, Omega, found["Delta"], bias[..., None]

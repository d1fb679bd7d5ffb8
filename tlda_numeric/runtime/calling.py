"""From the keywords of a call to a formula's inputs, and from its result back to the grid."""

from collections.abc import Callable, Iterator
from inspect import signature
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .digits import carefully, plainly
from .matrices import as_objects
from .models import ModelOptions, misfit

_BLOCK = 16_384  # points of a grid at a time, which keeps the intermediates in cache
_CACHED_ENTRIES, _SMALLEST_BLOCK = 65_536, 128  # fewer points if each has a long spectrum
_MOST_ENTRIES = 1_000_000  # and fewer still if memory asks for it
_LETTERS_FOLLOW_FROM = ("gamma_pos", "gamma_neg", "gamma", "lam", "share", "level")
_ALLOWED = {
    "complex": lambda x: True,
    "nonnegative": lambda x: x >= 0,
    "nonpositive": lambda x: x <= 0,
    "integer": lambda x: x == np.round(x),
}


class Input(NamedTuple):
    """One keyword of a generated function."""

    keyword: str
    axes: tuple[str, ...] | None
    """What its trailing axes run over; None for a plain count."""
    symbol: str = ""
    """The name of the user's symbol, where a parameter of the model has that name too."""
    declared: tuple[str, ...] = ()
    """Its range, as SymPy's assumptions name it. The result is NaN outside."""
    formula: Callable[..., Any] | None = None
    """For a letter such as tau, which follows from other parameters."""


def evaluate(
    formula: Callable[..., Any],
    inputs: dict[str, Input],
    models: list[ModelOptions],
    parameters: str,
    keywords: dict[str, Any],
    holds_i: bool = False,
) -> Any:
    """Check the `keywords`, which may include all the model's `parameters`, and run `formula`."""
    others = keywords.pop("_others")
    if unknown := sorted(set(others) - set(parameters.split())):
        raise ValueError(
            f"{unknown[0]} is neither a parameter of the model nor a symbol of this result, "
            f"which takes {', '.join(keywords) or 'none'}"
        )
    given = others | {name: value for name, value in keywords.items() if value is not None}
    for model in models:
        _check_fit(model, given, inputs)
    values = {name: _value(wanted, given) for name, wanted in inputs.items()}
    arrays = {name: wanted.axes for name, wanted in inputs.items() if wanted.axes is not None}
    _check_lengths({inputs[name].keyword: (values[name], axes) for name, axes in arrays.items()})
    for name, axes in arrays.items():
        if features := axes.count("features"):
            arrays[name] = axes[:-features]
            values[name] = _objects(inputs[name].keyword, values[name], len(axes), features)
    grids = {name: values[name].shape[: values[name].ndim - len(arrays[name])] for name in arrays}
    grid = np.broadcast_shapes(*grids.values())
    for name, own in grids.items():
        array, trailing = values[name], values[name].shape[len(own) :]
        whole = np.broadcast_to(array, grid + trailing) if prod(own) != 1 else array
        values[name] = whole.reshape(prod(grid) if prod(own) != 1 else 1, *trailing)

    kinds = {np.asarray(value).dtype.kind for value in values.values()}
    run = plainly if holds_i or kinds & {"c", "O"} else carefully
    longest = max([1, *(prod(np.shape(value)[1:]) for value in values.values())])
    longest *= max([1, *(x.flat[0].size for x in values.values() if _is_objects(x))])
    in_cache = max(_SMALLEST_BLOCK, min(_BLOCK, _CACHED_ENTRIES // longest))
    step = max(1, min(in_cache, _MOST_ENTRIES // longest))

    def blocks(start: int, stop: int, step: int) -> Iterator[Any]:
        for first in range(start, stop, step):
            last = min(first + step, stop)
            chosen = {
                k: x[first:last] if np.ndim(x) and len(x) > 1 else x for k, x in values.items()
            }
            try:
                yield run(formula, chosen | {"_zero": np.zeros(1)})
            except MemoryError:  # only the formula knows whether it needs dense matrices
                if last - first == 1:
                    raise
                yield from blocks(first, stop, (last - first + 3) // 4)
                return

    result = np.concatenate(list(blocks(0, max(prod(grid), 1), step)))
    whole = np.broadcast_to(result, (prod(grid), *result.shape[1:]))
    return whole.reshape(grid + result.shape[1:]).copy()[()]


def _value(wanted: Input, given: dict[str, Any]) -> Any:
    value = given.get(wanted.keyword)
    if wanted.formula:
        return _letter(wanted, wanted.formula, given)
    if value is None:
        # A scenario's parameters come with `pooled`; then a model's name is not the user's.
        if wanted.symbol not in given or "pooled" in given:
            raise TypeError(f"pass your own symbol {wanted.symbol} as {wanted.keyword}=...")
        value = given[wanted.symbol]
    return int(np.max(value)) if wanted.axes is None else _array(wanted, value)


def _letter(wanted: Input, formula: Callable[..., Any], given: dict[str, Any]) -> Any:
    """A letter may be given, or follow from what is given. If both, the two must agree."""
    sources = [name for name in signature(formula).parameters if name != "_others"]
    try:
        derived = formula(**{name: given[name] for name in _LETTERS_FOLLOW_FROM if name in given})
    except TypeError:  # not all that it follows from is given
        if wanted.keyword not in given:
            raise TypeError(f"pass {wanted.keyword}, or {' and '.join(sources)}") from None
        return _array(wanted, given[wanted.keyword])
    derived = _array(wanted, derived)
    if wanted.keyword not in given:
        return derived
    own = _array(wanted, given[wanted.keyword])
    is_padding = np.equal(given["lam"], 0) if "lam" in sources else False
    if not (np.isclose(own, derived, 1e-9, 1e-12, equal_nan=True) | is_padding).all():
        raise ValueError(
            f"{wanted.keyword} does not follow from the given {' and '.join(sources)}. Leave out "
            "whichever you do not mean, or vary the scenario with limits(scenario, ...)"
        )
    return own


def _is_objects(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _objects(keyword: str, array: Any, axes: int, features: int) -> Any:
    """Matrices or vectors, as the routines of `matrices` take them."""
    if _is_objects(array):
        return array
    if array.ndim > axes:
        raise ValueError(f"{keyword} cannot vary over a grid; it has the shape {array.shape}")
    matrices = array.reshape(-1, *array.shape[-2:]) if features == 2 else ()
    if not all(np.abs(x - x.T).max() <= 1e-9 * np.abs(x).max() for x in matrices):
        raise ValueError(f"{keyword} must hold finite, symmetric matrices")
    return as_objects(array, features)


def _array(wanted: Input, value: Any) -> Any:
    axes = wanted.axes or ()
    if "features" in axes and _is_objects(value):  # they keep their eigenvectors between calls
        return value
    if np.iscomplexobj(value) and "complex" not in wanted.declared:
        raise ValueError(f"{wanted.keyword} is complex, but its symbol is real")
    array = np.asarray(value, complex if np.iscomplexobj(value) else float)
    if array.ndim < len(axes) - axes.count("one domain"):
        raise ValueError(f"{wanted.keyword} needs a last axis for each of {axes}")
    # The axis of a model's only domain may be left out.
    for position in (n - len(axes) for n, axis in enumerate(axes) if axis == "one domain"):
        if array.ndim < -position or array.shape[position] != 1:
            array = np.expand_dims(array, position)
    for assumption in wanted.declared:
        array = np.where(_ALLOWED[assumption](array), array, np.nan)
    return array


def _check_lengths(arrays: dict[str, tuple[Any, tuple[str, ...]]]) -> None:
    first: dict[str, tuple[str, int]] = {}
    for keyword, (array, axes) in arrays.items():
        for axis, length in zip(axes[::-1], () if _is_objects(array) else array.shape[::-1]):
            other, expected = first.setdefault(axis, (keyword, length))
            if axis not in ("entries", "one domain") and length != expected:
                raise ValueError(f"{keyword} has {length} {axis}, but {other} has {expected}")


def _check_fit(model: ModelOptions, given: dict[str, Any], inputs: dict[str, Input]) -> None:
    """Refuse what the keywords show of a scenario that the formula was not derived for."""
    counts: list[Any] = [int(np.max(given["K"]))] if "K" in given else []
    for keyword, axes, *_ in inputs.values():
        shape = np.shape(given.get(keyword, 0))
        features = 0 if _is_objects(given.get(keyword)) else (axes or ()).count("features")
        if axes and axes[-1 - axes.count("features") :][0] == "domains" and len(shape) > features:
            counts.append(shape[-1 - features])
    found: dict[str, Any] = {}
    if "pooled" in given:
        found["covariance"] = "pooled" if np.all(given["pooled"]) else "per_domain"
    if "level" in given and np.not_equal(given["level"], 1).any():
        found["bulk"] = "general"
    if "Sigma" in given or ("pooled" in given and "bulk" not in found):
        found["bulk"] = "matrix" if "Sigma" in given else "white"
    if "pooled" in given:
        found["deviations"] = "fixed" if "mu" in given else "independent"
    if np.ndim(given.get("correlation", 0)) > 1 and np.tril(given["correlation"], -1).any():
        found["deviations"] = "correlated"
    if model.spikes and "lam" in given:
        found["spikes"] = _spike_counts(model.spikes, given)
    for K in counts or [None]:
        if reason := misfit(model, K, **found):
            raise ValueError(reason.of("this formula"))
    if model.bulk == "general" and {"mu_norm2", "signal"} <= set(given):
        total = np.sum(given["signal"], axis=-1)
        if not np.allclose(given["mu_norm2"], total, 1e-9, 0):
            raise ValueError("mu_norm2 is not the sum of signal over the bands; change both")


def _spike_counts(expected: tuple[int, ...], given: dict[str, Any]) -> tuple[int, ...] | None:
    """Zeros in a scenario's `lam` are padding. A user's own may be spikes of strength 0."""
    is_spike = np.atleast_2d(np.not_equal(given["lam"], 0))
    if "pooled" in given and not np.all(given["pooled"]):
        return tuple(is_spike.sum(axis=-1).reshape(-1, is_spike.shape[-2]).max(axis=0).tolist())
    most = int(is_spike.sum(axis=-1).max())
    return (most,) * len(expected) if "pooled" in given or most > max(expected) else None

"""Read the `values` that a user gives a rule, and report those of a fit.

SymPy is not loaded here, so a key is known by its text, as in "rho", "w" or "w[2]".
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from ...messages import first_few
from ...runtime.programs import Parameter, Program

Choices = dict[Parameter, list[float]]
"""For each parameter that `values` names, its one value or those to choose from."""

MAX_SEARCHED = 20
_FACTS = {
    "positive": lambda x: x > 0,
    "nonnegative": lambda x: x >= 0,
    "negative": lambda x: x < 0,
    "nonpositive": lambda x: x <= 0,
    "integer": lambda x: x == round(x),
}


class Values(dict[Hashable, Any]):
    """A dict by the rule's own symbols, in which a symbol's name finds it too."""

    def __missing__(self, key: Hashable) -> Any:
        for symbol, value in self.items():
            if str(symbol) == str(key):
                return value
        raise KeyError(key)


def reported(found: Mapping[Parameter, float], n_domains: int) -> Values:
    """With a list for the weights, and for any family whose entries run from 1."""
    values = Values()
    for symbol in dict.fromkeys(parameter.symbol for parameter in found):
        entries = {x.at: float(value) for x, value in found.items() if x.symbol == symbol}
        is_weight = any(x.is_weight for x in found if x.symbol == symbol)
        places = [(n + 1,) for n in range(n_domains if is_weight else len(entries))]
        if () in entries:
            values[symbol] = entries[()]
        elif set(entries) <= set(places):
            values[symbol] = [entries.get(place, 0.0) for place in places]
        else:
            values |= {symbol[index]: value for index, value in entries.items()}
    return values


def read_values(values: Any, program: Program, sites: list[Hashable]) -> Choices:
    """Check `values` against the rule's parameters."""
    if not isinstance(values, Mapping | None):
        raise ValueError(f"values must be a dict, as in {{rho: 1}}; got {values!r}")
    choices: Choices = {}
    for key, value in (values or {}).items():
        name, index = _name_and_index(str(key), len(sites))
        family = {x.at: x for x in program.parameters if x.name == name}
        if not family or (index and index not in family):
            known = first_few(x.label for x in program.parameters) or "nothing to set"
            raise ValueError(f"values sets {key}, but the rule has {known}")
        for place, entry in _entries(family, index, value, sites):
            if place in family and family[place] in choices:
                raise ValueError(f"values sets {family[place].label} twice")
            if place in family:
                choices[family[place]] = _numbers(family[place], entry)
    _check_the_rest_can_be_chosen(program, choices)
    return choices


def searched(program: Program, choices: Choices) -> list[Parameter]:
    """Those with a list to choose from, and the open ones that the direction is not linear in."""
    return [
        parameter
        for parameter in program.others + program.linear
        if (len(choices[parameter]) > 1 if parameter in choices else parameter in program.others)
    ]


def _check_the_rest_can_be_chosen(program: Program, choices: Choices) -> None:
    for parameter in program.parameters:
        if parameter in program.given and len(choices.get(parameter, ())) != 1:
            raise ValueError(f"the prior holds {parameter.label}; give it a number in values")
        if "integer" in parameter.facts and parameter not in choices:
            raise ValueError(f"{parameter.label} is an integer; list its choices in values")
    if (count := len(searched(program, choices))) > MAX_SEARCHED:
        raise ValueError(
            f"the rule leaves {count} parameters to search for, and the limit is {MAX_SEARCHED}; "
            "give some in values"
        )


def _name_and_index(key: str, n_domains: int) -> tuple[str, tuple[int, ...]]:
    """An index is a number, K, or K less a number."""
    match = re.fullmatch(r"(.+)\[((?:(?:\d+|K|K - \d+)(?:, )?)+)\]", key)
    if match is None:
        return key, ()
    places = (x.replace("K", str(n_domains)).split(" - ") for x in match[2].split(", "))
    return match[1], tuple(int(first) - sum(map(int, less)) for first, *less in places)


def _entries(
    family: dict[tuple[int, ...], Parameter], index: tuple[int, ...], value: Any, sites: list[Any]
) -> Iterator[tuple[tuple[int, ...], Any]]:
    """A whole family takes a list, or a dict by site."""
    first = next(iter(family.values()))
    if index or not first.at:
        yield index, value
    elif isinstance(value, Mapping):
        if unknown := [site for site in value if site not in sites]:
            raise ValueError(
                f"values has {first.name} for {first_few(unknown)}, not {first_few(sites)}"
            )
        yield from (((sites.index(site) + 1,), entry) for site, entry in value.items())
    else:
        entries = np.array(value, object, ndmin=1)
        is_short = any(len(x) != entries.ndim or np.greater(x, entries.shape).any() for x in family)
        if is_short or (first.is_weight and len(entries) != len(sites)):
            raise ValueError(
                f"values must give {first.name} a list with all of its entries; got {value!r}. "
                f"The sites are {first_few(sites)}, in this order"
            )
        yield from ((tuple(n + 1 for n in at), entry) for at, entry in np.ndenumerate(entries))


def _numbers(parameter: Parameter, value: Any) -> list[float]:
    try:
        entries = np.array(value, object, ndmin=1).tolist()
        numbers = [np.nan if isinstance(x, str) else float(x) for x in entries]
    except (TypeError, ValueError):
        numbers = []
    if not (numbers and np.isfinite(numbers).all()):
        raise ValueError(
            f"the value of {parameter.label} must be a finite number, or a list to choose from; "
            f"got {value!r}"
        )
    for fact in parameter.facts:
        if wrong := [number for number in numbers if not _FACTS[fact](number)]:
            raise ValueError(f"{parameter.label} was declared {fact}, so it cannot be {wrong[0]:g}")
    return numbers

"""The built-in scenarios. Their signal is aligned with the spikes, so every spike term is O(1)."""

from functools import cache
from pathlib import Path

from tlda_numeric import Scenario

_FOLDER = Path(__file__).parent


@cache
def built_in(name: str) -> Scenario:
    """One of the scenarios that come with the library.

    They are "homogeneous", "heterogeneous", "subcritical", "narrow", "wide" and "banded".

    >>> built_in("heterogeneous").spike_counts
    (2, 2, 3)
    """
    names = sorted(file.stem for file in _FOLDER.glob("*.toml"))
    if name not in names:
        raise ValueError(f"no built-in scenario is called {name!r}; there are {', '.join(names)}")
    return Scenario.from_toml(_FOLDER / f"{name}.toml")

"""How a message lists names."""

from collections.abc import Iterable


def first_few(names: Iterable[object], most: int = 12) -> str:
    """The first names as Python writes them, such as "'a', 3 and 2 more"."""
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more

"""Loading names on first use: for `tlda`, for this package, and for the interface modules."""

import ast
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def load_on_first_use(
    exporter: str, listings: list[str]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__all__`, `__getattr__` and `__dir__` for a module that offers others' names.

    The names are those that each module of `listings` imports by `from .module import name`. Its
    source is parsed and not run, so each name is listed once, where type checkers also see it.
    """
    homes = {name: home for listing in listings for name, home in _imported_by(listing).items()}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {exporter!r} has no attribute {name!r}")
        return getattr(__import__(homes[name], fromlist=[name]), name)  # as `from ... import` does

    return list(homes), load, lambda: list(homes)


def _imported_by(module: str) -> dict[str, str]:
    spec = find_spec(module)
    assert spec and spec.origin
    return {
        alias.name: f"{spec.parent}.{node.module}"
        for node in ast.walk(ast.parse(Path(spec.origin).read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.level == 1
        for alias in node.names
    }

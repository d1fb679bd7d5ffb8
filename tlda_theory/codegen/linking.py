"""Give generated code the routines of `tlda_numeric.runtime`: as objects, or as source."""

import ast
from collections.abc import Iterable
from importlib import import_module, resources
from typing import Any

MODULES = ("arrays", "roots", "matrices", "digits", "models", "calling")
_RUNTIME = "tlda_numeric.runtime"


def runtime_namespace() -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    for module in MODULES:
        namespace |= vars(import_module(f"{_RUNTIME}.{module}"))
    return namespace


def runtime_source(modules: Iterable[str]) -> tuple[str, str]:
    """The imports of these modules of the runtime, and the rest of their text."""
    imports, routines = set(), []
    for module in modules:
        text = resources.files(_RUNTIME).joinpath(f"{module}.py").read_text("utf-8")
        found = [x for x in ast.parse(text).body if isinstance(x, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(node) for node in found if not getattr(node, "level", 0)}
        routines.append("".join(text.splitlines(True)[found[-1].end_lineno :]).strip() + "\n")
    return "\n".join(sorted(imports)) + "\n", "\n\n".join(routines)

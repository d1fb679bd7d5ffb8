"""Scenario files, as plain tables: TOML, format versions 1 to 3."""

import re
import reprlib
import tomllib
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from .fields import keyed

MAX_SCENARIO_BYTES = 50_000_000
MAX_BYTES_WITH_MATRICES = 1_500_000_000

_REQUIRED = ("covariance", "mu_bar", "domain")
_SINCE_VERSION = {"band": 2, "correlation": 2, "spectrum": 3, "matrices": 3}
_REPEATED = ("band", "domain")  # each is written as [[band]] or [[domain]]
_SINGLE = ("spectrum", "matrices")


def read(file: Path) -> dict[str, Any]:
    """The top-level table of a file, with known keys only, in lower case."""
    _check_size(file)
    try:
        table = _parsed(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text, which TOML must be") from None
    # The version comes first: a later format may well have keys that this one lacks.
    version = next((value for key, value in table.items() if key.lower() == "version"), None)
    if version not in (None, 1, 2, 3, "1", "2", "3"):
        raise ValueError(
            f"version = {reprlib.repr(version)}, but this tlda reads scenario formats 1 to 3"
        )
    table = keyed(table, ("version", *_REQUIRED, *_SINCE_VERSION), _REQUIRED)
    for key, since in _SINCE_VERSION.items():
        if key in table and version and int(version) < since:
            raise ValueError(
                f"{key} needs version = {since}, but the file says version = {version}"
            )
    for key in _REPEATED:
        if isinstance(table.get(key), Mapping):
            raise ValueError(f"each {key} starts with [[{key}]], in double brackets")
    table["covariance"] = str(table["covariance"]).strip().lower().replace("-", "_")
    return table


def text(table: Mapping[str, Any]) -> str:
    """The file for a table, in the oldest format that can hold it."""
    given = {key: value for key, value in table.items() if value or key in _REQUIRED}
    version = max(_SINCE_VERSION.get(key, 1) for key in given)
    sections = [(f"[[{name}]]", part) for name in _REPEATED for part in given.pop(name, ())]
    sections += [(f"[{name}]", given.pop(name)) for name in _SINGLE if name in given]
    lines = _lines({"version": version} | given)
    for heading, part in sections:
        lines += ["", heading, *_lines(part)]
    return "\n".join(lines) + "\n"


def _check_size(file: Path) -> None:
    size = file.stat().st_size
    if size <= MAX_SCENARIO_BYTES:
        return
    with file.open("rb") as content:
        has_matrices = b"\n[matrices]" in content.read(MAX_SCENARIO_BYTES)
    if not has_matrices or size > MAX_BYTES_WITH_MATRICES:
        raise ValueError(
            f"a scenario file has at most {MAX_SCENARIO_BYTES:,} bytes, or "
            f"{MAX_BYTES_WITH_MATRICES:,} with a [matrices] table"
        )


def _lines(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items()]


def _parsed(source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(source)
    except RecursionError:
        raise ValueError("brackets are nested too deeply; a scenario needs three at most") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = source.split("\n")[int(place[1]) - 1 if place else -1]
        hint = '. A fraction goes in quotes, as in "2/3"' if "/" in line else ""
        raise ValueError(f"this is not valid TOML: {error}, in {line[:80]!r}{hint}") from None


def _value(value: object, indent: str = "") -> str:
    if isinstance(value, list) and isinstance(value[0], list | str):  # a matrix has a row a line
        inner = indent + "    "
        rows = (f"'{row}'" if isinstance(row, str) else _value(row, inner) for row in value)
        return "[\n" + "".join(f"{inner}{row},\n" for row in rows) + f"{indent}]"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    quoted = isinstance(value, str) or (isinstance(value, Fraction) and value.denominator > 1)
    return f'"{value}"' if quoted else str(value)

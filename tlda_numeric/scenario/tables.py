"""A scenario's parts from tables of their fields, as files and dicts give them, and back."""

from dataclasses import fields
from typing import TypeVar

from .fields import keyed, listed
from .matrices import Matrices
from .parts import Band, Domain
from .spectrum import Spectrum

_Part = TypeVar("_Part", Band, Domain, Matrices, Spectrum)
REQUIRED_FIELDS = {
    Band: ("share", "level"),
    Domain: ("gamma_pos", "gamma_neg", "alpha2"),
    Matrices: ("covariances",),
    Spectrum: ("eigenvalues",),
}


def parts_from(kind: type[_Part], given: object, most: int) -> tuple[_Part, ...]:
    name = kind.__name__.lower()
    parts = enumerate(listed(name, given, most), 1)
    return tuple(part_from(kind, part, f"{name} {position}") for position, part in parts)


def part_from(kind: type[_Part], given: object, name: str) -> _Part:
    """A part of a scenario from its table of fields; an error says which part it is in."""
    if isinstance(given, kind):
        return given
    known = [field.name for field in fields(kind) if field.init]
    try:
        return kind(**keyed(given, known, REQUIRED_FIELDS[kind]))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def fields_of(part: Band | Domain | Spectrum) -> dict[str, object]:
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return {name: value for name, value in values.items() if value is not None}

"""What a claim is, and what it is checked in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from tlda_numeric import Scenario
from tlda_theory.interface import CATALOGUE, Equation, Line, lines

from ..scenarios import built_in
from .facts import Fact


class Evidence(Enum):
    IDENTITY = "exact identity"
    INSTANCES = "exact on rational instances"
    DERIVED = "derived from the limit rules"
    NUMERICAL = "computed to many digits"
    SIMULATED = "simulated"
    CITED = "cited, not checked"


class NotApplicable(Exception):
    """The scenario is outside this claim's assumptions."""


@dataclass(frozen=True)
class Setting:
    """The user's scenario, if there is one, stands in for the built-in one of its case."""

    own: Scenario | None = None

    def scenario(self, pooled: bool) -> Scenario:
        if self.own is not None and self.own.pooled == pooled:
            return self.own
        return built_in("homogeneous" if pooled else "heterogeneous")


@dataclass(frozen=True)
class Claim:
    """One statement, its place in the paper, and the facts that bear it out.

    `statement` is LaTeX: lines of it, or a function that gives equations to print. A slip states
    the corrected version, and `as_printed` the wrong one. Slow claims run only when asked for.
    """

    id: str
    place: str
    title: str
    statement: Sequence[str] | Callable[[], Sequence[Equation]]
    evidence: Evidence
    facts: Callable[[Setting], Iterable[Fact]] = lambda _: ()
    as_printed: str = ""
    slow: bool = False
    relation: str = "="

    def lines(self) -> list[Line]:
        if callable(self.statement):
            return lines(self.statement(), self.relation)
        return [("", f" {line}") for line in self.statement]


Facts = Callable[[Setting], Iterable[Fact]]


def claims_into(section: list[Claim]) -> Callable[..., Callable[[Facts], Facts]]:
    """A decorator that makes a function of facts a claim of `section`, named after it."""

    def claim(
        place: str, title: str, evidence: Evidence, *statement: Any, **options: Any
    ) -> Callable[[Facts], Facts]:
        def register(facts: Facts) -> Facts:
            stated = statement[0] if callable(statement[0]) else statement
            name = facts.__name__.replace("_", "-")
            section.append(Claim(name, place, title, stated, evidence, facts, **options))
            return facts

        return register

    return claim


def results_into(
    section: list[Claim], evidence: Evidence, if_long: Sequence[str] = (), slow: bool = False
) -> Callable[[Facts], Facts]:
    """A decorator that makes a function of facts the claim of the named result of the same name.

    A result that is too long to print is stated as `if_long`.
    """

    def register(facts: Facts) -> Facts:
        entry = next(x for name, x in CATALOGUE.items() if name.replace(".", "_") == facts.__name__)
        statement = if_long if entry.is_long and if_long else [entry.equations]
        return claims_into(section)("", entry.title, evidence, *statement, slow=slow)(facts)

    return register

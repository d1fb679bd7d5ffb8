"""Decide the claims of the ledger, each as a task of its own."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from tlda_numeric.interface import Seed, seed_sequence

from ..convergence.verdict import Verdict
from . import CLAIMS
from .claim import Claim, Evidence, NotApplicable, Setting
from .facts import SEVERITY, Ruling

PASSING = ("confirmed", "cited", "slip", "not applicable")


@dataclass(frozen=True)
class Outcome:
    """What became of one claim.

    The status is a verdict's, or "cited", or "not applicable", or "slip": the printed statement
    fails and the corrected one holds.
    """

    id: str
    status: str
    note: str = ""
    rulings: tuple[Ruling, ...] = ()

    @property
    def claim(self) -> Claim:
        return CLAIMS[self.id]

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for ruling in self.rulings for verdict in ruling.verdicts]

    @property
    def detail(self) -> str:
        """How much was checked, and how finely; or what went wrong."""
        if self.note or not self.rulings:
            return self.note
        if not (verdicts := self.verdicts):
            return f"{len(self.rulings)} fact{'s' * (len(self.rulings) > 1)}"
        return (
            f"{len(verdicts)} {'entries' if verdicts[1:] else 'entry'}, {verdicts[0].sampler}, "
            f"p to {min(v.p[-1] for v in verdicts):.3g}, "
            f"resolution {max(v.resolution for v in verdicts):.0e}"
        )


def select(names: Iterable[str]) -> list[str]:
    """The claims with these ids or beginnings: "theorem-2" also gives "theorem-2-formulas"."""
    chosen = set()
    for name in names:
        wanted = name.strip().lower().replace(" ", "-").replace("_", "-")
        matching = {id_ for id_ in CLAIMS if f"{id_}-".startswith(f"{wanted}-")}
        if not matching:
            close = "".join(f" (did you mean {x}?)" for x in get_close_matches(wanted, CLAIMS, 1))
            raise ValueError(f"no claim is called {name!r}{close}; ids are like theorem-2")
        chosen |= matching
    return [id_ for id_ in CLAIMS if id_ in chosen]


def decide(id_: str, setting: Setting, seed: Seed) -> Outcome:
    """A claim's seed depends on its id alone, so a selection repeats the full run's numbers."""
    claim = CLAIMS[id_]
    if claim.evidence is Evidence.CITED:
        return Outcome(id_, "cited")
    root = seed_sequence(seed, zlib.crc32(id_.encode()))
    try:
        facts = enumerate(claim.facts(setting))
        rulings = tuple(fact.decide(seed_sequence(root, number)) for number, fact in facts)
    except NotApplicable as reason:
        return Outcome(id_, "not applicable", str(reason))
    except ValueError as reason:  # such as a scenario too extreme to simulate
        return Outcome(id_, "inconclusive", str(reason))
    worst = max(rulings, key=lambda ruling: SEVERITY.index(ruling.status))
    if worst.status != "confirmed":
        return Outcome(id_, worst.status, worst.label, rulings)
    return Outcome(id_, "slip" if claim.as_printed else "confirmed", "", rulings)

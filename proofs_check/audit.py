"""One run of the ledger and the mutants: what `tlda check` does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from math import isfinite
from operator import call
from typing import Any

from tlda_numeric import Scenario, limits
from tlda_numeric.interface import Progress, check_weights_are_determined, run_tasks

from . import ledger
from .ledger.claim import Setting
from .ledger.runner import PASSING, Outcome, decide, select
from .mutation.kill_table import MUTATED_CASES, Kill, kill_table

MUTANTS = "mutants"
_HEADLINES = ("Theorem", "Proposition", "Corollary")


@dataclass(frozen=True)
class Audit:
    """What `audit` found.

    `outcomes` has the `id`, `status`, `detail` and `verdicts` of each claim that was run, and
    `kills` says whether each mutant was refuted.

    >>> [(outcome.id, outcome.status) for outcome in audit(only=["lemma-3"]).outcomes]
    [('lemma-3', 'confirmed'), ('lemma-3-matrices', 'confirmed')]
    """

    outcomes: list[Outcome]
    kills: list[Kill]
    scenario: Scenario | None
    seed: int

    @property
    def version(self) -> str:
        return version("tlda")

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status not in PASSING]

    @property
    def ok(self) -> bool:
        return not self.failures and all(k.status in ("refuted", "equivalent") for k in self.kills)

    def sections(self) -> dict[str, list[Outcome]]:
        by_id = {outcome.id: outcome for outcome in self.outcomes}
        found = {
            title: [by_id[claim.id] for claim in claims if claim.id in by_id]
            for title, claims in ledger.SECTIONS.items()
        }
        return {title: outcomes for title, outcomes in found.items() if outcomes}

    def summary(self) -> list[tuple[str, str, str]]:
        """(what, verdict, detail): a row for each main statement, then one for each section."""
        main: dict[str, list[Outcome]] = {}
        rest: dict[str, list[Outcome]] = {}
        for section, outcomes in self.sections().items():
            for outcome in outcomes:
                place = outcome.claim.place
                if place.split(" ")[0] in _HEADLINES and not outcome.claim.as_printed:
                    main.setdefault(place, []).append(outcome)
                else:
                    is_lemma = section in list(ledger.SECTIONS)[:3]
                    rest.setdefault("Lemmas" if is_lemma else section, []).append(outcome)
        order = sorted(main, key=lambda place: (_HEADLINES.index(place.split()[0]), place))
        rows = [(place, _verdict(main[place]), main[place][0].detail) for place in order]
        rows += [
            (title, _tally(group), "" if group[1:] else group[0].detail)
            for title, group in rest.items()
        ]
        if self.kills:
            caught = sum(kill.caught_by_figure_1 for kill in self.kills)
            rows.append(
                ("Mutants", _tally(self.kills), f"the paper's Figure 1 would catch {caught}")
            )
        return rows

    def to_json(self) -> dict[str, Any]:
        claims = [
            {
                "id": outcome.id,
                "place": outcome.claim.place,
                "title": outcome.claim.title,
                "evidence": outcome.claim.evidence.value,
                "status": outcome.status,
                "detail": outcome.detail,
                "verdicts": [asdict(verdict) for verdict in outcome.verdicts],
            }
            for outcome in self.outcomes
        ]
        mutants = [asdict(k) | {"caught_by_figure_1": k.caught_by_figure_1} for k in self.kills]
        scenario = self.scenario and self.scenario.to_toml()
        about = {"ok": self.ok, "version": self.version, "seed": self.seed, "scenario": scenario}
        return _finite(about | {"claims": claims, "mutants": mutants})


def audit(
    scenario: Scenario | None = None,
    only: Sequence[str] = (),
    full: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Check the paper. The result's `ok` says whether all claims hold and all mutants fail.

    Parameters
    ----------
    scenario : Scenario, optional
        Check only the theorems, in this scenario: TLDA-O's if it is pooled, or else TLDA-E's.
    only : list of str
        The ids of the claims to run, or their beginnings, or "mutants".
    full : bool
        Include the slow claims.
    seed, n_jobs, progress
        As for `tlda_numeric.simulate`.

    Raises
    ------
    ValueError
        If no claim has a name in `only`, or the scenario is outside the paper's model.

    Examples
    --------
    >>> audit(only=["lemma-3"]).ok
    True
    """
    if scenario is not None:
        _check_is_the_papers_model(scenario)
    if only:
        ids, mutate = select(name for name in only if name != MUTANTS), MUTANTS in only
    elif scenario is not None and not full:
        ids, mutate = ledger.for_scenario(scenario.pooled), False
    else:
        ids, mutate = [id_ for id_, claim in ledger.CLAIMS.items() if full or not claim.slow], True
    tables = [(kill_table, case, seed) for case in MUTATED_CASES if mutate]
    claims = [(decide, id_, Setting(scenario), seed) for id_ in ids]
    results = run_tasks(call, tables + claims, n_jobs, progress)
    kills = [kill for table in results[: len(tables)] for kill in table]
    return Audit(results[len(tables) :], kills, scenario, seed)


def _check_is_the_papers_model(scenario: Scenario) -> None:
    beyond = {
        "bands": scenario.bands,
        "a spectrum": scenario.spectrum,
        "covariance matrices": scenario.matrices,
        "pooled covariances that differ": scenario.pooled and not scenario.has_one_covariance,
        "correlated deviations": scenario.correlation,
        "a single domain": scenario.K == 1,
    }
    for feature in filter(beyond.get, beyond):
        raise ValueError(
            f"this scenario has {feature}, and the paper's theorems are for a white bulk, "
            "independent deviations and at least two domains, whose covariances are equal if they "
            "are pooled. `check_limit` checks any form in it"
        )
    check_weights_are_determined(limits(scenario).A)


def _verdict(outcomes: list[Outcome]) -> str:
    return outcomes[0].status if len({o.status for o in outcomes}) == 1 else _tally(outcomes)


def _tally(items: Iterable[Outcome | Kill]) -> str:
    counts = Counter(item.status for item in items)
    if counts.total() == 1:
        return next(iter(counts))
    return ", ".join(
        f"{n} {status}{'s' * (status == 'slip' and n > 1)}" for status, n in counts.items()
    )


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value

"""Every statement has a claim, every claim holds, and every fact can fail."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from support import scenarios

from proofs_check import built_in
from proofs_check.audit import audit
from proofs_check.convergence import ladder
from proofs_check.ledger import CLAIMS
from proofs_check.ledger.claim import Evidence, Setting
from proofs_check.ledger.facts import Close, Converges, Different, Positive, Same
from proofs_check.ledger.runner import decide, select
from tlda_numeric import Domain, Scenario
from tlda_numeric.interface import design, replicate
from tlda_theory import heterogeneous, target_covariance
from tlda_theory.results.catalogue import CATALOGUE

NUMBERED = {"Theorem": 5, "Proposition": 2, "Corollary": 2, "Lemma": 9}
EQUATIONS = [25, *range(29, 38), 46, *range(50, 58), *range(66, 74)]


@pytest.mark.parametrize(
    "statement", [f"{kind} {n}" for kind, count in NUMBERED.items() for n in range(1, count + 1)]
)
def test_each_numbered_statement_has_a_claim_that_is_checked(statement):
    claim = CLAIMS[statement.lower().replace(" ", "-")]
    assert claim.place == statement
    assert claim.evidence is not Evidence.CITED


def test_each_limit_in_the_proofs_has_a_claim():
    covered = set()
    for claim in CLAIMS.values():
        for first, last in re.findall(r"\((\d+)\)(?: to \((\d+)\))?", claim.place):
            covered.update(range(int(first), int(last or first) + 1))
    assert covered >= set(EQUATIONS)


def test_each_result_beyond_the_paper_has_a_claim():
    beyond = list(CATALOGUE)[list(CATALOGUE).index("shorter_c") :]
    assert {re.sub("[_.]", "-", name) for name in beyond} <= set(CLAIMS)


def nudged(value):
    return value + (sp.ones(*value.shape) if isinstance(value, sp.MatrixBase) else 1) * sp.Rational(
        1, 10**4
    )


def shifted(claimed, step):
    return [x + step for x in claimed] if isinstance(claimed, list) else claimed + step


def holds_and_can_fail(fact, seed):
    if isinstance(fact, Converges):
        intervals = fact.run(seed)
        ruling = fact.judge(intervals)
        step = 1.01 * max(verdict.resolution for verdict in ruling.verdicts)
        moved = [replace(x, claimed=shifted(x.claimed, step)) for x in fact.quantities]
        wrong = replace(fact, quantities=moved).judge(intervals)
        reach_the_top = [v for v in ruling.verdicts if v.p[-1] == 10**14]
        assert all(v.resolution <= 1e-5 * (abs(v.claim) or v.scale) for v in reach_the_top)
        return ruling.status == "confirmed" and {v.status for v in wrong.verdicts} == {"refuted"}
    wrong = {
        Same: lambda: replace(fact, right=nudged(fact.right)),
        Different: lambda: replace(fact, right=fact.left),
        Positive: lambda: replace(fact, value=-fact.value),
        Close: lambda: replace(fact, right=fact.right + fact.right * 10 / 10**fact.digits),
    }[type(fact)]()
    return (fact.decide(seed).status, wrong.decide(seed).status) == ("confirmed", "refuted")


ON_OTHER_LAWS = select(["universality"])
ON_FITTED_ROWS = ["held-out-estimates", "expected-accuracy"]
CHECKED = [
    id_
    for id_, claim in CLAIMS.items()
    if claim.evidence is not Evidence.CITED and id_ not in ON_OTHER_LAWS + ON_FITTED_ROWS
]


def with_effort(fact, effort):
    return replace(fact, sampling=replace(fact.sampling, effort=effort))


@pytest.mark.slow
@pytest.mark.parametrize("id_", CHECKED)
def test_each_fact_holds_and_fails_when_it_is_made_wrong(id_):
    facts = list(CLAIMS[id_].facts(Setting()))
    assert facts
    for seed, fact in enumerate(facts):
        fact = with_effort(fact, 0.4) if id_.startswith("estimated") else fact
        assert holds_and_can_fail(fact, seed), fact


@pytest.mark.slow
@pytest.mark.parametrize("id_", ON_OTHER_LAWS)
def test_the_error_keeps_its_limit_under_each_law(id_):
    """Confirming each entry of u and A too takes minutes, and is left to `tlda check --full`."""
    fact = next(iter(CLAIMS[id_].facts(Setting())))
    error = [quantity for quantity in fact.quantities if quantity.name == "error"]
    assert holds_and_can_fail(with_effort(replace(fact, quantities=error), 0.1), 0)


@pytest.mark.slow
@pytest.mark.parametrize(("id_", "p"), list(zip(ON_FITTED_ROWS, (384, 192))))
def test_the_classifiers_estimates_are_near_their_limits_at_one_p(id_, p):
    """A whole ladder of fits takes minutes, and is left to `tlda check --full`."""
    reps = 64
    for fact in CLAIMS[id_].facts(Setting()):
        (quantity,) = fact.quantities
        plan, estimates = design(fact.scenario, p, fact.needs), quantity.measured.function
        run = replicate(lambda draw, f=estimates: {"all": f(draw)}, "dense", plan, reps, seed=0)
        found = run.values["all"]
        limit = np.array(quantity.claimed)
        allowed = 4 * found.std(axis=0) / reps**0.5 + 4 / p * limit  # p makes the bias small
        assert (np.abs(found.mean(axis=0) - limit) < allowed).all()
        assert (allowed < 0.1 * limit).all()


def test_cited_claims_and_slips_are_marked_as_such():
    assert decide("rouche", Setting(), 0).status == "cited"
    assert decide("slip-stacking", Setting(), 0).status == "slip"


@pytest.mark.slow
@settings(max_examples=3)
@given(scenarios(most_domains=4))
def test_the_theorems_hold_in_any_scenario(scenario):
    assert not audit(scenario).failures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu_bar", "spikes"),
    [([30, 30, 30], [4, -0.9]), ([1, 1, 1], [4, -0.9999]), ([1, 1, 1], [1e8, -0.9])],
    ids=["an error of 1e-200", "a spike near -1", "a huge spike"],
)
def test_and_at_numerical_extremes(mu_bar, spikes, monkeypatch):
    # These verdicts would spend their whole budget on a finer resolution, which is not the point.
    monkeypatch.setattr(ladder, "_REFINING_SECONDS", 0.1)
    assert not audit(Scenario(mu_bar, [Domain(1, 2, 1, 1, spikes, [[1], [0, 1]])] * 2)).failures


def test_and_in_a_scenario_written_in_floats():
    rng = np.random.default_rng(0)
    frames = np.linalg.qr(rng.standard_normal((5, 6, 2)))[0].mT
    domains = [Domain(*rng.uniform(0.5, 1, 4), [np.pi, np.e - 1], frame) for frame in frames]
    assert not audit(Scenario(rng.standard_normal(6), domains)).failures


@pytest.mark.slow
def test_rounding_error_is_never_taken_for_a_refutation():
    scenario = Scenario([1, 1, 1], [Domain(1, 2, 1, 1, [4, -1 + 1e-8], [[1], [0, 1]])] * 2)
    assert {outcome.status for outcome in audit(scenario).failures} == {"inconclusive"}


def test_a_scenario_outside_an_assumption_is_said_to_be():
    silent = Setting(Scenario([0], [Domain(1, 2, 0)] * 2))
    assert decide("theorem-4", silent, 0).status == "confirmed"
    assert decide("corollary-2", silent, 0).detail == "it needs a signal, and here u = 0"
    outcome = decide("theorem-3", Setting(built_in("subcritical")), 0)
    assert outcome.status == "not applicable"
    assert "Assumptions 5 and 7" in outcome.detail


def test_claims_are_selected_by_their_beginning():
    assert select(["Theorem 2"]) == ["theorem-2", "theorem-2-formulas", "theorem-2-code"]
    with pytest.raises(ValueError, match="did you mean lemma-"):
        select(["lema-3"])


def test_a_scenario_outside_the_papers_model_is_refused():
    with pytest.raises(ValueError, match=r"has bands.*check_limit"):
        audit(built_in("banded"))


def test_the_search_for_a_symbol_sees_inside_names():
    """Or "R drops out" would hold of any rule."""
    R = heterogeneous.model.R
    assert heterogeneous.A.has(R) and not target_covariance.A.has(R)

"""Simulation alone refutes every mutant that changes a value."""

import subprocess
import sys
from dataclasses import replace

import pytest
import sympy as sp
from support import CASES, ROOT

from proofs_check import built_in
from proofs_check.ledger import CLAIMS
from proofs_check.ledger.claim import Setting
from proofs_check.mutation.benches import LimitBench
from proofs_check.mutation.kill_table import RIDGE_CASES, fates, kill_table
from proofs_check.mutation.mutants import CHANGES
from tlda_theory import homogeneous
from tlda_theory.expressions.named import with_definitions

IN_BOTH = {"a", "b", "u", "A", "Omega", "tau", "Delta", "t*", "gamma"}
IN_BOTH |= {"u-hat", "A-hat", "beta-hat", "w*"}
FORMULAS = {
    "homogeneous": IN_BOTH | {"c", "kappa-hat", "pi-hat"},
    "heterogeneous": IN_BOTH | {"q", "C", "R", "Theta", "Omega-hat"},
}


@pytest.mark.parametrize("case", CASES)
def test_every_mutant_is_refuted_though_figure_1_misses_many(case):
    kills = kill_table(case, seed=0)
    assert {kill.formula for kill in kills} == FORMULAS[case]
    assert {kill.change for kill in kills} > set(CHANGES)
    assert [kill for kill in kills if kill.status != "refuted"] == []
    small = [kill for kill in kills if "1.0001" in kill.change or kill.formula == "R"]
    assert not any(kill.caught_by_figure_1 for kill in small)
    assert any(kill.caught_by_figure_1 for kill in kills)


@pytest.mark.parametrize("case", RIDGE_CASES)
def test_a_ten_thousandth_in_any_term_of_a_ridge_formula_is_refuted(case):
    kills = kill_table(case, seed=0)
    assert {kill.formula for kill in kills} >= {"u", "A", "t*"}
    assert {kill.status for kill in kills if "1.0001" in kill.change} == {"refuted"}
    assert {kill.status for kill in kills} <= {"refuted", "equivalent"}


def test_mutants_are_not_judged_if_the_intact_formulas_fail(monkeypatch):
    monkeypatch.setattr(homogeneous, "correction", 2 * homogeneous.correction)
    assert kill_table("homogeneous", 0)[0].status == "unjudged"


def test_a_mutant_too_small_to_see_survives():
    bench = LimitBench(homogeneous, built_in("homogeneous"), 0)
    first = bench.mutants[0]
    bench.mutants = [replace(first, slips=dict.fromkeys(first.slips, 1 + 1e-12))]
    assert [kill.status for kill in fates("", bench)] == ["survived"]


@pytest.mark.parametrize("id_", ["ridge-transfer", "pooled-ridge-transfer"])
def test_two_percent_in_the_squared_resolvents_rule_refutes_the_ledgers_claim(id_):
    def scaled(definition, body):
        factor = sp.Rational(102, 100) if definition.name == "q2" else 1
        return definition.with_body(factor * body)

    fact = next(iter(CLAIMS[id_].facts(Setting())))
    wrong = [replace(x, claimed=with_definitions(x.claimed, scaled)) for x in fact.quantities]
    assert replace(fact, quantities=wrong).decide(0).status == "refuted"


BROKEN_CALCULUS = """
import sympy as sp
from tlda_theory.calculus import geometry
from tlda_theory.simplification.terms import Terms
from tlda_theory.model.atoms import Deviation

right = geometry.mean_square
geometry.mean_square = lambda x, y: right(x, y) * Terms.of(
    sp.Integer(7 if isinstance(x, Deviation) else 1)
)
from proofs_check.audit import audit
print(*(outcome.status for outcome in audit(only=["equations-30-32", "equations-51-53"]).outcomes))
"""


@pytest.mark.slow
def test_a_wrong_rule_of_the_calculus_refutes_the_steps_that_rest_on_it():
    """In a process of its own, since derived results are cached."""
    command = [sys.executable, "-c", BROKEN_CALCULUS]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.split() == ["refuted", "refuted"], result.stderr

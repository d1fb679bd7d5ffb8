"""The ledger's claims about TransferLDA fail when the code that users fit with is made wrong."""

from dataclasses import replace

import numpy as np
import pytest

from proofs_check.ledger import CLAIMS
from proofs_check.ledger.claim import Setting
from tlda_numeric.generated import formulas

pytestmark = pytest.mark.slow

OPTIMISM, CORRECTION = formulas.ridge_optimism, formulas.correction
NO_OPTIMISM = ("ridge_optimism", lambda leverage: np.ones_like(leverage))
MUTANTS = {
    "no optimism": ("held-out-estimates", *NO_OPTIMISM),
    "optimism squared": (
        "held-out-estimates",
        "ridge_optimism",
        lambda leverage: OPTIMISM(leverage=leverage) ** 2,
    ),
    "correction flipped": ("held-out-estimates", "correction", lambda **x: -CORRECTION(**x)),
    "correction halved": ("held-out-estimates", "correction", lambda **x: CORRECTION(**x) / 2),
    "no optimism in the whole fit": ("expected-accuracy", *NO_OPTIMISM),
}


def statuses(claim):
    fact = next(iter(CLAIMS[claim].facts(Setting())))
    brief = replace(fact, sampling=replace(fact.sampling, effort=0.01))
    return {verdict.status for verdict in brief.decide(0).verdicts}


@pytest.mark.parametrize("claim", ["held-out-estimates", "expected-accuracy"])
def test_the_intact_code_is_not_refuted(claim):
    assert "refuted" not in statuses(claim)


@pytest.mark.parametrize("name", MUTANTS)
def test_each_mutant_is_refuted(name, monkeypatch):
    claim, formula, wrong = MUTANTS[name]
    monkeypatch.setattr(formulas, formula, wrong)
    assert "refuted" in statuses(claim)

"""A user's rules in `evaluate`."""

import numpy as np
import pandas as pd
import pytest
from random_rules import random_rows
from support import ROOT, compile_latex, needs_pdflatex
from typer.testing import CliRunner

from tlda.cli.main import app
from tlda_numeric import RuleClassifier, evaluate
from tlda_numeric.interface import latex_tables
from tlda_numeric.studies.evaluation.methods import TrainingRows, log_odds, with_rules
from tlda_theory import LinearRule, Model, classical_lda, heterogeneous, rho, ridge_transfer

X, y, site = random_rows(np.random.default_rng(0), 30, {"a": (40, 40), "b": (15, 15)})[:3]


def test_a_rule_is_standardised_and_a_classifier_is_fitted_as_it_is():
    given = RuleClassifier(ridge_transfer, values={rho: 2})
    methods = with_rules({"rule": ridge_transfer, "classifier": given}, ["a", "b"])
    methods = {name: methods[name] for name in ("rule", "classifier")}

    def odds(rows):
        train = TrainingRows(rows, y == 1, site.astype(object), np.arange(len(y)), "b")
        return log_odds(train, rows[:9], [30], methods)[0]

    by_hand = RuleClassifier(ridge_transfer, "b", {rho: 2}).fit(X, y, site).predict_log_proba(X[:9])
    np.testing.assert_allclose(odds(X)[1], by_hand @ [-1, 1])
    np.testing.assert_allclose(odds(X * np.geomspace(1, 1e3, 30) + 50)[0], odds(X)[0], 1e-6)
    assert not hasattr(given, "coef_")


@needs_pdflatex
def test_rules_stand_beside_the_methods_and_change_none_of_their_scores(tmp_path):
    rules = {"[my] 100% rule_1": ridge_transfer, "Fisher": classical_lda}
    plain, results = (evaluate(X, y, site, [30], 2, target="b", rules=x) for x in (None, rules))
    is_rule = results["method"].isin(list(rules))
    pd.testing.assert_frame_equal(results[~is_rule].reset_index(drop=True), plain)
    assert results.loc[is_rule, "failed_fits"].tolist() == [0, 2, 0, 2]
    assert "singular" in results.attrs["notes"][-1]
    lines = "".join(rf"\newcommand\{x}rule{{\hline}}" for x in ("top", "mid", "bottom"))  # booktabs
    head = rf"\documentclass{{article}}\usepackage{{longtable}}{lines}\begin{{document}}"
    compile_latex(head + latex_tables(results) + r"\end{document}", tmp_path)


FAULTS = {
    "a dict by name": [ridge_transfer],
    "no other method has": {"ridge": ridge_transfer},
    r"rules\['mine'\]: this rule needs": {"mine": heterogeneous},
    "written for 1 domain,": {"mine": LinearRule(Model(spikes=(0,)).mu_hat[1])},
    "sets t": {"mine": RuleClassifier(ridge_transfer, values={"t": 1})},
    "must be a LinearRule": {"mine": "ridge_transfer"},
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_of_a_rule_is_no_failed_fit(reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(X, y, site, rules=FAULTS[reason])


def test_the_command_takes_the_named_rules(tmp_path):
    table = [str(ROOT / "examples" / "sites.csv"), "--label", "diagnosis", "--domain", "site"]
    options = f"--splits 1 -p 10 --jobs 1 --rule ridge_transfer --out {tmp_path}".split()
    result = CliRunner().invoke(app, ["evaluate", *table, *options], catch_exceptions=False)
    assert result.exit_code == 0 and "ridge transfer" in result.output
    assert "ridge transfer" in set(pd.read_csv(tmp_path / "evaluation.csv")["method"])

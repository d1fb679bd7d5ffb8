"""SymPy's own printers, which notebooks call, take every named result."""

import subprocess
import sys

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import tlda_theory
from tlda_theory import LinearRule, Model, latex, limit, rho
from tlda_theory.expressions.named import definitions
from tlda_theory.results.catalogue import CATALOGUE

PRINTERS = [str, sp.latex, sp.pretty, lambda x: x._repr_latex_()]
OF_A_RULE = ("direction", "u", "A", "signal", "variance", "bias", "correction", "error")


def results_named(name):
    if name in CATALOGUE:
        return [right for _, right in CATALOGUE[name].equations()]
    rule = getattr(tlda_theory, name.removeprefix("the rule "))
    return [*(getattr(rule, x) for x in OF_A_RULE), rule.error_uncorrected, rule.error_form()]


RULES = [x for x in tlda_theory.__all__ if isinstance(getattr(tlda_theory, x), LinearRule)]
NAMES = [*CATALOGUE, *(f"the rule {name}" for name in RULES)]


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * ("finite_p.h" in x)) for x in NAMES]
)
def test_every_printer_takes_every_named_result(name):
    for result in results_named(name):
        text, tex, drawn, shown = (printer(result) for printer in PRINTERS)
        assert text.strip() and drawn.strip() and tex in shown
        assert tex.count("{") == tex.count("}")


@given(st.sampled_from([x for x in NAMES if "finite_p.h" not in x]), st.data())
def test_and_any_power_of_a_part_of_one(name, data):
    results = [x for x in results_named(name) if isinstance(x, sp.Expr)]
    parts = [*results, *(x for own in definitions(*results) for x in (own.entry, own.body))]
    power = data.draw(st.sampled_from([2, -1, -2, sp.S.Half, rho]))
    expr = 1 + data.draw(st.sampled_from(parts)) ** power
    for printer in [*PRINTERS, latex]:
        assert printer(expr).strip()


def test_constants_have_their_letters():
    assert [latex(x) for x in (sp.pi, sp.E, sp.oo, 2 * sp.pi)] == [
        r"\pi",
        "e",
        r"\infty",
        r"2\, \pi",
    ]


def test_text_does_not_depend_on_what_was_printed_before():
    m = Model((0,))
    first, second = (
        limit(m.mu_bar.T @ (m.S[1] + x * m.I).inv() @ m.mu_bar) for x in (2 * rho, rho)
    )
    script = (
        "from tlda_theory import *; m = Model((0,))\n"
        "print(limit(m.mu_bar.T @ (m.S[1] + rho * m.I).inv() @ m.mu_bar))"
    )
    alone = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert str(first) and str(second) == alone.stdout.strip()
    assert "_2" in str(first + second)

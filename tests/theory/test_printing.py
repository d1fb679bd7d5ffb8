"""LaTeX that compiles and fits, and NumPy code that is current and right."""

import sympy as sp
from support import compile_latex, needs_pdflatex, tlda
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from proofs_check.report.document import limits_document
from tlda_theory import (
    LinearRule,
    Model,
    a_j,
    classical_lda,
    derive,
    heterogeneous,
    latex,
    limit,
    rho,
    ridge_lda,
    ridge_transfer,
)
from tlda_theory.expressions.named import Named, definitions

m = Model((2, 2, 3))
d = m.sum(lambda k: m.w[k] * m.Sigma_hat[k].inv() @ m.mu_hat[k])


def test_results_print_in_the_papers_notation():
    assert (
        latex(a_j)
        == r"\frac{\lambda_{j}^{2} - \gamma}{\lambda_{j}\, \left(\lambda_{j} + \gamma\right)}"
    )
    assert latex(m.sigma2[1] ** 2) == r"\sigma_{1}^{4}"
    text = latex(heterogeneous.A)
    for piece in (
        r"\Omega^{E}_{k k'} &=",
        r"q_{\ell,k} &=",
        r"\mathbf{1}_{\{k=k'\}}",
        r"\rho^{(k,K)}",
    ):
        assert piece in text


def test_signs_and_brackets_survive_printing():
    x, y = sp.symbols("x y")
    assert latex(-(x + y) * m.tau[1]) in (
        r"-\tau_{1}\, \left(x + y\right)",
        r"\tau_{1}\, \left(-x - y\right)",
    )
    assert latex((x + y) ** 2 / (x - y)) == r"\frac{\left(x + y\right)^{2}}{x - y}"
    assert latex((-2) ** x) == r"\left(-2\right)^{x}"
    assert str(m.mu_bar.T @ (m.I - m.P[1, 1]).inv() @ (x * m.mu[2])) == (
        "mu_bar.T @ (I - P[1,1]).inv() @ (x * mu[2])"
    )


def test_a_derivation_names_each_rule_and_its_source():
    derivation = derive(d.T @ m.Sigma[3] @ d)
    assert "Theorem 1, Lemmas 6 and 8" in derivation.latex()
    assert "Lemmas 5 and 7" in repr(derivation)
    assert not any("function of S" in step.rule for step in derivation.steps)


def test_objects_render_in_jupyter():
    for shown in (d, d.T, m.S[1], d.T @ d, heterogeneous.A, heterogeneous, limit(d.T @ d)):
        assert shown._repr_latex_().startswith("$")
    assert r"\begin{aligned}" in derive(d.T @ d)._repr_markdown_()


@needs_pdflatex
def test_the_limits_document_compiles_and_fits(tmp_path):
    assert "Overfull" not in compile_latex(limits_document(), tmp_path)


@needs_pdflatex
def test_long_formulas_break_to_fit_a_plain_article(tmp_path):
    vector = m.mu_hat[1]
    for n in range(12):
        vector = m.Sigma_hat[n % 3 + 1].inv() @ vector
    mixed = m.mu_bar.T @ (m.Sigma[1] + m.Sigma_hat[2]).inv() @ m.mu_bar
    forms = [d.T @ m.Sigma[3] @ d, m.mu_bar.T @ vector, mixed, LinearRule(d).error_form()]
    body = [derive(form).latex() for form in forms]
    body += [rf"\[{latex(x)}\]" for x in (heterogeneous.A, ridge_transfer.A, LinearRule(d).u, d.T)]
    document = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    log = compile_latex("\n\n".join([document, *body, r"\end{document}"]), tmp_path)
    assert r"Overfull \hbox" not in log


def test_no_two_things_print_under_one_name():
    ratio = classical_lda.signal**2 / classical_lda.variance
    two_ridges = ridge_lda.signal / ridge_lda.signal.subs(rho, 2 * rho) * ridge_transfer.variance
    for result in (ratio, two_ridges):
        names = set(result.atoms(Named))
        for printer in (StrPrinter(), LatexPrinter()):  # each numbers what it meets
            assert len(set(map(printer.doprint, names))) == len(names)
    assert len(two_ridges.atoms(Named)) > 2


def test_the_alignment_is_not_rho_beside_a_ridge():
    assert r"\rho^{(" in latex(heterogeneous.A)
    assert r"\rho^{(" not in latex(ridge_transfer.A) and "R^{(" in latex(ridge_transfer.A)


@needs_pdflatex
def test_awkward_powers_compile_and_keep_their_product_sign(tmp_path):
    assert r"\cdot" in latex(2 * 3**rho)
    primed = latex(sp.IndexedBase("x'")[1] ** 2)
    compile_latex(
        rf"\documentclass{{article}}\begin{{document}}${primed}$\end{{document}}", tmp_path
    )


def test_textbook_results_print_as_in_a_textbook():
    one, pair = Model((0,)), Model((0, 0))
    fisher = LinearRule(one.S[1].inv() @ one.mu_hat[1]).error
    assert [x.name for x in definitions(fisher)] == ["D"] and "_{1}" not in latex(fisher)
    weights = LinearRule(pair.sum(lambda k: pair.w[k] * pair.mu_hat[k])).weights
    assert len(latex(weights)) < 800


def test_the_residue_calculation_is_shown(tmp_path):
    shown = tlda("latex", "a_j", "--steps", cwd=tmp_path).stdout
    stages = ["Marchenko-Pastur", "change of variable", "secular equation", "pole", "a residue"]
    for text in (shown, limits_document().split("Derivations")[1]):
        places = [text.index(stage) for stage in stages]
        assert places == sorted(places)
    assert latex(a_j) in shown

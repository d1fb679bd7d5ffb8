"""The HTML report. Formulas are MathML and plots are inline SVG, so it needs no network."""

import io
from functools import cache
from itertools import groupby

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup
from matplotlib.figure import Figure

from tlda_numeric import Scenario, limits
from tlda_theory.interface import CATALOGUE

from ..audit import Audit
from ..convergence.verdict import plot_verdicts
from ..ledger.facts import Ruling
from ..mutation import figure_one
from ..mutation.kill_table import Kill
from ..scenarios import built_in
from .document import PAPER


def report_page(audit: Audit) -> str:
    environment = Environment(
        loader=PackageLoader("proofs_check.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"math": _mathml, "plot": _plot}
    names = ("homogeneous", "heterogeneous")
    scenarios = (
        {"Your scenario": audit.scenario} if audit.scenario else {n: built_in(n) for n in names}
    )
    return environment.get_template("report.html.jinja").render(
        audit=audit,
        paper=PAPER,
        scenarios={name: (s, _optimum(s)) for name, s in scenarios.items()},
        kills=_by_formula(audit.kills),
        figure_one=figure_one,
        spike_results=[CATALOGUE[name] for name in ("a_j", "b_j", "c_j")],
    )


@cache  # a mutated term is shown three times
def _mathml(tex: str) -> Markup:
    if not tex.strip():
        return Markup()
    # Browsers shrink a prime that is a superscript to a speck; its glyph is raised already.
    mathml = convert(tex.replace("'", "\N{PRIME}"), display="block")
    return Markup(mathml.replace('display="block"', 'displaystyle="true"'))


def _plot(ruling: Ruling) -> Markup:
    figure = Figure(figsize=(6.4, 2.7))
    figure.subplots_adjust(left=0.12, right=0.74, bottom=0.17, top=0.96)
    plot_verdicts(ruling.verdicts, figure.subplots()).minorticks_off()
    svg = io.StringIO()
    with mpl.rc_context({"svg.hashsalt": "tlda"}):  # the same seed then gives the same file
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=no_metadata)
    return Markup(svg.getvalue()[svg.getvalue().index("<svg") :])


def _optimum(scenario: Scenario) -> str:
    found = limits(scenario)
    if not found.u.any():
        return "There is no signal, so every error is 1/2."
    weights = ", ".join(f"{weight:.4f}" for weight in found.weights)
    return (
        f"The optimal weights are ({weights}). Their limit error is {found.error():.6f}, "
        f"against {found.target_only_error:.6f} for the target alone."
    )


def _by_formula(kills: list[Kill]) -> list[tuple[str, str, list[Kill]]]:
    return [(*key, list(group)) for key, group in groupby(kills, lambda k: (k.case, k.formula))]

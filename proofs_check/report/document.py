"""Every limit and its derivation, as a LaTeX document."""

from importlib.metadata import version

from tlda_theory.interface import CATALOGUE, aligned, lines

PAPER = "Transfer Learning for Linear Discriminant Analysis with a Shared Classification Signal"

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\title{Limits of transfer LDA}
\author{Derived by tlda %(version)s}
\date{}
\begin{document}
\maketitle
Each limit below is derived from the definition of its classifier, in the model of
\emph{%(paper)s}. Numbers of theorems, lemmas and equations are that paper's. Domains run from $1$
to the target $K$, and the spikes of domain $k$ from $1$ to $r_k$, in decreasing order.
The symbol $\simeq$ means that the difference tends to $0$ in probability, with operators read
between vectors of the model. The noise of a class mean is $\boldsymbol{\eta}_{k,\pm}$.
A sample projector acts as $\boldsymbol{g} \boldsymbol{h}^{\top}$, where $\boldsymbol{g} =
a \boldsymbol{h}$ is the vector of Lemma~9. In the bulk a resolvent acts as
$\varphi$, and a longer word as $\omega$; along a spike they act as $\chi$, which is $\psi$ more.
Beside a ridge $\rho$, the alignment of two spikes is written $R$.
"""


def limits_document() -> str:
    # An entry with a dot in its name repeats part of its classifier's, except for these.
    own = ("plug_in", "margins", "error_uncorrected", "outlier", "overlap")
    results = [x for name, x in CATALOGUE.items() if "." not in name or name.endswith(own)]
    parts = [_PREAMBLE % {"version": version("tlda"), "paper": PAPER}, r"\part*{Results}"]
    for result in results:
        parts.append(rf"\subsection*{{{result.title}}}")
        parts.append(aligned(lines(result.equations()), "align*"))
    parts.append(r"\clearpage\part*{Derivations}")
    for result in results:
        derivations = result.derivations()
        parts += [rf"\section*{{{result.title}}}"] * bool(derivations)
        for heading, steps in derivations.items():
            parts += [rf"\subsection*{{{heading}}}", *(f"{step.latex()}\n" for step in steps)]
    return "\n".join([*parts, r"\end{document}", ""])

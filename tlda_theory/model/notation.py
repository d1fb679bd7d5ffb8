"""The two notations that a form prints in: the Python that builds it, and the paper's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

_MAX_NODES = 400  # a form that reuses its parts can be exponentially long as text


@dataclass(frozen=True)
class Notation:
    """Templates for `str.format`."""

    is_latex: bool
    brackets: str
    transpose: str
    inverse: str
    pseudo_inverse: str
    trace: str
    matmul: str
    times: str
    total: str
    elided: str


TEXT = Notation(
    is_latex=False,
    brackets="({})",
    transpose="{}.T",
    inverse="{}.inv()",
    pseudo_inverse="{}.pinv()",
    trace="trace({})",
    matmul=" @ ",
    times=" * ",
    total="sum({body} for {index} in 1..{last})",
    elided="...",
)
LATEX = Notation(
    is_latex=True,
    brackets=r"\bigl({}\bigr)",
    transpose=r"{}^{{\top}}",
    inverse="{}^{{-1}}",
    pseudo_inverse="{}^{{+}}",
    trace=r"\operatorname{{tr}}\bigl({}\bigr)",
    matmul=" ",
    times=" ",
    total=r"\sum_{{{index}=1}}^{{{last}}} {body}",
    elided=r"\cdots",
)


class Writer:
    """Writes one form. Each kind of form says how it is written, in its method `written`."""

    def __init__(self, notation: Notation, scalar: Callable[[sp.Basic], str]) -> None:
        self.notation, self.scalar = notation, scalar
        self._budget = _MAX_NODES

    def text(self, node: Any) -> str:
        self._budget -= 1
        return node.written(self) if self._budget >= 0 else self.notation.elided

    def bracketed(self, node: Any, *loose: type) -> str:
        """In brackets, if `node` is of one of the `loose` kinds."""
        text = self.text(node)
        return self.notation.brackets.format(text) if isinstance(node, loose) else text

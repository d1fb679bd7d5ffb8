"""One step of a derivation, as it is shown."""

from dataclasses import dataclass

from .latex import Line, aligned


@dataclass(frozen=True)
class Step:
    """One rule, where the paper has it, and its equations as lines of LaTeX."""

    rule: str
    source: str
    lines: tuple[Line, ...]

    def latex(self) -> str:
        heading = rf"\par\noindent\textbf{{{self.rule}}} \textit{{[{self.source}]}}"
        body = rf"\begingroup\allowdisplaybreaks{aligned(self.lines, 'align*')}\endgroup"
        return f"{heading}\n{body}" if self.lines else heading

    def markdown(self) -> str:
        heading = f"**{self.rule}** *[{self.source}]*"
        return f"{heading}\n\n$${aligned(self.lines)}$$" if self.lines else heading


class WithSteps:
    """A derivation, which prints as its `steps` in LaTeX and in a notebook."""

    @property
    def steps(self) -> list[Step]:
        raise NotImplementedError

    def latex(self) -> str:
        """The steps as LaTeX to paste into a document. It needs amsmath and amssymb."""
        return "\n\n".join(step.latex() for step in self.steps)

    def _repr_markdown_(self) -> str:
        return "\n\n".join(step.markdown() for step in self.steps)

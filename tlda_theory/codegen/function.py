"""The body of a generated function, and the fixed functions of `tlda_numeric.generated`."""

import textwrap
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from ..expressions.indices import DomainIndex, index_type
from ..expressions.named import definitions, room_for
from ..expressions.tree import free_indices, is_random, rename
from ..refusal import Refusal
from .arrays import Axes, Call, Slice, is_batched
from .lowering import Lowering
from .printer import ArrayPrinter
from .program import SIZE_NAMES, Argument, Program

LINE = 100
Result: TypeAlias = sp.Expr | sp.MatrixBase


def output_indices(expr: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """The axes of a result, with their ends: its free domain indices, then the others, by name."""
    ranges = free_indices(expr)
    order = sorted(ranges, key=lambda i: (index_type(ranges[i]) is not DomainIndex, i.name))
    return {index: ranges[index] for index in order}


class Body:
    """The assignments of one function, and the expressions that it returns."""

    def __init__(self, outputs: Sequence[Result], reserved: Container[str], any_arithmetic: bool):
        if any(map(is_random, outputs)):
            raise Refusal("a form is random, so it has no NumPy formula; convert its limit instead")
        self.program = Program(reserved)
        self._printer, self._lowering = ArrayPrinter(any_arithmetic), Lowering(self.program)
        with room_for(*definitions(*outputs)):
            self.outputs = [self._lowered(output) for output in outputs]

    def _lowered(self, output: Result) -> tuple[sp.Expr, Axes]:
        ranges = output_indices(output)
        typed = {i: index_type(last).called(i.name) for i, last in ranges.items()}
        output, axes = rename(output, typed), tuple(typed.values())
        if not isinstance(output, sp.MatrixBase):
            return self._lowering.output(output, axes), axes
        shape = output.shape if output.cols > 1 else (output.rows,)
        own = tuple(DomainIndex.called(name) for name in ("row", "column")[: len(shape)])
        matrix = self._lowering.stacked(output, shape, axes)
        return self.program.assign(matrix, "matrix", axes + own), axes + own

    @property
    def arguments(self) -> list[Argument]:
        return sorted(self.program.arguments.values(), key=lambda x: x.variable.name.lower())

    @property
    def counts(self) -> list[str]:
        """The lengths that no argument's shape tells, and that are therefore arguments too."""
        return [SIZE_NAMES[axis] for axis in self.program.sizes if not self._length(axis)]

    def _length(self, axis: str) -> str | None:
        for argument in sorted(self.arguments, key=lambda x: x.is_users):
            axes = [x for x in argument.axes if x != "features"]  # those are inside its objects
            if axis in axes:
                position = axes.index(axis) - len(axes)
                return f"{argument.variable.name}.shape[{position}]"
        return None

    def lines(self) -> list[str]:
        lengths = ((SIZE_NAMES[axis], self._length(axis)) for axis in sorted(self.program.sizes))
        lines = [f"{name} = {length}" for name, length in lengths if length]
        for variable, axes, value in self.program.assignments:
            shape = f"  # [..., {', '.join(map(str, axes))}]" if axes and is_batched(value) else ""
            lines.append(self.statement(f"{variable.name} = ", value, axes, shape))
        return lines

    def statement(self, start: str, value: sp.Expr, axes: Axes, comment: str = "") -> str:
        """On one line if it fits, and otherwise broken between its terms or arguments."""
        text = self._printer.on_axes(value, axes)
        if len(start + text + comment) + 4 <= LINE:
            return start + text + comment
        if type(value) is Call:
            arguments = _packed(f"{x}," for x in self._printer.arguments(value, axes))
            return "\n".join([f"{start}{value.args[0]}({comment}", *arguments, ")"])
        first, *others = self._printer.terms(value, axes)
        signed = (f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in others)
        return "\n".join([f"{start}({comment}", *_packed([first, *signed]), ")"])


@dataclass(frozen=True)
class Kernel:
    """A plain function in floats. It returns an array for each output."""

    name: str
    doc: str
    outputs: Sequence[Result]

    def source(self, typed: bool = True) -> str:
        body = Body(self.outputs, reserved=(), any_arithmetic=False)
        arrays = [argument.variable.name for argument in body.arguments]
        results = [self._returned(body, *output) for output in body.outputs]
        lines = [f'"""{self.doc}"""', *(f"{x} = np.asarray({x}, float)" for x in arrays)]
        lines += body.lines()
        if len(results) == 1:
            lines.append(body.statement("return ", *results[0]))
        else:
            lines.append("return " + ", ".join(value.variable.name for value, _ in results))
        returned = "Array" if len(results) == 1 else f"tuple[{', '.join(['Array'] * len(results))}]"
        arguments = [*(f"{x}: Any" for x in arrays), *(f"{x}: int" for x in body.counts)]
        arguments, returned = (arguments, returned) if typed else (arrays + body.counts, "")
        # np.where computes both branches, and a dead one may have a pole.
        has_branches = any("np.where" in line for line in lines)
        quiet = '@np.errstate(divide="ignore", invalid="ignore")\n' if has_branches else ""
        return quiet + function_text(
            self.name, ["*"] * bool(arguments) + arguments, lines, returned
        )

    def _returned(self, body: Body, value: sp.Expr, axes: Axes) -> tuple[sp.Expr, Axes]:
        is_stored = isinstance(value, Slice) and value.subscripts == axes
        if len(self.outputs) > 1 and not is_stored:
            value = body.program.assign(value, "result", axes)
        return value, axes


def _packed(pieces: Iterable[str]) -> list[str]:
    """Indented lines, each with as many whole pieces as fit."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(f"    {lines[-1]} {piece}") <= LINE:
            lines[-1] += f" {piece}"
        else:
            lines.append(f"    {piece}")
    return lines


def function_text(name: str, arguments: list[str], lines: list[str], returned: str = "") -> str:
    closing = f") -> {returned}:" if returned else "):"
    head = f"def {name}({', '.join(arguments)}{closing}"
    if len(head) > LINE:
        head = "\n".join([f"def {name}(", *(f"    {x}," for x in arguments), closing])
    return f"{head}\n{textwrap.indent(chr(10).join(lines), '    ')}\n"

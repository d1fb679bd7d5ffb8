"""Observable forms as Python statements on the rows of a fit, one statement for each part.

The code is written in `data`, which has the sample's vectors and operators under the names that a
`Model` has. Its domains count from 0, and the last entry of `S` and `gamma` is the pooled one.
"""

from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter

from ..expressions.families import Member
from ..expressions.indices import POOL, SOLE
from ..expressions.letters import Letter
from ..expressions.linear import Solve
from ..expressions.named import Named
from ..model import atoms, forms
from ..model.forms import Form, ScalarForm
from ..refusal import Refusal
from .observables import IsFull

IMPORTS = "import functools\nimport math\n\nimport numpy\nimport scipy.special\n"


class Statements:
    """The body of one function. `variables` has the code of each weight and symbol."""

    def __init__(self, variables: Mapping[sp.Basic, str]) -> None:
        self._lines: list[str] = []
        self._names = dict(variables)
        self._printer = SciPyPrinter({"strict": True})

    def function(self, signature: str, returned: str) -> str:
        return "\n    ".join([f"def {signature}:", *self._lines, f"return {returned}\n"])

    def __call__(self, node: sp.Basic) -> str:
        """The variable that holds a scalar, a vector or an operator."""
        if node not in self._names:
            if isinstance(node, forms.Leaf):
                return _leaf(node)
            if isinstance(node, IsFull):
                return self(node.in_a_sample)
            if isinstance(node, Named) or (isinstance(node, Letter) and node.head != "gamma"):
                return self(node.body)
            code = self._form(node) if isinstance(node, Form) else self._scalar(node)
            letter = ("v" if node.is_vector else "M") if isinstance(node, Form) else "c"
            self._names[node] = f"{letter}{len(self._lines)}"
            self._lines.append(f"{self._names[node]} = {code}")
        return self._names[node]

    def array(self, entries: Iterable[sp.Basic]) -> str:
        return f"numpy.array([{', '.join(map(self, entries))}])"

    def _form(self, form: Form) -> str:
        match form:
            case forms.Plus():
                return " + ".join(map(self, form.args))
            case forms.Scaled():
                return f"{self(form.args[1])} * {self(form.args[0])}"
            case forms.Product() if form.is_vector and form.args[2:]:
                return f"{self(form.args[0])} @ {self(forms.Product(*form.args[1:]))}"
            case forms.Product():
                return " @ ".join(map(self, form.args))
            case forms.Outer():
                return f"data.outer({self(form.args[0])}, {self(form.args[1])})"
            case forms.Inverse():
                return f"{self(form.args[0])}.inv()"
        assert isinstance(form, forms.PseudoInverse)
        return f"{self(form.args[0])}.pinv()"

    def _scalar(self, node: sp.Expr) -> str:
        match node:
            case forms.Inner():
                return " @ ".join(map(self, node.args))
            case forms.Trace():
                return f"{self(node.args[0])}.trace()"
            case forms.Dimension():
                return "data.p"
            case Member():
                return f"data.{node.head}[{_place(node.indices[0])}]"
            case Solve():
                matrix, vector, position = node.args
                rows = ", ".join(map(self.array, matrix.tolist()))
                return f"numpy.linalg.solve([{rows}], {self.array(vector)})[{position - 1}]"
        try:
            return str(self._printer.doprint(self._in_variables(node)))
        except PrintMethodNotImplementedError:
            raise Refusal(f"the coefficient {node} has a function that NumPy lacks") from None

    def _in_variables(self, node: sp.Basic) -> sp.Basic:
        if node in self._names or isinstance(node, ScalarForm | Member | Named | Solve):
            return sp.Symbol(self(node), real=True)
        return node.func(*map(self._in_variables, node.args)) if node.args else node


def _place(index: sp.Expr) -> int:
    return -1 if index == POOL else 0 if index == SOLE else int(index) - 1


def _leaf(leaf: Form) -> str:
    if isinstance(leaf, forms.Identity):
        return "data.I"
    if isinstance(leaf, atoms.EstimatedMean):
        return f"data.mean_hat[{leaf.sign:+d}][{_place(leaf.indices[0])}]"
    return f"data.{leaf.name}[{_place(leaf.indices[0])}]"

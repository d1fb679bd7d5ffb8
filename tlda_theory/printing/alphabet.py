"""Choose the letters of one printed formula, so that no letter has two meanings."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import sympy as sp

from ..expressions.families import Member
from ..expressions.indices import Index, ModelSymbol
from ..expressions.named import Definition, all_nodes, definitions
from ..refusal import Refusal

_PAPERS = {"R": r"\rho^{(#2,#4)}_{#1 #3}", "R_hat": r"\widehat{\rho}^{(#2,#4)}_{#1 #3}"}
"""The paper's letter for the alignment of two spikes. It gives way to a ridge."""
_SPARE = {"level": "x", "share": "p", "signal": "z"}
"""For the families that the paper does not have, which give way to a user's symbol too."""

_RATIOS = {
    "gamma": r"\tfrac{p}{n_{#1}}",
    "gamma_pos": r"\tfrac{p}{n_{#1,+}}",
    "gamma_neg": r"\tfrac{p}{n_{#1,-}}",
}


def _letter(template: str) -> str:
    return re.split(r"[_^]", template)[0]


def own_letter(name: str) -> str:
    """A user's name as LaTeX. Signs that would end the formula, or run a file, stay text."""
    if re.search(r"[%#&$~]|\\(?![a-zA-Z])|\\(input|include|write|def|end|begin)", name) or (
        name.count("{") != name.count("}")
    ):
        return r"\text{" + re.sub(r"[%#&$~_^\\{}]", lambda x: rf"\char{ord(x[0])} ", name) + "}"
    return str(sp.latex(sp.Symbol(name)))


class Style(NamedTuple):
    """The user's LaTeX for any symbol, family or named quantity, by its name."""

    letters: Mapping[str, str] = {}
    p_over_n: bool = False


PLAIN = Style()


class Alphabet:
    """The LaTeX templates of the families, the names and the user's symbols under some roots."""

    def __init__(self, *roots: sp.Basic, style: Style = PLAIN) -> None:
        found = list(all_nodes(*roots))
        symbols = {x.name for x in found if x.is_Symbol and not isinstance(x, ModelSymbol)}
        symbols |= {x.base.name for x in found if type(x) is sp.Indexed}
        self.chosen = style.letters
        names = {x.name for x in definitions(*roots)} | {x.name for x in found if x.is_Symbol}
        names |= symbols | {x.head for x in found if isinstance(x, Member)}
        if unknown := sorted(self.chosen.keys() - names):
            raise Refusal(f"names has {unknown[0]}, but this formula has only {sorted(names)}")
        theirs = {_letter(own_letter(name)) for name in symbols - self.chosen.keys()}
        theirs |= set(map(_letter, self.chosen.values()))

        self._families = {}
        for family in {node.family for node in found if isinstance(node, Member)}:
            usual = _PAPERS.get(family.name, family.signature.latex)
            if family.name in _PAPERS and r"\rho" in theirs:
                usual = family.signature.latex
            is_taken = _letter(usual) in theirs
            self._families[family.name] = _SPARE.get(family.name, usual) if is_taken else usual
        counts = (x.name for x in found if isinstance(x, ModelSymbol) and not isinstance(x, Index))
        self._families |= (_RATIOS if style.p_over_n else {}) | dict(self.chosen)
        self._ours = {
            *(
                _letter(x)
                for name, x in self._families.items()
                if name not in symbols & self.chosen.keys()
            ),
            *counts,
        }
        self._names = _numbered(definitions(*roots), theirs, self.chosen)

    def family(self, entry: Member) -> str:
        return self._families.get(entry.head, entry.family.signature.latex)

    def name(self, definition: Definition) -> str:
        return self._names.get(definition, definition.latex)

    def symbol(self, name: str) -> str:
        """A user's symbol gets a tilde where the model uses its letter too."""
        if name in self.chosen:
            return self.chosen[name]
        text = own_letter(name)
        letter = _letter(text)
        return rf"\tilde{{{letter}}}{text[len(letter) :]}" if letter in self._ours else text


def _numbered(
    found: list[Definition], taken: set[str], chosen: Mapping[str, str]
) -> dict[Definition, str]:
    """Number the names that would otherwise look alike, or like a user's symbol."""
    templates = {x: chosen.get(x.name, x.latex) for x in found}
    stems = {x: re.sub(r"_\{(#\d[ ,]?)+\}", "", template) for x, template in templates.items()}
    uses = Counter(stems.values())
    numbers: defaultdict[str, count[int]] = defaultdict(count)
    for definition, stem in stems.items():
        if uses[stem] > 1 or (stem.partition("_")[0] in taken and definition.name not in chosen):
            template = templates[definition]
            head = f"{{{template}}}" if "^" in template else template
            templates[definition] = f"{head}^{{({next(numbers[stem]) + 1})}}"
    return templates

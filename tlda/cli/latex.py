"""`tlda latex`."""

from difflib import get_close_matches
from typing import Annotated

import typer

from .console import say


def latex(
    name: Annotated[
        str | None, typer.Argument(help="A result, such as heterogeneous.A; by default, all.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Print the derivation too.")] = False,
) -> None:
    """Print derived results as LaTeX, each after a comment with its name."""
    import tlda
    from tlda_theory.interface import CATALOGUE

    if name is not None and name not in CATALOGUE:
        close = "".join(f" (did you mean {x}?)" for x in get_close_matches(name, CATALOGUE, 1, 0.5))
        raise ValueError(f"no result is called {name!r}{close}. There are: {', '.join(CATALOGUE)}")
    for key in [name] if name else CATALOGUE:
        result = CATALOGUE[key]
        if result.is_long and not name:
            say(f"% {key}: {result.title}\n% It takes pages; `tlda latex {key}` prints it.")
            continue
        say(f"% {key}: {result.title}\n\\[\n{tlda.latex(result)}\n\\]")
        for heading, shown in result.derivations().items() if steps else ():
            say("\n\n".join([f"% {heading}", *(step.latex() for step in shown)]))

"""The entry point."""

import sys

import typer

from .check import check
from .console import say
from .evaluate import evaluate
from .latex import latex
from .limits import limits
from .plan import plan
from .predict import predict
from .reproduce import reproduce
from .simulate import simulate
from .table_options import with_flags

app = typer.Typer(
    help="Derive, verify and apply the limit theory of transfer learning for LDA.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (check, limits, simulate, latex, evaluate, predict, plan, reproduce):
    app.command()(command)

BAD_INPUT = 2


def main() -> None:
    """Run a command. Bad input ends it with one line, not a traceback."""
    try:
        app()
    except (ValueError, OSError, MemoryError) as error:
        say(f"tlda: error: {_cause(error)}", err=True)
        sys.exit(BAD_INPUT)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) and not error.args:
        return "there is not enough memory"
    return with_flags(str(error))

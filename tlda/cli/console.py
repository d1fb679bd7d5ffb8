"""What the commands share: options, workers, the progress bar and tables."""

import os
import re
import signal
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

Jobs = Annotated[int, typer.Option("--jobs", "-j", help="Worker processes; -1 is all cores.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler, not on local cores."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # which a terminal would obey
NARROW = 80
_WIDE = 200
_ROOMY_COLUMNS = 8
_CONNECT_SECONDS = 10
_FIRST_LINE_SECONDS, _LINE_SECONDS = 2.0, 15.0


@contextmanager
def workers(
    jobs: int, scheduler: str | None, prepare: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Inside, the library's parallel work runs on local processes or on a Dask cluster.

    Local ones run `prepare` while this process does. joblib restarts a worker that has grown much
    since its first task, so that task must include any large import.
    """
    from joblib import parallel_config

    if jobs == 0:
        raise ValueError("--jobs must be a number of workers, or -1 for all cores")
    with ExitStack() as stack:
        if scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError('--scheduler needs Dask: pip install ".[dask]"') from None
            stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS))
        stack.enter_context(parallel_config("dask" if scheduler else "loky", n_jobs=jobs))
        if not scheduler and hasattr(signal, "pthread_sigmask"):
            _start_deaf_workers(prepare)
        yield
        if not scheduler:
            _kill_idle_workers()


def _start_deaf_workers(prepare: Callable[[], None]) -> None:
    """Workers inherit a blocked Ctrl-C, so only this process answers it, with no traceback."""
    from multiprocessing import resource_tracker

    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):  # starting later, each would undo the block
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        tasks = [delayed(prepare)()] * effective_n_jobs(None)
        loading = Parallel(return_as="generator", max_nbytes=None)(tasks)
        prepare()
        list(loading)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _kill_idle_workers() -> None:
    """Left to end by themselves, they would take a second to free SymPy's caches."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress and the time left on standard error, so that standard output stays clean.

    A terminal gets a bar. A log gets a line now and then.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    console = Console(stderr=True)
    started = time.monotonic()
    next_line = _FIRST_LINE_SECONDS
    if not console.is_terminal:
        say(f"{description}...", err=True)
    columns = (description, BarColumn(), TaskProgressColumn(), "{task.description}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def advance(done: int, total: int) -> None:
            nonlocal next_line
            elapsed = time.monotonic() - started
            left = _time_left(elapsed, done, total)
            bar.update(task, completed=done, total=total, description=left)
            if not console.is_terminal and elapsed >= next_line and done < total:
                say(f"{description}: {done / total:.0%}, {left}", err=True)
                next_line = elapsed + max(_LINE_SECONDS, elapsed / 2)

        yield advance


def _time_left(elapsed: float, done: int, total: int) -> str:
    """The time that the remaining tasks take at the pace so far, in words."""
    seconds = elapsed / max(done, 1) * (total - done)
    if seconds < 90:
        return f"about {seconds:.0f} s left"
    if seconds < 90 * 60:
        return f"about {seconds / 60:.0f} min left"
    return f"about {seconds / 3600:.1f} h left"


def say(text: str, err: bool = False) -> None:
    """Print a line. Neither a closed pipe nor a letter that the screen lacks stops the command."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)
    except BrokenPipeError:
        # Python flushes the stream again on exit, so it must lead somewhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_wrapped(sentences: Iterable[str], err: bool = False) -> None:
    """Print each sentence in lines that fit a narrow screen."""
    for sentence in sentences:
        say(textwrap.fill(sentence, NARROW, subsequent_indent="  ", break_on_hyphens=False), err)


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: bool = False
) -> None:
    """Print cells as they are: never as markup, and never cut short.

    A `numeric` table has names in its first column and numbers in the others. It is set tightly
    and fits a narrow screen, by folding the names if need be.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    if numeric:
        table.padding = (0, 0 if len(header) > _ROOMY_COLUMNS else 1, 0, 0)
    for place, name in enumerate(header):
        if numeric and place > 0:
            table.add_column(Text(name), justify="right", no_wrap=True)
        else:
            table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_CONTROL.sub("?", cell)) for cell in row))

    console = Console()
    if numeric:
        console.width = NARROW
    elif not console.is_terminal:
        console.width = _WIDE
    with console.capture() as drawn:
        if title:
            console.print(Text(title, "bold"))
        console.print(table)
    say("".join(line.rstrip() + "\n" for line in drawn.get().splitlines()))

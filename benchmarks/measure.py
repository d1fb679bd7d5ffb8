"""Time and peak memory of a fresh process, so that no cache or earlier case flatters a figure."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        shown = f"{self.seconds:.1f} s" if self.seconds >= 1 else f"{1e3 * self.seconds:.0f} ms"
        return f"{shown}, {self.megabytes:.0f} MB"


# A child starts with its parent's peak memory, so a small process in between does the measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _run(arguments: list[str], folder: str | Path) -> tuple[Cost, list[str]]:
    """The cost and the printed words. Memory is that of the largest process, workers included."""
    line = [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{arguments} failed:\n{result.stdout}{result.stderr}")
    *words, seconds, peak = result.stdout.split()
    return Cost(float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)), words


def command(line: str, folder: str | Path) -> Cost:
    """`tlda LINE`, start-up included."""
    return _run(["-m", "tlda", *line.split()], folder)[0]


def statement(setup: str, timed: str) -> Cost:
    """The first run of `timed`, after `setup`, with BLAS on one thread."""
    pinned = "import os; os.environ['OMP_NUM_THREADS'] = os.environ['OPENBLAS_NUM_THREADS'] = '1'"
    clock = "time.perf_counter()"
    script = f"{pinned}\nimport time\n{setup}\n_start = {clock}\n{timed}\nprint({clock} - _start)"
    cost, words = _run(["-c", script], ROOT)
    return cost._replace(seconds=float(words[-1]))

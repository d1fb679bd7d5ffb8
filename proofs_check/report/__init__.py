"""The report of a check: one page that works offline, and all limits as a LaTeX document."""

from operator import call
from pathlib import Path

from tlda_numeric.interface import run_tasks, staged

from ..audit import Audit
from .document import limits_document

REPORT_FILES = ("report.html", "limits.tex")


def write_report(audit: Audit, folder: Path) -> None:
    """Write `report.html` and `limits.tex`. Earlier ones stay until both are complete."""
    # The audit's workers have derived most of the results already.
    texts = run_tasks(call, [(_page, audit), (limits_document,)])
    with staged(folder) as scratch:
        for name, text in zip(REPORT_FILES, texts):
            (scratch / name).write_text(text, encoding="utf-8")


def _page(audit: Audit) -> str:
    from .page import report_page  # only the process that draws loads matplotlib

    return report_page(audit)

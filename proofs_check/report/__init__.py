"""The report of a check: one page that works offline, and all limits as a LaTeX document."""

from pathlib import Path

from tlda_numeric.interface import staged

from ..audit import Audit
from .document import limits_document
from .page import report_page

REPORT_FILES = ("report.html", "limits.tex")


def write_report(audit: Audit, folder: Path) -> None:
    """Write `report.html` and `limits.tex`. Earlier ones stay until both are complete."""
    with staged(folder) as scratch:
        (scratch / "report.html").write_text(report_page(audit), encoding="utf-8")
        (scratch / "limits.tex").write_text(limits_document(), encoding="utf-8")

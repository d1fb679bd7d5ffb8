"""What the commands may use of this package, beside its public names. It is not for users.

The names load on first use, so that each command imports only what it runs.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .audit import audit as audit
    from .experiments.figures import FIGURE_FILES as FIGURE_FILES
    from .experiments.figures import STAND_IN as STAND_IN
    from .experiments.figures import write_figures as write_figures
    from .experiments.findings import CLOSE as CLOSE
    from .experiments.findings import figure_verdicts as figure_verdicts
    from .experiments.runs import run as run
    from .ledger import CLAIMS as CLAIMS
    from .report import REPORT_FILES as REPORT_FILES
    from .report import write_report as write_report
else:
    from tlda_numeric.exports import load_on_first_use

    __all__, __getattr__, __dir__ = load_on_first_use(__name__, [__name__])

"""Numbers: scenarios, their limits, simulation, and the classifiers for real data.

The imports below are the public names. They load on first use, so that simulating never pays for
importing scikit-learn.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .asymptotics.expected_error import ExpectedError as ExpectedError
    from .asymptotics.limits import Limits as Limits
    from .asymptotics.limits import limits as limits
    from .classifiers.paper import TLDAE as TLDAE
    from .classifiers.paper import TLDAO as TLDAO
    from .classifiers.plots import plot_spectrum as plot_spectrum
    from .classifiers.plots import plot_weights as plot_weights
    from .classifiers.rule import RuleClassifier as RuleClassifier
    from .classifiers.screening import TTestScreener as TTestScreener
    from .classifiers.splitting import TargetSplit as TargetSplit
    from .classifiers.transfer import TransferLDA as TransferLDA
    from .scenario import Band as Band
    from .scenario import Domain as Domain
    from .scenario import Scenario as Scenario
    from .simulation.training import Simulation as Simulation
    from .simulation.training import simulate as simulate
    from .studies.evaluation.protocol import evaluate as evaluate
    from .studies.planning.curves import Reach as Reach
    from .studies.planning.forecasts import Forecast as Forecast
    from .studies.planning.forecasts import forecast as forecast
    from .studies.planning.from_table import plan as plan
    from .studies.planning.plot import plot_learning_curves as plot_learning_curves
    from .studies.prediction.new_rows import Prediction as Prediction
    from .studies.prediction.new_rows import predict as predict
    from .studies.tables.encoder import TableEncoder as TableEncoder
    from .studies.tables.reader import Table as Table
    from .studies.tables.reader import read_table as read_table
else:
    from tlda_numeric.exports import load_on_first_use

    __all__, __getattr__, __dir__ = load_on_first_use(__name__, [__name__])

"""What `proofs_check` and the commands may use of this package, besides its public names.

It is not for users, and may change in any release. Names load on first use.
"""

# ruff: noqa: F401, I001
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # Arrays, workers and output files.
    from .arrays import Array, Codes, Mask, call
    from .files import check_destination, staged, write_files
    from .parallel import Progress, run_tasks

    # A scenario as numbers.
    from .asymptotics.parameters import parameters_of
    from .asymptotics.weights import check_weights_are_determined
    from .generated import formulas
    from .scenario import Population
    from .scenario.assumptions import MAX_P, whole_number
    from .scenario.spectrum import LARGEST_EXACT_P

    # The three samplers, what they draw, and how it is repeated.
    from .sampling import dense, lazy, reduced
    from .sampling.design import Design, Draw, Need, design, spike_needs
    from .sampling.design import check_has_eigenvector, colour
    from .sampling.noise import Law, Shape, gaussian, law_for
    from .sampling.pooled_outliers import clearances
    from .sampling.replicate import Run, Seed, Statistic, replicate, replicate_all, seed_sequence
    from .sampling.replicate import checked_sampler, exact_samplers, fastest_sampler, lazy_trial

    # Linear algebra on a draw.
    from .sampling.linear_algebra import operators
    from .sampling.linear_algebra.copies import MAX_COORDINATES
    from .sampling.linear_algebra.krylov import TooCostly, Unsolved, solve_matrices
    from .sampling.linear_algebra.operators import Explicit, Operator, TraceParts
    from .sampling.linear_algebra.space import added, inner, norm

    # The code that users fit with, which the ledger checks and the experiments run.
    from .classifiers.calibration.separation import held_out_scores
    from .classifiers.candidates import ChosenDirection
    from .classifiers.domains import numbered_domains
    from .classifiers.ridge.path import ridge_path
    from .rules import linear, spiked
    from .rules.eigen import sample_covariance
    from .rules.safeguards import safeguarded_weights
    from .rules.spectrum_estimation import estimate_spectra
    from .rules.summaries import Spectra, Summary
    from .rules.weights import best_weights
    from .simulation.training import SPARE_EIGENPAIRS, train_and_score
    from .studies.evaluation.baselines import PlainLDA, WeightedRidgeTransfer

    # The tables that the commands print and write.
    from .simulation.error_table import QUANTILES, error_table
    from .studies.csv_output import csv_text
    from .studies.evaluation.layout import latex_tables, screen_tables
    from .studies.planning.forecasts import checked_goal
else:
    from tlda_numeric.exports import load_on_first_use

    __all__, __getattr__, __dir__ = load_on_first_use(__name__, [__name__])

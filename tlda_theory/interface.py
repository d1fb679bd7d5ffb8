"""What `proofs_check` and the commands may use of this package, besides its public names.

It is not for users, and may change in any release.
"""

# ruff: noqa: F401, I001
# The nodes of a form, which the checks read a second time, in samples.
from .expressions.linear import Solve, SolveOverDomains
from .model import atoms, forms
from .model.forms import Form, Scalar, scalar

# A form or a result with numbers for its parameters.
from .calculus.result import bare_limit, joint_limit
from .codegen.function import output_indices
from .expressions.conditions import for_all
from .expressions.families import Member
from .expressions.indices import N_SPIKES, Index, Label, ModelSymbol, ScalarParameter
from .expressions.matrices import is_matrix
from .expressions.named import room_for
from .expressions.numbers import BITS, DIGITS, from_flint, to_flint
from .model import parameters
from .model.definition import Scalars
from .model.exact_values import ExactValues
from .model.instantiation import Scope, Unroller
from .model.options import Layout
from .model.scope import check_holds

# The derived results and their steps, which the ledger compares with the paper.
from . import spike
from .calculus.estimators import in_statistics
from .derivations import gaussian_error
from .derivations.weights import optimal_weights
from .expressions.indices import SpikeIndex, delta, ell
from .results.catalogue import CATALOGUE
from .results.paper import PaperRule
from .results.plug_in import pair_average

# Walking, rebuilding and compiling an expression, as mutants need.
from .codegen.function import Kernel
from .codegen.linking import runtime_namespace
from .expressions.matrices import Bilinear
from .expressions.named import (
    Definition,
    Named,
    all_nodes,
    definitions,
    name,
    transformed,
)
from .expressions.roots import Root
from .expressions.tree import is_random, nodes, parts, rebuilt, symbols_in

# Printing.
from .printing.latex import Equation, Line, aligned, formula, lines

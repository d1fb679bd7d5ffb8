"""Scenarios: every parameter of the model except p, from Python or from a file.

Whatever reads, checks or stores those parameters belongs here. `population` has them as arrays.
"""

from .definition import Scenario
from .fields import Number
from .matrices import Matrices
from .parts import Band, Domain
from .population import Population
from .spectrum import Spectrum

__all__ = ["Band", "Domain", "Matrices", "Number", "Population", "Scenario", "Spectrum"]

"""Transfer learning for linear discriminant analysis: theory, checks and classifiers.

`from tlda import ...` gives every public name of `tlda_theory`, `tlda_numeric` and `proofs_check`.
A name loads on first use, so fitting a classifier never imports SymPy. The commands are in `cli`.

>>> from tlda import TransferLDA
>>> TransferLDA(target="clinic")
TransferLDA(target='clinic')
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proofs_check import *  # noqa: F403
    from tlda_numeric import *  # noqa: F403
    from tlda_theory import *  # noqa: F403
else:
    from tlda_numeric.exports import load_on_first_use

    __all__, __getattr__, __dir__ = load_on_first_use(
        __name__, ["tlda_theory", "tlda_numeric", "proofs_check"]
    )

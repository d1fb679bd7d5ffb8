"""The ledger: a claim for each statement of the paper, and the evidence for it.

A `claim` only states `facts`, and `runner` decides them. The claims are in `sections`, and the
paper's formulas as it prints them are in `printed`.
"""

from .claim import Claim
from .sections import (
    algebra,
    beyond_the_paper,
    eigenvectors,
    estimators,
    finite_p,
    limit_steps,
    literature,
    robustness,
    slips,
    theorems,
    transfer_lda,
    unequal_covariances,
)

SECTIONS: dict[str, list[Claim]] = {
    "TLDA-O: one pooled covariance": theorems.HOMOGENEOUS,
    "TLDA-E: a covariance for each domain": theorems.HETEROGENEOUS,
    "Sample eigenvectors": eigenvectors.CLAIMS,
    "Steps of the proofs: algebra": algebra.CLAIMS,
    "Steps of the proofs: limits": limit_steps.CLAIMS,
    "Cited, and not checked": slips.CITED,
    "Slips": slips.SLIPS,
    "Results beyond the paper": beyond_the_paper.CLAIMS,
    "Any matrices, and pooling unequal covariances": unequal_covariances.CLAIMS,
    "Terms of order 1/p": finite_p.CLAIMS,
    "Results of the literature": literature.CLAIMS,
    "Derived estimators": estimators.CLAIMS,
    "The estimates behind TransferLDA": transfer_lda.CLAIMS,
    "Universality and estimated spectra": robustness.CLAIMS,
}


def for_scenario(pooled: bool) -> list[str]:
    """The claims that are checked in a user's own scenario."""
    case = theorems.HOMOGENEOUS if pooled else theorems.HETEROGENEOUS
    return [*(claim.id for claim in case), "theorem-1" if pooled else "lemma-6", "lemma-3"]


CLAIMS: dict[str, Claim] = {claim.id: claim for claims in SECTIONS.values() for claim in claims}

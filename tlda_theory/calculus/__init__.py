"""The limit calculus: from a form to its limit, in five stages.

1. `dimension` removes traces and p, and leaves a function of inner products.
2. `engine` applies each inner product's operators from right to left. A vector stays a
   combination of a few basic directions (`vectors`), under a chain of sample covariances and their
   inverses (`chains`). `inverse` takes the terms of low rank (`low_rank`) out of an inverse.
3. `geometry` gives the inner product of two basic directions. If a chain stands between them,
   `words` replaces it by its deterministic equivalent, which `pencil` computes.
4. Coefficients stay in a normal form (`terms`, `monomials`), in which sums over domains cancel.
5. `sums` turns them into SymPy expressions, and `tidy` writes those as a person would.

With matrices, a covariance stays in the chain, and a word's equivalent is a matrix. `ties` adds the
condition that pooled eigenvectors need. `workspace` holds what one derivation has found, and
`rules` names each rule for its steps.
"""

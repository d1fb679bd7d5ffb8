"""The rules of the calculus, each with its source in the paper."""

from typing import NamedTuple


class Rule(NamedTuple):
    statement: str
    source: str


EXPAND = Rule("Write the model's objects in basic vectors and projectors", "(2), (3), (4), (38)")
TRACE = Rule("A trace is p times that of the bulk, plus inner products", "linearity")
INVERT = Rule("Take the terms of low rank out of an inverse", "Woodbury's identity, as in Lemma 1")
DETERMINISTIC = Rule("Deterministic vectors keep their inner products", "Assumptions 2, 3 and 6")
NOISE = Rule(
    "Deviations and class-mean noises are orthogonal to all else",
    "(33) to (37), (41), Lemmas 5 and 7",
)
PROJECTOR = Rule("A sample projector keeps the share a of its spike", "Theorem 1, Lemmas 6 and 8")
POOLED = Rule(
    "A pooled projector keeps the share a of its outlier's direction",
    "Lemma 1, for a sum of samples",
)
OUTLIER = Rule("A sample covariance scales its own outlier eigenvector", "Lemma 3")
PENCIL = Rule(
    "Between vectors independent of the samples, a word in them has a deterministic equivalent",
    "(25) and Lemma 2, for a linear pencil",
)
RESIDUE = Rule("A sample projector is the residue of its resolvent at the outlier", "Lemma 1")
CONTINUITY = Rule("A continuous function passes to the limit", "the continuous mapping theorem")
RULES = (
    *(EXPAND, TRACE, INVERT, DETERMINISTIC, NOISE),
    *(PROJECTOR, POOLED, OUTLIER, PENCIL, RESIDUE, CONTINUITY),
)

"""What the theory hands to `RuleClassifier`: a rule's code, and the numbers that it leaves open."""

from typing import Any, NamedTuple


class Parameter(NamedTuple):
    """A weight, or a symbol of the user's."""

    symbol: Any  # as a key of `values`; for an entry of a family, the family
    name: str
    at: tuple[int, ...]  # the indices of an entry, from 1
    facts: tuple[str, ...]  # what it was declared to be, such as "positive"
    is_weight: bool = False
    units: float | None = None  # the power of a variance that it scales as, if it has one
    ceiling: float | None = None  # c, if the rule has c less this parameter in it

    @property
    def label(self) -> str:
        return f"{self.name}{list(self.at) or ''}"

    @property
    def sign(self) -> int:
        """+1 or -1 if it was declared to have that sign, and otherwise 0."""
        return ("nonnegative" in self.facts) - ("nonpositive" in self.facts)


class Program(NamedTuple):
    """The direction is a fixed part, if there is one, plus a part times each of the `linear`.

    `source` defines three functions. `x` lists the values of `others`, and then of `given`.

    - `parts(data, x)` gives the parts as rows, and estimates of their signals, their biases and
      the covariance of their scores. Last comes that covariance among the training rows.
    - `best_shift(data, x, signal, bias, variance)` is what to add to the intercept.
    - `error(data, x, signal, bias, variance, shift)` is the error with `shift` added to it.
    """

    source: str
    has_fixed_part: bool
    linear: tuple[Parameter, ...]
    others: tuple[Parameter, ...]
    given: tuple[Parameter, ...]  # those of the prior, which the error cannot choose

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.linear + self.others + self.given

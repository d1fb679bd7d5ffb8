"""Whether a result that was derived in one model holds in a scenario.

Every way from a result to a number asks `misfit`, and so does generated code that stands alone.
"""

from typing import NamedTuple


class ModelOptions(NamedTuple):
    """The arguments of a `Model`. `covariance` is None if a result holds for both cases."""

    spikes: tuple[int, ...] | None = None
    covariance: str | None = None
    bulk: str = "white"
    deviations: str = "independent"


class Misfit(NamedTuple):
    """What a model assumes, and what a scenario has in its place."""

    assumed: str
    found: str

    def of(self, subject: str) -> str:
        return f"the scenario has {self.found}, but {subject} is for a model with {self.assumed}"


def misfit(
    model: ModelOptions,
    K: int | None = None,
    spikes: tuple[int, ...] | None = None,
    covariance: str | None = None,
    bulk: str | None = None,
    deviations: str | None = None,
) -> Misfit | None:
    """Why a result of `model` does not hold in a scenario, if it does not. None means not known."""
    if K != 1 and model.covariance and covariance not in (None, model.covariance):
        assumed = model.covariance.replace("_", "-")
        return Misfit(f"{assumed} covariances", f'covariance="{covariance}"')
    if model.spikes is None and K == 1:
        return Misfit("a symbolic K, which is at least 2", "one domain")
    if model.spikes and K not in (None, len(model.spikes)):
        return Misfit(f"K = {len(model.spikes)}", f"K = {K}")
    if model.spikes and spikes not in (None, model.spikes):
        return Misfit(f"spikes={model.spikes}", f"spikes={spikes}")
    if bulk and (model.bulk == "matrix") != (bulk == "matrix"):
        return Misfit(f'bulk="{model.bulk}"', "matrices" if bulk == "matrix" else "no matrices")
    if deviations and (model.deviations == "fixed") != (deviations == "fixed"):
        return Misfit(f'deviations="{model.deviations}"', f'deviations="{deviations}"')
    if (model.bulk, bulk) == ("white", "general"):
        return Misfit('bulk="white"', 'bands, which need bulk="general"')
    if (model.deviations, deviations) == ("independent", "correlated"):
        return Misfit('deviations="independent"', 'deviations="correlated"')
    return None

import gc

import matplotlib
import scipy.linalg  # noqa: F401  (loads the second BLAS, so that it is limited too)
from hypothesis import HealthCheck, Phase, settings
from threadpoolctl import threadpool_limits

threadpool_limits(1)  # the tests already run on every core
gc.set_threshold(100_000)  # or the collector keeps searching the formulas that the tests cache
matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    phases=[Phase.explicit, Phase.generate],  # shrinking a simulation takes minutes
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")

import numpy as np
import pytest

from proofs_check.experiments.data import draw_sample
from tlda_numeric import TLDAE, TLDAO, TransferLDA


@pytest.fixture(params=[TLDAO, TLDAE, TransferLDA])
def kind(request):
    return request.param


@pytest.fixture(params=[30, 150], ids=["tall", "wide"])
def rows(request):
    """X, y and sites, in random order; site "c" is the target."""
    rng = np.random.default_rng(0)
    sample = draw_sample(rng, request.param, [(25, 20), (20, 24), (15, 22)], True, signal=2)
    order = rng.permutation(len(sample.X))
    return sample.X[order], sample.y[order].astype(int), np.array([*"abc"])[sample.domain[order]]

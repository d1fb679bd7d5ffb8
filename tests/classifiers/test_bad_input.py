"""Bad input names its cause, and awkward input fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tlda_numeric import TLDAE, TLDAO, TransferLDA


def put(array, where, value):
    array = array.astype(type(value))
    array[where] = value
    return array


FAULTS = {
    "NaN in row 3, column 2": lambda X, y, s: (put(X, (3, 2), np.nan), y, s),
    "-inf in row 3, column 2": lambda X, y, s: (put(X, (3, 2), -np.inf), y, s),
    "squares overflow": lambda X, y, s: (X * 1e200, y, s),
    "inconsistent numbers of samples": lambda X, y, s: (X, y[1:], s),
    "one label for each of the 126 rows": lambda X, y, s: (X, y, s[1:]),
    "sample_domain is missing in row 0": lambda X, y, s: (X, y, [None, *s[1:]]),
    "needs sample_domain": lambda X, y, s: (X, y, None),
    "'c' is not among the domains.*'a', 'b'": lambda X, y, s: (X, y, np.where(s == "c", "a", s)),
    "domain '.' has only one class, 1": lambda X, y, s: (X, y | 1, s),
    "the rarest, 2, is in domain 'b'": lambda X, y, s: (X, put(y, np.argmax(s == "b"), 2), s),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults(kind, rows, message):
    with pytest.raises(ValueError, match=message):
        kind("c").fit(*FAULTS[message](*rows))


def test_no_variance(kind):
    with pytest.raises(ValueError, match="no within-class variance"):
        kind().fit([[0], [1], [1]], [0, 1, 1])


def test_an_unnamed_target_lists_the_domains(kind, rows):
    with pytest.raises(ValueError, match="target=; they are 'a', 'b', 'c'"):
        kind().fit(*rows)


def test_limits(kind):
    with pytest.raises(ValueError, match="300 domains, and the limit is 200"):
        kind(0).fit(np.ones((300, 1)), np.arange(300) % 2, np.arange(300))
    with pytest.raises(ValueError, match="cannot both exceed 20000"):
        kind().fit(np.broadcast_to(1.0, (20_001, 20_001)), np.arange(20_001) % 2)


@pytest.mark.parametrize("priors", [[0.5], [0.2, 0.2], [-1, 2], [0, 1], "equal", 0.5])
def test_bad_priors(kind, rows, priors):
    with pytest.raises(ValueError, match="priors must be two positive numbers"):
        kind("c", priors=priors).fit(*rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "best"}, "weights must be"),
        ({"weights": np.ones(3)}, "a dict"),
        ({"weights": {"a": 1}}, "the domains are 'a', 'b', 'c'"),
        ({"weights": dict.fromkeys("abc", 0)}, "not all zero"),
        ({"n_spikes": 2}, "two counts"),
        ({"n_spikes": (200, 0)}, "no bulk"),
        ({"spikes": [-1]}, "above -1"),
        ({"spikes": [3], "n_spikes": (1, 0)}, "not both"),
        ({"sigma2": 0}, "positive number"),
        ({"sigma2": {"a": 1}}, "one covariance"),
    ],
)
def test_bad_options(rows, options, message):
    with pytest.raises(ValueError, match=message):
        TLDAO("c", **options).fit(*rows)


@pytest.mark.filterwarnings("error")
def test_collinear_features_fit_quietly(kind, rows):
    X, y, site = rows
    X = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2]])
    assert kind("c").fit(X, y, site).score(X, y) > 0.75


def test_a_feature_that_is_constant_in_each_class_is_used(kind, rows):
    X, y, site = rows
    X = np.column_stack([X, y])
    assert kind("c").fit(X, y, site).score(X, y, sample_domain=site) == 1


@pytest.mark.slow
@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([TLDAO, TLDAE, TransferLDA]), st.integers(1, 3))
def test_tiny_tables_of_tied_values_fit_or_name_the_cause(data, kind, K):
    n, p = K * data.draw(st.integers(3, 7)), data.draw(st.integers(1, 9))
    values = st.sampled_from([0.0, 1.0, -1.0, 2.0, 1e-3, 1e6])
    X = data.draw(arrays(float, (n, p), elements=values, fill=st.nothing()))
    site, y = np.arange(n) % K, np.arange(n) // K % 2.0
    y[(site == 0) & data.draw(arrays(bool, n)) & (K > 1)] = np.nan
    subjects = data.draw(st.none() | arrays(int, n, elements=st.integers(0, n), fill=st.nothing()))
    try:
        model = kind(0).fit(X, y, site, subjects)
    except ValueError as error:
        assert "no within-class variance" in str(error)
    else:
        assert np.isfinite([*model.coef_[0], *model.intercept_, *model.weights_.values()]).all()
        assert np.isfinite(model.predict_log_proba(X)).all()
        if kind is TransferLDA:
            low, high = model.expected_accuracy_interval_
            assert 0 <= low <= model.expected_accuracy_ <= high <= 1
            assert np.isfinite(list(model.source_gains_.values())).all()

"""Studies as they really come: few labels, a bad row, useless sources, repeats, screening."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import ndtr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import Pipeline

from tlda_numeric import TLDAE, TLDAO, TargetSplit, TransferLDA, TTestScreener


class Sites:
    """Two Gaussian sources of 150 rows and a target, site 2, with one signal of length `size`."""

    def __init__(self, seed, target=(20, 20), p=60, size=2.0, sources=2):
        self.rng = rng = np.random.default_rng(seed)
        self.mu = rng.standard_normal(p)
        self.mu *= size / np.linalg.norm(self.mu)
        counts = [75, 75] * sources + list(target)
        self.y = np.repeat([1, 0] * (sources + 1), counts)
        self.site = np.repeat(np.arange(len(counts)) // 2, counts) + 2 - sources
        self.X, self.own = self.draw(self.y), self.site == 2

    def draw(self, y):
        return self.rng.standard_normal((len(y), len(self.mu))) + np.outer(y - 0.5, self.mu)

    def accuracy(self, model, centre=0.0):
        coef = model.coef_[0]
        offset = model.intercept_[0] + np.sum(coef * centre)
        margins = coef @ self.mu / 2 + np.array([offset, -offset])
        return 100 * ndtr(margins / np.linalg.norm(coef)).mean()

    def loss(self, model):
        y = np.arange(1000) % 2
        return log_loss(y, model.predict_proba(self.draw(y)))


def shrinkage_lda(X, y):
    return LinearDiscriminantAnalysis("lsqr", "auto", priors=[0.5, 0.5]).fit(X, y)


def said(model, words):
    return any(words in note for note in model.notes_)


def test_a_tidy_study_has_no_notes(kind):
    study = Sites(0)
    assert kind(2).fit(study.X, study.y, study.site).notes_ == []


@pytest.mark.parametrize("counts", [(2, 2), (5, 5), (20, 2)])
def test_few_target_rows_of_sparse_counts_do_as_well_as_the_sources(counts):
    rng, gaps = np.random.default_rng(0), {TLDAO: [], TLDAE: [], TransferLDA: []}
    for _ in range(4):
        rates = 0.1 * np.exp(np.outer([-1, 1], rng.normal(0, 0.28, 300)))
        y = np.append(np.arange(1200) % 2, np.repeat([0, 1], counts))
        site, truth = np.minimum(np.arange(len(y)) // 400, 3), np.arange(1000) % 2
        X, new = rng.poisson(rates[y]), rng.poisson(rates[truth])
        alone = shrinkage_lda(X[:1200], y[:1200]).score(new, truth)
        for kind, own in gaps.items():
            own.append(kind(3).fit(X, y, site).score(new, truth) - alone)
    for kind, own in gaps.items():
        assert np.mean(own) > (-0.015 if kind is TransferLDA else -0.03), kind


@pytest.mark.parametrize("factor", [10, 1e6])
@pytest.mark.parametrize("row", [5, 310])
def test_a_wild_row_is_left_out_and_named(kind, row, factor):
    study = Sites(0)
    X, rest = study.X + 3, np.arange(len(study.y)) != row
    without = kind(2).fit(X[rest], study.y[rest], study.site[rest])
    X[row] *= factor
    model = kind(2).fit(X, study.y, study.site)
    np.testing.assert_allclose(model.coef_, without.coef_)
    assert said(model, f"left out: {row}.")
    frame = pd.DataFrame(X).rename(index="p{}".format)
    assert said(kind(2).fit(frame, study.y, study.site), f"left out: 'p{row}'.")


@pytest.mark.parametrize("p", [1, 3, 30])
def test_gaussian_rows_are_hardly_ever_taken_for_outliers_or_repeats(p):
    studies = [Sites(seed, p=p) for seed in range(30)]
    assert sum(bool(TLDAO(2).fit(s.X, s.y, s.site).notes_) for s in studies) <= 2


def test_shuffled_sources_cost_little_and_gain_nothing():
    gaps, gains = [], []
    for seed in range(12):
        study = Sites(seed, size=2.5)
        y = np.where(study.own, study.y, study.rng.permutation(study.y))
        model = TransferLDA(2).fit(study.X, y, study.site)
        alone = TransferLDA().fit(study.X[study.own], y[study.own])
        gaps.append(study.accuracy(model) - study.accuracy(alone))
        gains += model.source_gains_.values()
    assert np.mean(gaps) > -2 and np.mean(gains) < 0.02


def test_a_source_s_gain_is_what_is_lost_without_it():
    stated, lost = [], []
    for seed in range(8):
        study = Sites(seed, p=100, sources=1)
        model = TransferLDA(2).fit(study.X, study.y, study.site)
        alone = TransferLDA().fit(study.X[study.own], study.y[study.own])
        stated.append(100 * model.source_gains_[1])
        lost.append(study.accuracy(model) - study.accuracy(alone))
    assert np.mean(stated) == pytest.approx(np.mean(lost), abs=2.5) and np.mean(lost) > 5


@pytest.mark.parametrize("lack", ["only one class", "one row of each class", "no within-class"])
def test_an_unusable_source_is_left_out_and_said_so(kind, lack):
    study = Sites(0)
    X, y, site = study.X, study.y, study.site
    spoiled = {
        "only one class": (site > 0) | (y == 0),
        "one row of each class": (site > 0) | np.isin(np.arange(len(y)), [0, 75]),
    }.get(lack, site >= 0)
    X = X * ((site > 0) | (lack != "no within-class"))[:, None]
    model = kind(2).fit(X[spoiled], y[spoiled], site[spoiled])
    np.testing.assert_allclose(model.coef_, kind(2).fit(X[150:], y[150:], site[150:]).coef_)
    assert model.weights_[0] == 0 and said(model, "source 0 was left out") and said(model, lack)


@pytest.mark.parametrize("mask", [None, np.nan, pd.NA, -1], ids=repr)
@pytest.mark.parametrize("labelled", [[], [300, 339], [300, 301, 302]], ids=["0", "1+1", "3+0"])
def test_the_sources_rule_is_placed_on_the_target_s_rows(kind, labelled, mask):
    study = Sites(0)
    y = study.y.astype(object)
    y[np.setdiff1d(np.flatnonzero(study.own), labelled)] = mask
    X = np.where(study.own[:, None], 3 * study.X + 7, study.X)
    model = kind(2).fit(X, y, study.site)
    truth = np.arange(2000) % 2
    new = 3 * study.draw(truth) + 7
    assert model.classes_.tolist() == [0, 1] and said(model, "sources' rule")
    assert model.score(new, truth) > 0.77 and log_loss(truth, model.predict_proba(new)) < 0.48


def test_minus_one_and_one_stay_two_classes(kind):
    study = Sites(0)
    model = kind(2).fit(study.X, 2 * study.y - 1, study.site)
    assert model.classes_.tolist() == [-1, 1] and not model.notes_


def test_a_faint_signal_is_no_worse_than_a_constant(kind):
    losses = []
    for seed in range(15):
        study = Sites(seed, size=0.3)
        losses.append(study.loss(kind(2).fit(study.X, study.y, study.site)))
    assert np.mean(losses) < np.log(2) + 0.005


def test_a_rare_class_with_the_right_priors_beats_a_constant(kind):
    rng, losses = np.random.default_rng(0), []
    for _ in range(5):
        rates = 0.1 * np.exp(np.outer([-1, 1], rng.normal(0, 0.2, 200)))
        y = (np.arange(2640) % 20 == 0).astype(int)
        X = rng.poisson(rates[y] * rng.lognormal(0, 0.5, (len(y), 1)))
        model = kind(2, priors=[0.95, 0.05]).fit(X[:640], y[:640], np.arange(640) // 300)
        losses.append(log_loss(y[640:], model.predict_proba(X[640:])))
    assert np.mean(losses) < 0.1985


def test_heavy_tails_lower_the_bound_on_the_odds():
    study = Sites(0)
    sizes = study.rng.lognormal(0, 0.4, (len(study.y), 1))
    heavy = sizes * study.rng.standard_normal(study.X.shape) + np.outer(study.y - 0.5, study.mu)
    clear = np.outer(np.linspace(0, 5, 50), study.mu)
    most = [
        TransferLDA(2).fit(X, study.y, study.site).decision_function(clear).max()
        for X in (heavy, study.X)
    ]
    assert most[0] < 4.5 < 5 < most[1]


def test_no_row_gets_certainty(kind):
    study = Sites(0, size=8)
    model = kind(2, priors=[0.7, 0.3]).fit(study.X, study.y, study.site)
    chances = model.predict_proba(np.outer(np.geomspace(0.1, 1e200, 2000), study.mu))[:, 1]
    assert 0.98 < chances.max() < 1 - 1 / len(study.y)


def test_ordinary_rows_get_the_linear_log_odds(kind):
    study = Sites(0, size=1.2)
    model = kind(2).fit(study.X, study.y, study.site)
    linear = study.X @ model.coef_[0] + model.intercept_[0]
    np.testing.assert_allclose(model.decision_function(study.X), linear)


def screened(kind, screener, X, y, site):
    pipeline = Pipeline([("screen", screener), ("rule", kind(target=2))])
    with sklearn.config_context(enable_metadata_routing=True):
        return pipeline.fit(X, y, sample_domain=site)


@pytest.fixture(scope="module")
def wide_noise():
    """Four pairs of training rows and new rows."""
    return [np.split(X, [180]) for X in np.random.default_rng(0).standard_normal((4, 230, 5000))]


@pytest.mark.parametrize("screener", [TTestScreener(20), TTestScreener(), SelectKBest(k=100)])
def test_screened_noise_gives_probabilities_near_a_half(kind, screener, wide_noise):
    y, site, sure = np.arange(180) % 2, np.arange(180) // 60, []
    for X, new in wide_noise:
        pipeline = screened(kind, screener, X, y, site)
        sure.append(np.abs(pipeline.predict_proba(new) - 0.5).mean())
        assert said(pipeline["rule"], "selected")
    assert np.mean(sure) < 0.06


def test_a_screened_signal_keeps_its_confidence():
    rng, y, site = np.random.default_rng(0), np.arange(680) % 2, np.arange(180) // 60
    gaps = []
    for _ in range(5):
        X = rng.standard_normal((680, 2000)) + np.outer(y, np.arange(2000) < 25) * 0.6
        pipeline = screened(TransferLDA, TTestScreener(), X[:180], y[:180], site)
        gaps.append(pipeline["rule"].expected_accuracy_ - pipeline.score(X[180:], y[180:]))
    assert abs(np.mean(gaps)) < 0.05


def test_features_that_all_carry_one_signal_do_not_look_screened():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    for _ in range(10):
        X = rng.standard_normal((200, 1)) + 0.5 * rng.standard_normal((200, 30)) + 0.6 * y[:, None]
        assert not said(TransferLDA().fit(X, y), "selected")


@pytest.mark.parametrize("repeated", [np.arange(200), np.tile(np.arange(160, 200), 4)])
def test_copies_count_once(kind, repeated):
    study = Sites(0, target=(160, 40), p=150, sources=0)
    rows = np.append(np.arange(200), repeated)
    model = kind().fit(study.X[rows], study.y[rows])
    np.testing.assert_allclose(model.coef_, kind().fit(study.X, study.y).coef_, atol=1e-6)
    assert said(model, "copies")


@pytest.mark.parametrize(("noise", "declared"), [(0.1, False), (0.4, False), (1.0, True)])
def test_a_second_scan_is_no_second_subject(kind, noise, declared):
    study = Sites(0, target=(100, 100), p=150, sources=0)
    subject = np.tile(np.arange(200), 2)
    X = study.X[subject] + noise * study.rng.standard_normal((400, 150))
    model = kind().fit(X, study.y[subject], groups=subject if declared else None)
    truth = np.arange(4000) % 2
    new = study.draw(truth) + noise * study.rng.standard_normal((4000, 150))
    once = kind().fit(X[:200], study.y)
    assert model.score(new, truth) > once.score(new, truth) - 0.01
    confidence = model.predict_proba(new).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(new, truth), abs=0.06)


def test_subjects_seen_in_both_classes_are_no_harder_than_others(kind):
    accuracies, confidences = [], []
    for seed in range(5):
        study = Sites(seed, target=(60, 60), p=150, sources=0, size=3)
        subject, truth = np.arange(120) % 60, np.arange(1000) % 2
        X = study.X + study.rng.standard_normal((60, 150))[subject]
        model = kind().fit(X, study.y, groups=subject)
        new = study.draw(truth) + study.rng.standard_normal((1000, 150))
        accuracies.append(model.score(new, truth))
        confidences.append(model.predict_proba(new).max(axis=1).mean())
    assert np.mean(confidences) == pytest.approx(np.mean(accuracies), abs=0.05)


def test_ties_among_few_binary_features_are_not_repeats():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.random((600, 8)) < 0.2 + 0.1 * y[:, None]
    assert not said(TransferLDA().fit(X, y), "copies")


def test_a_source_s_gain_flips_no_label_of_sparse_logarithms(kind):
    study = Sites(0)
    X = np.log10(np.where(study.X > 1.5, np.exp(study.X), 0) + 1e-5)
    X[study.site == 1, :10] = -5
    louder = np.where((study.site == 0)[:, None], 1000 * X, X)
    fits = [kind(2).fit(rows, study.y, study.site) for rows in (X, louder)]
    np.testing.assert_allclose(*(fit.decision_function(X) for fit in fits), atol=1e-4)


def test_one_feature(kind):
    study = Sites(0, p=1)
    assert study.accuracy(kind(2).fit(study.X, study.y, study.site)) > 83


@pytest.mark.parametrize("cv", [4, GroupKFold(4), LeaveOneOut()], ids=repr)
def test_the_splitter_keeps_a_subject_on_one_side(cv):
    study = Sites(0)
    subject = np.append(np.arange(300), np.arange(40) // 2)  # twenty are also seen at a source
    splitter = TargetSplit(2, cv)
    splits = list(splitter.split(study.X, study.y, subject, study.site))
    assert len(splits) == splitter.get_n_splits(study.X, study.y, subject, study.site)
    assert sorted(np.concatenate([test for _, test in splits])) == [*range(300, 340)]
    assert not any(np.isin(subject[test], subject[train]).any() for train, test in splits)
    with sklearn.config_context(enable_metadata_routing=True):
        metadata = {"groups": subject, "sample_domain": study.site}
        scores = cross_val_score(TLDAO(2), study.X, study.y, cv=splitter, params=metadata)
    assert scores.mean() > 0.65


def test_leave_one_out_without_routing():
    study = Sites(0, target=(6, 6))
    options = {"groups": study.site, "params": {"sample_domain": study.site}}
    scores = cross_val_score(
        TLDAO(2), study.X, study.y, cv=TargetSplit(2, LeaveOneOut()), **options
    )
    assert len(scores) == 12 and scores.mean() > 0.6


DAYS = pd.to_datetime(["2020-01-01", "2021-01-01", "2022-01-01"])


@pytest.mark.parametrize(
    ("names", "target"),
    [
        (DAYS, DAYS[2]),
        (DAYS.to_numpy("datetime64[ns]"), np.datetime64("2022-01-01")),
        (DAYS.date, "2022-01-01"),
        (np.array(["2", "3", "4.0"]), 4),
    ],
)
def test_sites_of_any_type_and_whole_numbers_as_objects(names, target):
    study = Sites(0)
    model = TLDAO(target).fit(study.X, study.y.astype(object), names[study.site])
    np.testing.assert_allclose(model.coef_, TLDAO(2).fit(study.X, study.y, study.site).coef_)
    assert model.score(study.X, study.y.astype(object), sample_domain=names[study.site]) > 0.7


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "string"])
def test_a_missing_label_of_a_source_names_its_row(dtype):
    study = Sites(0)
    y = pd.Series(study.y).astype(dtype)
    y[7] = pd.NA
    with pytest.raises(ValueError, match=r"missing .* in row 7"):
        TLDAO(2).fit(study.X, y, study.site)


def test_columns_are_matched_by_name():
    study = Sites(0)
    frame = pd.DataFrame(study.X).add_prefix("x")
    pipeline = screened(TransferLDA, TTestScreener(10), frame, study.y, study.site)
    for model in (pipeline, TransferLDA(2).fit(frame, study.y, study.site)):
        assert np.array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))


def test_carriers_of_a_rare_trait_are_kept_and_a_slip_in_one_cell_is_not():
    study = Sites(0, p=4, size=0.5, target=(75, 75))
    carriers = (study.y == 1) & (np.arange(450) % 15 == 0)
    X = np.column_stack([study.X, carriers])
    X[400, 0] = 500
    model = TransferLDA(2).fit(X, study.y, study.site)
    assert model.notes_ == ["Rows far from their class were left out: 400."]
    assert model.predict_proba(X[carriers])[:, 1].min() > 0.6


def test_options_by_domain_may_name_a_source_that_is_left_out():
    study = Sites(0)
    y = np.where(study.site == 0, 0, study.y)
    model = TLDAO(2, weights={0: 1, 1: 2, 2: 3}).fit(study.X, y, study.site)
    assert model.weights_ == {0: 0, 1: 2, 2: 3}

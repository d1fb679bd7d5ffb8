import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import ttest_ind

from tlda_numeric import TLDAE, TransferLDA, TTestScreener, plot_spectrum, plot_weights


def test_one_domain_gives_the_two_sample_t(rows):
    X, y, _ = rows
    expected = ttest_ind(X[y == 1], X[y == 0]).statistic
    screener = TTestScreener(4).fit(X, y)
    np.testing.assert_allclose(screener.scores_, expected)
    assert set(screener.get_support(indices=True)) == set(np.argsort(-np.abs(expected))[:4])


def test_a_site_effect_is_not_taken_for_a_signal():
    rng = np.random.default_rng(0)
    site = np.arange(400) % 2
    y = rng.random(400) < np.where(site, 0.8, 0.2)
    X = rng.standard_normal((400, 2)) + np.column_stack([5 * site, 0.7 * y])
    assert TTestScreener(1).fit(X, y).get_support().tolist() == [True, False]
    assert TTestScreener(1).fit(X, y, site).get_support().tolist() == [False, True]


def test_plots_show_what_was_fitted_and_names_stay_text(rows):
    X, y, site = rows
    name = r"$\frac{$"
    model = TLDAE(name).fit(X, y, np.where(site == "c", name, site))
    spectrum, weights = plot_spectrum(model), plot_weights(model)
    for ax in (spectrum, weights):
        ax.figure.canvas.draw()
    assert name in spectrum.get_title()
    assert len(spectrum.lines[1].get_ydata()) == len(model.spectrum_[name].spikes)
    assert [bar.get_width() for bar in weights.patches] == list(model.weights_.values())
    plt.close("all")
    with pytest.raises(ValueError, match="fits no spikes"):
        plot_spectrum(TransferLDA().fit(X, y))

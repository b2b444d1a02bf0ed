import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import binomtest, multinomial
from statsmodels.stats.proportion import proportion_confint

from gtfsbench.report.scores.stats import accuracy_interval, clusters, difference_interval


def alone(values):
    return [(1, value) for value in values]


def mean_model(values):
    return sm.OLS(np.array(values, dtype=float), np.ones(len(values)))


@pytest.mark.parametrize(("correct", "total"), [(0, 1), (1, 1), (1, 2), (0, 20), (20, 20), (59, 88), (3, 5000)])
def test_independent_questions_get_wilsons_interval(correct, total):
    expected = binomtest(correct, total).proportion_ci(method="wilson")
    assert accuracy_interval(alone([1] * correct + [0] * (total - correct))) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("seed", range(3))
def test_clusters_widen_it_by_their_design_effect(seed):
    chance = np.random.default_rng(seed)
    names = np.repeat(np.arange(60), chance.integers(1, 8, 60))
    values = (chance.random(len(names)) < chance.beta(0.6, 0.5, 60)[names]).astype(int).tolist()
    model = mean_model(values)
    effect = (model.fit(cov_type="cluster", cov_kwds={"groups": names}).bse[0] / model.fit().bse[0]) ** 2
    assert effect > 2
    expected = proportion_confint(sum(values) / effect, len(values) / effect, method="wilson")
    assert accuracy_interval(clusters(zip(names, values, strict=True))) == pytest.approx(expected)


def test_variants_never_narrow_it_unduly():
    assert accuracy_interval([(5, 5)] * 20) == pytest.approx(accuracy_interval(alone([1] * 20)))
    assert accuracy_interval([(4, 1)] * 20) == pytest.approx(accuracy_interval(alone([1, 0, 0, 0] * 20)))
    assert accuracy_interval([(5, 2)]) == pytest.approx(proportion_confint(0.4, 1, method="wilson"))


@pytest.mark.parametrize("size", [1, 5])
def test_a_difference_is_a_clustered_mean_with_a_flip_added_each_way(size):
    values = np.random.default_rng(size).choice([-1, 0, 1], 40 * size, p=[0.1, 0.6, 0.3]).tolist()
    names = np.repeat(np.arange(42), size)
    fitted = mean_model(values + [1] * size + [-1] * size).fit(
        cov_type="cluster", cov_kwds={"groups": names, "use_correction": False}
    )
    assert difference_interval(clusters(zip(names, values, strict=False))) == pytest.approx(fitted.conf_int()[0])


@pytest.mark.parametrize(("gain", "loss"), [(0.02, 0.0), (0.3, 0.05), (0.2, 0.2), (0.6, 0.1)])
def test_a_small_samples_interval_covers_the_true_difference(gain, loss):
    tables = [(up, down, 30 - up - down) for up in range(31) for down in range(31 - up)]
    intervals = [difference_interval(alone([1] * up + [-1] * down + [0] * same)) for up, down, same in tables]
    covers = [low <= gain - loss <= high for low, high in intervals]
    assert multinomial(30, [gain, loss, 1 - gain - loss]).pmf(tables) @ covers > 0.935

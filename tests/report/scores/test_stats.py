import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import binom, binomtest, chi2, multinomial, permutation_test
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from gtfsbench.report.scores.stats import accuracy_interval, clusters, difference_interval, holm, paired_p_value

DESIGNS = {"repeats": [10] * 20, "few": [3] * 8, "uneven": [1] * 10 + [2] * 5 + [12] * 4}


def alone(values):
    return [(1, value) for value in values]


def independent(correct, total):
    return accuracy_interval(alone([1] * correct + [0] * (total - correct)))


@pytest.mark.parametrize(("correct", "total"), [(0, 1), (1, 1), (1, 2), (0, 20), (20, 20), (59, 88), (4, 5000)])
def test_independent_questions_get_wilsons_interval(correct, total):
    assert independent(correct, total) == pytest.approx(tuple(binomtest(correct, total).proportion_ci(method="wilson")))


@pytest.mark.parametrize("failures", [1, 2, 3])
def test_a_few_failures_get_about_poissons_limit(failures):
    assert 1 - independent(100 - failures, 100)[1] == pytest.approx(chi2.ppf(0.05, 2 * failures) / 200, abs=0.00015)


@pytest.mark.parametrize("total", [10, 20, 88])
def test_it_covers_every_true_accuracy_of_independent_questions(total):
    low, high = np.array([independent(correct, total) for correct in range(total + 1)]).T
    truths = np.linspace(0.001, 0.999, 999)[:, None]
    coverage = (binom.pmf(range(total + 1), total, truths) * ((low <= truths) & (truths <= high))).sum(axis=1)
    assert coverage.min() > 0.91  # Wilson's own falls to 0.84
    assert 0.95 < coverage.mean() < 0.975


def test_one_more_failure_never_raises_a_limit():
    intervals = [accuracy_interval([(10, 9)] * failed + [(10, 10)] * (20 - failed)) for failed in range(21)]
    assert intervals[0] == pytest.approx(independent(20, 20))
    assert intervals[1][0] == pytest.approx(0.834, abs=0.001)
    assert (np.diff(intervals, axis=0) < 0).all()


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("correlation", [0.01, 0.3, 0.9])
def test_it_covers_the_true_accuracy_of_clusters(design, correlation):
    chance, sizes, weight = np.random.default_rng(0), DESIGNS[design], (1 - correlation) / correlation
    for truth in (0.01, 0.05, 0.5, 0.9, 0.99):
        samples = chance.binomial(sizes, chance.beta(truth * weight, (1 - truth) * weight, (600, len(sizes))))
        intervals = [accuracy_interval(list(zip(sizes, sample, strict=True))) for sample in samples.tolist()]
        assert np.mean([low <= truth <= high for low, high in intervals]) > 0.9, truth


def test_many_clusters_get_about_the_cluster_robust_interval():
    chance = np.random.default_rng(0)
    names = np.repeat(np.arange(600), chance.integers(1, 8, 600))
    values = (chance.random(len(names)) < chance.beta(0.6, 0.5, 600)[names]).astype(int)
    fitted = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": names})
    found = accuracy_interval(clusters(zip(names, values, strict=True)))
    assert found == pytest.approx(tuple(fitted.conf_int()[0]), abs=0.002)


@pytest.mark.parametrize("size", [1, 5])
def test_a_difference_is_a_clustered_mean_with_a_flip_added_each_way(size):
    values = np.random.default_rng(size).choice([-1, 0, 1], 40 * size, p=[0.1, 0.6, 0.3]).tolist()
    names = np.repeat(np.arange(42), size)
    fitted = sm.OLS(np.array(values + [1] * size + [-1] * size), np.ones(len(names))).fit(
        cov_type="cluster", cov_kwds={"groups": names, "use_correction": False}
    )
    assert difference_interval(clusters(zip(names, values, strict=False))) == pytest.approx(fitted.conf_int()[0])


@pytest.mark.parametrize(("gain", "loss"), [(0.02, 0.0), (0.3, 0.05), (0.2, 0.2), (0.6, 0.1)])
def test_a_small_samples_interval_covers_the_true_difference(gain, loss):
    tables = [(up, down, 30 - up - down) for up in range(31) for down in range(31 - up)]
    intervals = [difference_interval(alone([1] * up + [-1] * down + [0] * same)) for up, down, same in tables]
    covers = [low <= gain - loss <= high for low, high in intervals]
    assert multinomial(30, [gain, loss, 1 - gain - loss]).pmf(tables) @ covers > 0.935


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (0, 2), (5, 5), (12, 3), (1100, 1200)])
def test_independent_questions_get_mcnemars_exact_test(gained, lost):
    found = paired_p_value(alone([1] * gained + [-1] * lost + [0] * 7))
    assert found == pytest.approx(mcnemar([[7, gained], [lost, 0]], exact=True).pvalue)


def test_clusters_get_the_exact_permutation_test():
    sums = [5, 3, -1, 0, 2, 4, -2, 1, 5, 1]
    expected = permutation_test([sums], np.sum, permutation_type="samples", n_resamples=np.inf).pvalue
    assert paired_p_value([(5, total) for total in sums]) == pytest.approx(expected)


@pytest.mark.parametrize("design", DESIGNS)
def test_it_holds_its_level_where_ignoring_clusters_does_not(design):
    chance, sizes = np.random.default_rng(0), DESIGNS[design]
    first, second = (chance.binomial(sizes, chance.beta(0.7, 0.3, (1000, len(sizes)))) for _ in "ab")
    samples = (second - first).tolist()
    assert np.mean([paired_p_value(list(zip(sizes, sums, strict=True))) < 0.05 for sums in samples]) < 0.06
    apart = [alone(np.repeat(np.sign(sums), np.abs(sums)).tolist()) for sums in samples[:300]]
    assert design == "few" or np.mean([paired_p_value(each) < 0.05 for each in apart]) > 0.2


def test_holms_correction():
    p_values = [0.04, 0.001, 0.6, 0.012, 0.011, 0.9]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])

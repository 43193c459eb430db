import numpy as np
import pytest
from numpy.testing import assert_allclose
from sapwood import metrics
from scipy import stats
from sklearn.calibration import calibration_curve


def scored_rows(seed, n=80):
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 20, n) / 20
    return rng.random(n) < scores, scores, rng.integers(0, 4, n)


def test_a_threshold_table_has_the_counts():
    y, scores, weights = scored_rows(0)
    table = metrics.threshold_table(y, scores, sample_weight=weights)
    names = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
    for row, cut in enumerate(table["threshold"]):
        expected = np.bincount(2 * y + (scores >= cut), weights, 4)
        assert [table[name][row] for name in names] == expected.tolist()
    assert metrics.threshold_table(y, scores)["true_positives"].dtype.kind == "i"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("alarm", "miss"), [(1, 1), (1, 8), (30, 1), (0, 1), (1, 0)])
def test_the_best_threshold_is_the_highest_of_least_cost(seed, alarm, miss):
    y, scores, weights = scored_rows(seed)

    def cost(cut):
        return weights @ np.where(y, miss * (scores < cut), alarm * (scores >= cut))

    best = metrics.best_threshold(
        y, scores, false_positive_cost=alarm, false_negative_cost=miss, sample_weight=weights
    )
    cuts = [*scores[weights > 0], np.inf]
    assert cost(best) == min(map(cost, cuts))
    assert all(cost(cut) > cost(best) for cut in cuts if cut > best and best in cuts)
    assert best == metrics.best_threshold(y, scores, alarm / 10, miss / 10, sample_weight=weights)


def test_no_threshold_is_chosen_for_nothing():
    with pytest.raises(ValueError, match="all positive or all negative"):
        metrics.best_threshold([1, 1], [0.2, 0.4])
    with pytest.raises(ValueError, match="both be 0"):
        metrics.best_threshold([0, 1], [0.2, 0.4], 0, 0)


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_a_calibration_table_agrees_with_scikit_learn_and_scipy(strategy):
    rng = np.random.default_rng(0)
    chances = rng.random(500) ** 2
    y = rng.random(500) < chances
    table = metrics.calibration_table(y, chances, strategy=strategy)
    expected = calibration_curve(y, chances, n_bins=10, strategy=strategy)
    assert_allclose([table["observed"], table["predicted"]], expected)
    test = stats.binomtest(round(table["observed"][3] * table["count"][3]), table["count"][3])
    assert_allclose([table["conf_low"][3], table["conf_high"][3]], test.proportion_ci())


def test_a_calibration_table_keeps_ties_together_and_repeats_by_weight():
    y, scores, weights = scored_rows(1)
    table = metrics.calibration_table(y, scores, sample_weight=weights)
    assert (table["min_predicted"][1:] > table["max_predicted"][:-1]).all()
    assert_allclose(table, metrics.calibration_table(y.repeat(weights), scores.repeat(weights)))
    assert len(metrics.calibration_table(y, scores * 0)) == 1
    with pytest.raises(ValueError, match="from 0 to 1"):
        metrics.calibration_table(y, scores * 2)

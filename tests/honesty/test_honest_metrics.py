"""The intervals and tests of metrics, on predictions that know nothing."""

import numpy as np
import pytest
from levels import assert_covers, assert_rate, simulate
from sapwood import metrics

N_ROWS = 200
WEIGHTS = {
    "none": lambda rng, y: None,
    "uneven": lambda rng, y: rng.lognormal(sigma=1.2, size=N_ROWS),
    "summing to 1": lambda rng, y: np.full(N_ROWS, 1 / N_ROWS),
    "balanced": lambda rng, y: (N_ROWS / 2 / np.bincount(y))[y] * 0.999,
}


@pytest.mark.parametrize("weigh", WEIGHTS.values(), ids=WEIGHTS)
def test_the_accuracy_of_coin_tosses(weigh):
    def trial(rng):
        y = (rng.random(N_ROWS) < 0.2).astype(int)
        guess = rng.integers(0, 2, N_ROWS)
        matrix = metrics.confusion_matrix(y, guess, sample_weight=weigh(rng, y))
        return (*matrix.accuracy_interval, matrix.accuracy_p_value)

    found = simulate(trial, 300)
    assert_covers(found[:, :2], 0.5)
    assert_rate(found[:, 2] < 0.05, at_most=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weight_of_mistakes", [None, 30.5])
def test_mistakes_that_go_both_ways_alike(n_classes, weight_of_mistakes):
    def trial(rng):
        y, guess = rng.integers(0, n_classes, (2, N_ROWS))
        heavy = np.where(y == guess, 1, rng.exponential(weight_of_mistakes or 1, N_ROWS))
        weights = None if weight_of_mistakes is None else heavy
        return metrics.confusion_matrix(y, guess, sample_weight=weights).mcnemar_p_value

    assert_rate(simulate(trial, 300) < 0.05, at_most=0.05, at_least=0.02)


def test_the_area_under_the_curve_of_noise():
    def trial(rng):
        return metrics.roc_auc_interval(np.arange(N_ROWS) < 40, rng.integers(0, 8, N_ROWS))

    assert_covers(simulate(trial, 400), 0.5)


@pytest.mark.parametrize("name", ["none", "uneven", "summing to 1"])
def test_the_rate_in_each_bin_of_noise(name):
    def trial(rng):
        y = rng.random(N_ROWS) < 0.3
        weights = WEIGHTS[name](rng, y)
        table = metrics.calibration_table(y, rng.random(N_ROWS), n_bins=2, sample_weight=weights)
        return np.asarray(table.select("conf_low", "conf_high"))

    assert_covers(simulate(trial, 200), 0.3)

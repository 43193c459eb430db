"""Metrics on data as users have them: frames, uneven weights and many classes."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from sapwood import metrics

TRUTH = np.array(["yes", "no", "no", "yes", "no"])
YES = np.array([0.9, 0.2, 0.4, 0.7, 0.1])
OF_SCORES = ["roc_auc", "average_precision", "log_loss", "brier", "best_threshold"]
OF_ALL_ROWS = ["accuracy", "balanced_accuracy", "kappa", "matthews", "f1", "f_beta", "specificity"]
OF_NUMBERS = ["mse", "rmse", "mae", "r2", "pinball"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, sw.Table, dict])
@pytest.mark.parametrize("names", [("yes", "no"), ("Yes", "No "), (".pred_yes", ".pred_no")])
def test_columns_named_by_label_are_read_by_name(make, names):
    table = make(dict(zip(names, (YES, 1 - YES), strict=True)))
    assert metrics.roc_auc(TRUTH, table) == 1
    for name in OF_SCORES:
        metric = getattr(metrics, name)
        assert metric(TRUTH, table, positive="yes") == metric(TRUTH, YES, positive="yes")


@pytest.mark.parametrize("labels", [(1, 0), (True, False), (2.0, 1.0), (7, -1)])
def test_columns_named_by_other_labels_than_text(labels):
    truth = np.where(TRUTH == "yes", *labels)
    assert metrics.roc_auc(truth, pd.DataFrame({labels[0]: YES, labels[1]: 1 - YES})) == 1


def test_named_columns_may_include_classes_that_do_not_occur_and_other_things():
    table = {"id": [*"abcde"], "p_yes": YES / 2, "p_maybe": [0.5] * 5, "p_no": (1 - YES) / 2}
    expected = metrics.log_loss(TRUTH, YES, positive="yes") + np.log(2)
    assert metrics.log_loss(TRUTH, table) == pytest.approx(expected)


def test_columns_whose_names_are_not_labels_are_read_by_position():
    matrix = np.column_stack([1 - YES, YES])
    for table in (
        pd.DataFrame(matrix),
        pl.DataFrame(matrix),
        pd.DataFrame(matrix, columns=[*"ba"]),
    ):
        assert metrics.roc_auc(np.where(TRUTH == "yes", 2, 1), table) == 1
    with pytest.raises(ValueError, match="none is named for 'no'"):
        metrics.roc_auc(TRUTH, {"yes": YES, "other": 1 - YES})


@pytest.mark.parametrize("name", [*OF_SCORES, *OF_ALL_ROWS, *OF_NUMBERS, "confusion_matrix"])
def test_reordered_labels_are_refused(name):
    y = pd.Series([0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="different orders"):
        getattr(metrics, name)(y, y[::-1])
    with pytest.raises(ValueError, match="different orders"):
        getattr(metrics, name)(y, y, sample_weight=y[::-1] + 1)


@pytest.mark.parametrize("name", [*OF_SCORES, *OF_ALL_ROWS, *OF_NUMBERS])
def test_the_scale_of_the_weights_does_not_matter(name):
    metric = getattr(metrics, name)
    rows = [1, 1, 1, 0, 0], [1, 1, 0, 0, 1]
    weights = np.array([5.0, 4, 1, 2, 1])
    for scale in (1e-300, 1.3e307):
        scaled = metric(*rows, sample_weight=weights * scale)
        assert scaled == pytest.approx(metric(*rows, sample_weight=weights))
    with pytest.raises(ValueError, match="overflows"):
        metric(*rows, sample_weight=[1e308] * 5)


def test_a_confusion_matrix_of_many_classes_holds_only_its_cells():
    truth = np.arange(40_000) // 2
    guess = np.where(np.arange(40_000) % 4, truth, 7)
    metrics.confusion_matrix([0, 1], [0, 1])
    tracemalloc.start()
    matrix = metrics.confusion_matrix(truth, guess)
    assert "20,000 classes; the commonest mistakes" in repr(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and matrix.accuracy == 0.75 and matrix.cells["count"].sum() == 40_000
    with pytest.raises(ValueError, match="use cells"):
        _ = matrix.counts


def test_whole_weights_repeat_rows_in_a_confusion_matrix():
    truth, guess, weights = np.random.default_rng(0).integers(0, 3, (3, 90))
    weighted = metrics.confusion_matrix(truth, guess, sample_weight=weights)
    repeated = metrics.confusion_matrix(truth.repeat(weights), guess.repeat(weights))
    for name in ("counts", "accuracy_interval", "accuracy_p_value", "mcnemar_p_value", "kappa"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name))

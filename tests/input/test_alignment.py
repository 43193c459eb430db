"""Rows are paired by position, and pandas objects that would pair otherwise are refused."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose

X = pd.DataFrame({"x": np.arange(30.0)}, index=np.arange(30) * 2)
Y = 2 * X["x"]
BACKWARDS = Y[::-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: sw.LinearRegression().fit(X, BACKWARDS),
        lambda: sw.LinearRegression().fit(X, Y, BACKWARDS),
        lambda: sw.LinearRegression().fit(X.to_numpy(), Y, BACKWARDS),
        lambda: sw.LinearRegression().fit({"x": X["x"]}, BACKWARDS),
        lambda: sw.LinearRegression().fit(X, Y).score(X, BACKWARDS),
        lambda: sw.NaiveBayes().fit(X, Y > 9).score(X, Y > 9, BACKWARDS),
        lambda: sw.LinearRegression().fit({"a": Y, "b": Y}, Y).predict({"a": Y, "b": BACKWARDS}),
        lambda: sw.RandomForestRegressor(3).fit(X, Y).importance("permutation", X, BACKWARDS),
    ],
)
def test_the_same_labels_in_another_order_are_refused_with_both_cures(call):
    with pytest.raises(ValueError, match=r"different orders.*\.loc\[.*to_numpy\(\)"):
        call()


@pytest.mark.parametrize(
    "index",
    [
        pd.MultiIndex.from_product([range(10), [*"abc"]]),
        pd.RangeIndex(30),
        pd.Index(X.index, dtype="Int32"),
        pd.Index(X.index.astype(str)),
        pd.CategoricalIndex(X.index),
        pd.date_range("2020", periods=30, tz="UTC"),
    ],
)
def test_other_indexes_are_paired_by_position(index):
    assert_allclose(sw.LinearRegression().fit(X.set_axis(index), Y).coef_, [2])
    assert_allclose(sw.LinearRegression().fit(X, Y.set_axis(index)).coef_, [2])

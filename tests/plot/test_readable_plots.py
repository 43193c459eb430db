"""Plots stay readable on skewed, deep and crowded data, and two columns draw what they should."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sapwood import plot
from support import mixed_problem, outputs


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("share_of_zeros", [0, 0.8])
def test_predictions_of_a_skewed_target_fill_their_axis(share_of_zeros):
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(4, 0.5, 2000)
    truth = predicted * rng.lognormal(0, 1.5, 2000) * (rng.random(2000) >= share_of_zeros)
    ax = plot.predicted_vs_observed(truth, predicted)
    places = (ax.transScale + ax.transLimits).transform(np.column_stack([truth, predicted]))
    assert (np.ptp(places, axis=0) > 0.8).all()
    assert (np.ptp(np.quantile(places, [0.05, 0.95], axis=0), axis=0) > 0.3).all()


def test_a_tree_is_drawn_whole_if_it_fits():
    x = np.arange(400.0)
    deep = sw.DecisionTreeRegressor(cp=0, max_leaf_nodes=11).fit(x[:, None], 3 ** (x // 36))
    assert deep.nodes_["depth"].max() > 4
    labels = [one.get_text() for one in plot.tree(deep).texts]
    assert sum("rows" in label for label in labels) == 11 and "…" not in "".join(labels)
    bushy = sw.DecisionTreeRegressor(cp=0, min_samples_split=2).fit(x[:, None], x)
    assert sum("rows" in one.get_text() for one in plot.tree(bushy).texts) == 16


def test_labels_of_outliers_stay_apart():
    x = np.linspace(0, 1, 1000)
    y = x + np.random.default_rng(0).normal(0, 0.1, 1000)
    y[500:503] = 5
    figure = plot.diagnostics(sw.LinearRegression().fit(x[:, None], y), x[:, None], y).figure
    figure.canvas.draw()
    for ax in figure.axes:
        assert sorted(one.get_text() for one in ax.texts) == ["500", "501", "502"]
        boxes = [Text.get_window_extent(one) for one in ax.texts]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("name", ["forest", "forest_regressor"])
def test_dependence_on_two_columns_is_the_mean_with_both_set(name):
    X, y = mixed_problem(name)
    kind = sw.RandomForestClassifier if name == "forest" else sw.RandomForestRegressor
    model = kind(10, random_state=0).fit(X, y)
    table = model.partial_dependence(X, ["colour", 0], 4)
    assert len(table) == 12 and table["value_1"][:5].tolist() == ["blue"] * 4 + ["green"]
    for colour, size, *means in zip(*(table[column] for column in table), strict=True):
        assert_allclose(means, outputs(model, X.assign(colour=colour, size=size)).mean(axis=0))
    for columns in (["size", "size"], [], ["size", "colour", "new"]):
        with pytest.raises(ValueError, match="two different"):
            model.partial_dependence(X, columns)


def test_two_columns_are_curves_or_a_heat_map():
    X, y = mixed_problem("linear")
    X["day"] = pd.date_range("2020-01-01", periods=len(X))
    model = sw.LinearRegression().fit(X, y)
    table = model.partial_dependence(X, ["colour", "size"])
    ax = plot.partial_dependence(model, X, ["colour", "size"])
    assert [one.get_text() for one in ax.get_legend().texts] == ["blue", "green", "red"]
    assert_allclose(ax.lines[2].get_ydata(), table["prediction"][table["value_1"] == "red"])
    table = model.partial_dependence(X, ["day", "size"])
    ax = plot.partial_dependence(model, X, ["day", "size"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("day", "size")
    assert_allclose(ax.collections[0].get_array().T.ravel(), table["prediction"])


@pytest.mark.parametrize("params", [{"exposure": "years"}, {"formula": "~ x + offset(log(years))"}])
def test_rows_are_drawn_at_the_curves_exposure(params):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(201), "years": rng.lognormal(2, 1.5, 201)})
    y = rng.poisson(X["years"] * np.exp(X["x"]))
    model = sw.GeneralizedLinearRegression(**params).fit(X, y)
    ax = plot.fitted_curve(model, X, y, column="x")
    assert_allclose(ax.collections[0].get_offsets()[:, 1], y / X["years"] * X["years"].median())
    assert ax.get_ylabel().startswith("target at years = ")
    along_exposure = plot.fitted_curve(model, X, y, column="years")
    assert_allclose(along_exposure.collections[0].get_offsets()[:, 1], y)

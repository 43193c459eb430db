import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sapwood as sw
from matplotlib import pyplot
from matplotlib.text import Text
from sapwood import plot
from support import mixed_problem

#: Invalid as mathematics, and hidden from a legend by its underscore.
HOSTILE = r"_$\oops{$"


@functools.cache
def pictures():
    """Each plot's arguments, and some text that it must show."""
    X, y = mixed_problem("forest")
    X, y = (
        X.assign(other=X["size"] ** 2).rename(columns={"size": HOSTILE}),
        np.where(y == "yes", HOSTILE, "no"),
    )
    values, pair = X["other"] + X[HOSTILE], {"columns": [HOSTILE, "other"]}
    forest, tree = (
        sw.RandomForestClassifier(20).fit(X, y),
        sw.DecisionTreeClassifier(cv=3).fit(X, y),
    )
    line, chances = sw.LinearRegression().fit(X, values), forest.predict_proba(X)
    search = sw.GridSearch(
        sw.KNeighborsClassifier(),
        {"n_neighbors": [1, 5, 9], "weights": ["uniform", "distance"]},
        cv=3,
    )
    return {
        "tree": ((tree,), {}, HOSTILE),
        "pruning_curve": ((tree,), {}, "cross-validated"),
        "oob_error": ((forest,), {}, "trees"),
        "importance": ((forest,), {}, HOSTILE),
        "importance_image": ((forest, (2, 2)), {}, "importance"),
        "decision_regions": ((forest, X, y), pair, HOSTILE),
        "probability_surface": ((forest, X, y), pair, "probability of no"),
        "class_ellipses": ((sw.QuadraticDiscriminantAnalysis().fit(X, y), X, y), pair, HOSTILE),
        "fitted_curve": ((line, X, values), {"column": HOSTILE, "level": 0.9}, HOSTILE),
        "predicted_vs_observed": ((values, line.predict(X)), {}, "observed"),
        "confusion_matrix": ((y, tree.predict(X)), {}, HOSTILE),
        "roc_curve": ((y, chances), {"positive": "no", "name": HOSTILE}, HOSTILE),
        "precision_recall_curve": ((y, chances), {"positive": "no"}, "average precision"),
        "tuning_curve": ((search.fit(X, y),), {}, "weights=distance"),
        "comparison": (
            (sw.compare({HOSTILE: tree, "bayes": sw.NaiveBayes()}, X, y, cv=3),),
            {},
            HOSTILE,
        ),
        "bootstrap_histogram": ((sw.bootstrap(values, np.mean),), {}, "95% percentile"),
        "partial_dependence": ((forest, X, "colour"), {}, "green"),
        "shap_summary": ((forest, X), {}, HOSTILE),
        "shap_row": ((forest, X, 3), {}, "colour = "),
    }


@pytest.mark.parametrize("name", plot.__all__)
def test_each_plot_renders_and_users_text_stays_text(name):
    arguments, options, expected = pictures()[name]
    given = pyplot.subplots()[1]
    assert getattr(plot, name)(*arguments, **options, ax=given) is given
    figure = getattr(plot, name)(*arguments, **options).figure
    figure.canvas.draw()
    assert any(expected in text.get_text().replace(r"\$", "$") for text in figure.findobj(Text))
    pyplot.close("all")


def test_a_fitted_curve_draws_the_predictions():
    X, y = sw.datasets.load_polls_2008(frame="pandas")
    model = sw.DecisionTreeRegressor().fit(X, y)
    days, margins = plot.fitted_curve(model, X, y).lines[0].get_data()
    assert margins.tolist() == model.predict(pd.DataFrame({"day": days})).tolist()
    pyplot.close("all")


def test_a_search_on_a_polars_frame_with_dates():
    days = np.arange(40).astype("datetime64[D]")
    X, y = pl.DataFrame({"a": np.arange(40.0), "b": np.ones(40), "t": days}), np.arange(40) // 20
    search = sw.GridSearch(sw.DecisionTreeClassifier(), {"cp": [0.1]}, cv=2).fit(X, y)
    assert np.unique(
        plot.decision_regions(search, X, y, columns=["a", "b"]).images[0].get_array()
    ).tolist() == [0, 1]
    assert plot.importance(search).get_yticklabels()[0].get_text() == "a"
    assert plot.shap_row(search, X, 39).get_title() == "from an expected 0.5 to 1"
    assert plot.partial_dependence(search, X, "t").lines[0].get_xdata()[0] == days[0]
    pyplot.close("all")


def test_a_curve_over_dates_has_dates_on_its_axis():
    X = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=900)})
    ax = plot.fitted_curve(sw.LinearRegression().fit(X, np.arange(900)), X, np.arange(900))
    days, predicted = ax.lines[0].get_data()
    np.testing.assert_allclose(predicted, days - np.datetime64("2021-01-01").astype(int), atol=1e-6)
    ax.figure.canvas.draw()
    assert "2022" in [label.get_text() for label in ax.get_xticklabels()]
    pyplot.close("all")

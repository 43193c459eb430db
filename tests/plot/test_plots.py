import functools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sapwood as sw
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sapwood import plot
from sklearn import compose, linear_model, pipeline, preprocessing
from support import mixed_problem

#: Invalid as mathematics, and hidden from a legend by its underscore.
HOSTILE = r"_$\oops{$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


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
    lasso = sw.LogisticRegression(l1="cv", cv=3, random_state=0).fit(X, y)
    boosted = sw.GradientBoostingClassifier(learning_rate=0.5, cv=2, random_state=0).fit(X, y)
    return {
        "boosting_error": ((boosted,), {}, "cross-validated log loss"),
        "diagnostics": ((line, X, values), {}, "normal quantile"),
        "coefficients": ((sw.LogisticRegression().fit(X, y),), {}, "colour: red"),
        "lasso_path": ((lasso,), {}, HOSTILE),
        "lasso_error": ((lasso,), {}, "mean deviance"),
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
        "calibration": ((y, chances), {"positive": "no", "name": HOSTILE}, HOSTILE),
        "tuning_curve": ((search.fit(X, y),), {}, "weights=distance"),
        "comparison": (
            (sw.compare({HOSTILE: tree, "bayes": sw.NaiveBayes()}, X, y, cv=3),),
            {},
            HOSTILE,
        ),
        "bootstrap_histogram": ((sw.bootstrap(values, np.mean),), {}, "95% percentile"),
        "partial_dependence": ((forest, X, "colour"), {}, "green"),
        "lift": ((values, line.predict(X)), {}, "observed"),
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


def test_a_fitted_curve_draws_the_predictions():
    X, y = sw.datasets.load_polls_2008(frame="pandas")
    model = sw.DecisionTreeRegressor().fit(X, y)
    days, margins = plot.fitted_curve(model, X, y).lines[0].get_data()
    assert margins.tolist() == model.predict(pd.DataFrame({"day": days})).tolist()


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


def test_a_curve_over_dates_has_dates_on_its_axis():
    X = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=900)})
    ax = plot.fitted_curve(sw.LinearRegression().fit(X, np.arange(900)), X, np.arange(900))
    days, predicted = ax.lines[0].get_data()
    np.testing.assert_allclose(predicted, days - np.datetime64("2021-01-01").astype(int), atol=1e-6)
    ax.figure.canvas.draw()
    assert "2022" in [label.get_text() for label in ax.get_xticklabels()]


@functools.cache
def wide_table():
    """Numbers with missing values, text, booleans and zoned times, in 24 columns."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 20)), index=rng.permutation(300)).add_prefix("x")
    X["shop"] = rng.choice([f"shop {number}" for number in range(12)], 300)
    X["grade"] = pd.Categorical(rng.choice([3, 1, 2], 300), [3, 1, 2], ordered=True)
    X["new"] = rng.random(300) < 0.5
    X["sold"] = pd.date_range("2020-01-01", periods=300, tz="Asia/Tokyo")
    y = X["x0"] + 2 * X["new"] + np.arange(300) / 100
    return X.assign(x1=X["x1"].mask(X["x2"] > 1)), y


def test_the_bars_of_a_wide_row_sum_to_its_prediction():
    X, y = wide_table()
    forest = sw.RandomForestRegressor(5, random_state=0).fit(X, y)
    ax = plot.shap_row(forest, X, -1)
    assert ax.get_yticklabels()[-1].get_text() == "14 other columns"
    last = ax.patches[-1]
    assert_allclose(last.get_x() + last.get_width(), forest.predict(X)[-1])
    with pytest.raises(ValueError, match="row is 300"):
        plot.shap_row(forest, X, 300)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("column", ["x0", "shop", "grade", "new", "sold"])
def test_an_effect_plot_varies_any_kind_of_column(library, column):
    X, y = wide_table()
    X = X.drop(columns="x1")
    if library == "polars":
        X = pl.from_pandas(X.astype({"grade": int}))
    model = sw.LinearRegression().fit(X, y.to_numpy())
    x, heights = plot.fitted_curve(model, X, y.to_numpy(), column=column).lines[0].get_data()
    slope = {"x0": 1, "new": 2, "sold": 0.01}.get(column, 0)
    assert_allclose(np.diff(heights), slope * np.diff(x), atol=1e-9)


def test_an_effect_plot_of_a_pipeline_has_a_curve_for_each_level():
    X, y = wide_table()
    steps = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["new"]), ("passthrough", ["x0"])
    )
    model = pipeline.make_pipeline(steps, linear_model.LinearRegression())
    ax = plot.fitted_curve(model.fit(X, X["x0"] + 2 * X["new"]), X, y, column="x0", by="new")
    assert [entry.get_text() for entry in ax.get_legend().get_texts()] == ["False", "True"]
    assert_allclose(ax.lines[1].get_ydata() - ax.lines[0].get_ydata(), 2)


def test_partial_dependence_of_a_rare_class_fills_its_axis():
    X, y = wide_table()
    model = sw.NaiveBayes().fit(X, y > y.quantile(0.95))
    ax = plot.partial_dependence(model, X, "x3")
    (line,) = ax.lines
    assert_allclose(line.get_ydata(), model.partial_dependence(X, "x3")["probability_True"])
    assert ax.get_ylim()[1] < 0.2
    other = plot.partial_dependence(model, X, "x3", label=False)
    assert_allclose(other.lines[0].get_ydata(), 1 - line.get_ydata())


def test_weights_in_partial_dependence_equal_repeated_rows():
    X, y = wide_table()
    forest = sw.RandomForestRegressor(5, random_state=0).fit(X, y)
    counts = np.random.default_rng(0).integers(0, 5, len(X))
    weighted = forest.partial_dependence(X, "x0", 9, sample_weight=counts)
    repeated = forest.partial_dependence(X.iloc[np.repeat(np.arange(len(X)), counts)], "x0", 9)
    assert_allclose(np.asarray(weighted), np.asarray(repeated))
    assert_allclose(repeated["value"][0], np.quantile(np.repeat(X["x0"], counts), 0.025))


def test_overlaid_curves_keep_their_names_and_areas():
    ax = plot.roc_curve([0, 1, 1], [1, 2, 3], name="a long name " * 9)
    plot.roc_curve([0, 1, 1], [2, 1, 3], name="$5", ax=ax)
    first, second = (entry.get_text() for entry in ax.get_legend().get_texts())
    assert first.endswith("AUC 1.000")
    assert second == r"\$5: AUC 0.500"


def test_a_calibration_plot_of_a_rare_event_fills_its_axes():
    chances = np.linspace(0, 0.04, 20_000)
    events = np.random.default_rng(0).random(len(chances)) < chances
    ax = plot.calibration(events, chances)
    table = sw.metrics.calibration_table(events, chances)
    assert_allclose(ax.lines[-1].get_data(), [table["predicted"], table["observed"]])
    assert table["conf_high"].max() < ax.get_ylim()[1] < 0.07


@pytest.mark.parametrize("name", ["tree", "pruning_curve", "oob_error", "importance"])
def test_a_model_of_the_wrong_kind_is_named(name):
    with pytest.raises(TypeError, match=r"this plot needs .*, not LinearRegression"):
        getattr(plot, name)(sw.LinearRegression().fit([[0], [1], [2]], [0, 1, 3]))


def test_coefficients_are_drawn_with_their_intervals():
    X, y = wide_table()
    X = X[["x3", "x0", "x4", "new"]]
    model = sw.LinearRegression().fit(X, y)
    ax = plot.coefficients(model, top=2)
    table = model.coefficients_[[2, 4]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x0", "new"]
    assert_allclose(ax.lines[-1].get_xdata(), table["estimate"])
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, np.asarray(table.select("conf_low", "conf_high")))


def test_the_lassos_strongest_term_is_found_whatever_its_units():
    X, _ = wide_table()
    y = X["x0"] + 0.3 * X["x3"]
    X = X[["x3", "x0", "x4"]].assign(x0=X["x0"] * 1e6)
    model = sw.LinearRegression(l1="path", standardize=True).fit(X, y)
    assert plot.coefficients(model, top=1).get_yticklabels()[0].get_text() == "x0"
    first = plot.lasso_path(model).lines[0]
    per_deviation = model.path_coef_[:, 1] * X["x0"].std(ddof=0)
    assert_allclose(first.get_data(), [model.path_["l1"], per_deviation])


def test_a_boosted_rows_bars_are_on_the_scale_that_the_axis_names():
    X, y = wide_table()
    model = sw.GradientBoostingClassifier(5, random_state=0).fit(X, y > 2)
    ax = plot.shap_row(model, X)
    last = ax.patches[-1]
    assert ax.get_xlabel() == "log odds of True"
    assert_allclose(last.get_x() + last.get_width(), model.decision_function(X)[0])


def test_diagnostic_plots_show_a_curve_and_the_row_that_sways_the_fit():
    x = np.append(np.linspace(-1, 1, 99), 1.5)
    y = np.append(x[:-1] ** 2, -3)
    model = sw.LinearRegression().fit(x[:, None], y)
    residuals, normal, _, leverage = plot.diagnostics(model, x[:, None], y).figure.axes
    trend = residuals.lines[-1].get_ydata()
    assert trend[len(trend) // 2] < min(trend[0], trend[-1])
    assert leverage.texts[0].get_text() == "99"
    # R's qnorm(ppoints(100))[1]
    assert_allclose(normal.collections[0].get_offsets()[99, 0], -2.575829, atol=1e-6)


def test_effects_vary_a_formulas_raw_column():
    X = pd.DataFrame({"x": np.linspace(0.01, 3, 60), "unused": "text", "g": [1, 2, 3] * 20})
    X["y"] = X["x"] ** 2 + np.log(X["x"]) + (X["g"] == 2)
    model = sw.LinearRegression(formula="y ~ I(x^2) + log(x) + factor(g)").fit(X)
    x, heights = plot.fitted_curve(model, X, column="x").lines[0].get_data()
    assert_allclose(np.diff(heights), np.diff(x**2 + np.log(x)), atol=1e-9)
    x, heights = plot.partial_dependence(model, X, "x").lines[0].get_data()
    assert_allclose(heights, x**2 + np.log(x) + 1 / 3, atol=1e-9)
    heights = plot.fitted_curve(model, X, column="g").lines[0].get_ydata()
    assert_allclose(np.diff(heights), [1, -1])


def test_rows_are_drawn_on_the_scale_of_a_formulas_left_side():
    X = pd.DataFrame({"x": np.arange(9.0), "y": np.arange(1.0, 10) ** 2})
    model = sw.LinearRegression(formula="log(y) ~ x").fit(X)
    ax = plot.fitted_curve(model, X)
    assert ax.get_ylabel() == "log(y)"
    assert_allclose(ax.collections[0].get_offsets()[:, 1], np.log(X["y"]))
    with pytest.raises(ValueError, match="not the formula's left side"):
        plot.fitted_curve(model, X, X["y"])


@pytest.mark.parametrize(("n_levels", "note"), [(46, ""), (110, ""), (300, " (1 in 3 is named)")])
def test_every_level_is_named_unless_the_axis_says_otherwise(n_levels, note):
    X = {"town": [f"town {row % n_levels}" for row in range(1200)]}
    tree = sw.DecisionTreeRegressor().fit(X, np.arange(1200) % n_levels)
    ax = sw.plot.partial_dependence(tree, X, "town")
    assert ax.get_xlabel() == "town" + note
    assert len(ax.get_xticklabels()) == (100 if note else n_levels)


def test_the_trend_of_diagnostics_bears_fitted_values_of_any_size():
    X = np.r_[np.linspace(-200, -150, 92), [0] * 4, [1] * 4][:, None]
    y = [0] * 92 + [0, 0, 0, 1, 0, 1, 1, 1]
    with warnings.catch_warnings(action="ignore", category=sw.SeparationWarning):
        ax = sw.plot.diagnostics(sw.LogisticRegression().fit(X, y), X, y)
    assert all(np.isfinite(line.get_ydata()).all() for line in ax.lines)

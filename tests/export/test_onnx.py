"""ONNX Runtime gives our answers from raw columns."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sapwood as sw
from command_line import error_of, sapwood
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")


def table(n, seed, is_new=False):
    """Every kind of column, each with missing values. New rows have unseen levels too."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n),
            "serial": 1e9 + rng.normal(size=n),
            "colour": rng.choice(["red", "green", "blue", "grün"] + ["pink"] * is_new, n),
            "shop": [f"shop {one}" for one in rng.integers(0, 80 + 5 * is_new, n)],
            "grade": pd.Categorical(rng.choice([*"cab"], n), [*"cdab"], ordered=True),
            "zip": pd.Categorical(rng.choice([10, 20, 35] + [7] * is_new, n)),
            "new": rng.random(n) < 0.5,
            "day": pd.Timestamp("1965-01-01") + pd.to_timedelta(rng.integers(0, 5e5, n), "h"),
        }
    )
    signal = X["size"] + (X["colour"] == "red") + X["shop"].str[-1].astype(int) % 3 / 2
    signal += X["grade"].cat.codes / 2 + (X["zip"] == 20) + X["serial"] - 1e9 + rng.normal(size=n)
    signal += (X["day"].dt.weekday > 4) * 2 + (X["day"].dt.hour < 9) + (X["day"].dt.month == 2)
    for name in X.columns.drop("new"):
        X.loc[rng.random(n) < 0.05, name] = None
    return X, (signal - signal.mean()).to_numpy() / 2


X, SIGNAL = table(1500, 0)
NEW = table(500, 1, is_new=True)[0]
TARGETS = {
    "number": SIGNAL,
    "two": np.where(SIGNAL > 0.3, "yes", "no"),
    "four": np.digitize(SIGNAL, [-1, 0, 1]) * 10,
}


def as_input(column, kind):
    if kind == "tensor(string)":
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if column.dtype.kind == "M":
        return ((column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)).to_numpy()
    return column.astype(float).to_numpy()


def run(exported, rows):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    assert {one.type for one in session.get_inputs()} <= {"tensor(string)", "tensor(double)"}
    return session.run(
        None, {one.name: as_input(rows[one.name], one.type) for one in session.get_inputs()}
    )


def assert_exports(model, rows=NEW):
    predictions, *chances = run(sw.to_onnx(model), rows)
    if chances:
        assert_allclose(chances[0], model.predict_proba(rows), rtol=0, atol=1e-11)
        assert_array_equal(predictions, model.predict(rows))
    else:
        assert_allclose(predictions, model.predict(rows), rtol=1e-11, atol=1e-11)


FAMILIES = {
    "tree": (sw.DecisionTreeRegressor, sw.DecisionTreeClassifier, {"cp": 0.001}),
    "stump": (sw.DecisionTreeRegressor, sw.DecisionTreeClassifier, {"cp": 1}),
    "forest": (
        sw.RandomForestRegressor,
        sw.RandomForestClassifier,
        {"n_estimators": 20, "min_samples_leaf": 2, "random_state": 0},
    ),
    "boosting": (
        sw.GradientBoostingRegressor,
        sw.GradientBoostingClassifier,
        {"learning_rate": 0.3, "random_state": 0},
    ),
    "linear": (sw.LinearRegression, sw.LogisticRegression, {"missing": "impute", "l2": 0.1}),
    "no intercept": (
        sw.LinearRegression,
        sw.LogisticRegression,
        {"missing": "impute", "l2": 0.1, "fit_intercept": False},
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_with_categories_and_missing_values(family, target):
    regressor, classifier, params = FAMILIES[family]
    model = (regressor if target == "number" else classifier)(**params)
    assert_exports(model.fit(X, TARGETS[target]))


@pytest.mark.parametrize("target", ["two", "four"])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_and_thresholds(method, target):
    forest = sw.RandomForestClassifier(10)
    model = sw.calibrate(forest, X, TARGETS[target], method=method, cv=2, random_state=0)
    assert_exports(model)
    for positive in ("no", "yes") if target == "two" else ():
        assert_exports(model.with_threshold(0.21, positive=positive))


def test_calibration_of_probabilities_that_round_to_zero():
    model = sw.LogisticRegression(missing="impute", l2=1)
    model = sw.calibrate(model, X[["size"]], TARGETS["four"], cv=2, random_state=0)
    assert_exports(model, NEW.assign(size=NEW["size"] * 1000))


def test_one_versus_rest_and_a_class_of_no_weight():
    y = TARGETS["four"]
    for multi_class in ("ovr", "multinomial"):
        model = sw.LogisticRegression(multi_class=multi_class, missing="impute", l2=1)
        assert_exports(model.fit(X, y, sample_weight=y != 10))


@pytest.mark.parametrize(
    ("family", "link"),
    [
        *(("quasibinomial", link) for link in ("logit", "probit", "cauchit", "cloglog")),
        *(("gamma", link) for link in ("log", "inverse", "identity")),
        ("quasipoisson", "sqrt"),
    ],
)
def test_links(family, link):
    y = 1 / (1 + np.exp(-3 * SIGNAL)) if family == "quasibinomial" else 20 + SIGNAL
    model = sw.GeneralizedLinearRegression(family=family, link=link, missing="impute")
    assert_exports(model.fit(X.drop(columns="shop"), y), NEW.assign(size=NEW["size"] * 4))


@pytest.mark.parametrize("role", ["offset", "exposure"])
def test_offsets(role):
    rng = np.random.default_rng(0)
    train, new = (one.assign(years=rng.uniform(0.1, 2, len(one))) for one in (X, NEW))
    y = rng.poisson(np.exp(SIGNAL) * train["years"])
    glm = sw.GeneralizedLinearRegression(missing="impute")
    for model in (glm, sw.GradientBoostingRegressor(20, loss="tweedie")):
        assert_exports(model.set_params(**{role: "years"}).fit(train, y), new)


def test_a_row_that_the_model_refuses_is_nan():
    rows = X[["size", "colour"]].dropna()
    model = sw.LinearRegression().fit(rows, SIGNAL[rows.index])
    new = pd.DataFrame({"size": [1, np.nan, 1, 1], "colour": ["red", "red", "pink", None]})
    expected = [model.predict(new[:1])[0], np.nan, np.nan, np.nan]
    assert_allclose(run(sw.to_onnx(model), new)[0], expected)


def test_thresholds_keep_all_their_digits():
    x = 1 + np.arange(200)[:, None] * 2.0**-50
    tree = sw.DecisionTreeClassifier(cp=0, min_samples_split=2).fit(x, np.arange(200) // 2 % 2 == 0)
    assert_exports(tree, pd.DataFrame(x, columns=["x0"]))


def test_columns_may_have_any_names():
    rows = X[["size", "colour", "new"]].set_axis(["prediction", "_1", "a b/é"], axis=1)
    assert_exports(sw.DecisionTreeRegressor().fit(rows, SIGNAL), rows)


def test_what_cannot_be_exported_says_what_to_do():
    with pytest.raises(ValueError, match=r"NaiveBayes cannot.*fit boosting"):
        sw.to_onnx(sw.NaiveBayes().fit(X, TARGETS["two"]))
    with pytest.raises(ValueError, match=r"formula.*as columns"):
        sw.to_onnx(sw.LinearRegression(formula="~ I(new * 2)").fit(X, SIGNAL))


def test_the_command_keeps_the_files_marker_of_missing_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = X[["size", "colour"]].assign(y=SIGNAL + 5 * X["size"].isna())
    rows.to_csv("data.csv", index=False, na_rep="-999")
    sapwood("fit data.csv -t y -m linear --set missing=impute --missing -999 -o m")
    sapwood("export m --output m.onnx")
    expected = sapwood("predict m data.csv").table()["prediction"]
    for new in (rows, pd.read_csv("data.csv", float_precision="round_trip")):
        assert_allclose(run(onnx.load("m.onnx"), new)[0], expected, atol=1e-11)
    assert ".onnx" in error_of("export m -o m.pmml", 2)


def kinds_of_derived(model):
    recipes = sw._core.derived_columns(model._model)["recipes"]
    return {next(iter(recipe)) for recipe in recipes}


@pytest.mark.parametrize("zone", [None, "America/New_York", "+05:30"])
def test_date_parts_follow_the_zone_and_the_calendar(zone):
    def rows(seed):
        seconds = np.random.default_rng(seed).integers(-2.1e9, 4e9, 3000)
        times = pd.to_datetime(pd.Series(seconds), unit="s", utc=True)
        return pd.DataFrame({"at": times.dt.tz_convert(zone)})

    at = rows(0)["at"].dt
    y = at.hour % 3 + at.minute // 30 + at.weekday + at.day % 2 + at.month % 2 + at.dayofyear // 61
    model = sw.GradientBoostingRegressor(60).fit(rows(0), y)
    assert kinds_of_derived(model) == {"calendar"}
    assert_exports(model, rows(1))


def test_pairs():
    def rows(seed, n_levels):
        codes = np.random.default_rng(seed).integers(0, n_levels, (6000, 2))
        frame = pd.DataFrame(codes, columns=["a", "b"]).map("level {}".format)
        return frame.mask(codes == 0), codes

    train, codes = rows(0, 30)
    rng = np.random.default_rng(2)
    y = rng.normal(size=(30, 30))[codes[:, 0], codes[:, 1]] + rng.normal(0, 0.3, len(train))
    model = sw.GradientBoostingRegressor(random_state=0).fit(train, y)
    assert "pair" in kinds_of_derived(model)
    assert_exports(model, rows(1, 33)[0])


def test_counts_of_levels():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 6, 1500)
    shops = np.repeat(np.arange(1500), sizes)
    rows = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "x": rng.normal(size=len(shops))})
    y = sizes[shops] + rows["x"] + rng.normal(size=len(rows))
    model = sw.GradientBoostingRegressor(learning_rate=0.3, max_depth=3, random_state=0)
    assert "count" in kinds_of_derived(model.fit(rows.astype({"shop": "category"}), y))
    rows.loc[:9, "shop"] = ["unseen"] * 5 + [None] * 5
    assert_exports(model, rows)


def test_crosses():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.lognormal(size=(3000, 3)), columns=[*"abc"])
    y = (rows["a"] / rows["b"] > 1) * 2.0 + (rows["b"] - rows["c"] > 0.2) + rng.normal(0, 0.1, 3000)
    model = sw.GradientBoostingRegressor(random_state=0).fit(rows, y)
    assert "cross" in kinds_of_derived(model)
    assert_exports(model, rows.round(0).mask(rng.random(rows.shape) < 0.1))


def test_words_are_refused_with_the_way_round():
    rng = np.random.default_rng(0)
    words = rng.choice(["good", "bad", "plain", "long", "red", "late", "cheap"], (400, 6))
    reviews = pd.DataFrame({"review": [" ".join(row) for row in words]})
    model = sw.GradientBoostingRegressor(20).fit(reviews, (words == "good").sum(axis=1))
    with pytest.raises(ValueError, match=r"words of column 'review'.*without that column"):
        sw.to_onnx(model)

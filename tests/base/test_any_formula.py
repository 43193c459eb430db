"""`formula=` on the models that have no terms: they take the columns that it lists or computes."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import MODELS, USE_MISSING, mixed_problem, outputs

WITHOUT_TERMS = [name for name in MODELS if name not in ("linear", "logistic")]
FORMULA = "y ~ colour + scale(exp(size)) + I(size > 0 | new)"
NAMES = ["colour", "scale(exp(size))", "I(size > 0 | new)"]


def problem(name):
    X, y = mixed_problem(name, 150)
    return X.assign(y=y, id=[f"row {row}" for row in X.index])


def by_hand(X, training):
    known = np.exp(training["size"])
    columns = (
        X["colour"],
        (np.exp(X["size"]) - known.mean()) / known.std(),
        (X["size"] > 0) | X["new"],
    )
    return dict(zip(NAMES, columns, strict=True))


@pytest.mark.parametrize("name", WITHOUT_TERMS)
def test_a_saved_model_predicts_as_one_of_the_computed_columns(name, tmp_path):
    table = problem(name)
    train, test = table[:100], table[100:]
    MODELS[name](formula=FORMULA).fit(train).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    plain = MODELS[name]().fit(by_hand(train, train), train["y"])
    frame = by_hand(test, train)
    assert (model.formula, model.frame_columns_) == (FORMULA, NAMES)
    assert list(model.feature_names_in_) == ["colour", "size", "new"]
    assert_allclose(outputs(model, test[["new", "size", "colour"]]), outputs(plain, frame))
    assert list(model.predict(test.iloc[0].to_dict())) == [pytest.approx(plain.predict(frame)[0])]
    assert model.score(test) == pytest.approx(plain.score(frame, test["y"]))
    title, formula, *rest = str(model.summary()).split("\n")
    assert formula == f"Formula: {FORMULA}"
    assert [title, *rest] == str(plain.summary()).split("\n")
    for method in ("shap_values", "apply", "kneighbors", "log_density", "transform"):
        if hasattr(model, method):
            assert_allclose(getattr(model, method)(test), getattr(plain, method)(frame), atol=1e-12)


@pytest.mark.parametrize("name", WITHOUT_TERMS)
def test_a_dot_is_every_other_column(name):
    table = problem(name).drop(columns="id")
    X, y = table.drop(columns="y"), table["y"]
    model = MODELS[name](formula="y ~ .")
    assert_array_equal(outputs(model.fit(table), X), outputs(MODELS[name]().fit(X, y), X))
    options = {"cv": 3, "random_state": 0}
    assert_array_equal(
        sw.cross_val_predict(model, table, **options),
        sw.cross_val_predict(MODELS[name](), X, y, **options),
    )


@pytest.mark.parametrize("name", USE_MISSING)
def test_missing_values_and_unseen_levels_pass_through(name):
    table = problem(name)
    table.loc[::4, "size"] = np.nan
    model = MODELS[name](formula="y ~ I(2 * size) + relevel(colour, 'blue')").fit(table)
    plain = MODELS[name]().fit(table[["size", "colour"]], table["y"])
    new = table[:8].assign(colour="pink")
    with pytest.warns(sw.CategoryWarning):
        assert_allclose(outputs(model, new), outputs(plain, new))
    with pytest.raises(ValueError, match=r"sqrt\(size\) is undefined in row 1, where 'size'"):
        model.set_params(formula="y ~ sqrt(size)").fit(table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ size * colour", "no interaction such as size:colour"),
        ("y ~ 1", "at least one column"),
        ("y ~ size + offset(size)", "takes no offset"),
    ],
)
def test_what_needs_terms_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        sw.RandomForestRegressor(2, formula=formula).fit(problem("linear"))


def test_derived_models_keep_the_formula(tmp_path):
    table = problem("tree")
    tree = MODELS["tree"](formula=FORMULA, cv=sw.KFold(3, random_state=0)).fit(table)
    bayes = sw.NaiveBayes(formula=FORMULA).fit(table)
    for model in (
        tree.with_threshold(0.3, "yes").prune(n_leaves=3),
        bayes.with_priors([0.2, 0.8]),
        sw.calibrate(bayes, table).with_threshold(0.3, "yes"),
        sw.GridSearch(tree, {"cp": [0.1, 0.01]}, cv=2).fit(table),
        sw.calibrate(MODELS["forest"](formula=FORMULA), table, cv="oob"),
    ):
        model.save(tmp_path / "model")
        assert sw.load(tmp_path / "model").score(table) == model.score(table) > 0.55


def test_importances_and_plots_name_the_frames_columns():
    table = problem("linear")
    forest = MODELS["forest_regressor"](formula=FORMULA).fit(table)
    assert forest.importance("permutation", table)["feature"][0] == "scale(exp(size))"
    assert sw.permutation_importance(forest, table, random_state=0)["feature"][0] == "size"
    assert len(forest.partial_dependence(table, "size")) == 50
    for ax in (sw.plot.importance(forest), sw.plot.shap_summary(forest, table)):
        assert {label.get_text() for label in ax.get_yticklabels()} == set(NAMES)
    assert "scale(exp(size))" in str(sw.plot.shap_row(forest, table, 0).get_yticklabels())
    tree = sw.DecisionTreeRegressor(formula=FORMULA).fit(table)
    assert "scale(exp(size))" in str(list(sw.plot.tree(tree).texts))
    pyplot.close("all")


def test_a_matrix_has_columns_x0_and_on():
    X = np.random.default_rng(0).poisson(0.5, (60, 3)).astype(float)
    expected = sw.DecisionTreeRegressor().fit(X[:, [2, 1]], X[:, 0]).predict(X[:, [2, 1]])
    for table in (X, sparse.csr_array(X)):
        model = sw.DecisionTreeRegressor(formula="x0 ~ x2 + x1").fit(table)
        assert_allclose(model.predict(table), expected)


def claims(n=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, n), "years": rng.uniform(0.2, 3, n)})
    return X.assign(n=rng.poisson(X["years"] * X["age"] / 40))


@pytest.mark.parametrize(
    "make",
    [
        lambda **k: sw.GradientBoostingRegressor(10, loss="poisson", random_state=0, **k),
        sw.GeneralizedLinearRegression,
    ],
    ids=["boosting", "glm"],
)
def test_an_exposure_is_the_same_however_it_is_given(make, tmp_path):
    table = claims()
    X, y = table[["age", "years"]], table["n"]
    options = {"cv": 3, "random_state": 0}
    expected = make(exposure="years").fit(X, y).predict(X)
    scores = sw.cross_validate(make(exposure="years"), X, y, **options)["poisson_deviance"]
    for params in (
        {"formula": "n ~ age + offset(log(years))"},
        {"formula": "n ~ age", "exposure": "years"},
        {"formula": "n ~ .", "exposure": 1},
    ):
        make(**params).fit(table).save(tmp_path / "model")
        model = sw.load(tmp_path / "model")
        assert (model.offset, model.exposure) == (None, params.get("exposure"))
        assert_allclose(model.predict(X), expected)
        assert_allclose(sw.cross_validate(model, table, **options)["poisson_deviance"], scores)


def test_words_reach_boosting_through_a_frame_and_a_fold():
    rng = np.random.default_rng(0)
    moods = rng.choice(["good", "bad"], 400)
    notes = [f"a {mood} day, number {row}" for row, mood in enumerate(moods)]
    table = pd.DataFrame({"size": rng.random(400), "note": notes, "y": moods == "good"})
    model = sw.GradientBoostingClassifier(20, formula="y ~ scale(size) + note", random_state=0)
    assert sw.cross_validate(model, table, cv=2, random_state=0).mean["accuracy"] > 0.95
    new = {"size": [0.5, 0.5], "note": ["so good", "so bad"]}
    assert model.fit(table).predict(new).tolist() == [True, False]
    assert np.abs(model.shap_values(new)[:, 1]).min() > 0.1
    with pytest.raises(ValueError, match="read as words"):
        model.set_params(formula="y ~ I(note == 'a')").fit(table)


@pytest.mark.parametrize("target", ["T", "F", "pi"])
def test_a_target_that_is_named_like_a_constant_is_hidden_from_other_models(target):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["x", target])
    models = {"own": sw.LinearRegression(formula=f"{target} ~ x"), "other": sw.LinearRegression()}
    assert sw.compare(models, frame, random_state=0)["rmse"] == pytest.approx(1, abs=0.15)


def test_boostings_permutation_importance_shuffles_the_users_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "z"])
    frame["y"] = frame["x"].abs()
    model = sw.GradientBoostingRegressor(40, formula="y ~ abs(x) + z", random_state=0).fit(frame)
    table = model.importance("permutation", frame)
    found = dict(zip(table["feature"], table["importance"], strict=True))
    assert found["x"] > 0.3 > 10 * abs(found["z"])

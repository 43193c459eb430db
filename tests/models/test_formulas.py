"""Formulas: R's design matrices, and how they meet tables, files and resampling."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import dataset, reference

R = reference("formulas")
WAGES = dataset("wages")
WAGE_MODEL = "log(wage) ~ education * gender + poly(experience, 2) + ns(age, 3)"


def fit(formula, X=WAGES, y=None, **params):
    return sw.LinearRegression(formula=formula, **params).fit(X, y)


def by_formula(case):
    return case["formula"]


@pytest.mark.parametrize("case", R["designs"], ids=by_formula)
def test_terms_estimates_and_predictions_are_rs(case, tmp_path):
    X = WAGES.assign(senior=WAGES["age"] > 50, **{"years in school": WAGES["education"]})
    fit(case["formula"], X).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    assert model.formula == case["formula"]
    assert list(model.coefficients_["term"]) == case["terms"]
    expected = np.array(case["estimate"], float)
    assert_allclose(model.coefficients_["estimate"], expected, rtol=1e-8, atol=1e-11)
    new = pd.DataFrame(R["new"]).drop(columns="wage")
    assert_allclose(model.predict(new), case["predictions"], rtol=1e-8)


@pytest.mark.parametrize("case", R["codings"], ids=by_formula)
def test_random_formulas_have_rs_columns(case):
    assert list(fit(case["formula"]).coefficients_["term"]) == case["terms"]


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("wage ~ education + ", "expected a column", ""),
        ("wage ~ (age + education", r"expected an operator or '\)'", ""),
        ("wage ~ years in school", "backticks", "i"),
        ("wage ~ age + educaton", "no column 'educaton'", "educaton"),
        ("wage ~ . - sectr", "no column 'sectr'", "sectr"),
        ("log(wge) ~ age", "no column 'wge'", "wge"),
        ("wage ~ lag(age)", "no function 'lag'", "lag(age)"),
        ("wage ~ __import__('os')", "no function", "__import__('os')"),
        ("wage ~ log(gender)", "holds categories", "gender"),
        ("wage ~ age^2", r"I\(x\^2\)", "2"),
        ("wage ~ union + age > 50", "in brackets", "union + age"),
        ("wage ~ I(gender == 'man')", "no such level", "'man'"),
        ("wage ~ I(age == 'old')", "a column or a number", "'old'"),
        ("wage ~ 2 * age", r"inside I\(\)", "2"),
        ("wage ~ age + wage", "cannot also be a predictor", "wage"),
        ("wage ~ poly(age, 2.5)", "whole number", "2.5"),
        ("wage ~ poly(education, 17)", "distinct values", "poly(education, 17)"),
        ("wage ~ ns(age, knots = 99)", "between the boundary", "ns(age, knots = 99)"),
        ("wage ~ factor(sector, ref = 'x')", "no such level", "'x'"),
        ("wage ~ offset(age):gender", "only be added", "offset(age)"),
    ],
)
def test_an_error_points_at_its_place(formula, message, marked):
    with pytest.raises(ValueError, match=message) as caught:
        fit(formula)
    *_, text, carets = str(caught.value).split("\n")
    assert text[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize(
    "right",
    [
        "age + " * 20_000 + "age",
        "(" * 10_000 + "age" + ")" * 10_000,
        "-" * 10_000 + "1",
        "*".join(f"I(age + {shift})" for shift in range(40)),
        ":".join(f"I(age + {shift})" for shift in range(17)),
        ":".join(f"ns(age + {shift}, 20)" for shift in range(6)),
    ],
    ids=["length", "brackets", "signs", "terms", "order", "coefficients"],
)
def test_a_formula_past_a_limit_is_refused(right):
    with pytest.raises(ValueError, match="limit"):
        fit(f"wage ~ {right}")


def test_a_value_that_has_no_logarithm_is_named():
    row = int(np.argmax(WAGES["experience"] == 0))
    with pytest.raises(ValueError, match=rf"infinite in row {row}, where 'experience' is 0"):
        fit("wage ~ log(experience)")
    weights = (WAGES["experience"] > 0) * 1.0
    weighted = sw.LinearRegression(formula="wage ~ ns(log(experience), 3)").fit(
        WAGES, None, weights
    )
    assert_allclose(weighted.coef_, fit(weighted.formula, WAGES[weights > 0]).coef_)
    with pytest.raises(ValueError, match="row 3, where 'wage' is missing"):
        fit("log(wage) ~ age", WAGES.assign(wage=WAGES["wage"].mask(WAGES.index == 3)))


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, lambda X: X.to_dict("records")])
def test_other_columns_are_not_read(convert):
    X = WAGES.assign(id=[f"id{row}" for row in WAGES.index], blank=np.nan, notes="12,5 %")
    model = fit("log(wage) ~ . - id - blank - notes - age", convert(X))
    assert list(model.feature_names_in_) == list(WAGES.columns.drop(["wage", "age"]))
    assert model.score(convert(X)) == pytest.approx(model.statistics_["r_squared"])


def test_y_beside_a_formula():
    X, wage = WAGES.drop(columns="wage"), WAGES["wage"]
    expected = fit("log(wage) ~ age").coef_
    for formula, table in [("age", X), ("~ age", X), ("y ~ age", X), ("log(wage) ~ age", WAGES)]:
        assert_allclose(fit(formula, table, np.log(wage)).coef_, expected)
    # Either would fit the wage itself, under the name of its logarithm.
    for table in (X, WAGES):
        with pytest.raises(ValueError, match=r"left side, log\(wage\)"):
            fit("log(wage) ~ age", table, wage)
    with pytest.raises(ValueError, match="no left side"):
        fit("age")


def test_a_bare_matrix_has_columns_x0_and_on():
    X = WAGES[["wage", "age", "education"]].to_numpy()
    expected = fit("wage ~ poly(age, 2) + factor(education)").predict(WAGES)
    assert_allclose(fit("x0 ~ poly(x1, 2) + factor(x2)", X).predict(X), expected)


def test_fit_intercept_and_categorical_features_apply():
    model = fit("wage ~ education", fit_intercept=False, categorical_features=[1, 3])
    assert_allclose(model.coef_, WAGES.groupby("education")["wage"].mean())


def test_a_level_with_no_rows_gets_the_average_effect():
    found = []
    for levels in (["new", "other", "south"], ["south", "other", "new"]):
        X = WAGES.assign(region=pd.Categorical(WAGES["region"], levels))
        with pytest.warns(sw.CategoryWarning, match="no training rows"):
            found.append(fit("wage ~ region * age", X).predict(WAGES[:5].assign(region="new")))
    model = fit("wage ~ region * age")
    shares = WAGES["region"].value_counts(normalize=True)
    average = sum(model.predict(WAGES[:5].assign(region=key)) * shares[key] for key in shares.index)
    assert_allclose(found, [average, average])


def test_partial_dependence_varies_the_raw_column():
    model = fit("log(wage) ~ experience + I(experience^2)")
    curve = model.partial_dependence(WAGES, "experience")
    assert_allclose(np.polyfit(curve["value"], curve["prediction"], 2)[1::-1], model.coef_)


@pytest.mark.filterwarnings("ignore:There were no training rows")
def test_resampling_learns_bases_in_each_fold_and_keeps_rare_levels():
    formula = "log(wage) ~ ns(age, 4) + factor(education)"
    folds = list(sw.KFold(4, shuffle=False).split(WAGES))
    found = sw.cross_val_predict(sw.LinearRegression(formula=formula), WAGES, cv=folds)
    declared = WAGES.astype({"education": "category"})
    for train, test in folds:
        assert_allclose(found[test], fit(formula, declared.iloc[train]).predict(WAGES.iloc[test]))


def test_a_search_over_formulas():
    grid = {"formula": ["log(wage) ~ 1", WAGE_MODEL]}
    search = sw.GridSearch(sw.LinearRegression(formula=WAGE_MODEL), grid, cv=3).fit(WAGES)
    assert search.best_params_ == {"formula": WAGE_MODEL}


def test_imputation_comes_before_the_formula():
    is_missing = WAGES.index % 9 == 0
    X = WAGES.assign(age=WAGES["age"].mask(is_missing), union=WAGES["union"].mask(is_missing[::-1]))
    model = pickle.loads(pickle.dumps(fit("wage ~ log(age) * union", X, missing="impute")))
    filled = X.fillna({"age": X["age"].median(), "union": "zzz"}).assign(flag=is_missing * 1)
    assert_allclose(model.predict(X), fit("wage ~ log(age) * union + flag", filled).predict(filled))


def test_classes_on_the_left_keep_their_labels_and_order():
    X = WAGES.assign(union=pd.Categorical(WAGES["union"], ["yes", "no"]))
    model = sw.LogisticRegression(formula="union ~ log(wage)").fit(X)
    plain = sw.LogisticRegression().fit(np.log(X[["wage"]]), X["union"])
    assert_allclose(model.coefficients_["estimate"], plain.coefficients_["estimate"])
    assert_array_equal(model.predict(WAGES[["wage"]]), plain.predict(np.log(X[["wage"]])))
    assert model.score(X) > 0.8


def test_changing_units_changes_no_prediction():
    X = WAGES.assign(age=WAGES["age"] * 86_400 + 1.7e9, experience=WAGES["experience"] * 1e-150)
    assert_allclose(fit(WAGE_MODEL, X).predict(X), fit(WAGE_MODEL).predict(WAGES), rtol=1e-10)


def test_a_comparison_on_the_left_gives_two_classes():
    model = sw.LogisticRegression(formula="I(wage > 15) ~ education").fit(WAGES)
    plain = sw.LogisticRegression().fit(WAGES[["education"]], WAGES["wage"] > 15)
    assert model.classes_.tolist() == [False, True] and model.classes_.dtype == bool
    assert_allclose(model.coef_, plain.coef_)
    assert "Formula: I(wage > 15) ~ education" in model.summary()
    with pytest.raises(ValueError, match="row 0, where 'wage' is missing"):
        model.fit(WAGES.assign(wage=WAGES["wage"].shift()))

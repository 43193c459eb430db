"""The functions and operators of formulas, against R's fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import dataset, needs_linux, reference, run_python

R = reference("formula_functions")
WAGES = dataset("wages").assign(senior=lambda X: X["age"] > 50)
MENARCHE = pd.DataFrame(R["menarche"])
COUNTS = "cbind(Menarche, Total - Menarche) ~ Age"


def fit(formula, X=WAGES, **params):
    return sw.LinearRegression(formula=formula, **params).fit(X)


def by_formula(case):
    return case["formula"]


@pytest.mark.parametrize("case", R["fits"], ids=by_formula)
def test_terms_estimates_and_predictions_are_rs(case):
    model = pickle.loads(pickle.dumps(fit(case["formula"])))
    ours = dict(zip(model.coefficients_["term"], model.coefficients_["estimate"], strict=True))
    assert list(ours) == case["terms"]
    assert_allclose(list(ours.values()), np.array(case["estimate"], float), rtol=1e-7, atol=1e-10)
    # A few rows alone, so that nothing can be learnt from them.
    assert_allclose(model.predict(WAGES.iloc[R["rows"]]), case["fitted"], rtol=1e-8)
    if "predictions" in case:
        assert_allclose(model.predict(pd.DataFrame(R["new"])), case["predictions"], rtol=1e-8)


@pytest.mark.parametrize("case", R["codings"], ids=by_formula)
def test_factors_with_no_intercept_have_rs_columns(case):
    assert list(fit(case["formula"]).coefficients_["term"]) == case["terms"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("wage ~ age + (1 | sector)", "no random effects"),
        ("wage ~ age + gender | education", "in brackets"),
        ("wage ~ (age | education)", "no random effects"),
        ("wage ~ education + age > 40", "in brackets"),
        ("wage ~ age %% 2", r"inside I\(\)"),
        ("wage ~ I(sector > 'other')", "no order"),
        ("wage ~ I(education == c(12, 16))", "%in%"),
        ("wage ~ I(sector %in% c('other', 'constructoin'))", "no such level"),
        ("wage ~ log(poly(age, 2))", "several columns"),
        ("wage ~ sqrt(cut(age, 3))", "numbers are needed"),
        ("wage ~ ifelse(senior, 'old', 0)", "two numbers or two categories"),
        ("wage ~ max(age, 40)", "pmax"),
        ("wage ~ cut(age, c(20, 20, 30))", "not distinct"),
        ("wage ~ cut(age, 3, labels = c('a', 'b'))", "3 labels"),
        ("wage ~ cut(age, c(18, 40, 64))", r"undefined in row \d+, where 'age' is 18"),
        ("wage ~ factor(sector, levels = c('other', 'construction'))", "is 'manufacturing'"),
        ("wage ~ I(age - mean(log(experience)))", r"log\(experience\) is infinite in row"),
        ("wage ~ bs(age, df = 2)", "at least 3"),
        ("wage ~ ordered(age)", "limit of 21"),
        ("wage ~ I(age %in% 1:1e9)", "limit"),
        ("wage ~ interaction(age, experience, education, age + 1)", "limit"),
        ("wage ~ cbind(age, education)", "whole left side"),
        ("cbind(wage, age) ~ education", 'family="binomial"'),
    ],
)
def test_a_mistake_is_named(formula, message):
    with pytest.raises(ValueError, match=message):
        fit(formula)


@pytest.mark.parametrize(
    "formula", ["wage ~ . - age - education", "wage ~ age + education - .", "wage ~ (age + 1) - ."]
)
def test_removing_every_column_leaves_the_mean(formula):
    model = fit(formula, WAGES[["wage", "age", "education"]])
    assert list(model.coefficients_["term"]) == ["(Intercept)"]


def test_a_column_may_have_the_name_of_a_constant():
    X = WAGES.rename(columns={"age": "T", "education": "pi"})
    model = fit("wage ~ poly(experience, 2, raw = T) + log(pi)", X)
    assert list(model.feature_names_in_) == ["pi", "experience"]
    assert_allclose(fit("wage ~ I(T * pi)", X).coef_, fit("wage ~ I(age * education)").coef_)


def test_each_fold_learns_afresh_and_no_test_row_falls_outside():
    formula = "wage ~ I(age > mean(age)) + cut(experience, 3) + cut(age, quantile(age)) + bs(age)"
    order = np.argsort(WAGES["age"].to_numpy(), kind="stable")
    folds = [(order[100:], order[:100]), (order[:-100], order[-100:])]
    found = sw.cross_val_predict(sw.LinearRegression(formula=formula), WAGES, cv=folds)
    for train, test in folds:
        assert_allclose(found[test], fit(formula, WAGES.iloc[train]).predict(WAGES.iloc[test]))


def test_a_row_of_no_weight_teaches_nothing():
    formula = "scale(wage) ~ scale(age) + cut(experience, 3) + ordered(sector)"
    is_used = WAGES["age"] < 45
    weighted = sw.LinearRegression(formula=formula).fit(WAGES, sample_weight=is_used * 1.0)
    assert_allclose(weighted.coef_, fit(formula, WAGES[is_used]).coef_)


def test_an_ordered_level_with_no_rows_gets_the_average_effect():
    levels = ["construction", "new", "manufacturing", "other"]
    X = WAGES.assign(sector=pd.Categorical(WAGES["sector"], levels))
    assert fit("wage ~ ordered(sector)", X).predict({"sector": "new"}) == pytest.approx(
        WAGES["wage"].mean()
    )


def test_listed_levels_leave_room_for_filled_ones():
    X = WAGES.assign(gender=WAGES["gender"].mask(WAGES.index % 9 == 0))
    listed = fit("wage ~ factor(gender, levels = c('male', 'female'))", X, missing="impute")
    assert_allclose(listed.predict(X), fit("wage ~ gender", X, missing="impute").predict(X))


def test_a_left_side_keeps_its_scale(tmp_path):
    sw.LogisticRegression(formula="wage > median(wage) ~ age").fit(WAGES).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    rich = WAGES[WAGES["wage"] > 7]
    assert model.score(rich) == np.mean(model.predict(rich) == (rich["wage"] > 7.78))
    plain = sw.cross_validate(sw.LinearRegression(formula="wage ~ age"), WAGES, random_state=0)
    search = sw.GridSearch(sw.LinearRegression(formula="scale(wage) ~ age"), {"l2": [0]}, cv=2)
    for scaled in (search, search.estimator):
        found = sw.cross_validate(scaled, WAGES, random_state=0)["rmse"]
        assert_allclose(found * WAGES["wage"].std(), plain["rmse"])


def test_a_factor_on_the_left_gives_classes_in_its_order():
    plain = sw.LogisticRegression(formula="union ~ age").fit(WAGES)
    for left in ("relevel(union, 'yes')", "factor(union, levels = c('yes', 'no'))"):
        turned = sw.LogisticRegression(formula=f"{left} ~ age").fit(WAGES)
        assert_allclose(turned.coefficients_["estimate"], -plain.coefficients_["estimate"])
    tree = sw.DecisionTreeClassifier(formula="ifelse(wage > 10, 'high', 'low') ~ .").fit(WAGES)
    assert_array_equal(tree.classes_, ["high", "low"])
    assert "wage" not in tree.feature_names_in_


def binomial(formula=COUNTS):
    return sw.GeneralizedLinearRegression(family="binomial", formula=formula)


def test_counts_on_the_left_give_rs_fit():
    with_no_trials = pd.concat([MENARCHE, MENARCHE[:1].assign(Total=0)], ignore_index=True)
    for X in (MENARCHE, with_no_trials):
        model = binomial().fit(X)
        for column in ("estimate", "std_error"):
            assert_allclose(model.coefficients_[column], R["counts"][column], rtol=1e-6)
        assert model.statistics_["aic"] == pytest.approx(R["counts"]["aic"])
        assert len(model.drop1(X)) == 1
    with pytest.raises(ValueError, match="negative count in row 0"):
        binomial().fit(MENARCHE.assign(Menarche=MENARCHE["Total"] + 1))


def test_trials_weigh_scores_and_folds():
    shares, trials = MENARCHE["Menarche"] / MENARCHE["Total"], MENARCHE["Total"]
    plain = binomial("Age").fit(MENARCHE, shares, trials)
    assert binomial().fit(MENARCHE).score(MENARCHE) == pytest.approx(
        plain.score(MENARCHE, shares, trials)
    )
    options = {"cv": 3, "random_state": 0}
    expected = sw.cross_validate(plain, MENARCHE, shares, sample_weight=trials, **options).mean
    search = sw.GridSearch(binomial(), {"l2": [0]}, cv=2)
    for model in (binomial(), search):
        assert sw.cross_validate(model, MENARCHE, **options).mean == pytest.approx(expected)
    assert_allclose(search.fit(MENARCHE).coef_, plain.coef_)


@needs_linux
@pytest.mark.parametrize("more", ["", ":factor(x0 > 0)"])
def test_crossed_splines_past_the_memory_are_an_error(more):
    code = f"""
        import resource
        import numpy as np
        import sapwood as sw

        X = np.random.default_rng(0).normal(size=(2000, 5))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
        formula = ":".join(f"ns(x{{at}}, 12)" for at in range(5)) + "{more}"
        try:
            sw.LinearRegression(formula=formula, n_jobs=2).fit(X, X[:, 0])
        except MemoryError:
            print("refused")
    """
    assert run_python(code) == "refused"

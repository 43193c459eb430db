"""With a formula's left side, resampling finds the target in the table."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from sklearn.metrics import get_scorer
from support import mixed_problem

X, Y = mixed_problem("linear", n=90)
TABLE = X.assign(y=np.exp(Y))
FOLDS = sw.KFold(3, random_state=0)


def linear(formula):
    return sw.LinearRegression(formula=formula)


def test_bases_are_learnt_within_each_fold():
    model = linear("log(y) ~ ns(size, df = 3) + colour")
    predicted = sw.cross_val_predict(model, TABLE, cv=FOLDS)
    for train, test in FOLDS.split(X, Y):
        assert_allclose(predicted[test], model.fit(TABLE.iloc[train]).predict(X.iloc[test]))


def test_a_search_over_formulas_can_itself_be_validated():
    search = sw.GridSearch(linear(None), {"formula": ["log(y) ~ size", "log(y) ~ ."]}, cv=FOLDS)
    plain = sw.GridSearch(linear(None), {"formula": ["~ size", "~ ."]}, cv=FOLDS)
    assert_allclose(
        sw.cross_validate(search, TABLE, cv=FOLDS)["rmse"],
        sw.cross_validate(plain, X, Y, cv=FOLDS)["rmse"],
    )


def test_models_of_different_targets_are_not_compared():
    with pytest.raises(ValueError, match="targets differ"):
        sw.compare({"plain": linear("y ~ size"), "log": linear("log(y) ~ size")}, TABLE)
    with pytest.raises(ValueError, match="targets differ"):
        sw.GridSearch(linear(None), {"formula": ["y ~ size", "log(y) ~ size"]}).fit(TABLE)


@pytest.mark.parametrize(
    "scoring", ["r2", get_scorer("r2"), lambda estimator, X, y: estimator.score(X, y)]
)
def test_the_target_has_no_importance(scoring):
    model = linear("log(y) ~ size").fit(TABLE)
    table = sw.permutation_importance(model, TABLE, scoring=scoring, n_repeats=1, random_state=0)
    assert table["feature"][0] == "size" and table["importance"][1:].tolist() == [0, 0, 0]


def test_a_calibrated_model_keeps_its_formula(tmp_path):
    table = X.assign(y=Y > 0)
    model = sw.calibrate(sw.LogisticRegression(formula="y ~ poly(size, 2)"), table)
    model.save(tmp_path / "model")
    assert sw.load(tmp_path / "model").score(table) == np.mean(
        model.predict(X[["size"]]) == (Y > 0)
    )

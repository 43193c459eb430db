"""Copies of a row never fall on both sides of a fold, and folds never copy the table."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

RNG = np.random.default_rng(0)
TWICE = RNG.permutation(np.repeat(np.arange(150), 2))
X, Y = RNG.normal(size=(150, 4))[TWICE], RNG.integers(0, 2, 150)[TWICE]


@pytest.mark.parametrize("cv", [5, sw.KFold(5), sw.LeaveOneOut(), sw.BootstrapSplit(5)], ids=repr)
def test_noise_that_is_repeated_scores_as_noise(cv):
    result = sw.cross_validate(sw.KNeighborsClassifier(1), X, Y, cv=cv, random_state=0)
    assert result.mean["accuracy"] < 0.62
    assert result.n_copies == 150 and "150 rows" in result.summary()


def test_copies_are_found_for_any_model_and_table():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=Y, row=np.arange(300))
    for model, table, y in [
        (KNeighborsClassifier(1), X, Y),
        (sw.KNeighborsClassifier(1), sparse.csr_array(X), Y),
        (sw.KNeighborsClassifier(1, formula="y ~ . - row"), frame, None),
    ]:
        assert sw.cross_validate(model, table, y, cv=5, random_state=0).mean["accuracy"] < 0.62


@pytest.mark.parametrize("cv", [5, "oob"])
def test_calibration_and_searches_see_no_skill_in_repeated_noise(cv):
    forest = sw.RandomForestClassifier(40, random_state=0)
    chances = sw.calibrate(forest, X, Y, cv=cv, random_state=0).predict_proba(
        RNG.normal(size=(200, 4))
    )
    assert chances[:, 1].std() < 0.08
    assert (
        sw.GridSearch(forest, {"max_features": [2]}, cv=cv, random_state=0).fit(X, Y).best_score_
        < 0.62
    )


@pytest.mark.parametrize("cv", [5, sw.KFold(5)], ids=repr)
def test_a_models_own_folds_keep_copies_together(cv):
    tree = sw.DecisionTreeClassifier(cp=0, min_samples_split=2, cv=cv, random_state=0).fit(X, Y)
    assert tree.cp_table_["cv_error"].min() > 0.75
    wide = RNG.normal(size=(150, 140))[TWICE]
    lasso = sw.LinearRegression(l1="cv", cv=cv, random_state=0).fit(wide, X[:, 0])
    assert lasso.path_["cv_error"].min() > 0.85 * X[:, 0].var()


def test_rows_that_are_equal_by_chance_stay_independent():
    table = RNG.integers(0, 3, (600, 2))
    y = table[:, 0] == table[:, 1]
    folds = sw.KFold(5, random_state=0)
    result = sw.cross_validate(sw.DecisionTreeClassifier(), table, y, cv=folds)
    listed = sw.cross_validate(
        sw.DecisionTreeClassifier(), table, y, cv=list(folds.split(table, y))
    )
    assert result.n_copies == 0
    assert_array_equal(result["accuracy"], listed["accuracy"])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame])
def test_a_fold_is_read_in_place(form):
    table = form(RNG.normal(size=(4000, 100)))
    y = np.asarray(table)[:, 0] + RNG.normal(size=4000)
    folds = list(sw.KFold(4, random_state=0).split(table))
    tracemalloc.start()
    found = sw.cross_val_predict(sw.LinearRegression(), table, y, cv=folds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.asarray(table).nbytes / 2
    train, test = folds[0]
    alone = sw.LinearRegression().fit(np.asarray(table)[train], y[train])
    assert_allclose(found[test], alone.predict(np.asarray(table)[test]), rtol=1e-9)


def test_folds_have_all_the_threads_between_them():
    pools = []

    def threads(estimator, X, y):
        pools.append(estimator._job("").handle[0])
        return 0.0

    sw.cross_validate(sw.NaiveBayes(), X, Y, cv=3, scoring=threads, n_jobs=5)
    assert len(set(pools)) == 1 and pools[0].n_threads == 5


@pytest.mark.parametrize("share", [0.005, 0.03, 0.5])
def test_rows_of_one_store_are_no_copies_though_a_rare_class_makes_them_agree(share):
    rng = np.random.default_rng(0)
    stores, y = rng.normal(size=(200, 4))[rng.integers(0, 200, 4000)], rng.random(4000) < share
    assert sw.cross_validate(sw.LogisticRegression(), stores, y, random_state=0).n_copies == 0

"""Groups, weights and copies of rows reach the estimators that need them, however wrapped."""

import numpy as np
import pytest
import sapwood as sw
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model, model_selection, neighbors
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import mixed_problem, numeric_problem

FOLDS = sw.KFold(3, random_state=0)
_RNG = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(60), 4)
#: The rows of a group are copies with a label of noise, so any leak makes one neighbour perfect.
COPIES = _RNG.random((60, 2))[GROUPS], _RNG.integers(0, 2, 60)[GROUPS]
SEARCHES = {
    "ours": sw.GridSearch(sw.KNeighborsClassifier(), {"n_neighbors": [1]}, cv=5),
    "theirs": model_selection.GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": [1]}),
    "shuffled": model_selection.GridSearchCV(
        sw.KNeighborsClassifier(), {"n_neighbors": [1]}, cv=model_selection.KFold(5, shuffle=True)
    ),
}


def wrapped(model, depth):
    for _ in range(depth):
        model = make_pipeline(FunctionTransformer(), model)
    return model


def inner_score(estimator, X, y):
    while hasattr(estimator, "steps"):
        estimator = estimator[-1]
    return estimator.best_score_


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("depth", [0, 2])
@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_groups_reach_an_inner_search(search, depth, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        result = sw.cross_validate(
            wrapped(search, depth), *COPIES, groups=GROUPS, cv=FOLDS, scoring=inner_score
        )
    assert result.mean["inner_score"] < 0.75


OUT_OF_BAG = sw.GridSearch(sw.RandomForestClassifier(20), {"max_features": [1]}, cv="oob")


@pytest.mark.parametrize("search", [*SEARCHES.values(), OUT_OF_BAG], ids=[*SEARCHES, "oob"])
def test_copies_stay_together_inside_the_bootstrap(search):
    rng = np.random.default_rng(0)
    noise = rng.random((400, 2)), rng.integers(0, 2, 400)
    cv = sw.BootstrapSplit(3)
    result = sw.cross_validate(search, *noise, cv=cv, scoring=inner_score, random_state=0)
    assert result["inner_score"].mean() < 0.6


class Clustered(RegressorMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        self.has_its_groups_ = np.array_equal(groups, X[:, 0])
        return self

    def predict(self, X):
        return np.full(len(X), float(self.has_its_groups_))


@pytest.mark.parametrize("depth", [0, 2])
def test_any_fit_that_takes_groups_gets_its_own(depth):
    model = wrapped(Clustered(), depth)
    assert sw.cross_val_predict(model, GROUPS[:, None], GROUPS, groups=GROUPS, cv=3).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_estimator_with_folds_of_its_own_takes_groups():
    model = linear_model.LogisticRegressionCV(Cs=2, cv=3)

    def splits_a_group(estimator, X, y):
        return any(len(test) % 4 for _, test in estimator.cv)

    result = sw.cross_validate(model, *COPIES, groups=GROUPS, cv=2, scoring=splits_a_group)
    assert result.mean["splits_a_group"] == 0 and model.cv == 3


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("kind", [sw.LinearRegression, linear_model.Ridge])
def test_a_frozen_estimator_is_not_refitted(kind, depth):
    X, y = numeric_problem("linear")
    fitted = wrapped(kind(), depth).fit(X[:20], y[:20])
    extras = {"groups": np.arange(200) // 2, "sample_weight": np.ones(200)}
    predicted = sw.cross_val_predict(FrozenEstimator(fitted), X, y, cv=3, **extras)
    assert_allclose(predicted, fitted.predict(X))


def test_weights_reach_the_end_of_nested_pipelines_and_searches():
    X, y = numeric_problem("linear")
    weights = np.random.default_rng(0).random(200) ** 4
    expected = sw.cross_val_predict(sw.LinearRegression(), X, y, cv=FOLDS, sample_weight=weights)
    inner = make_pipeline(StandardScaler(), sw.LinearRegression())
    grid = {"linearregression__l2": [0]}
    for model in (
        wrapped(inner, 1),
        model_selection.GridSearchCV(inner, grid, cv=2),
        wrapped(sw.GridSearch(inner, grid, cv=2), 1),
    ):
        assert_allclose(
            sw.cross_val_predict(model, X, y, cv=FOLDS, sample_weight=weights), expected
        )


def test_work_is_shared_at_the_end_of_a_nested_pipeline():
    X, y = numeric_problem("knn")
    nested = wrapped(sw.KNeighborsClassifier(), 2)
    name = "pipeline__kneighborsclassifier__n_neighbors"
    searches = (
        sw.GridSearch(nested, {name: [1, 9]}, cv=FOLDS),
        sw.GridSearch(sw.KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=FOLDS),
    )
    assert_allclose(*(search.fit(X, y).results_["accuracy"] for search in searches))


@pytest.mark.parametrize(
    "model",
    [
        sw.CalibratedClassifier(sw.NaiveBayes(), cv=2),
        sw.DecisionTreeClassifier(cv=model_selection.KFold(2)),
    ],
    ids=repr,
)
def test_an_estimator_that_splits_its_rows_gets_a_real_table(model):
    assert sw.cross_validate(model, *mixed_problem("tree"), cv=FOLDS).mean["accuracy"] > 0.6

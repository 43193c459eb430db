import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
import sklearn
from numpy.testing import assert_allclose
from sapwood._load import ESTIMATORS
from sklearn import (
    base,
    calibration,
    ensemble,
    inspection,
    model_selection,
    pipeline,
    preprocessing,
)
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import CLASSIFIERS, MODELS, WEIGHTED, numeric_problem, outputs

LDA, QDA = sw.LinearDiscriminantAnalysis, sw.QuadraticDiscriminantAnalysis
REPEATS = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
#: There a pipeline must ask for weights itself, and some checks have fewer rows.
IS_BEFORE_1_8 = sklearn.__version__.startswith("1.7.")
pytestmark = pytest.mark.filterwarnings("ignore::sapwood.SeparationWarning")


def quick(kind):
    if "Boosting" in kind.__name__:
        return kind(learning_rate=0.5, cv=2)
    return kind(n_estimators=10) if "Forest" in kind.__name__ else kind()


def expected_failures(estimator):
    if isinstance(estimator, sw.RandomForestClassifier | sw.RandomForestRegressor):
        return dict.fromkeys(REPEATS, "weighted rows are drawn otherwise than repeated rows")
    if isinstance(estimator, sw.GradientBoostingClassifier | sw.GradientBoostingRegressor):
        return dict.fromkeys(REPEATS, "folds, subsamples and leaf sizes count a weighted row once")
    if getattr(estimator, "min_samples_split", 2) > 2:
        return dict.fromkeys(REPEATS, "node sizes count rows, and a weighted row counts once")
    if isinstance(estimator, LDA | QDA) and estimator.shrinkage == 0:
        names = [*REPEATS, "check_sample_weights_shape", "check_sample_weights_not_overwritten"]
        if isinstance(estimator, QDA) and IS_BEFORE_1_8:
            names += ["check_n_features_in_after_fitting", "check_dtype_object"]
        return dict.fromkeys(names, "the check's data have a singular covariance")
    return {}


@parametrize_with_checks(
    [quick(kind) for kind in ESTIMATORS]
    + [
        LDA(shrinkage=0.1),
        QDA(shrinkage=0.1),
        sw.DecisionTreeRegressor(min_samples_split=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [
        sw.GridSearch(sw.LinearRegression(), {"l2": [0.1]}, cv=2),
        sw.GridSearch(sw.LogisticRegression(), {"l2": [0.1]}, cv=2),
    ]
)
def test_grid_search_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize("name", WEIGHTED)
def test_weights_reach_the_model_through_a_search_and_a_pipeline(name, routing):
    (X, y), weights = numeric_problem(name), np.random.default_rng(0).random(200)
    model = MODELS[name]().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    steps = pipeline.Pipeline([("same", preprocessing.FunctionTransformer()), ("model", model)])
    if routing and IS_BEFORE_1_8:
        steps.set_score_request(sample_weight=True)
    search = model_selection.GridSearchCV(
        steps, {"model__n_jobs": [1, 2]}, cv=sw.KFold(2), error_score="raise"
    )
    search.fit(X, y, **{"sample_weight" if routing else "model__sample_weight": weights})
    assert_allclose(outputs(search, X), outputs(MODELS[name]().fit(X, y, weights), X))


@pytest.mark.parametrize("name", MODELS)
def test_meta_estimators_and_inspection(name, routing):
    X, y = numeric_problem(name)
    model = MODELS[name]().fit(X, y)
    stack = ensemble.StackingClassifier if name in CLASSIFIERS else ensemble.StackingRegressor
    assert stack([("one", model)], cv=3).fit(X, y).score(X, y) > 0.4
    if name in CLASSIFIERS:
        assert calibration.CalibratedClassifierCV(model, cv=3).fit(X, y).score(X, y) > 0.5
    assert (
        inspection.permutation_importance(model, X, y, random_state=0).importances_mean.argmax() < 2
    )
    curve = inspection.partial_dependence(model, X, [0], grid_resolution=4)["average"][-1]
    assert curve[-1] > curve[0]


def test_a_pipeline_sets_the_output_of_lda():
    X, y = numeric_problem("lda")
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1], columns=[*"abcd"])
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), LDA())
    expected = steps.fit_transform(frame, y)
    found = base.clone(steps.set_output(transform="pandas")).fit_transform(frame, y)
    assert (list(found), found.index[0]) == (["LD1", "LD2"], 199)
    assert_allclose(found, expected)
    with sklearn.config_context(transform_output="polars"):
        assert LDA().fit_transform(X, y).columns == ["LD1", "LD2"]


def test_shap_may_clear_the_feature_names():
    X, y = numeric_problem("linear")
    model = sw.LinearRegression().fit(pd.DataFrame(X, columns=[*"abcd"]), y)
    model.feature_names_in_ = None
    assert model.score(X, y) > 0.5


@pytest.mark.parametrize("kind", [sw.NaiveBayes, sw.KFold])
def test_a_class_shows_its_source_and_pickles_by_its_public_name(kind):
    assert f"class {kind.__name__}" in inspect.getsource(kind)
    pickled = pickle.dumps(kind())
    assert type(pickle.loads(pickled)) is kind and b"sapwood._" not in pickled

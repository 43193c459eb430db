"""Stages, nodes, validation rows and partial dependence, against plain predictions."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from boosting_cases import Classifier, Regressor, problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import outputs

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")


def frame_problem(loss, n=900):
    """With every kind of split, and new rows that have gaps and unseen levels."""
    X, y, model = problem(loss, n)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(X).add_prefix("x")
    X["x1"] = pd.Categorical.from_codes(X["x1"].astype(int), list("abcd"))
    X["grade"] = pd.Categorical(np.digitize(y + rng.normal(size=n), [0, 1, 2]), ordered=True)
    X["shop"] = pd.Categorical(np.argsort(np.argsort(y + rng.normal(size=n))) // 9)
    new = X[:300].astype(object)
    for column in X:
        new.loc[rng.random(300) < 0.1, column] = None
    new.loc[::9, "x1"], new.loc[::11, "shop"], new.loc[::13, "grade"] = "z", 999, 9
    return X, y, new, model.set_params(random_state=0)


def sum_of_leaves(nodes, row, trees):
    values = np.column_stack([nodes[name] for name in nodes.columns if name.startswith("value")])
    total = 0
    for root in np.searchsorted(nodes["tree"], trees):
        at = root
        while nodes["feature"][at] is not None:
            value, listed = row[nodes["feature"][at]], nodes["levels"][at]
            if pd.isna(value):
                goes_left = nodes["missing_left"][at]
            elif listed is None:
                goes_left = value < nodes["threshold"][at]
            else:
                goes_left = nodes["unseen_left"][at] != (value in list(listed))
            at = root + nodes["left" if goes_left else "right"][at]
        total += values[at]
    return total


@pytest.mark.parametrize("loss", ["quantile", "three classes"])
def test_the_table_of_nodes_gives_the_scores(loss):
    X, y, new, model = frame_problem(loss)
    model.set_params(learning_rate=0.5, cv=2).fit(X, y)
    nodes = model.nodes()
    by_output = [np.unique(nodes["tree"][nodes["output"] == k]) for k in np.unique(nodes["output"])]
    rows = new[:30].to_dict("records")
    found = [[sum_of_leaves(nodes, row, trees)[0] for trees in by_output] for row in rows]
    scores = getattr(model, "decision_function", model.predict)(new[:30])
    assert_allclose(np.squeeze(found) + model.baseline_, scores, atol=1e-10)
    assert nodes["weight"][0] == len(X)


@pytest.mark.parametrize("loss", ["squared_error", "two classes", "three classes"])
def test_a_forests_table_of_nodes_gives_its_outputs(loss):
    X, y, new, _ = frame_problem(loss)
    kind = sw.RandomForestClassifier if "classes" in loss else sw.RandomForestRegressor
    forest = kind(3, random_state=0).fit(X, y)
    nodes = forest.nodes()
    found = np.array([sum_of_leaves(nodes, row, range(3)) for row in new[:30].to_dict("records")])
    assert_allclose(found / 3, outputs(forest, new[:30]).reshape(30, -1)[:, -found.shape[1] :])


@pytest.mark.parametrize("max_depth", [2, 12, None])
def test_a_batch_has_the_bits_of_single_rows(max_depth):
    """Batches go through masks, in one byte or two, unless the trees are too large for them."""
    X, y, new, model = frame_problem("squared_error", 4500)
    model.set_params(n_estimators=6, max_depth=max_depth, min_samples_leaf=1, max_features=None)
    model.fit(X, y)
    most = model.apply(X).max()
    assert {2: most < 4, 12: 256 < most < 2048, None: most > 2048}[max_depth]
    singly = np.concatenate([model.predict(new[row : row + 2]) for row in range(0, 300, 2)])
    assert_array_equal(model.predict(pd.concat([new] * 4)), np.tile(singly, 4))


def test_a_sparse_batch_has_the_bits_of_a_dense_one():
    X, y, model = problem("squared_error", 1200)
    X[:, 4] = 0
    model.set_params(n_estimators=9, random_state=0).fit(X, y)
    assert_array_equal(model.predict(sparse.csr_array(X)), model.predict(X))


@pytest.mark.parametrize("loss", ["squared_error", "three classes"])
@pytest.mark.parametrize("n_cells", [1, 1_000_000])
def test_each_stage_is_a_shorter_fit(loss, n_cells, monkeypatch):
    monkeypatch.setattr("sapwood._models.boosting._STAGED_CELLS", n_cells)
    X, y, new, model = frame_problem(loss)
    model.set_params(n_estimators=7).fit(X, y)
    stages = list(getattr(model, "staged_predict_proba", model.staged_predict)(new))
    assert_array_equal(list(model.staged_predict(new))[-1], model.predict(new))
    assert len(stages) == 7
    assert_allclose(stages[2], outputs(model.set_params(n_estimators=3).fit(X, y), new))


@pytest.mark.parametrize("column", ["x0", "x1", "grade", "shop", ["x0", "x1"]])
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "three classes"])
def test_partial_dependence_is_the_mean_prediction(loss, column):
    X, y, _, model = frame_problem(loss)
    weights = np.random.default_rng(0).random(len(X))
    model.set_params(n_estimators=15).fit(X, y)
    table = model.partial_dependence(X, column, 6, sample_weight=weights).to_pandas()[::5]
    columns = np.ravel(column).tolist()
    for row in table.to_numpy(object):
        found = outputs(model, X.assign(**dict(zip(columns, row, strict=False))))
        expected = np.average(found, axis=0, weights=weights)
        assert_allclose(row[len(columns) :].astype(float), expected, atol=1e-12)


def test_validation_rows_stop_one_run_and_a_number_of_rounds_caps_it():
    X, y, model = problem("two classes", 900)
    given = {"X_val": X[600:], "y_val": y[600:], "sample_weight_val": np.arange(300.0)}
    model.set_params(learning_rate=0.3, random_state=0).fit(X[:600], y[:600], **given)
    loss = sw.metrics.log_loss(y[600:], model.predict_proba(X[600:]), sample_weight=np.arange(300))
    assert_allclose(model.cv_error_curve_.min(), loss)
    assert model.apply(X).shape[1] == model.n_estimators_ < len(model.cv_error_curve_)
    assert "Validation log loss" in str(model.summary())
    model.set_params(n_estimators=3).fit(X[:600], y[:600], **given)
    assert len(model.cv_error_curve_) == 3


def test_validation_rows_go_through_a_formula():
    X, y, _ = problem("squared_error", 600)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    model = Regressor(formula="y ~ abs(x0) + x1", random_state=0)
    model.fit(frame[:400], X_val=frame[400:])
    assert_allclose(model.cv_error_curve_.min(), np.mean((model.predict(frame) - y)[400:] ** 2))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y_val": [0, 1]}, "need X_val"),
        ({"X_val": [[0], [1]], "y_val": [0, 2]}, "class 2"),
        ({"X_val": [[0], [1]], "y_val": [0, 1], "groups": [0, 0, 1, 1]}, "not both"),
    ],
)
def test_validation_errors_name_the_cause(given, message):
    with pytest.raises(ValueError, match=message):
        Classifier().fit([[0], [1], [2], [3]], [0, 1, 0, 1], **given)

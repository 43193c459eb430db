"""Monotone and interaction constraints, offsets and exposures."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from boosting_cases import EXHAUSTIVE, LOG_LINKS, LOSSES, Classifier, Regressor, problem
from numpy.testing import assert_allclose, assert_array_equal
from support import outputs


def along(model, X, column, values):
    """The last output of each row, by row and value."""
    changed = (X.assign(**{column: [value] * len(X)}) for value in values)
    return np.column_stack([outputs(model, one).reshape(len(X), -1)[:, -1] for one in changed])


@pytest.mark.parametrize("n_estimators", [30, "auto"])
@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "three classes"])
def test_every_row_is_monotone_though_the_truth_is_not(loss, n_estimators):
    X, y, model = problem(loss, 400, seed=LOSSES.index(loss))
    X = pd.DataFrame(X).add_prefix("x")
    grades = ["low", "mid", "high", "top"]
    X["x1"] = pd.Categorical.from_codes(X["x1"].astype(int), grades, ordered=True)
    directions = {"x0": 1, "x1": -1, "x2": -1}
    model.set_params(n_estimators=n_estimators, learning_rate=0.3, monotonic_cst=directions)
    model.set_params(random_state=0).fit(X, y, 0.1 + np.random.default_rng(0).random(400))
    grid = np.linspace(-3, 3, 25)
    for column, values in {"x0": grid, "x1": grades, "x2": grid}.items():
        rises = np.diff(along(model, X[:60], column, values), axis=1) * directions[column]
        assert rises.min() >= -1e-12
    assert np.ptp(along(model, X[:60], "x0", grid), axis=1).max() > 0


def test_a_true_constraint_costs_no_accuracy():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    truth = 3 * X[:, 0] * X[:, 1] + np.sin(6 * X[:, 2])
    y = truth + rng.normal(size=3000)
    free, bound = (
        Regressor(150, monotonic_cst=given, random_state=0).fit(X[:1000], y[:1000]).predict(X)
        for given in (None, [1, 1, 0])
    )
    assert np.mean((bound - truth) ** 2) < np.mean((free - truth) ** 2)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_keeps_a_constraint_where_there_is_no_signal(method):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = pd.DataFrame(rng.random((200, 2)), columns=["a", "b"]), rng.random(200) < 0.5
        model = Classifier(20, monotonic_cst={"a": 1}, random_state=0)
        calibrated = sw.calibrate(model, X, y, method=method, cv=sw.KFold(3, random_state=0))
        assert np.diff(along(calibrated, X[:20], "a", np.linspace(0, 1, 9))).min() >= -1e-12


def paths(model):
    """The set of columns on the way to each leaf."""
    nodes, above = model.nodes(), []
    for depth, feature in zip(nodes["depth"], nodes["feature"], strict=True):
        del above[depth:]
        if feature is None:
            yield set(above)
        above.append(feature)


@pytest.mark.parametrize(
    ("given", "is_allowed"),
    [
        ("no_interactions", lambda path: len(path) <= 1),
        ("pairwise", lambda path: len(path) <= 2),
        (
            [["x0", 1], [1, 2]],
            lambda path: any(path <= set(g.split()) for g in ("x0 x1", "x1 x2", "x3 x4")),
        ),
    ],
)
def test_paths_keep_to_the_allowed_interactions(given, is_allowed):
    X, y, model = problem("squared_error", 600)
    model.set_params(n_estimators=20, interaction_cst=given, random_state=0).fit(X, y)
    assert all(map(is_allowed, paths(model)))
    assert max(map(len, paths(model))) == (1 if given == "no_interactions" else 2)


def test_with_no_interactions_partial_dependence_is_a_rating_table():
    X, y, model = problem("poisson", 500)
    X = pd.DataFrame(np.round(np.nan_to_num(X[:, :3]))).add_prefix("x")
    model.set_params(interaction_cst="no_interactions", random_state=0).fit(X, y)
    product = np.ones(len(X))
    for column in X:
        table = model.partial_dependence(X, column)
        product *= table["prediction"][np.searchsorted(table["value"], X[column])]
    assert np.ptp(np.log(model.predict(X) / product)) < 1e-10


def policies(n=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 80, n), "years": rng.uniform(0.05, 1, n)})
    return X, rng.poisson(X["years"] * np.exp(1 - X["age"] / 40)).astype(float)


def test_an_exposure_is_a_weight_on_the_rate_and_no_predictor(tmp_path):
    X, claims = policies()
    settings = {"loss": "poisson", "l2": 0.0, **EXHAUSTIVE}
    model = Regressor(20, exposure="years", **settings).fit(X, claims)
    rates = Regressor(20, **settings).fit(X[["age"]], claims / X["years"], X["years"])
    assert_allclose(model.predict(X), rates.predict(X) * X["years"], rtol=1e-9)
    logged = X.assign(years=np.log(X["years"]))
    by_offset = Regressor(20, offset=1, **settings).fit(logged, claims)
    assert_allclose(by_offset.predict(logged), model.predict(X))
    assert model.feature_importances_[1] == 0
    assert not model.predict(X.assign(years=0.0)).any()
    scores = model.shap_values(X).sum(axis=1) + model.expected_value_
    assert_allclose(np.exp(scores), model.predict(X))
    model.save(tmp_path / "model")
    assert_array_equal(sw.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize("loss", ["squared_error", "quantile"])
def test_under_the_identity_link_an_offset_is_taken_from_the_target(loss):
    X, y = policies()
    model = Regressor(10, loss=loss, offset="years", **EXHAUSTIVE).fit(X, y)
    plain = Regressor(10, loss=loss, **EXHAUSTIVE).fit(X[["age"]], y - X["years"])
    assert_allclose(model.predict(X), plain.predict(X) + X["years"], atol=1e-12)


def test_an_offset_is_added_to_log_odds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.integers(0, 2, 5000), "prior": rng.normal(0, 2, 5000)})
    y = rng.logistic(size=5000) < X["prior"] + 1
    model = Classifier(offset="prior", random_state=0).fit(X, y)
    assert_allclose(model.decision_function(X) - X["prior"], 1, atol=0.15)


@pytest.mark.parametrize("n_estimators", [10, "auto"])
@pytest.mark.parametrize("loss", LOG_LINKS)
def test_under_a_log_link_predictions_add_up_to_the_total(loss, n_estimators):
    X, claims = policies()
    rng = np.random.default_rng(1)
    amounts = rng.lognormal(7, 1.5, len(X)) * (claims > 1 if loss != "gamma" else 1)
    weights = rng.random(len(X))
    model = Regressor(n_estimators, loss=loss, exposure="years", random_state=0)
    assert_allclose(weights @ model.fit(X, amounts, weights).predict(X), weights @ amounts)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": {"height": 1}}, "'height', which is no column"),
        ({"monotonic_cst": {"town": 1}}, "levels have no order"),
        ({"monotonic_cst": [1]}, "1 entries, but X has 3"),
        ({"monotonic_cst": {"age": 2}}, "monotonic_cst must be"),
        ({"interaction_cst": [[0, 7]]}, "column 7"),
        ({"exposure": "years"}, "needs the loss"),
        ({"loss": "poisson", "exposure": "town"}, "does not hold numbers"),
        ({"loss": "poisson", "exposure": "years"}, "exposure is 0 in row 2"),
    ],
)
def test_errors_name_the_cause(settings, message):
    X = pd.DataFrame({"age": [1, 2, 3, 4], "years": [1, 1, 0, 1], "town": list("aabb")})
    with pytest.raises(ValueError, match=message):
        Regressor(2, **settings).fit(X, [1, 0, 2, 1])


def test_many_classes_have_no_direction():
    X, y, model = problem("three classes")
    with pytest.raises(ValueError, match="two classes"):
        model.set_params(monotonic_cst={0: 1}).fit(X, y)

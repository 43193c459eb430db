"""A column of many levels costs nothing when it is noise, and helps when it is not."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")
N_TRAIN = 3000
MARGIN = 0.015


def problem(n_classes, n_levels, effect):
    rng = np.random.default_rng(n_levels)
    X = pd.DataFrame(rng.normal(size=(3 * N_TRAIN, 3)), columns=[*"abc"])
    levels = rng.integers(n_levels, size=len(X))
    signal = (X["a"] + X["b"] * X["c"] / 2).to_numpy()
    effects = effect * rng.normal(size=(n_levels, max(n_classes, 1)))[levels]
    if n_classes == 0:
        return X, levels, signal + effects[:, 0] + rng.normal(size=len(X))
    scores = np.outer(signal, np.linspace(-1, 1, n_classes)) + 1.5 * effects
    return X, levels, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def fit(family, X, y):
    """The model and its test R² or AUC."""
    is_class = y.dtype.kind == "i"
    if family == "forest":
        model = (sw.RandomForestClassifier if is_class else sw.RandomForestRegressor)(80)
    else:
        kind = sw.GradientBoostingClassifier if is_class else sw.GradientBoostingRegressor
        model = kind(learning_rate=0.15, cv=3)
    model.set_params(random_state=0).fit(X[:N_TRAIN], y[:N_TRAIN])
    if not is_class:
        return model, model.score(X[N_TRAIN:], y[N_TRAIN:])
    chances = model.predict_proba(X[N_TRAIN:])
    chances = chances[:, 1] if chances.shape[1] == 2 else chances
    return model, roc_auc_score(y[N_TRAIN:], chances, multi_class="ovr")


@pytest.mark.parametrize("n_levels", [30, 1000])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("family", ["forest", "boosting"])
def test_noise_is_as_harmless_as_numeric_noise(family, n_classes, n_levels):
    X, levels, y = problem(n_classes, n_levels, effect=0)
    X["number"] = np.random.default_rng(0).random(len(X))
    with_levels = X.assign(level=pd.Categorical(levels))
    model, score = fit(family, with_levels, y)
    assert score > fit(family, X, y)[1] - MARGIN
    shap = np.abs(model.shap_values(with_levels[:32])).mean(axis=0).reshape(5, -1).sum(axis=1)
    for *_, number, level in (model.feature_importances_, shap):
        assert level < 2 * number


@pytest.mark.parametrize("n_levels", [30, 1000])
@pytest.mark.parametrize(
    ("family", "n_classes"),
    [*(("forest", n) for n in (0, 2, 4, 12, 20)), *(("boosting", n) for n in (0, 2, 4))],
)
def test_real_effects_help_as_much_as_cross_fitted_means(family, n_classes, n_levels):
    X, levels, y = problem(n_classes, n_levels, effect=1)
    encoder = TargetEncoder(target_type="multiclass" if n_classes > 2 else "continuous")
    np.random.seed(0)
    trained = encoder.fit_transform(levels[:N_TRAIN, None], y[:N_TRAIN])
    means = np.r_[trained, encoder.transform(levels[N_TRAIN:, None])]
    score = fit(family, X.assign(level=pd.Categorical(levels)), y)[1]
    assert score > fit(family, np.c_[X, means], y)[1] - MARGIN


def test_a_forest_with_an_order_for_each_class_is_saved_whole(tmp_path):
    X, levels, y = problem(4, 100, effect=1)
    X["level"] = pd.Categorical(levels).remove_categories(0)
    forest = sw.RandomForestClassifier(5, random_state=0).fit(X, y)
    forest.save(tmp_path / "model")
    expected = forest.predict_proba(X)
    assert np.array_equal(sw.load(tmp_path / "model").predict_proba(X), expected)
    assert np.array_equal(forest.predict_proba(X[:9]), expected[:9])
    assert np.allclose(forest.shap_values(X[:9]).sum(axis=1) + forest.expected_value_, expected[:9])


def test_a_forest_learns_classes_that_are_a_function_of_the_level():
    levels = np.repeat(np.arange(100), 3)
    X = pd.DataFrame({"level": pd.Categorical(levels)})
    assert (
        sw.RandomForestClassifier(50, random_state=0).fit(X, levels % 3).score(X, levels % 3) == 1
    )


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("n_levels", [12, 30])
@pytest.mark.parametrize("family", ["forest", "boosting"])
def test_each_level_can_have_its_own_slope(family, n_levels, effect):
    rng = np.random.default_rng(n_levels)
    levels = rng.integers(n_levels, size=2 * N_TRAIN)
    x, noise = rng.normal(size=(2, len(levels)))
    slopes, effects = rng.normal(size=(2, n_levels))[:, levels]
    y = slopes * x + effect * effects + 0.3 * noise
    as_numbers = fit(family, pd.DataFrame({"x": x, "level": levels}), y)[1]
    score = fit(family, pd.DataFrame({"x": x, "level": pd.Categorical(levels)}), y)[1]
    # Arbitrary orders of the levels differ by a few hundredths.
    assert score > as_numbers - 0.06

"""The tests of whole terms hold their level on a factor that has no effect."""

import numpy as np
import pytest
import sapwood as sw
from levels import assert_p_values, simulate

# A Poisson fit warns by chance, once in a few hundred runs.
pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DispersionWarning")
N_ROWS = 400
CLUSTERS = np.arange(N_ROWS) // 16
GLM = sw.GeneralizedLinearRegression


def table(rng):
    return {"x": rng.normal(size=N_ROWS), "g": rng.choice([*"abcd"], N_ROWS)}


def plain(rng, X):
    return X["x"] + rng.normal(size=N_ROWS), {}


def weighted(rng, X):
    weights = rng.gamma(1, size=N_ROWS)
    return rng.normal(size=N_ROWS) / np.sqrt(weights), {"sample_weight": weights}


def uneven(rng, X):
    return rng.normal(size=N_ROWS) * np.where(X["g"] == "b", 4, 1), {}


def clustered(rng, X):
    X["g"] = np.array([*"abcd"])[CLUSTERS % 4]
    return rng.normal(size=N_ROWS) + rng.normal(size=25)[CLUSTERS], {"groups": CLUSTERS}


def events(rng, X):
    return rng.random(N_ROWS) < 1 / (1 + np.exp(1.2 - X["x"])), {}


def three_classes(rng, X):
    return rng.integers(0, 3, N_ROWS), {}


def counts(rng, X):
    return rng.poisson(np.exp(X["x"] / 2)), {}


def clumped_counts(rng, X):
    return 5 * rng.poisson(0.4, N_ROWS), {}


def amounts(rng, X):
    return rng.gamma(2, np.exp(X["x"])), {}


@pytest.mark.parametrize(
    ("model", "draw"),
    [
        (sw.LinearRegression(), plain),
        (sw.LinearRegression(), weighted),
        (sw.LinearRegression(covariance="HC3"), uneven),
        (sw.LinearRegression(covariance="cluster"), clustered),
        (sw.LogisticRegression(), events),
        (sw.LogisticRegression(class_weight="balanced"), events),
        (sw.LogisticRegression(), three_classes),
        (GLM(family="poisson"), counts),
        (GLM(family="quasipoisson"), clumped_counts),
        (GLM(family="gamma"), amounts),
    ],
    ids=lambda value: getattr(value, "__name__", repr(value)),
)
def test_anova_and_drop1(model, draw):
    def trial(rng):
        X = table(rng)
        y, given = draw(rng, X)
        small, large = (
            type(model)(**model.get_params() | {"formula": formula}).fit(X, y, **given)
            for formula in ("x", "x + g")
        )
        dropped = large.drop1(X, y, given.get("sample_weight"))
        return sw.anova(small, large)["p_value"][1], dropped["p_value"][1]

    assert_p_values(simulate(trial, 200))

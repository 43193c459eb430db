"""On tiny, awkward tables every method gives an answer or a ValueError, and never a panic."""

import contextlib
import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from regression_cases import draw, estimator

pytestmark = pytest.mark.filterwarnings("error", "ignore::UserWarning")
FORMULAS = ["1", "x", "0 + x", "x + z + a", "a * b", "0 + a:b", "x:a + z", "a + offset(z)", "0 + a"]
LINKS = {
    "gaussian": [None],
    "logistic": [None],
    "multinomial": [None],
    "poisson": ["log", "identity", "sqrt"],
    "negative_binomial": ["log", "sqrt"],
    "tweedie": ["log", "inverse"],
    "gamma": ["inverse", "identity"],
    "binomial": ["probit", "cloglog", "cauchit", "log", "identity"],
}
OPTIONS = [{}, {}, {"covariance": "HC1"}, {"covariance": "HC3"}, {"l2": "cv", "cv": 2}, {"l1": 0.1}]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


@pytest.mark.parametrize("family", LINKS)
def test_every_method_answers_or_refuses(family):
    n_fitted = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n = pick(rng, [1, 2, 3, 5, 8, 20, 60])
        X = pd.DataFrame({"x": rng.integers(-2, 3, n) * 1.0, "a": rng.choice([*"pqr"], n)})
        X = X.assign(z=pick(rng, [X["x"], 0.0, rng.random(n)]), b=rng.choice([*"uv"], n))
        y = draw(family, X["x"].to_numpy() * pick(rng, [0, 2]), rng)
        weights = pick(rng, [None, rng.integers(0, 3, n), rng.random(n)])
        groups = pick(rng, [None, None, rng.integers(3, size=n)])
        link = pick(rng, LINKS[family])
        params = pick(rng, OPTIONS) | ({"link": link} if link else {}) | {"n_jobs": 1}
        model, null = (estimator(family, formula=f, **params) for f in (pick(rng, FORMULAS), "1"))
        try:
            model = pickle.loads(pickle.dumps(model.fit(X, y, weights, groups)))
        except ValueError:
            continue
        n_fitted += 1
        assert model.summary() and len(model.predict(X)) == n
        calls = [
            (model.drop1, X, y, weights),
            (model.anova, X, y, weights),
            (model.diagnostics, X, y, weights),
            (model.variance_inflation, X, y, weights),
            (model.confint, X, y, 0.9, "profile"),
            (model.marginal_means, X, "a"),
            (model.contrast, model.coefficients_["term"][-1]),
            (model.predict_interval, X),
        ]
        with contextlib.suppress(ValueError):
            calls.append((sw.anova, null.fit(X, y, weights, groups), model))
        for method, *arguments in calls:
            with contextlib.suppress(ValueError):
                method(*arguments)
    assert n_fitted > 10

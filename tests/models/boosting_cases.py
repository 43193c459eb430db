"""Small problems for each of boosting's losses."""

import numpy as np
import sapwood as sw

Classifier, Regressor = sw.GradientBoostingClassifier, sw.GradientBoostingRegressor
LOG_LINKS = ["poisson", "gamma", "tweedie"]
LOSSES = ["squared_error", "absolute_error", "huber", "quantile", *LOG_LINKS]
LOSSES += ["two classes", "three classes"]
EXHAUSTIVE = {"max_features": None, "subsample": 1.0}


def problem(loss, n=150, seed=0):
    """Columns of the shapes that trouble a fast search, and a model for the loss."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [
            rng.normal(size=n),
            rng.integers(0, 4, n),
            np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            rng.exponential(size=n) * (rng.random(n) < 0.3),
            1.7e9 + rng.integers(0, n // 3, n),
        ]
    )
    signal = X[:, 0] * (X[:, 1] - 1) / 2 + np.nan_to_num(X[:, 2], nan=1) + rng.normal(size=n)
    if "classes" in loss:
        return X, np.digitize(signal, [0] if loss == "two classes" else [-0.5, 1]), Classifier()
    y = rng.poisson(np.exp(signal / 3)) if loss in ("poisson", "tweedie") else signal
    y = np.exp(y / 3) if loss == "gamma" else y
    return X, y, Regressor(loss=loss, quantile=0.8 if loss == "quantile" else 0.5)

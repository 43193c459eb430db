"""All that a fitted model reports, as plain numbers that can be stored and compared."""

import re

import numpy as np
import pandas as pd
import sapwood as sw

ATTRIBUTES = [
    "coef_",
    "coefficients_",
    "covariance_",
    "covariances_",
    "cp_table_",
    "expected_value_",
    "explained_variance_ratio_",
    "feature_importances_",
    "intercept_",
    "level_probabilities_",
    "means_",
    "n_iter_",
    "n_leaves_",
    "nodes_",
    "oob_decision_function_",
    "oob_error_curve_",
    "oob_prediction_",
    "oob_score_",
    "priors_",
    "statistics_",
    "variances_",
]
METHODS = [
    "apply",
    "decision_function",
    "kneighbors",
    "log_density",
    "mahalanobis",
    "predict",
    "predict_interval",
    "predict_proba",
    "predict_trees",
    "shap_values",
    "transform",
]


def varied_table(n=70):
    """A column of every kind."""
    rng = np.random.default_rng(0)
    grades = ["low", "middle", "high"]
    return pd.DataFrame(
        {
            "size": rng.normal(size=n),
            "grade": pd.Categorical(rng.choice(grades, n), grades, ordered=True),
            "shop": rng.choice([3, 8, 17, 21, 40, 2**40], n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 100, n), "h"),
        }
    )


def facts(model, X):
    """Results by name. The numbers in the summary are there too, but not its wording."""
    found = {name: getattr(model, name, None) for name in ATTRIBUTES}
    calls = {name: lambda name=name: getattr(model, name)(X) for name in METHODS} | {
        "quantiles": lambda: model.predict_quantiles(X, [0.1, 0.5, 0.9]),
        "pruned": lambda: model.prune(rule="one_se").n_leaves_,
        "split_counts": lambda: model.importance("splits"),
    }
    for name, call in calls.items():
        try:
            found[name] = call()
        except (AttributeError, ValueError):
            continue  # This kind of model, or this fit, has no such result.
    return {
        "params": {name: repr(value) for name, value in model.get_params().items()},
        "classes": np.asarray(getattr(model, "classes_", [])).tolist(),
        "summary": re.findall(r"\d+\.\d+", str(model.summary())),
        "numbers": dict(numbers("", found)),
    }


def numbers(path, result):
    """Each numeric array within `result`, with the path to it."""
    if isinstance(result, sw.Table):
        result = {name: result[name] for name in result.columns}
    if isinstance(result, dict):
        for name, part in result.items():
            yield from numbers(f"{path}/{name}", part)
    elif np.asarray(result).dtype.kind in "biuf":
        yield path, np.asarray(result, dtype=float).tolist()

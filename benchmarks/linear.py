"""Least squares, logistic and Poisson regression."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, effort, load, on_one_thread, scaled
from sklearn.metrics import mean_poisson_deviance

TITLE = "Linear models"
CAPTION = (
    "Fit. A job that names no workload is on `continuous(1_000_000, 50)`, where X is 381 MB. "
    "Settings that are not shown are the library's defaults: a tolerance of 1e-4 on the gradient "
    "in scikit-learn, oneDAL and glum. The loss is the mean squared error, the log loss with any "
    "penalty, or the mean Poisson deviance. On fashion, pixels are divided by 255."
)

#: The training rows and their target.
Problem = tuple[Any, Any]


def tall_regression() -> Problem:
    X, y = tall()
    return X, y.astype(np.float64)


def tall() -> Problem:
    return tuple(load("continuous", 1_000_000, 50)[:2])


def claim_counts() -> Problem:
    X, y, *_ = load("claims")
    # A smoke test has too few rows for so many levels.
    return X.drop(columns="g1000") if effort().max_rows else X, y


def any_claim() -> Problem:
    X, counts = claim_counts()
    return X, (counts > 0).astype(np.int64)


def thirty_classes() -> Problem:
    return tuple(load("many_classes", 30)[:2])


def hundred_classes() -> Problem:
    return tuple(load("many_classes", 100)[:2])


def fashion() -> Problem:
    X, y, *_ = load("fashion")
    return X[: scaled(60_000)] / 255, y[: scaled(60_000)]


def _loss(model: Any, X: Any, y: Any, l2: float) -> float:
    if getattr(model, "family", None) == "poisson":
        return mean_poisson_deviance(y, model.predict(X))
    if y.dtype.kind == "f":
        return sw.metrics.mse(y, model.predict(X))
    # glum's binomial model predicts the probability of a 1.
    scores = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    return sw.metrics.log_loss(y, scores) + l2 * np.sum(model.coef_**2) / 2 / len(y)


def measure(problem: Callable[[], Problem], path: str, settings: Any, l2: float) -> Figures:
    X, y = problem()
    module, _, name = path.rpartition(".")
    kind = getattr(importlib.import_module(module), name)
    if isinstance(X, np.ndarray):
        kind(**settings).fit(X[:300, :10], y[:300])
    else:
        kind(**settings).fit(X.iloc[:300, -2:], y[:300])
    figures, model = clock(lambda: kind(**settings).fit(X, y))
    return figures | {"training_loss": _loss(model, X, y, l2)}


def _race(problem: Callable[[], Problem], models: dict[str, Any], l2: float = 0) -> Race:
    """`models` has each contender's class, by its full name, and its settings."""
    race = {}
    for library, (path, settings) in models.items():
        shown = ", ".join(f"`{name}={value!r}`" for name, value in settings.items())
        threads = {"n_jobs": THREADS} if path.startswith("sapwood") else {}
        race[library] = Entry(measure, (problem, path, settings | threads, l2), shown)
    if "scikit-learn" in race:
        race["scikit-learn, 1 thread"] = on_one_thread(race["scikit-learn"])
    return race


def races() -> dict[str, Race]:
    least_squares = {"sapwood": ("sapwood.LinearRegression", {})}
    logistic = {"sapwood": ("sapwood.LogisticRegression", {})}
    theirs = "sklearn.linear_model.LogisticRegression"
    onedal = "sklearnex.linear_model.LogisticRegression"
    glum = "glum.GeneralizedLinearRegressor"
    factors = {"alpha": 0, "drop_first": True}
    # oneDAL cannot take an infinite C.
    tight = {"C": 1e12, "tol": 1e-8, "max_iter": 1000}
    multinomial = {
        "sapwood": ("sapwood.LogisticRegression", {"l2": 1}),
        "scikit-learn": (theirs, {"max_iter": 10_000}),
    }
    unpenalised = logistic | {"scikit-learn": (theirs, {"C": np.inf, "max_iter": 10_000})}
    return {
        "least squares": _race(
            tall_regression,
            least_squares
            | {
                "oneDAL": ("sklearnex.linear_model.LinearRegression", {}),
                "scikit-learn": ("sklearn.linear_model.LinearRegression", {}),
            },
        ),
        "logistic": _race(
            tall,
            logistic
            | {
                "scikit-learn": (theirs, {"C": np.inf}),
                "oneDAL": (onedal, {"C": 1e12}),
                "scikit-learn, tight": (theirs, tight),
                "scikit-learn, Newton": (theirs, tight | {"solver": "newton-cholesky"}),
                "oneDAL, tight": (onedal, tight),
            },
        ),
        "least squares, claims": _race(
            claim_counts, least_squares | {"glum": (glum, {"family": "normal"} | factors)}
        ),
        "logistic, claims": _race(
            any_claim, logistic | {"glum": (glum, {"family": "binomial"} | factors)}
        ),
        "Poisson, claims": _race(
            claim_counts,
            {
                "sapwood": ("sapwood.GeneralizedLinearRegression", {"family": "poisson"}),
                "glum": (glum, {"family": "poisson"} | factors),
            },
        ),
        "multinomial, 30 classes": _race(thirty_classes, unpenalised),
        "multinomial, 100 classes": _race(hundred_classes, unpenalised),
        f"multinomial, {scaled(60_000):,} rows of fashion": _race(fashion, multinomial, l2=1),
    }

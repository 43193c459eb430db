"""Naive Bayes, LDA and QDA."""

import importlib
from typing import Any

import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load

TITLE = "Gaussian models"
CAPTION = "Fit, then predict probabilities, on `continuous(1_000_000, 50)`, where X is 381 MB."


def measure(path: str, settings: dict[str, Any]) -> Figures:
    X, y, *_ = load("continuous", 1_000_000, 50)
    module, _, name = path.rpartition(".")
    model = getattr(importlib.import_module(module), name)(**settings)
    model.fit(X[:1000], y[:1000])
    figures, probabilities = clock(lambda: model.fit(X, y).predict_proba(X))
    return figures | {"training_loss": sw.metrics.log_loss(y, probabilities)}


def races() -> dict[str, Race]:
    def ours(name: str) -> Race:
        return {"sapwood": Entry(measure, (f"sapwood.{name}", {"n_jobs": THREADS}))}

    lda = "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"
    qda = "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"
    return {
        "naive Bayes": ours("NaiveBayes")
        | {"scikit-learn": Entry(measure, ("sklearn.naive_bayes.GaussianNB", {}))},
        "LDA": ours("LinearDiscriminantAnalysis")
        | {
            f"scikit-learn {one}": Entry(measure, (lda, {"solver": one})) for one in ("svd", "lsqr")
        },
        "QDA": ours("QuadraticDiscriminantAnalysis") | {"scikit-learn": Entry(measure, (qda, {}))},
    }

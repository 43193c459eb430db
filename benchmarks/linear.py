"""Linear, logistic and Gaussian models."""

import importlib
from typing import Any

import numpy as np
import sapwood as sw
from harness import (
    THREADS,
    Entry,
    Figures,
    PeakMemory,
    Section,
    clock,
    fastest_peer,
    figure,
    load,
    race,
    ratio,
)

_LOGISTIC = {"C": np.inf, "tol": 1e-8, "max_iter": 1000}
#: For each job, each library's module, class and settings.
JOBS: dict[str, dict[str, tuple[str, str, dict[str, Any]]]] = {
    "least squares": {
        "sapwood": ("sapwood", "LinearRegression", {}),
        "oneDAL": ("sklearnex.linear_model", "LinearRegression", {}),
        "scikit-learn": ("sklearn.linear_model", "LinearRegression", {}),
    },
    "logistic": {
        "sapwood": ("sapwood", "LogisticRegression", {}),
        "oneDAL": ("sklearnex.linear_model", "LogisticRegression", _LOGISTIC | {"C": 1e12}),
        **{
            f"scikit-learn {solver}": (
                "sklearn.linear_model",
                "LogisticRegression",
                _LOGISTIC | {"solver": solver},
            )
            for solver in ("lbfgs", "newton-cholesky", "newton-cg")
        },
    },
    "naive Bayes": {
        "sapwood": ("sapwood", "NaiveBayes", {}),
        "scikit-learn": ("sklearn.naive_bayes", "GaussianNB", {}),
    },
    "LDA": {
        "sapwood": ("sapwood", "LinearDiscriminantAnalysis", {}),
        **{
            f"scikit-learn {solver}": (
                "sklearn.discriminant_analysis",
                "LinearDiscriminantAnalysis",
                {"solver": solver},
            )
            for solver in ("svd", "lsqr")
        },
    },
    "QDA": {
        "sapwood": ("sapwood", "QuadraticDiscriminantAnalysis", {}),
        "scikit-learn": ("sklearn.discriminant_analysis", "QuadraticDiscriminantAnalysis", {}),
    },
}


def measure(job: str, library: str) -> Figures:
    X, y, *_ = load("continuous", 1_000_000, 50)
    module, name, settings = JOBS[job][library]
    model = getattr(importlib.import_module(module), name)(
        **settings | ({"n_jobs": THREADS} if library == "sapwood" else {})
    )
    y = y.astype(np.float64) if job == "least squares" else y
    model.fit(X[:1000], y[:1000])
    predicts = job not in ("least squares", "logistic")
    with PeakMemory() as memory:
        seconds = clock(lambda: model.fit(X, y).predict_proba(X) if predicts else model.fit(X, y))[
            0
        ]
    loss = (
        sw.metrics.mse(y, model.predict(X))
        if job == "least squares"
        else sw.metrics.log_loss(y, model.predict_proba(X))
    )
    return {"seconds": seconds, "loss": loss, "megabytes": memory.megabytes}


def measure_multinomial(library: str) -> Figures:
    from sklearn.linear_model import LogisticRegression

    X, y, *_ = load("fashion")
    X /= 255
    model: Any = (
        sw.LogisticRegression(l2=1, n_jobs=THREADS)
        if library == "sapwood"
        else LogisticRegression(max_iter=10_000)
    )
    with PeakMemory() as memory:
        seconds = clock(lambda: model.fit(X, y))[0]
    loss = sw.metrics.log_loss(y, model.predict_proba(X)) + np.sum(model.coef_**2) / 2 / len(y)
    return {"seconds": seconds, "loss": loss, "megabytes": memory.megabytes}


def run() -> Section:
    section, rows = Section(), []
    races = {
        job: {library: Entry(measure, (job, library)) for library in libraries}
        for job, libraries in JOBS.items()
    }
    races["multinomial, fashion"] = {
        library: Entry(measure_multinomial, (library,)) for library in ("sapwood", "scikit-learn")
    }
    for job, entries in races.items():
        results = race(entries)
        for library, result in results.items():
            lead = (
                ""
                if library == "sapwood"
                else ratio(result["seconds"] / results["sapwood"]["seconds"])
            )
            rows.append(
                {
                    "job": job,
                    "library": library,
                    "seconds": result.time(),
                    "sapwood is faster by": lead,
                    "training loss": f"{result['loss']:.9f}",
                    "MB added": figure(result["megabytes"]),
                }
            )
        peer, lead_over_fastest = fastest_peer(results)
        section.headlines.append((job, peer.split()[0], lead_over_fastest))
    caption = (
        "On `continuous(1_000_000, 50)`, where X is 381 MB. Naive Bayes, LDA and QDA fit and then "
        "predict probabilities. "
        "The multinomial fit has pixels over 255 and `l2=1`, with each library at its default "
        "tolerance; its loss includes the penalty."
    )
    section.table(caption, rows)
    return section

"""Sparse word counts, beside scikit-learn."""

from typing import Any

import numpy as np
import sapwood as sw
from forests import forest, mean_leaves
from harness import THREADS, Entry, Figures, Race, clock, load, on_one_thread, scaled
from layout import Results, Section, standard_report
from sklearn import linear_model, naive_bayes, neighbors

TITLE = "Sparse word counts"
FOREST = "forest fit, words"
CAPTION = (
    "On `words`, a CSR matrix of 20,000 rows by 50,000 columns. Neighbours and naive Bayes fit and "
    "predict the 5,000 test rows. The logistic loss includes the penalty."
)


def measure_forest_fit(library: str) -> Figures:
    X, y, X_test, y_test = load("words")
    n_trees = scaled(100)
    figures, model = clock(lambda: forest(library, y, n_trees).fit(X, y))
    return figures | {
        "trees": n_trees,
        "leaves": round(mean_leaves(model, X)),
        "accuracy": model.score(X_test, y_test),
        "batch": clock(lambda: model.predict(X_test))[0]["seconds"],
    }


def measure_logistic(model: Any) -> Figures:
    X, y, X_test, y_test = load("words")
    figures = clock(lambda: model.fit(X, y))[0]
    loss = sw.metrics.log_loss(y, model.predict_proba(X)) + np.sum(model.coef_**2) / 2 / len(y)
    return figures | {"training_loss": loss, "accuracy": model.score(X_test, y_test)}


def measure_fit_and_predict(model: Any) -> Figures:
    X, y, X_test, y_test = load("words")
    figures, predicted = clock(lambda: model.fit(X, y).predict(X_test))
    return figures | {"accuracy": np.mean(predicted == y_test)}


def races() -> dict[str, Race]:
    def pair(measure: Any, ours: Any, theirs: Any) -> Race:
        return {"sapwood": Entry(measure, (ours,)), "scikit-learn": Entry(measure, (theirs,))}

    logistic = pair(
        measure_logistic,
        sw.LogisticRegression(l2=1, n_jobs=THREADS),
        linear_model.LogisticRegression(max_iter=10_000),
    )
    logistic["sapwood"].settings = "`l2=1`"
    logistic["scikit-learn"].settings = "`C=1`, `tol=1e-4`"
    newton = linear_model.LogisticRegression(solver="newton-cg")
    logistic["scikit-learn, 1 thread"] = on_one_thread(
        Entry(measure_logistic, (newton,), "`C=1`, `tol=1e-4`, `solver='newton-cg'`")
    )
    return {
        FOREST: pair(measure_forest_fit, "sapwood", "scikit-learn"),
        "logistic, words": logistic,
        "cosine neighbours, words": pair(
            measure_fit_and_predict,
            sw.KNeighborsClassifier(metric="cosine", n_jobs=THREADS),
            neighbors.KNeighborsClassifier(metric="cosine", n_jobs=THREADS),
        ),
        "multinomial naive Bayes, words": pair(
            measure_fit_and_predict,
            sw.NaiveBayes(distribution="multinomial", n_jobs=THREADS),
            naive_bayes.MultinomialNB(),
        ),
    }


def report(jobs: dict[str, Results]) -> Section:
    if FOREST in jobs:
        forests = jobs[FOREST].items()
        fit = {library: result.without("batch") for library, result in forests}
        prediction = {library: result.only("batch") for library, result in forests}
        others = {job: results for job, results in jobs.items() if job != FOREST}
        jobs = {FOREST: fit, "forest prediction, words": prediction} | others
    return standard_report(jobs, CAPTION)

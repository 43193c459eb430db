"""Draws each plot that suits a job, once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sapwood as sw
from checks import Log
from matplotlib import pyplot
from sapwood import plot
from tables import Job

#: A plot, and its arguments.
Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]
_EXPLAINED_ROWS = 10


def _of_model(model: Any, job: Job, rng: np.random.Generator) -> Iterator[Call]:
    few = job.X_test[:_EXPLAINED_ROWS]
    schema = model.schema_
    column = str(rng.choice(schema["name"]))
    numbers = rng.permutation(schema["name"][schema["kind"] == "number"]).tolist()
    pair = {"columns": numbers[:2]}
    by_attribute = {
        "cp_table_": [(plot.tree, (model,), {}), (plot.pruning_curve, (model,), {})],
        "oob_error_curve_": [(plot.oob_error, (model,), {})],
        "cv_error_curve_": [(plot.boosting_error, (model,), {})],
        "shap_values": [
            (plot.importance, (model,), {}),
            (plot.importance_image, (model, (1, len(schema))), {}),
            (plot.shap_summary, (model, few), {}),
            (plot.shap_row, (model, few), {}),
        ],
        "coefficients_": [(plot.coefficients, (model,), {})],
        "predict": [
            (plot.partial_dependence, (model, few, column), {}),
            (plot.fitted_curve, (model, job.X, job.y), {"column": column}),
        ],
    }
    if len(getattr(model, "classes_", ())) <= 2:
        by_attribute["diagnostics"] = [(plot.diagnostics, (model, job.X, job.y), {})]
    if len(numbers) > 1:
        by_attribute["terms_"] = [(plot.class_ellipses, (model, job.X, job.y), pair)]
        by_attribute["predict_proba"] = [
            (plot.decision_regions, (model, job.X, job.y), pair),
            (plot.probability_surface, (model, job.X, job.y), pair),
        ]
    for attribute, calls in by_attribute.items():
        if hasattr(type(model), attribute):
            yield from calls


def _of_predictions(model: Any, job: Job) -> Iterator[Call]:
    predicted = model.predict(job.X_test)
    if not job.classifies:
        yield plot.predicted_vs_observed, (job.y_test, predicted), {}
        errors = np.abs(job.y_test - predicted)
        yield plot.bootstrap_histogram, (sw.bootstrap(errors, np.median, n_resamples=200),), {}
        return
    yield plot.confusion_matrix, (job.y_test, predicted), {}
    is_last = job.y_test == model.classes_[-1]
    chances = model.predict_proba(job.X_test)[:, -1]
    for draw in (plot.roc_curve, plot.precision_recall_curve, plot.calibration):
        if is_last.nunique() == 2:
            yield draw, (is_last, chances), {}


def _of_resampling(models: list[Any], job: Job) -> Iterator[Call]:
    for tree in (model for model in models if hasattr(model, "cp")):
        X = job.X[tree.feature_names_in_]
        options = {"cv": 3, "random_state": 0, "n_jobs": 1}
        search = sw.GridSearch(tree, {"cp": [0.001, 0.01, 0.1]}, **options)
        yield plot.tuning_curve, (search.fit(X, job.y),), {}
        yield plot.comparison, (sw.compare({"tree": tree}, X, job.y, **options),), {}


def _of_lasso(models: list[Any], job: Job) -> Iterator[Call]:
    for model in [model for model in models if hasattr(model, "l1")][:1]:
        changes = {"l1": "cv", "cv": 3, "standardize": True}
        lasso = type(model)(**model.get_params() | changes)
        lasso.fit(job.X[model.feature_names_in_], job.y)
        yield plot.lasso_path, (lasso,), {}
        yield plot.lasso_error, (lasso,), {}


def check_plots(log: Log, models: list[Any], drawn: set[str], rng: np.random.Generator) -> None:
    """A plot that suits several models gets one at random. `drawn` is shared by a table's jobs."""
    calls: list[Call] = []
    shuffled = [models[index] for index in rng.permutation(len(models))]
    for model in shuffled:
        calls += _of_model(model, log.job, rng)
    with log.step("predicting for plots"):
        calls += _of_predictions(shuffled[0], log.job)
    if "comparison" not in drawn:
        with log.step("resampling"):
            calls += _of_resampling(models, log.job)
    if "lasso_path" not in drawn:
        with log.step("lasso"):
            calls += _of_lasso(shuffled, log.job)
    for draw, arguments, options in calls:
        if draw.__name__ not in drawn:
            drawn.add(draw.__name__)
            with log.step(f"plot.{draw.__name__} of {type(arguments[0]).__name__} {options}"):
                draw(*arguments, **options).figure.draw_without_rendering()
            pyplot.close("all")

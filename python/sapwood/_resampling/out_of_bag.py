"""Scores forests on the rows that their trees left out, in place of folds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _input
from .._base.fold import FoldContext
from .._base.runtime import Share
from .._base.sklearn import clone
from .._models.forest import Forest
from .._types import Floats, Indices
from .fitting import fit
from .folds import Family, Outcome
from .predictions import Needs, from_outputs
from .problem import Problem
from .readers import has_left_side
from .study import Study


def is_requested(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "oob"


def independent_rows(estimator: Any, study: Study, context: FoldContext) -> Problem:
    """The problem with any copies of a row merged, or an error if it needs folds."""
    problem = study.problem
    if not isinstance(estimator, Forest) or Needs.ESTIMATOR in problem.needs:
        raise ValueError("cv='oob' needs one of sapwood's forests, and a metric of predictions")
    if problem.groups is not None and not context.groups_are_copies:
        raise ValueError(
            "groups cannot go with cv='oob', since trees leave out single rows: use folds, as cv=5"
        )
    originals = study.find_copies() if problem.groups is None else problem.groups
    if originals is None:
        return problem
    _, first, units = np.unique(originals, return_index=True, return_inverse=True)
    return replace(
        problem,
        X=_input.take_rows(problem.X, first),
        y=problem.y[first],
        weights=np.bincount(units, problem.weights).astype(np.float64),
        groups=None,
    )


def outputs_for_each(
    forest: Any, problem: Problem, n_trees: list[Any] | None
) -> Iterator[tuple[Indices, Floats]]:
    """For the first so many trees: the rows that any left out, and the outputs for those."""
    X = problem.table_for(forest).X
    for outputs in forest._oob_outputs_for_each(X, problem.y, problem.weights, n_trees):
        rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
        yield rows, outputs[rows]


def score_out_of_bag(problem: Problem, family: Family, share: Share) -> list[Outcome]:
    """An outcome for each candidate in the family."""
    unfitted = clone(family.estimator).set_params(oob_score=False)
    context = FoldContext(problem.table, share, has_read_left_side=has_left_side(unfitted))
    forest = fit(unfitted, problem.table_for(unfitted).X, problem.y, problem.weights, None, context)
    outcomes = []
    for rows, outputs in outputs_for_each(forest, problem, family.values):
        prediction = from_outputs(forest, outputs, problem.classes, problem.needs)
        weights = _input.take_rows(problem.weights, rows)
        scores = [metric.of(problem.y[rows], prediction, weights) for metric in problem.metrics]
        outcomes.append(Outcome(scores))
    return outcomes

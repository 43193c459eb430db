"""Finds the rows that repeat another. A model that is tested on a copy of a training row is only
asked to remember it."""

import numpy as np

from .. import _core, _input
from .._base.estimator import Estimator
from .._base.reading import Predictors
from .._base.warnings import recording
from .._types import Indices
from .problem import Problem


def find_copies(problem: Problem, n_threads: int) -> Indices | None:
    """For each row, the first of which it is a copy. None with groups, or hardly any copies.

    Models may read different columns, so this is the view of the one that sees most copies.
    """
    if problem.groups is not None:
        return None
    target = problem.y if problem.classes is None else problem.codes.astype(np.float64)
    views = (_predictors(problem, reader) for reader in dict.fromkeys(problem.readers))
    distinct = {id(view.matrix): view for view in views if view is not None}
    found = [
        _core.copies(
            _input.Training(view.matrix, view.schema.for_core(), target, problem.weights),
            (n_threads, None),
        )
        for view in distinct.values()
    ]
    originals = [one.astype(np.intp) for one in found if one is not None]
    return max(originals, key=count_copies, default=None)


def count_copies(originals: Indices) -> int:
    return int(np.count_nonzero(originals != np.arange(len(originals))))


def _predictors(problem: Problem, reader: Estimator | None) -> Predictors | None:
    """None if the table cannot be read, which is for the model's own fit to report."""
    try:
        table = problem.table_for(reader)
        with recording():
            if reader is not None:
                return reader._shared_predictors(table)
            return Predictors(*_input.learn(table.X, text_use="words"))
    except (TypeError, ValueError):
        return None

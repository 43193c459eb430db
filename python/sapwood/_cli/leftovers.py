"""Leaves out the columns that say nothing of a new row: ids, row numbers and empty ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._reports.report import listing
from .messages import say
from .problem import Problem
from .target import column_of

#: Such as id, PassengerId, order_no, rownames, and what stands for a blank heading.
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:ids?|key|idx|no|nr|number|row_?(names?|id|num)?)\.?$"
    r"|[a-z\d](Id|ID|No|Key|Number)$|^(?i:id)[\W_]|^(id|ID)[A-Z]"
    r"|^((?i:index)|#|Unnamed: \d+|\.\.\.1)$"
)
#: A formula's dot, which stands for all other columns.
_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")
_MIN_ROWS = 20


def without_ids(problem: Problem, models: Sequence[Any]) -> Problem:
    """In a sorted file, a row number gives the target away and flatters every score."""
    X = problem.X
    if problem.formula and not _DOT.search(problem.formula):
        return problem
    found: dict[str, str] = {}
    for model in models:
        found |= X.ids(model)
    for name in X.names:
        # Such as 00417, which no model takes as it is, or text that a model would read as words.
        if _is_named_as_id(name, problem) and len(column_of(X, name).levels) == len(X) >= _MIN_ROWS:
            found[name] = "text id"
    reasons = {
        name: reason
        for name in X.names
        if name in found and (reason := _reason(name, found[name], problem))
    }
    predictors = set(X.names) - {*problem.target_columns, problem.exposure}
    if predictors <= reasons.keys():
        # With nothing else to predict from, as in a table of day and sales, it is meant.
        reasons = {name: why for name, why in reasons.items() if why != "a row number"}
    if predictors <= reasons.keys() and not problem.exposure:
        raise ValueError("there are no columns to predict from; see --separator and --drop")
    if not reasons:
        return problem
    named = listing([f"{name!r} ({reason})" for name, reason in reasons.items()])
    can_keep = set(reasons.values()) != {"empty"}
    say(f"left out {named}" + "; --numeric or --categorical keeps one" * can_keep)
    return replace(problem, X=X.select([name for name in X.names if name not in reasons]))


def _reason(name: str, holds: str, problem: Problem) -> str | None:
    if name in problem.declared:
        return None
    if holds == "row number":
        return "a row number"
    if holds == "text id" or (holds == "distinct integers" and _is_named_as_id(name, problem)):
        return "an id"
    return "empty" if holds == "empty" else None


def _is_named_as_id(name: str, problem: Problem) -> bool:
    # pandas and R write their row labels first, under a blank heading.
    return bool(_ID_NAME.search(name)) or (name == "column0" and problem.has_header)

"""The units that a split keeps whole, which are groups or else single rows, and their order."""

import re

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Array, Indices, Seed, Vector

_DIGITS = re.compile(r"\d+")
_YEAR_DIGITS = 4


def generator(random_state: Seed) -> "np.random.Generator":
    return np.random.default_rng(p.checked("random_state", random_state, *p.RANDOM_STATE))


def read_units(groups: Vector, n_rows: int) -> Indices:
    """Each row's unit, numbered from 0."""
    return np.arange(n_rows) if groups is None else _input.read_codes(groups, "groups", n_rows)[0]


def first_rows(units: Indices) -> Indices:
    """The first row of each unit."""
    return np.unique(units, return_index=True)[1]


def by_first_row(units: Indices) -> Indices:
    """The units, numbered in the order that they first occur."""
    return _ranks(first_rows(units))[units]


def read_times(groups: Vector, n_rows: int) -> Indices:
    """Each row's unit, numbered from the earliest to the latest."""
    if groups is None:
        return np.arange(n_rows)
    units, is_text = _input.read_codes(groups, "groups", n_rows)
    if not is_text:
        return units
    column = _input.Source({"groups": groups}).column(0)
    if column.kind == "ordered":
        return _ranks(column.values)
    labels = [str(column.levels[int(code)]) for code in column.values[first_rows(units)]]
    if (numbers := _numbers_in(labels)) is not None:
        return _ranks(numbers)[units]
    times = by_first_row(units)
    if any(map(_DIGITS.search, labels)) or (np.diff(times) < 0).any():
        raise ValueError(
            f"groups is text such as {labels[0]!r}, whose order in time cannot be told: "
            "convert it to dates, numbers or an ordered categorical"
        )
    return times


def _numbers_in(labels: list[str]) -> Array | None:
    """The numbers that order labels such as "week 9", "2020-03" or "2020Q1", a row for each."""
    if len({_DIGITS.sub("0", label) for label in labels}) > 1:
        return None
    parts = [_DIGITS.findall(label) for label in labels]
    # Of several numbers, the first counts most only if it is the year.
    if not all(len(own) == 1 or (own and len(own[0]) == _YEAR_DIGITS) for own in parts):
        return None
    return np.array(parts, dtype=np.float64)


def _ranks(values: Array) -> Indices:
    """The place of each value, or each row of a matrix, among the distinct ones."""
    return np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].ravel()

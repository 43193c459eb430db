"""A user's statistic, computed on resampled rows."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _input
from .._input.sparse import is_sparse
from .._reports.report import listing
from .._reports.table import Table
from .._types import Floats, Indices
from .problem import by_rows


class Statistic:
    """It is computed for a whole batch of resamples at once if it takes an `axis`."""

    def __init__(self, parts: tuple[Any, ...], function: Callable[..., Any]) -> None:
        self._parts = [_as_data(part) for part in parts]
        self._function = function
        sizes = {_input.count_rows(part) for part in self._parts}
        if len(sizes) != 1 or min(sizes) < 2:
            raise ValueError(
                "the bootstrap needs at least two rows, and as many in each paired array"
            )
        self.n_rows = sizes.pop()
        self.names, self.estimate = _named_values(function(*self._parts))
        if self.estimate.ndim > 1:
            raise ValueError(
                f"the statistic must be a number or a vector, not of shape {self.estimate.shape}"
            )
        self._vectors = self._as_vectors()

    def _as_vectors(self) -> list[Any] | None:
        if self.estimate.ndim or not all(map(_is_vector, self._parts)):
            return None
        vectors = [np.asarray(part) for part in self._parts]
        try:
            if "axis" not in inspect.signature(self._function).parameters:
                return None
            twice = self._function(*(np.stack([vector] * 2) for vector in vectors), axis=-1)
        except (TypeError, ValueError):
            return None
        # It must mean by `axis` what NumPy does, and treat an array as it treats the data's own
        # type, to within the rounding of another order of summation.
        agrees = np.shape(twice) == (2,) and np.allclose(twice, self.estimate, rtol=1e-9, atol=0)
        return vectors if agrees else None

    def of(self, rows: Indices) -> Floats:
        """Its value on these rows, with its elements in the order of the estimate's."""
        result = self._function(*(_input.take_rows(part, rows) for part in self._parts))
        names, values = _named_values(result)
        if names is not None and self.names is not None and names != self.names:
            places = {name: place for place, name in enumerate(names)}
            if odd := sorted(map(repr, places.keys() ^ set(self.names))):
                raise ValueError(
                    f"the statistic has {listing(odd)} on some resamples only: make it return the "
                    "same names each time, or an array to pair its elements by position"
                )
            values = values[[places[name] for name in self.names]]
        if values.shape != self.estimate.shape:
            raise ValueError(
                f"the statistic has shape {self.estimate.shape} on the data, but {values.shape} "
                "on a resample"
            )
        return values

    def of_each(self, batch: Indices) -> Floats:
        """Its value for each row of row numbers."""
        if self._vectors is None:
            return np.array([self.of(rows) for rows in batch])
        resampled = (vector[batch] for vector in self._vectors)
        return np.asarray(self._function(*resampled, axis=-1), np.float64)


def _as_data(part: Any) -> Any:
    """A list as an array, unless it holds records."""
    if not isinstance(part, list | tuple | range) or (part and isinstance(part[0], Mapping)):
        return by_rows(part)
    array = np.asarray(part)
    # NumPy would turn the numbers of a mixed table into text.
    return np.array(part, object) if array.dtype.kind == "U" and array.ndim > 1 else array


def _is_vector(part: Any) -> bool:
    return len(getattr(part, "shape", ())) == 1 and not is_sparse(part)


def _named_values(result: Any) -> tuple[list[Any] | None, Floats]:
    """The numbers, and their names if the result is a dict, a named tuple, a Series or a Table."""
    names = None
    if isinstance(result, Mapping):
        names = list(result)
        result = list(result.values())
    elif hasattr(result, "_fields"):
        names = list(result._fields)
    elif hasattr(result, "iloc") and result.ndim == 1:
        names = result.index.tolist()
    elif isinstance(result, Table) and "estimate" in result.columns[1:]:
        labels = result.select(*result.columns[: result.columns.index("estimate")])
        names = [": ".join(map(str, row)) for row in np.asarray(labels)]
        result = result["estimate"]
    return names, np.asarray(result, dtype=np.float64)

"""Tables in which some columns vary, and the others are held at typical values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis

from .. import _input
from .._base.internals import find_internals
from .._input.containers import as_narwhals
from .._input.sparse import with_columns
from .._types import Array, Data, Floats, Indices
from ._style import show_dates

_MILLISECONDS_IN_DAY = 86_400e3
_TIME_TYPES = {"date": "datetime64[ms]", "duration": "timedelta64[ms]"}


@dataclass
class Variable:
    """One column of the user's table."""

    name: str
    #: As its own library holds it.
    raw: Any
    #: Numbers, days, or positions in `levels`.
    values: Floats
    kind: str
    levels: list[Any]

    @property
    def title(self) -> str:
        return f"{self.name}, in days" if self.kind == "duration" else self.name

    def span(self, n_points: int) -> Floats:
        """Even steps a little beyond the values, but not past zero, where logarithms fail."""
        present = self.values[np.isfinite(self.values)]
        if not len(present):
            raise ValueError(f"column {self.name!r} has only missing values: choose another")
        low = present.min()
        high = present.max()
        margin = 0.04 * (high - low) or 0.5
        start = max(low - margin, low / 2) if low >= 0 and high > 0 else low - margin
        return np.linspace(start, high + margin, n_points)

    def at_numbers(self, numbers: Array) -> Any:
        """A column of this one's kind with these values."""
        if self.kind not in _TIME_TYPES:
            return numbers
        times = (numbers * _MILLISECONDS_IN_DAY).astype(np.int64).astype(_TIME_TYPES[self.kind])
        series = as_narwhals(self.raw)
        if series is None or not getattr(series.dtype, "time_zone", None):
            return times
        import narwhals.stable.v2 as nw

        naive = nw.new_series(self.name, times, backend=series.implementation)
        return _without_index(naive.dt.replace_time_zone("UTC").to_native())

    def at_rows(self, rows: Indices) -> Any:
        """The values of these rows, in the column's own type."""
        return _without_index(_input.take_rows(self.raw, rows))

    def level_rows(self, max_levels: int) -> Indices:
        """A row with each of the commonest levels, in the order of the levels."""
        present = np.flatnonzero(~np.isnan(self.values))
        if not len(present):
            raise ValueError(f"column {self.name!r} has only missing values: choose another")
        _, first, counts = np.unique(self.values[present], return_index=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:max_levels]
        return np.asarray(present[first[np.sort(commonest)]])

    def quantile_rows(self, *levels: float) -> Indices:
        # Actual rows, in case the model takes this column's numbers as categories.
        n_present = np.count_nonzero(~np.isnan(self.values))
        ranks = (np.array(levels) * n_present).astype(np.intp)
        rows: Indices = np.argsort(self.values, kind="stable")[ranks]
        return rows

    def _typical_row(self) -> int:
        """One that has the median, or the commonest level."""
        has_levels = self.levels and not np.isnan(self.values).all()
        return int((self.level_rows(1) if has_levels else self.quantile_rows(0.5))[0])

    def held(self, n_rows: int) -> Any:
        """A column that repeats the typical value."""
        return self.at_rows(np.full(n_rows, self._typical_row()))

    def held_value(self) -> Any:
        return self.shown(self._typical_row())

    def shown(self, row: int) -> Any:
        value = float(self.values[row])
        if self.levels:
            return self.levels[int(value)]
        return np.datetime64(int(value), "D") if self.kind == "date" else value

    def format_axis(self, axis: Axis) -> None:
        if self.kind == "date":
            show_dates(axis)


def _without_index(column: Any) -> Any:
    return column.array if hasattr(column, "iloc") else column


class Slice:
    """The columns of `X` that a model reads."""

    def __init__(self, model: Any, X: Data) -> None:
        self._X = X
        self._source = _input.open_table(X)
        if not self._source.n_rows:
            raise ValueError("X has no rows to draw")
        #: The columns' names in `X`, each with its kind in the model if that is known.
        self.kinds: dict[str, str | None] = dict.fromkeys(self._source.all_names())
        inside = find_internals(model)
        if inside is None:
            return
        trained = {column["name"]: column["kind"] for column in inside._schema.columns}
        if inside._schema.named and self._source.names is not None:
            self.kinds = {name: trained[name] for name in self.kinds if name in trained}
        else:
            self.kinds |= zip(self._source.all_names(), trained.values(), strict=False)

    def _variable(self, name: str) -> Variable:
        position = self._source.positions[name]
        raw = self._source.raw_column(position)
        column = self._source.column(position)
        if (self.kinds[name] or column.kind) == "boolean" and not column.is_categorical:
            return Variable(name, raw, column.values, "boolean", [False, True])
        if self.kinds[name] in ("category", "ordered"):
            column = column.as_categories(name)
        return Variable(name, raw, column.values, column.kind, column.levels)

    def choose(self, columns: Any, n_wanted: int, argument: str) -> list[Variable]:
        """The columns that the user named; if none, all that there are."""
        chosen = list(self.kinds)
        if columns is not None:
            names = self._source.all_names()
            given = [columns] if np.ndim(columns) == 0 else columns
            chosen = [names[_input.find_column(column, names, argument)] for column in given]
        if len(chosen) != n_wanted or len(set(chosen)) != n_wanted:
            wanted = "one column" if n_wanted == 1 else f"{n_wanted} different columns"
            raise ValueError(f"this plot is over {wanted}, not {len(set(chosen))}: set {argument}=")
        if unused := [name for name in chosen if name not in self.kinds]:
            raise ValueError(f"{argument} has {unused[0]!r}, which the model does not use")
        return [self._variable(name) for name in chosen]

    def note(self, n_varied: int) -> str:
        if len(self.kinds) == n_varied:
            return ""
        return f" (other columns at {'typical values' if self._source.sparse is None else 0})"

    def table(self, varied: dict[str, Any]) -> Data:
        """Rows with these columns, in a form that the model takes even if it is a pipeline."""
        n_rows = len(next(iter(varied.values())))
        if self._source.sparse is not None:
            from scipy.sparse import csr_array

            columns = {self._source.positions[name]: values for name, values in varied.items()}
            return with_columns(csr_array((n_rows, self._source.n_columns)), columns).tocsr()
        whole = {
            name: varied[name] if name in varied else self._variable(name).held(n_rows)
            for name in self.kinds
        }
        if self._source.names is None:
            arrays = [np.asarray(column) for column in whole.values()]
            is_numeric = all(array.dtype.kind in "biuf" for array in arrays)
            return np.array(arrays, np.float64 if is_numeric else object).T
        library = type(self._X).__module__.partition(".")[0]
        is_frame = library in ("pandas", "polars") and not self._source.is_series
        return type(self._X)(whole) if is_frame else whole

"""Holds a table to a fitted model's schema: columns by name, categories by value."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _core
from .._reports.report import listing
from .._types import Data
from .column import ONE_THREAD, JobHandle
from .errors import CategoryWarning, CellError, all_faults, shown, unseen_warning, warn_user
from .matrix import Matrix, from_columns
from .records import encode_rows
from .schema import Schema, holds_plain_numbers
from .source import Source, open_table
from .sparse import Compressed, with_columns

_FLOAT64 = np.dtype(np.float64)
_ADVICE = "declare it as a category in training, or fit with missing='impute'"


def encode(
    X: Data,
    schema: Schema,
    model_name: str,
    unseen: Literal["warn", "refuse"] = "warn",
    job: Callable[[], JobHandle] = lambda: ONE_THREAD,
) -> Matrix:
    """The numbers of a table, in the schema's column order and codes.

    `job` is asked for threads only if there are columns to read.
    """
    if (
        type(X) is np.ndarray
        and X.dtype is _FLOAT64
        and schema.is_numeric
        and X.shape[1:] == (schema.width,)
        and X.flags.aligned
    ):
        return X
    if (rows := encode_rows(X, schema)) is not None:
        return rows
    source = open_table(X, schema.positions if schema.named else None)
    positions = _find_columns(source, schema, model_name)
    if schema.is_numeric and (matrix := source.numeric_matrix()) is not None:
        if isinstance(positions, range):
            return matrix
        assert not isinstance(matrix, Compressed), "a sparse matrix has no names"
        return matrix[:, positions]
    kinds = [column["kind"] for column in schema.columns]
    # A sparse matrix keeps its numeric columns.
    wanted = [
        at
        for at, column in enumerate(schema.columns)
        if source.sparse is None or not holds_plain_numbers(column)
    ]
    cells = [source.cells(positions[at], kinds[at] in ("category", "ordered")) for at in wanted]
    values, texts, levels = zip(*schema.reader.columns(wanted, cells, job()), strict=True)
    if found := {schema.names[at]: own for at, own in zip(wanted, levels, strict=True) if own}:
        _report_unseen(found, unseen)
    if source.sparse is not None:
        return Compressed.of(with_columns(source.sparse, dict(zip(wanted, values, strict=True))))
    return from_columns(list(values), texts)


def _find_columns(source: Source, schema: Schema, model_name: str) -> range | list[int]:
    """Where the source has each of the schema's columns."""
    advice = "; a Series is one column, and frame.iloc[[row]] one row" if source.is_series else ""
    if not schema.named or source.names is None or source.names == schema.names:
        if source.n_columns != schema.width:
            raise ValueError(
                f"X has {source.n_columns} features, but {model_name} is expecting "
                f"{schema.width} features as input{advice}"
            )
        return range(schema.width)
    if absent := [name for name in schema.names if name not in source.positions]:
        similar = {
            _core.folded(name): name for name in source.names if name not in schema.positions
        }
        described = [
            f"{name!r} (it has {similar[_core.folded(name)]!r})"
            if _core.folded(name) in similar
            else repr(name)
            for name in absent
        ]
        raise ValueError(
            f"X lacks columns that the model was fitted on: {listing(described)}{advice}"
        )
    return [source.positions[name] for name in schema.names]


def _report_unseen(
    found: dict[str, list[tuple[Any, int, int]]], unseen: Literal["warn", "refuse"]
) -> None:
    """`found` has each column's unseen levels, with their first rows and their numbers of rows."""
    if unseen == "warn":
        rows = {name: Counter({level: n for level, _, n in own}) for name, own in found.items()}
        warn_user(unseen_warning(rows), CategoryWarning)
        return
    faults = []
    for name, levels in found.items():
        level, row, _ = min(levels, key=lambda one: one[1])
        faults.append(f"column {name!r} has the unseen level {shown(level)}")
    if len(faults) > 1:
        raise ValueError(all_faults([f"{fault}: {_ADVICE}" for fault in faults]))
    raise CellError(name, row, f"{faults[0]} in row {{row}}: {_ADVICE}")

"""What a `formula` reads of a table. The core parses and evaluates the text."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._types import Floats, Label, Vector

FORMULA: p.Rule = (
    p.Form("text such as 'y ~ a + b'", lambda value: isinstance(value, str), str),
    p.NONE,
)

#: NumPy's logarithm can differ from the core's in the last digits, or in float32 from the seventh.
_SAME_RESPONSE = 1e-6


class Target(NamedTuple):
    """`y`, or the left side of a formula."""

    values: Vector
    #: For `cbind(successes, failures)`, the trials of which `values` are shares.
    trials: Floats | None = None
    #: The order of a factor's levels, if the formula makes one.
    levels: list[Label] | None = None
    #: What the left side needs to put other rows on the same scale, for the model's note.
    scale: dict[str, Any] | None = None


def left_side(
    formula: _core.Formula,
    source: _input.Source,
    weights: Floats | None,
    scale: dict[str, Any] | None,
    threads: Any,
) -> Target:
    """On an earlier `scale`, if there is one. A row of zero weight may have a missing value."""
    positions = formula.response_columns(source.all_names())
    if formula.response_column is not None:
        return Target(source.raw_column(positions[0]))
    table = _input.Selection(source, positions)
    if scale is None or scale["text"] != formula.response:
        (schema, matrix), learnt = _input.learn(table), None
    else:
        schema, learnt = _input.Schema(scale["columns"], True, []), scale["learnt"]
        matrix = _input.encode(table, schema, "the formula's left side")
    found = formula.response_in(matrix, schema.columns, weights, learnt, threads)
    scale = {"text": formula.response, "columns": schema.columns, "learnt": found["learnt"]}
    if not found["learnt"] and schema.is_numeric:
        scale = None
    values, levels = found["values"], found["column"]["levels"]
    if found["column"]["kind"] == "boolean":
        values = _labelled(values, [False, True])
    elif levels:
        values = _labelled(values, levels)
    return Target(values, found["trials"], levels or None, scale)


def _labelled(codes: Floats, labels: list[Label]) -> Vector:
    is_missing = np.isnan(codes)
    if not is_missing.any():
        dtype = object if isinstance(labels[0], str) else None
        return np.array(labels, dtype)[codes.astype(np.intp)]
    return np.array([*labels, None], object)[np.where(is_missing, -1, codes).astype(np.intp)]


def are_same(left: Vector, y: Vector, are_labels: bool) -> bool:
    """Whether a formula's left side is the `y` that came with it."""
    if are_labels:
        first, second = (classes[codes] for classes, codes in map(_input.read_labels, (left, y)))
        return bool(first.tolist() == second.tolist())
    first, second = _input.read_values(left), _input.read_values(y)
    margin = _SAME_RESPONSE * np.abs(first).max(initial=0)
    return len(first) == len(second) and bool((np.abs(first - second) <= margin).all())


def frame_of(
    matrix: _input.Matrix, step: _core.Transformation, weights: Floats | None, threads: Any
) -> _input.Matrix:
    """The columns that a formula lists or computes. A row of zero weight may hold anything."""
    numbers = step.apply(matrix, weights, threads)
    if numbers is None:
        return matrix
    whole = matrix.table if isinstance(matrix, _input.Picked) else matrix
    return _input.Derived(numbers, matrix, step.origins) if hasattr(whole, "texts") else numbers


class UsedColumns(NamedTuple):
    #: The table to learn from.
    table: Any
    #: Its columns that are declared categorical.
    categorical: _input.Declared
    #: The positions of those that are read, if not all are.
    positions: list[int] | None = None


def used_columns(
    formula: _core.Formula, source: _input.Source, categorical: _input.Declared, has_terms: bool
) -> UsedColumns:
    """In the formula's order, or for a model that `has_terms`, in the table's."""
    names = source.all_names()
    positions, factors = formula.used_columns(names)
    # Declared, a factor keeps a rare level in every fold, and may hold text that looks numeric.
    numbers = [at for at in factors if source.column(at).kind in ("number", "text")]
    declared = _input.declared_positions(source, categorical).union(numbers)
    if source.names is None:
        # A bare matrix is read by position, so it has to keep its width.
        return UsedColumns(source, sorted(declared), positions)
    if not positions:
        return UsedColumns({_core.NO_COLUMN: np.zeros(source.n_rows)}, None)
    table = _input.Selection(source, sorted(positions) if has_terms else positions)
    return UsedColumns(table, [names[at] for at in declared & {*positions}])


def left_columns(formula: _core.Formula | None, names: list[str]) -> list[int]:
    """The positions of the columns that a left side reads, as far as the table has them."""
    if formula is None or formula.response is None:
        return []
    try:
        # Unlike `response_names`, this tells a column `T` from R's constant.
        return formula.response_columns(names)
    except ValueError:
        return [at for at, name in enumerate(names) if name in formula.response_names]

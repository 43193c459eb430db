"""The one way in for users' data: arrays, lists and frames become numbers and a schema."""

from .alignment import check_alignment
from .errors import CellError
from .rows import count_rows, take_rows, with_column_shuffled
from .schema import Matrix, Schema, WholeTable, encode, find_column, learn
from .selection import column_names, get_column, select_columns
from .source import Source
from .target import (
    declared_classes,
    read_codes,
    read_labels,
    read_values,
    read_weights,
    type_name,
    typed_labels,
)
from .training import Training, read_groups, read_target

__all__ = [
    "CellError",
    "Matrix",
    "Schema",
    "Source",
    "Training",
    "WholeTable",
    "check_alignment",
    "column_names",
    "count_rows",
    "declared_classes",
    "encode",
    "find_column",
    "get_column",
    "learn",
    "read_codes",
    "read_groups",
    "read_labels",
    "read_target",
    "read_values",
    "read_weights",
    "select_columns",
    "take_rows",
    "type_name",
    "typed_labels",
    "with_column_shuffled",
]

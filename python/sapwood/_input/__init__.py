"""The one way in for users' data: arrays, lists and frames become numbers and a schema."""

from .rows import count_rows, take_rows, with_column_shuffled
from .schema import Matrix, Schema, declared_levels, encode, find_column, learn
from .source import Source
from .target import (
    check_alignment,
    read_codes,
    read_labels,
    read_values,
    read_weights,
    type_name,
    typed_labels,
)

__all__ = [
    "Matrix",
    "Schema",
    "Source",
    "check_alignment",
    "count_rows",
    "declared_levels",
    "encode",
    "find_column",
    "learn",
    "read_codes",
    "read_labels",
    "read_values",
    "read_weights",
    "take_rows",
    "type_name",
    "typed_labels",
    "with_column_shuffled",
]

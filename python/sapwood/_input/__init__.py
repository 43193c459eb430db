"""The one way in for users' data: arrays, lists and frames become numbers and a schema."""

from .rows import count_rows, take_rows
from .schema import Matrix, Schema, declared_levels, encode, learn
from .source import Source
from .target import read_labels, read_values, read_weights

__all__ = [
    "Matrix",
    "Schema",
    "Source",
    "count_rows",
    "declared_levels",
    "encode",
    "learn",
    "read_labels",
    "read_values",
    "read_weights",
    "take_rows",
]

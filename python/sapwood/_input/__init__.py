"""The one way in for users' data. It opens Python's containers, and the core reads their cells."""

from .alignment import check_alignment
from .containers import as_table
from .encoding import encode
from .errors import CategoryWarning, CellError, NoRowsError, warn_user
from .file_table import FileTable, Notation
from .learning import Declared, declared_positions, describe, learn
from .levels import TextUse
from .matrix import Derived, Matrix, Picked, matrix_column, with_constant_column
from .rows import count_rows, take_rows, with_column_shuffled
from .schema import Schema, find_column
from .selection import Selection, column_names, select_columns
from .source import Source, open_table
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
from .whole import WholeTable

__all__ = [
    "CategoryWarning",
    "CellError",
    "Declared",
    "Derived",
    "FileTable",
    "Matrix",
    "NoRowsError",
    "Notation",
    "Picked",
    "Schema",
    "Selection",
    "Source",
    "TextUse",
    "Training",
    "WholeTable",
    "as_table",
    "check_alignment",
    "column_names",
    "count_rows",
    "declared_classes",
    "declared_positions",
    "describe",
    "encode",
    "find_column",
    "learn",
    "matrix_column",
    "open_table",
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
    "warn_user",
    "with_column_shuffled",
    "with_constant_column",
]

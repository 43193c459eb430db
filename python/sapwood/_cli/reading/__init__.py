"""Reads files into Arrow batches. It finds rows and cells; the crate says what a cell means."""

from .files import File, find_files
from .header import Wanted, find_columns
from .settings import ReadSettings
from .tables import read_batches, read_table, renamed

__all__ = [
    "File",
    "ReadSettings",
    "Wanted",
    "find_columns",
    "find_files",
    "read_batches",
    "read_table",
    "renamed",
]

"""Finds the files that a command is given, and tells their formats by their names."""

import errno
import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

STANDARD_STREAM = "-"

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
#: In "a.parquet.gzip", the compression is inside the file.
_PARQUET = re.compile(r"\.pq$|\.parquet(\.(gz|gzip|zst|zstd|snappy))?$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True)
class File:
    path: str
    #: The values that folders such as "year=2024" stand for.
    partitions: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_STREAM else self.path

    @property
    def format(self) -> Literal["parquet", "workbook", "text"]:
        if _PARQUET.search(self.path):
            return "parquet"
        return "workbook" if self.path.lower().endswith(_WORKBOOKS) else "text"


def find_files(patterns: Sequence[str]) -> list[File]:
    """The files in the order given; those of one pattern in the order of their names."""
    found = []
    for pattern in patterns:
        if os.path.isdir(pattern):
            example = os.path.join(pattern, "*.csv")
            raise ValueError(f"{pattern} is a folder: name its files, as in '{example}'")
        if pattern == STANDARD_STREAM or os.path.exists(pattern):
            found.append(File(pattern))
            continue
        matches = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        if not matches:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), pattern)
        found += [File(path, _partitions(path, pattern)) for path in matches]
    return found


def _partitions(path: str, pattern: str) -> dict[str, str]:
    """Only folders from the pattern's first wildcard on count. Those before it are just a place."""
    start = next(at for at, part in enumerate(Path(pattern).parts) if _WILDCARD.search(part))
    pairs = (folder.partition("=") for folder in Path(path).parts[start:-1])
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}

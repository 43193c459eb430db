"""Finds the files that a command is given, and turns the bytes of text files into plain UTF-8."""

import bz2
import contextlib
import errno
import glob
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import webencodings

from .csv_file import ReadOptions

STANDARD_INPUT = "-"

_CHUNK_BYTES = 1 << 20
_OPENERS: dict[str, Callable[..., Any]] = {
    "": open,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, mode: (
        pyarrow.CompressedInputStream(path, "zstd")
        if mode == "rb"
        else pyarrow.CompressedOutputStream(path, "zstd")
    ),
}
_UNREADABLE = (".xlsx", ".xls", ".ods", ".zip")
#: DuckDB skips an empty line, but takes one of spaces for a row that lacks columns.
_LINE_OF_SPACES = re.compile(r"\n[ \t]+(?=\n)")


def find_files(patterns: Sequence[str]) -> list[str]:
    """The files in the order given; those of one pattern in the order of their names."""
    found = []
    for pattern in patterns:
        if pattern == STANDARD_INPUT or os.path.exists(pattern):
            matches = [pattern]
        else:
            matches = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        if not matches:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), pattern)
        if os.path.isdir(matches[0]):
            example = os.path.join(pattern, "*.csv")
            raise ValueError(f"{pattern} is a folder: name its files, as in '{example}'")
        found += matches
    return found


def suffixes(path: str) -> list[str]:
    return [suffix.lower() for suffix in Path(path).suffixes]


def is_parquet(path: str) -> bool:
    """Also for "a.parquet.gzip", whose compression is inside the file."""
    endings = suffixes(path)
    is_compressed = endings[-1:] in ([".gz"], [".gzip"], [".zst"], [".zstd"], [".snappy"])
    return (
        endings[-2:-1] == [".parquet"] if is_compressed else endings[-1:] in ([".parquet"], [".pq"])
    )


def opener(path: str) -> Callable[..., Any]:
    """What opens a file of this name for bytes, through any compression."""
    return _OPENERS.get(Path(path).suffix.lower(), _OPENERS[""])


@contextlib.contextmanager
def plain_copy(path: str, options: ReadOptions) -> Iterator[str]:
    """A temporary copy in UTF-8 with one kind of line end, which DuckDB can read many times."""
    if Path(path).suffix.lower() in _UNREADABLE:
        raise ValueError(f"{path} is not CSV, TSV or Parquet: save the table as one of those")
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sapwood-"))
        copy = os.path.join(folder, "table.csv")
        is_piped = path == STANDARD_INPUT
        stream = sys.stdin.buffer if is_piped else stack.enter_context(opener(path)(path, "rb"))
        try:
            is_blank = _write_plain(stream, options, copy)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise ValueError(
                f"{path} is not {error.encoding} text (near {near!r}): name its encoding, as in "
                "--encoding windows-1252"
            ) from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise ValueError(f"{path} cannot be decompressed: {error}") from None
        if is_blank:
            raise ValueError(f"{path} is empty")
        yield copy


def _write_plain(stream: Any, options: ReadOptions, copy: str) -> bool:
    """Whether there was nothing but white space."""
    chunks = iter(lambda: stream.read(_CHUNK_BYTES), b"")
    # A byte order mark overrules the option.
    texts, _ = webencodings.iter_decode(chunks, options.encoding, errors="strict")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    is_blank = True
    # The spaces that end a chunk wait for the next, to show whether they are a whole line.
    waiting = ""
    with open(copy, "w", encoding="utf-8", newline="") as output:
        for text in texts:
            text = _LINE_OF_SPACES.sub("\n", waiting + newlines.decode(text))
            if options.thousands == " ":
                # Spreadsheets write these, and DuckDB takes a mark of only one byte.
                text = text.replace("\u00a0", " ").replace("\u202f", " ")
            is_blank = is_blank and not text.strip()
            end = len(text.rstrip(" \t"))
            end = end - 1 if text[end - 1 : end] == "\n" else len(text)
            output.write(text[:end])
            waiting = text[end:]
        output.write("\n" if waiting else "")
    return is_blank

"""Writes batches of results as CSV or Parquet. A file appears whole, or not at all."""

import bz2
import gzip
import io
import lzma
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from .. import _core
from .reading.files import STANDARD_STREAM, File

#: A spreadsheet runs such a cell as a formula, unless it is just a number. Signs alone do nothing.
_FORMULA = r"(?s)^\s*[=+\-@].*[\pL\pN]"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
#: In each of these formats, parts that are compressed apart and then joined are one valid file.
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda data: gzip.compress(data, 6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
}
_TEXT_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".out", ".tmp")


def _endings(output: str) -> tuple[str, str]:
    """That of the format, and that of any compression."""
    path = Path(output.lower())
    is_compressed = path.suffix in _COMPRESSORS
    return (Path(path.stem).suffix, path.suffix) if is_compressed else (path.suffix, "")


def check_format(output: str) -> None:
    """Refuses a name that promises another format. One such as "run.2024" promises none."""
    ending = _endings(output)[0]
    if ending[1:2].isalpha() and ending not in _TEXT_ENDINGS and File(output).format != "parquet":
        raise ValueError(f"--output cannot write {ending}: end its name in .csv, .tsv or .parquet")


def check_destination(output: str, sources: Sequence[str]) -> None:
    """Refuses now what would fail, or destroy an input, only once the work is done."""
    if os.path.isfile(output):
        if any(os.path.exists(source) and os.path.samefile(source, output) for source in sources):
            raise ValueError(f"--output {output} would overwrite one of the inputs")
        if not os.access(output, os.W_OK):
            raise ValueError(f"--output {output} is read-only")
    if os.path.isdir(output):
        raise ValueError(f"--output {output} is a folder")
    folder = os.path.dirname(os.path.realpath(output))
    if not os.path.exists(output) and not os.access(folder, os.W_OK):
        raise ValueError(f"--output {output} is in a folder that is absent or read-only")


def write_batches(batches: Iterable[pyarrow.Table], output: str | None) -> None:
    """There must be at least one batch. With no `output`, they go to standard output as CSV."""
    batches = iter(batches)
    first = next(batches)
    batches = chain([first], batches)
    if output is None or output == STANDARD_STREAM:
        for chunk in _as_csv(first.column_names, batches, ","):
            sys.stdout.write(chunk.decode())
        return
    if File(output).format == "parquet":
        chunks = _as_parquet(first.schema, batches)
    else:
        ending, compression = _endings(output)
        chunks = _as_csv(first.column_names, batches, "\t" if ending in (".tsv", ".tab") else ",")
        chunks = map(_COMPRESSORS[compression], chunks) if compression else chunks
    write_file(output, chunks)


def write_file(output: str, chunks: Iterable[bytes]) -> None:
    def fill(path: str | os.PathLike[str]) -> None:
        with open(path, "wb") as stream:
            stream.writelines(chunks)

    if os.path.exists(output) and not os.path.isfile(output):
        # A pipe or a device cannot be replaced.
        fill(output)
    else:
        _core.replace_file(output, fill)


class _Drain(io.RawIOBase):
    """Holds what is written until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _as_parquet(schema: pyarrow.Schema, batches: Iterable[pyarrow.Table]) -> Iterator[bytes]:
    from pyarrow import parquet

    drain = _Drain()
    with parquet.ParquetWriter(drain, schema) as writer:
        for batch in batches:
            writer.write_table(batch.cast(schema))
            yield drain.take()
    yield drain.take()


def _as_csv(names: list[str], batches: Iterable[pyarrow.Table], separator: str) -> Iterator[bytes]:
    """Arrow's own writer quotes every text or none, so its kernels quote those that need it."""
    yield (separator.join(_cells(pyarrow.array(names), separator).to_pylist()) + "\n").encode()
    for batch in filter(len, batches):
        *cells, last = (_cells(column.combine_chunks(), separator) for column in batch.columns)
        ended = compute.binary_join_element_wise(last, "\n", "")
        lines = compute.binary_join_element_wise(*cells, ended, separator) if cells else ended
        _, offsets, text = lines.buffers()
        yield text[: np.frombuffer(offsets, np.int32)[len(lines)]].to_pybytes()


def _cells(column: pyarrow.Array, separator: str) -> pyarrow.StringArray:
    texts = column.cast("string").fill_null("")
    if pyarrow.types.is_primitive(column.type):
        return texts
    # Searching all the text at once is far quicker than searching each cell.
    all_text = bytes(texts.buffers()[2] or b"")
    if any(mark in all_text for mark in b"=+-@"):
        is_formula = compute.and_not(
            compute.match_substring_regex(texts, _FORMULA),
            compute.match_substring_regex(texts, _NUMBER),
        )
        texts = compute.if_else(is_formula, compute.binary_join_element_wise("'", texts, ""), texts)
    if any(mark in all_text for mark in f'"\r\n{separator}'.encode()):
        escaped = compute.replace_substring(texts, '"', '""')
        quoted = compute.binary_join_element_wise('"', escaped, '"', "")
        needs_quotes = compute.match_substring_regex(texts, f'["\r\n{separator}]')
        texts = compute.if_else(needs_quotes, quoted, texts)
    return texts

"""Writes batches of results as CSV or Parquet. A file appears whole, or not at all."""

import contextlib
import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TextIO

import pyarrow
from pyarrow import compute, parquet

from .files import STANDARD_INPUT, is_parquet, opener, suffixes

#: A spreadsheet runs a cell that begins so as a formula, unless it is just a number.
_FORMULA = r"^(\s*[=+\-@]|[\t\n])"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"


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
    if output in (None, STANDARD_INPUT):
        _write_csv(first.column_names, batches, sys.stdout, ",")
        return
    assert output is not None
    with _replacing(output) as path:
        if is_parquet(output):
            with parquet.ParquetWriter(path, first.schema) as writer:
                for batch in batches:
                    writer.write_table(batch.cast(first.schema))
        else:
            with io.TextIOWrapper(opener(output)(path, "wb"), "utf-8", newline="") as stream:
                separator = "\t" if ".tsv" in suffixes(output) else ","
                _write_csv(first.column_names, batches, stream, separator)


@contextlib.contextmanager
def _replacing(output: str) -> Iterator[str]:
    """A path to write to, which takes the place of `output` if nothing fails."""
    if os.path.exists(output) and not os.path.isfile(output):
        # A pipe or a device cannot be replaced.
        yield output
        return
    final = os.path.realpath(output)
    with tempfile.TemporaryDirectory(prefix=".sapwood-", dir=os.path.dirname(final)) as folder:
        draft = os.path.join(folder, os.path.basename(final))
        yield draft
        if os.path.exists(final):
            shutil.copymode(final, draft)
        os.replace(draft, final)


def _write_csv(
    names: list[str], batches: Iterable[pyarrow.Table], stream: TextIO, separator: str
) -> None:
    def write(rows: Iterable[Sequence[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
        stream.write(text.getvalue())

    write([_cells(pyarrow.array(names))])
    for batch in batches:
        write(zip(*map(_cells, batch.columns), strict=True))


def _cells(column: Any) -> list[str | None]:
    texts = column.cast("string")
    if not pyarrow.types.is_primitive(column.type):
        # The csv module quotes a lone carriage return only from Python 3.13 on.
        texts = compute.replace_substring_regex(texts, r"\r\n?", "\n")
        is_formula = compute.and_not(
            compute.match_substring_regex(texts, _FORMULA),
            compute.match_substring_regex(texts, _NUMBER),
        )
        texts = compute.if_else(is_formula, compute.binary_join_element_wise("'", texts, ""), texts)
    cells: list[str | None] = texts.to_numpy(zero_copy_only=False).tolist()
    return cells

"""A text file, read once as a stream by Arrow. Every cell stays text."""

import contextlib
import csv
import io
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
from pyarrow import compute

from ..._reports.report import count
from ..._types import Indices
from . import header as headers
from .files import File
from .header import Row, Wanted
from .records import RecordFilter
from .settings import ReadSettings
from .text_stream import (
    UNIT_SEPARATOR,
    Utf8Stream,
    read_text,
    with_empty_last_line,
    with_unit_separator,
)

#: The comma is last, since it is also a decimal mark and common in text.
_SEPARATORS = ("\t", ";", "|", ",")
_N_ROWS_COMPARED = 20
#: The size of a batch, and so of the longest line.
_BLOCK_BYTES = 1 << 21
#: So many separators within one pair of quotes, in lines shaped like records, are no text.
_MIN_SWALLOWED_CELLS = 6
_MAX_FAULTS_SKIPPED = 1000


def read_csv(
    file: File, settings: ReadSettings, wanted: Wanted
) -> Generator[pyarrow.RecordBatch, None, None]:
    quote = '"' if settings.quote is None else settings.quote
    separator = settings.separator
    with contextlib.closing(read_text(file, settings.encoding)) as decoded:
        texts: Iterator[str] = decoded
        if separator and len(separator.encode()) > 1:
            texts = with_unit_separator(texts, separator, quote)
            separator = UNIT_SEPARATOR
        lines, rest = _first_lines(texts, settings.skip or 0)
        # A file of one column has none, and is split at tabs.
        usual = [one for one in _SEPARATORS if one == "\t" or any(one in line for line in lines)]
        separators = [separator] if separator else usual
        separator, first = _find_table(file, lines, separators, quote, settings, wanted)
        has_header = settings.header is not False
        if has_header:
            names = headers.column_names([cell.strip() for cell in first.cells], file)
        else:
            names = headers.names_by_position(len(first.cells), wanted, file)
        n_read = first.last_line if has_header else first.first_line - 1
        records = RecordFilter(file, names, has_header)
        body = _Body(file, names, separator, quote, n_read, records)
        with Utf8Stream(with_empty_last_line(chain(lines[n_read:], [rest], texts))) as stream:
            yield from body.batches(stream, trusts_quotes=settings.quote is not None)
        records.report(first.first_line - 1)


def _first_lines(texts: Iterator[str], n_skipped: int) -> tuple[list[str], str]:
    """The lines in which to look for the header, and what else was read to get them."""
    head = ""
    for text in texts:
        head += text
        if len(head) >= _BLOCK_BYTES and head.count("\n") > n_skipped:
            # The last line may be incomplete.
            size = head.rfind("\n") + 1
            break
    else:
        size = len(head)
    stream = io.StringIO(head[:size], newline="")
    lines = list(islice(stream, n_skipped + headers.MAX_ROWS_SEARCHED))
    return lines, head[sum(map(len, lines)) :]


def _split(lines: list[str], start: int, separator: str, quote: str) -> list[Row]:
    """The rows that are not empty."""
    quoting: dict[str, Any] = {"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE}
    reader = csv.reader(lines[start:], delimiter=separator, **quoting)
    rows = []
    end = start
    # With the wrong separator, a long line is one cell that exceeds the module's limit.
    with contextlib.suppress(csv.Error):
        for cells in reader:
            rows.append(Row(cells, end + 1, end := start + reader.line_num))
    return [row for row in rows if any(map(str.strip, row.cells))]


def _find_table(
    file: File,
    lines: list[str],
    separators: Sequence[str],
    quote: str,
    settings: ReadSettings,
    wanted: Wanted,
) -> tuple[str, Row]:
    """The separator, and the header or else the first record."""
    readings = {one: _split(lines, settings.skip or 0, one, quote) for one in separators}
    readings = {separator: rows for separator, rows in readings.items() if rows}
    if not readings:
        raise ValueError(f"{file} is empty" + " below the lines of --skip" * bool(settings.skip))
    if settings.header is False:
        # The first that splits all the first records, and otherwise one that splits some of them.
        widths = {one: _widths(rows) for one, rows in readings.items()}
        rank = {one: (min(found) > 1, max(found) > 1) for one, found in widths.items()}
        separator = max(rank, key=rank.__getitem__)
        return separator, readings[separator][0]
    if settings.skip is not None:
        readings = {separator: rows[:1] for separator, rows in readings.items()}
    found = {one: row for one in readings if (row := headers.find_header(readings[one], wanted))}
    if not found:
        separator = max(readings, key=lambda one: median_low(_widths(readings[one])))
        return separator, headers.widest_row(readings[separator][:_N_ROWS_COMPARED])
    separator = max(found, key=lambda one: len(found[one].cells))
    headers.refuse_records_above(found[separator], readings[separator], file)
    return separator, found[separator]


def _widths(rows: list[Row]) -> list[int]:
    return [len(row.cells) for row in rows[:_N_ROWS_COMPARED]]


class _Body:
    """The lines below the header. It keeps count of them, since Arrow counts only rows."""

    def __init__(
        self,
        file: File,
        names: list[str],
        separator: str,
        quote: str,
        n_lines_above: int,
        records: RecordFilter,
    ) -> None:
        self._file = file
        self._schema = pyarrow.schema([(name, pyarrow.string()) for name in names])
        self._separator = separator
        self._quote = quote
        self._records = records
        self._n_rows = 0
        self._n_lines = n_lines_above
        #: Rows with too few or too many cells, which Arrow has left out of a coming batch.
        self._ragged: list[Any] = []
        self._n_faults = 0

    def batches(self, stream: Utf8Stream, trusts_quotes: bool) -> Iterator[pyarrow.RecordBatch]:
        # The header comes first, so that a wrong name is reported before any row that it misfits.
        yield pyarrow.RecordBatch.from_pylist([], self._schema)
        waiting = None
        for batch in self._parse(stream):
            if len(batch):
                if waiting:
                    yield self._records.records(*waiting)
                waiting = batch, self._number(batch, trusts_quotes)
        self._refuse_any_fault()
        assert waiting, "a line was added to the text"
        batch, lines = waiting
        if batch.column(batch.num_columns - 1)[-1].as_py():
            raise ValueError(self._stray_quote(lines[-1], "is never closed"))
        yield self._records.records(batch.slice(0, len(batch) - 1), lines)

    def _parse(self, stream: Utf8Stream) -> Iterator[pyarrow.RecordBatch]:
        try:
            with pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=self._schema.names, block_size=_BLOCK_BYTES, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char=self._quote or False,
                    newlines_in_values=bool(self._quote),
                    ignore_empty_lines=False,
                    invalid_row_handler=self._set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=self._schema, check_utf8=False),
            ) as reader:
                yield from reader
        except pyarrow.ArrowInvalid:
            self._refuse_any_fault()
            raise ValueError(
                f"{self._file} has a record of over 2 MB after line {self._n_lines:,}, or a quote "
                "that is never closed: if quotes are plain text, use --quote ''"
            ) from None

    def _is_empty(self, row: Any) -> bool:
        return not row.text.replace(self._separator, "").strip()

    def _set_aside(self, row: Any) -> str:
        """The first faulty row waits for its batch, which gives its line, unless many follow."""
        if not self._n_faults:
            self._ragged.append(row)
        self._n_faults += not self._is_empty(row)
        return "error" if self._n_faults > _MAX_FAULTS_SKIPPED else "skip"

    def _number(self, batch: pyarrow.RecordBatch, trusts_quotes: bool) -> Indices:
        """The line on which each row begins. It also deals with the ragged rows among them."""
        ragged: list[Any] = []
        for row in self._ragged:
            if row.number <= self._n_rows + len(batch) + len(ragged) + 1:
                ragged.append(row)
        del self._ragged[: len(ragged)]
        places = np.array([row.number - self._n_rows - 1 for row in ragged], np.intp)
        is_whole = np.ones(len(batch) + len(ragged), bool)
        is_whole[places] = False
        heights = np.ones(len(is_whole), np.intp)
        broken = [column for column in batch.columns if _has_line_break(column)]
        for column in broken:
            heights[is_whole] += compute.count_substring(column, "\n").to_numpy()
        lines = self._n_lines + 1 + np.cumsum(heights) - heights
        for column in () if trusts_quotes else broken:
            self._refuse_swallowed_records(column, lines[is_whole])
        for row, line in zip(ragged, lines[places], strict=True):
            if not self._is_empty(row):
                self._refuse(row, line)
        self._records.pass_over(lines[places])
        self._n_rows += len(heights)
        self._n_lines += int(heights.sum())
        return np.asarray(lines[is_whole])

    def _refuse_swallowed_records(self, column: pyarrow.StringArray, lines: Indices) -> None:
        """Two stray quotes in one column make all that is between them one valid cell."""
        n_gaps = len(self._schema) - 1
        n_breaks = compute.count_substring(column, "\n").to_numpy()
        n_separators = compute.count_substring(column, self._separator).to_numpy()
        is_like_records = (n_separators == n_gaps * n_breaks) & (
            n_separators >= _MIN_SWALLOWED_CELLS
        )
        for row in np.flatnonzero(is_like_records):
            inner = column[int(row)].as_py().split("\n")[1:-1]
            if inner and all(line.count(self._separator) == n_gaps for line in inner):
                fault = f"takes in {count(int(n_breaks[row]), 'line')} that look like records"
                sure = f"; if they are one cell, --quote '{self._quote}'"
                raise ValueError(self._stray_quote(lines[row], fault) + sure)

    def _stray_quote(self, line: int, fault: str) -> str:
        return (
            f"{self._file}: a quote in line {line:,} {fault}: if quotes are plain text, use "
            "--quote ''"
        )

    def _refuse_any_fault(self) -> None:
        """For a faulty row that no batch followed."""
        if self._n_faults:
            row = self._ragged[-1]
            self._refuse(row, self._n_lines + row.number - self._n_rows)

    def _refuse(self, row: Any, line: int) -> None:
        if "\n" in row.text.strip() and row.text.count(self._quote) % 2:
            raise ValueError(self._stray_quote(line, "is never closed"))
        raise ValueError(
            f"{self._file}: line {line:,} has {count(row.actual_columns, 'cell')} and the table "
            f"has {count(row.expected_columns, 'column')} ({row.text[:50]!r}): mend or delete that "
            "line, or see --separator, --quote and --skip"
        )


def _has_line_break(column: pyarrow.StringArray) -> bool:
    text = column.buffers()[2]
    return text is not None and b"\n" in text.to_pybytes()

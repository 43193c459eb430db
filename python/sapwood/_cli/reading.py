"""Reads CSV and Parquet files through DuckDB: whole for training, and in batches for prediction."""

import contextlib
import glob
import os
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import duckdb
import pyarrow
from pyarrow import compute

from .._reports.report import listing
from .csv_file import CsvFile, ReadOptions, find_name, quoted
from .files import is_parquet, plain_copy

#: Enough to tell how dates are spelt. The model says what every other column is.
_ROWS_SAMPLED = 20_480
_MAX_ROWS_IN_BATCH = 1 << 16
_MAX_CELLS_IN_BATCH = 1 << 21
#: A cast to a zoned type fails for text with no zone, and the reverse.
_ARROW_TYPES = {
    "number": [pyarrow.float64()],
    "date": [pyarrow.timestamp("us"), pyarrow.timestamp("us", "UTC")],
}
#: Where DuckDB's messages turn from the fault to options that the command line does not have.
_END_OF_FAULT = ("Possible", "The search space", "Column ", "file =", "LINE ", "This type was")


class Batch(NamedTuple):
    #: The model's columns, under the model's names.
    X: pyarrow.Table
    kept: pyarrow.Table


class ParquetFile:
    def __init__(self, connection: duckdb.DuckDBPyConnection, path: str) -> None:
        self._connection = connection
        # DuckDB would expand the name as a pattern once more.
        self._path = glob.escape(os.path.abspath(path))
        described = connection.execute("DESCRIBE FROM read_parquet(?)", [self._path]).fetchall()
        self.types: dict[str, str] = {name: kind for name, kind, *_ in described}

    def select(self, expressions: Sequence[str]) -> duckdb.DuckDBPyRelation:
        query = f"SELECT {', '.join(expressions)} FROM read_parquet(?)"
        return self._connection.sql(query, params=[self._path])


@contextlib.contextmanager
def _opened(
    path: str, options: ReadOptions, key: str | None, n_sampled: int | None
) -> Iterator[CsvFile | ParquetFile]:
    # No file's name may make DuckDB download an extension, or write beside the user's files.
    settings = {"autoinstall_known_extensions": "false", "temp_directory": ""}
    with contextlib.ExitStack() as stack:
        copy = None if is_parquet(path) else stack.enter_context(plain_copy(path, options))
        connection = stack.enter_context(duckdb.connect(config=dict(settings)))
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        connection.execute("SET enable_external_file_cache = false")
        try:
            if copy is None:
                yield ParquetFile(connection, path)
            else:
                yield CsvFile(connection, copy, options, key, n_sampled)
        except duckdb.OutOfMemoryException:
            raise MemoryError(f"there is not enough memory to read {path}") from None
        except (duckdb.Error, pyarrow.ArrowException) as error:
            raise ValueError(_describe(error, path, copy)) from None
        except OSError as error:
            # Arrow gives DuckDB's errors in later batches this type, with no number.
            if error.errno is None:
                raise ValueError(_describe(error, path, copy)) from None
            raise


def _describe(error: Exception, path: str, copy: str | None) -> str:
    lines = []
    for line in str(error).splitlines():
        if line.strip().startswith(_END_OF_FAULT):
            break
        if line.strip() and not line.startswith("Original Line"):
            lines.append(line.strip().rstrip("."))
    fault = ". ".join(lines).replace(copy or path, path).split("Error: ")[-1]
    if copy is None or "line size" in fault:
        return f"{path}: {fault}"
    if "convert" in fault:
        return f"{path}: {fault}. See --decimal, --thousands, --date-format and --missing"
    return (
        f"{path}: {fault}. Every row must have as many cells as the header; see --separator and "
        "--skip"
    )


def find_columns(wanted: Sequence[str], names: Sequence[str], path: str) -> list[str]:
    """The file's own spelling of each name."""
    known = set(names)
    found = [name if name in known else find_name(name, names) for name in wanted]
    if absent := [repr(name) for name, own in zip(wanted, found, strict=True) if own is None]:
        advice = "; see --separator and --skip" if len(names) == 1 and not is_parquet(path) else ""
        has = listing([repr(name) for name in names], 20)
        raise ValueError(f"{path} has no column {listing(absent)}; it has {has}{advice}")
    return [name for name in found if name is not None]


def read_table(
    paths: Sequence[str], options: ReadOptions, key: str | None, labels: Sequence[str]
) -> pyarrow.Table:
    """All rows of the files. The columns in `labels` are read as integers or else as text."""
    tables = [_read_file(path, options, key, labels) for path in paths]
    names = tables[0].column_names
    for index, path in enumerate(paths):
        find_columns(tables[index].column_names, names, paths[0])
        own = find_columns(names, tables[index].column_names, path)
        tables[index] = tables[index].select(own).rename_columns(names)
    return pyarrow.table({name: _joined([one[name] for one in tables], name) for name in names})


def _read_file(
    path: str, options: ReadOptions, key: str | None, labels: Sequence[str]
) -> pyarrow.Table:
    with _opened(path, options, key, None) as file:
        if isinstance(file, ParquetFile):
            return file.select(["*"]).to_arrow_table()
        own = find_columns(labels, list(file.types), path)
        return file.typed([name for name in own if file.types[name] != "BIGINT"]).to_arrow_table()


def _joined(parts: list[pyarrow.ChunkedArray], name: str) -> pyarrow.ChunkedArray:
    """One column from those of several files, which may each have suggested another type."""
    if len(parts) == 1:
        return parts[0]
    parts = [pyarrow.nulls(len(part)) if part.null_count == len(part) else part for part in parts]
    types = {part.type for part in parts} - {pyarrow.null()}
    if pyarrow.string() in types:
        parts = [part.cast("string") for part in parts]
    elif pyarrow.date32() in types and len(types) > 1:
        parts = [part.cast("timestamp[us]") if part.type == "date32" else part for part in parts]
    try:
        tables = [pyarrow.table({name: part}) for part in parts]
        return pyarrow.concat_tables(tables, promote_options="permissive")[name]
    except pyarrow.ArrowException:
        found = " and ".join(sorted(map(str, types)))
        raise ValueError(f"column {name!r} differs in type between the files: {found}") from None


def read_batches(
    path: str, options: ReadOptions, kinds: dict[str, str], keep: Sequence[str]
) -> Generator[Batch, None, None]:
    """The rows in order, and at least one batch. `kinds` has each of the model's columns."""
    with _opened(path, options, next(iter(kinds)), _ROWS_SAMPLED) as file:
        features = find_columns(list(kinds), list(file.types), path)
        kept = find_columns(keep, list(file.types), path)
        if isinstance(file, ParquetFile):
            result = file.select([quoted(name) for name in features + kept])
        else:
            dates = [position for position, kind in enumerate(kinds.values()) if kind == "date"]
            result = file.verbatim(features + kept, dates)
        width = len(features) + len(kept)
        reader = result.to_arrow_reader(min(_MAX_ROWS_IN_BATCH, _MAX_CELLS_IN_BATCH // width + 1))

        def as_batch(table: pyarrow.Table) -> Batch:
            columns = dict(zip(kinds, table.columns, strict=False))
            if isinstance(file, CsvFile):
                columns = {name: _parsed(columns[name], kinds[name], options) for name in kinds}
            X = pyarrow.table(columns)
            return Batch(X, table.select(range(len(features), width)).rename_columns(kept))

        is_empty = True
        for batch in reader:
            is_empty = False
            yield as_batch(pyarrow.Table.from_batches([batch]))
        if is_empty:
            yield as_batch(reader.schema.empty_table())


def _parsed(texts: pyarrow.ChunkedArray, kind: str, options: ReadOptions) -> pyarrow.ChunkedArray:
    """Numbers and dates in their type. The model reads what stays text, and names any bad cell."""
    is_typed = kind in _ARROW_TYPES
    if not is_typed and not options.missing:
        # The model knows whether "NA" is one of its levels.
        return texts
    trimmed = compute.utf8_trim_whitespace(texts)
    is_missing = compute.is_in(trimmed, pyarrow.array(options.missing_texts))
    texts = compute.if_else(is_missing, None, trimmed if is_typed else texts)
    if kind == "number" and options.thousands:
        texts = compute.replace_substring(texts, options.thousands, "")
    if kind == "number" and options.decimal == ",":
        # A point is no decimal mark here, so it must not be read as one.
        texts = compute.replace_substring(compute.replace_substring(texts, ".", "·"), ",", ".")
    for dtype in _ARROW_TYPES.get(kind, ()):
        with contextlib.suppress(pyarrow.ArrowInvalid):
            return texts.cast(dtype)
    return texts

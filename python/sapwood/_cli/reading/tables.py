"""The one way from a file to its records, and the joining of several files."""

import math
from collections.abc import Generator, Sequence
from itertools import chain, pairwise
from typing import Any

import pyarrow
from pyarrow import compute

from ..._input.spilling import Spool
from .files import File
from .header import Wanted, find_columns
from .settings import ReadSettings


def read_batches(
    file: File, settings: ReadSettings, wanted: Wanted
) -> Generator[pyarrow.RecordBatch, None, None]:
    """The records in order, in at least one batch. Each reader is imported only when needed."""
    if file.format == "parquet":
        from .parquet_file import read_parquet

        return read_parquet(file)
    if file.format == "workbook":
        from .workbook import read_workbook

        return read_workbook(file, settings, wanted)
    from .csv_file import read_csv

    return read_csv(file, settings, wanted)


def read_table(
    files: Sequence[File], settings: ReadSettings, wanted: Wanted, spool: Spool | None = None
) -> tuple[pyarrow.Table, list[int]]:
    """All records of the files, under the first one's names, and the number that each has."""
    spool, ends = spool or Spool(math.inf), [0]
    for file in files:
        batches = read_batches(file, settings, wanted)
        first = next(batches)
        find_columns(wanted.columns, first.schema.names, file)
        ends.append(spool.extend(chain([first], batches)))
    every = spool.finish()
    tables = [pyarrow.Table.from_batches(every[start:end]) for start, end in pairwise(ends)]
    sizes = [len(table) for table in tables]
    if len(tables) == 1:
        return tables[0], sizes
    tables = [_without_index(table) for table in tables]
    names = tables[0].column_names
    for index, file in enumerate(files):
        own = find_columns(names, tables[index].column_names, file)
        find_columns(tables[index].column_names, names, files[0])
        tables[index] = tables[index].select(own).rename_columns(names)
    has_decimal_comma = settings.decimal == "," or settings.thousands == "."
    columns = [_joined([one[name] for one in tables], name, has_decimal_comma) for name in names]
    fields = [
        field.with_type(column.type)
        for field, column in zip(tables[0].schema, columns, strict=True)
    ]
    return pyarrow.table(columns, schema=pyarrow.schema(fields)), sizes


def renamed(data: Any, own: Sequence[str], names: Sequence[str]) -> Any:
    """These columns of a table or a batch, under the names that a model knows them by."""
    selected = data.select(own)
    # Renaming drops the metadata in which pandas describes its periods.
    return selected if list(own) == list(names) else selected.rename_columns(names)


def _without_index(table: pyarrow.Table) -> pyarrow.Table:
    """pandas stores its index for some parts of a frame and not for others."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    return table.drop_columns([name for name in index if name in table.column_names])


def _joined(
    parts: list[pyarrow.ChunkedArray], name: str, has_decimal_comma: bool
) -> pyarrow.ChunkedArray:
    """Beside text, typed values become text, so that the text stays as it was spelled."""
    if len({part.type for part in parts}) > 1:
        parts = [pyarrow.nulls(len(one)) if one.null_count == len(one) else one for one in parts]
    types = {part.type for part in parts} - {pyarrow.null()}
    if len(types) > 1 and types & {pyarrow.string(), pyarrow.large_string()}:
        parts = [_as_text(part, has_decimal_comma) for part in parts]
    elif len(types) > 1 and pyarrow.date32() in types:
        parts = [part.cast("timestamp[us]") if part.type == "date32" else part for part in parts]
    try:
        tables = [pyarrow.table([part], [name]) for part in parts]
        return pyarrow.concat_tables(tables, promote_options="permissive")[name]
    except pyarrow.ArrowException:
        found = " and ".join(sorted(map(str, types)))
        raise ValueError(f"column {name!r} differs in type between the files: {found}") from None


def _as_text(part: pyarrow.ChunkedArray, has_decimal_comma: bool) -> pyarrow.ChunkedArray:
    if pyarrow.types.is_duration(part.type):
        # Its text would be a count of units that nothing names.
        return part
    text = part.cast("string")
    is_fraction = pyarrow.types.is_floating(part.type) or pyarrow.types.is_decimal(part.type)
    return compute.replace_substring(text, ".", ",") if has_decimal_comma and is_fraction else text

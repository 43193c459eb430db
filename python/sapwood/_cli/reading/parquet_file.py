"""A Parquet file, read in batches by Arrow. Every column keeps its type."""

import re
from collections.abc import Generator

import pyarrow
from pyarrow import parquet

from .files import File
from .header import column_names

_MAX_ROWS_IN_BATCH = 1 << 16
_MAX_CELLS_IN_BATCH = 1 << 21
_BUFFER_BYTES = 1 << 16
#: What Hive, Spark and Arrow name the folder of a missing value.
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: File) -> Generator[pyarrow.RecordBatch, None, None]:
    try:
        # Opened as a local file, so that no name is taken for a URL.
        with pyarrow.OSFile(file.path) as source:
            reader = parquet.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            schema = reader.schema_arrow
            column_names(schema.names, file)
            no_rows = [pyarrow.nulls(0, field.type) for field in schema]
            yield _with_partitions(pyarrow.record_batch(no_rows, schema=schema), file)
            n_rows = min(_MAX_ROWS_IN_BATCH, _MAX_CELLS_IN_BATCH // (len(schema) + 1) + 1)
            for batch in reader.iter_batches(n_rows):
                yield _with_partitions(batch.replace_schema_metadata(schema.metadata), file)
    except (pyarrow.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        raise ValueError(f"{file} cannot be read as Parquet: {error}") from None


def _with_partitions(batch: pyarrow.RecordBatch, file: File) -> pyarrow.RecordBatch:
    """A column that is stored in the file comes before a folder of the same name."""
    for name, text in file.partitions.items():
        if name not in batch.schema.names:
            batch = batch.append_column(name, pyarrow.repeat(_partition_value(text), len(batch)))
    return batch


def _partition_value(text: str) -> pyarrow.Scalar:
    if re.fullmatch(r"-?\d{1,18}", text):
        return pyarrow.scalar(int(text))
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return pyarrow.scalar(text).cast(pyarrow.date32())
    return pyarrow.scalar(None if text == _NO_PARTITION else text)

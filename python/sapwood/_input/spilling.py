"""Keeps a file's table on disk, where it is too large for memory."""

import contextlib
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any, Self

import numpy as np
import pyarrow

from .. import _core
from .._types import Array, Floats, Indices
from .column import Column
from .file_table import FileTable
from .rows import take_rows

#: A table whose batches take more is spilled.
MAX_HELD_BYTES = 1 << 29
_ROWS_TAKEN_AT_ONCE = 1 << 16


class Spool:
    """Collects batches in memory, and beyond `max_bytes` in a temporary file."""

    def __init__(self, max_bytes: float) -> None:
        self._room = max_bytes
        self._batches: list[pyarrow.RecordBatch] = []
        self._n_written = 0
        self._file: IO[bytes] | None = None
        self._mapping: mmap.mmap | None = None

    @property
    def has_spilled(self) -> bool:
        return self._n_written > 0

    def extend(self, batches: Iterable[pyarrow.RecordBatch]) -> int:
        """Returns how many batches there now are."""
        for batch in batches:
            self._batches.append(batch)
            self._room -= batch.get_total_buffer_size()
            if self._room < 0:
                self._write()
        return self._n_written + len(self._batches)

    def _write(self) -> None:
        with _naming_the_folder():
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            # A stream for each, since files differ in their columns and dictionaries.
            for batch in self._batches:
                with pyarrow.ipc.new_stream(self._file, batch.schema) as stream:
                    stream.write_batch(batch)
            self._file.flush()
        self._n_written += len(self._batches)
        self._batches.clear()

    def finish(self) -> list[pyarrow.RecordBatch]:
        """All the batches. Those of the file take memory only where they are read."""
        if self._file is None:
            batches, self._batches = self._batches, []
            return batches
        with self._file:
            self._mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        pyarrow.default_memory_pool().release_unused()
        reader, batches = pyarrow.BufferReader(self._mapping), []
        for _ in range(self._n_written):
            batches.extend(pyarrow.ipc.open_stream(reader))
            self.release()
        return batches

    def release(self) -> None:
        """Gives back the memory of what has been read. Windows does that only when it must."""
        if self._mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)


class SpillingTable(FileTable):
    """The table of a `spool`. Its columns are read one by one, and their numbers spilled."""

    def __init__(self, spool: Spool, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._spool = spool

    def take(self, rows: Indices) -> Self:
        spool = Spool(MAX_HELD_BYTES)
        for part in np.array_split(rows, len(rows) // _ROWS_TAKEN_AT_ONCE + 1):
            # Arrow would join all the batches before it took any row.
            low, high = (part.min(), part.max() + 1) if len(part) else (0, 0)
            spool.extend(take_rows(self._data.slice(low, high - low), part - low).to_batches())
            self._spool.release()
        table = self._with_data(pyarrow.Table.from_batches(spool.finish()))
        table._spool = spool
        return table

    def _read_columns(self, names: Sequence[str]) -> list[Column]:
        with _naming_the_folder():
            spill, columns = _core.Spill(), {}
            for name in names:
                columns[name] = self._spilled(spill, super()._read_columns([name])[0])
            if doubtful := [name for name in names if columns[name].has_doubtful_dates]:
                dates = doubtful + [name for name in names if columns[name].kind == "date"]
                for name, column in zip(dates, super()._read_columns(dates), strict=True):
                    columns[name] = self._spilled(spill, column)
        return [columns[name] for name in names]

    def _spilled(self, spill: _core.Spill, column: Column) -> Column:
        stored = spill.write(np.ascontiguousarray(column.values))
        self._spool.release()
        reread = column.reread and partial(self._reread, spill, column.reread)
        return replace(column, stored=stored, reread=reread)

    def _reread(self, spill: _core.Spill, read: Any) -> Column:
        return self._spilled(spill, read())

    def labels(self, name: str) -> Array:
        labels = super().labels(name)
        self._spool.release()
        return labels

    def numbers(self, name: str) -> Floats:
        numbers = super().numbers(name)
        self._spool.release()
        return numbers


@contextlib.contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"a table this large is kept in {tempfile.gettempdir()}, which failed ({error}): "
            "set TMPDIR to a folder with more room"
        ) from None

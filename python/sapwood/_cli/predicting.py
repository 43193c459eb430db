"""Predicts files batch by batch, in memory that does not grow with them."""

import contextlib
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow

from .._base.internals import internals
from .._input import CellError, FileTable
from .._input.errors import unseen_warning
from .._types import Label
from .messages import describe, say
from .reading import File, ReadSettings, find_columns, read_batches, renamed
from .saved_model import SavedModel

_ADVICE = {
    "date": " (see --date-format and --missing)",
    "number": " (see --decimal, --thousands and --missing)",
}
_SECONDS_BEFORE_BAR = 2
_MIN_ROWS = 1000
_MAX_BATCHES_JOINED = 8
#: So that a column of ever new ids cannot fill the memory; their rows are still counted.
_MAX_UNSEEN_LEVELS = 1000


@dataclass
class Predictor:
    saved: SavedModel
    keep: Sequence[str]
    probabilities: bool
    interval: float | None

    def __post_init__(self) -> None:
        self.model = self.saved.model.set_params(progress=False)
        self._unseen: dict[str, Counter[Label]] = {}
        self._said: set[str] = set()
        schema = self.model.schema_
        self._kinds: dict[str, str] = dict(zip(schema["name"], schema["kind"], strict=True))
        name = type(self.model).__name__
        classifies = hasattr(self.model, "classes_")
        if self.probabilities and not classifies:
            raise ValueError(f"--probabilities needs a classifier, and this is a {name}")
        if self.interval is not None and not hasattr(self.model, "predict_interval"):
            raise ValueError(f"a {name} has no intervals, so --interval cannot be used")

    def results(
        self, files: Sequence[File], settings: ReadSettings, progress: bool | None
    ) -> Generator[pyarrow.Table, None, None]:
        """Gives one warning for all unseen levels, at the end."""
        with _progress_bar(progress) as advance:
            for file in files:
                for result in self._results_of(file, settings):
                    yield result
                    advance(len(result))
        if self._unseen:
            say(f"warning: {unseen_warning(self._unseen)}")

    def _results_of(self, file: File, settings: ReadSettings) -> Iterator[pyarrow.Table]:
        """At least one batch, and an empty one only if the file has no records."""
        with contextlib.closing(read_batches(file, settings, self.saved.wanted())) as batches:
            first = next(batches)
            own = find_columns(self.saved.columns, first.schema.names, file)
            kept = find_columns(self.keep, first.schema.names, file)
            n_done = 0
            for batch in _gathered(first, batches):
                data = renamed(batch, own, self.saved.columns)
                X = FileTable(data, settings.notation, infer=file.format != "parquet")
                try:
                    yield self._result(X, batch.select(kept))
                except CellError as error:
                    raise ValueError(f"{file}: {self._describe(error, n_done)}") from None
                n_done += len(batch)

    def _describe(self, error: CellError, n_before: int) -> str:
        advice = _ADVICE.get(self._kinds.get(error.column or "", ""), "")
        message = describe(error.with_row(n_before + error.row))
        return message + (" (--set is an option of fit)" if "--set " in message else advice)

    def _result(self, X: FileTable, kept: pyarrow.Table) -> pyarrow.Table:
        inside = internals(self.model)
        with warnings.catch_warnings(record=True, action="always") as caught:
            outputs = inside._outputs(X) if self.probabilities else None
            predictions = self.model.predict(X) if outputs is None else inside._decide(outputs)
        for warning in caught:
            for name, rows in getattr(warning.message, "_unseen", {}).items():
                self._count_unseen(name, rows)
            if not hasattr(warning.message, "_unseen") and str(warning.message) not in self._said:
                self._said.add(str(warning.message))
                say(f"warning: {warning.message}")
        labels = pyarrow.string() if predictions.dtype.kind in "OU" else None
        columns: dict[str, Any] = {"prediction": pyarrow.array(predictions, labels)}
        if outputs is not None:
            names = [f"probability_{label}" for label in self.model.classes_]
            columns |= zip(names, outputs.T, strict=True)
        if self.interval is not None:
            with warnings.catch_warnings(action="ignore"):
                limits = self.model.predict_interval(X, self.interval)
            columns |= {"lower": limits[:, 0], "upper": limits[:, 1]}
        if clash := columns.keys() & kept.schema.names:
            raise ValueError(f"--keep {min(clash)} clashes with a column of the results")
        return pyarrow.table(dict(zip(kept.schema.names, kept.columns, strict=True)) | columns)

    def _count_unseen(self, name: str, rows: Counter[Label]) -> None:
        known = self._unseen.setdefault(name, Counter())
        known.update(rows)
        for level in list(islice(known, _MAX_UNSEEN_LEVELS, None)):
            known[next(iter(known))] += known.pop(level)


def _gathered(
    first: pyarrow.RecordBatch, others: Iterator[pyarrow.RecordBatch]
) -> Iterator[pyarrow.Table]:
    """Joins the short batches of a wide file, since each costs time for every column.

    Only a file with no records gives an empty table.
    """
    waiting = []
    is_empty = True
    for batch in filter(len, chain([first], others)):
        is_empty = False
        waiting.append(batch)
        if sum(map(len, waiting)) >= _MIN_ROWS or len(waiting) == _MAX_BATCHES_JOINED:
            yield pyarrow.Table.from_batches(waiting)
            waiting = []
    if waiting or is_empty:
        yield pyarrow.Table.from_batches(waiting or [first])


@contextlib.contextmanager
def _progress_bar(progress: bool | None) -> Iterator[Callable[[int], object]]:
    """What to call with the rows that are done. By default, only a terminal shows it."""
    if not (sys.stderr.isatty() if progress is None else progress):
        yield lambda n_rows: None
        return
    from tqdm import tqdm

    delay = 0 if progress else _SECONDS_BEFORE_BAR
    with tqdm(desc="Predicting", unit=" rows", unit_scale=True, delay=delay, leave=False) as bar:
        yield bar.update

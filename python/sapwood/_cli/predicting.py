"""Predicts files batch by batch, in memory that does not grow with them."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow
from tqdm import tqdm

from .._input import CellError
from .._input.errors import unseen_warning
from .._types import Label
from .csv_file import ReadOptions
from .messages import describe, say
from .reading import Batch, read_batches

_ADVICE = {
    "date": " (see --date-format and --missing)",
    "number": " (see --decimal, --thousands and --missing)",
}
_SECONDS_BEFORE_BAR = 2
#: So that a column of ever new ids cannot fill the memory; their rows are still counted.
_MAX_UNSEEN_LEVELS = 1000


@dataclass
class Predictor:
    model: Any
    keep: Sequence[str]
    probabilities: bool
    interval: float | None

    def __post_init__(self) -> None:
        self._unseen: dict[str, Counter[Label]] = {}
        schema = self.model.schema_
        self._kinds: dict[str, str] = dict(zip(schema["name"], schema["kind"], strict=True))
        name = type(self.model).__name__
        classifies = hasattr(self.model, "classes_")
        if self.probabilities and not classifies:
            raise ValueError(f"--probabilities needs a classifier, and this is a {name}")
        if self.interval is not None and not hasattr(self.model, "predict_interval"):
            raise ValueError(f"a {name} has no intervals, so --interval cannot be used")

    def results(
        self, paths: Sequence[str], options: ReadOptions, progress: bool | None
    ) -> Generator[pyarrow.Table, None, None]:
        """Gives one warning for all unseen levels, at the end."""
        # For tqdm, None means to show the bar only on a terminal.
        disable = None if progress is None else not progress
        delay = 0 if progress else _SECONDS_BEFORE_BAR
        with tqdm(
            desc="Predicting",
            unit=" rows",
            unit_scale=True,
            delay=delay,
            disable=disable,
            leave=False,
        ) as bar:
            for path in paths:
                n_done = 0
                with contextlib.closing(
                    read_batches(path, options, self._kinds, self.keep)
                ) as batches:
                    for batch in batches:
                        try:
                            result = self._result(batch)
                        except CellError as error:
                            raise ValueError(f"{path}: {self._describe(error, n_done)}") from None
                        yield result
                        n_done += len(result)
                        bar.update(len(result))
        if self._unseen:
            say(f"warning: {unseen_warning(self._unseen)}")

    def _describe(self, error: CellError, n_before: int) -> str:
        advice = _ADVICE.get(self._kinds.get(error.column or "", ""), "")
        return describe(error.with_row(n_before + error.row)) + advice

    def _result(self, batch: Batch) -> pyarrow.Table:
        with warnings.catch_warnings(record=True, action="always") as caught:
            predictions = self.model.predict(batch.X)
        for warning in caught:
            for name, rows in getattr(warning.message, "_unseen", {}).items():
                self._count_unseen(name, rows)
        labels = pyarrow.string() if predictions.dtype.kind in "OU" else None
        columns = {"prediction": pyarrow.array(predictions, labels)}
        with warnings.catch_warnings(action="ignore"):
            if self.probabilities:
                names = [f"probability_{label}" for label in self.model.classes_]
                columns |= zip(names, self.model.predict_proba(batch.X).T, strict=True)
            if self.interval is not None:
                limits = self.model.predict_interval(batch.X, self.interval)
                columns |= {"lower": limits[:, 0], "upper": limits[:, 1]}
        kept = dict(zip(batch.kept.column_names, batch.kept.columns, strict=True))
        if clash := kept.keys() & columns.keys():
            raise ValueError(f"--keep {min(clash)} clashes with a column of the results")
        return pyarrow.table(kept | columns)

    def _count_unseen(self, name: str, rows: Counter[Label]) -> None:
        known = self._unseen.setdefault(name, Counter())
        known.update(rows)
        for level in list(islice(known, _MAX_UNSEEN_LEVELS, None)):
            known[next(iter(known))] += known.pop(level)

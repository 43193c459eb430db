"""Some rows of a table that is read only once, however many folds are cut from it."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._input import type_name
from .._input.training import Target
from .._types import Array, Data, Indices
from .warnings import recording, relay

Result = TypeVar("Result")
#: Every class nearly always occurs among so many rows, which spares a pass over the rest.
_FIRST_ROWS = 4096


class SharedTable:
    """A table, with each encoding that an estimator has made of it."""

    def __init__(self, X: Data) -> None:
        self.X = X
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedTable, (self.X,)

    def once(self, key: Hashable, read: Callable[[Data], Result]) -> Result:
        """What `read` gave the first time for this key, with its warnings. Others wait for it."""
        with self._lock:
            if key not in self._known:
                with recording() as caught:
                    self._known[key] = read(self.X), caught
            found: Result = self._known[key][0]
        for warning in self._known[key][1]:
            relay(warning)
        return found


@dataclass(frozen=True)
class Subset:
    """What resampling gives sapwood's own estimators as `X`. The core reads the rows in place."""

    table: SharedTable
    rows: Indices


@dataclass(frozen=True)
class CodedLabels:
    """What a classifier is given as `y` beside a `Subset`, so that no fold reads labels again."""

    classes: Array
    codes: Array

    def as_target(self) -> Target:
        """With only the classes that occur."""
        occurs = np.bincount(self.codes[:_FIRST_ROWS], minlength=len(self.classes)) > 0
        if not occurs.all():
            occurs[self.codes] = True
        codes = self.codes if occurs.all() else (np.cumsum(occurs, dtype=np.uint32) - 1)[self.codes]
        return Target(codes, self.classes[occurs].tolist(), type_name(self.classes))

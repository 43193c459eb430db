"""Some rows of a table that is read only once, however many folds are cut from it."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from .._types import Data, Indices

Result = TypeVar("Result")


class SharedTable:
    """A table, with each encoding that an estimator has made of it."""

    def __init__(self, X: Data) -> None:
        self.X = X
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedTable, (self.X,)

    def once(self, key: Hashable, read: Callable[[Data], Result]) -> Result:
        """What `read` gave the first time for this key. Other folds wait for that."""
        with self._lock:
            if key not in self._known:
                self._known[key] = read(self.X)
            found: Result = self._known[key]
        return found


@dataclass(frozen=True)
class Subset:
    """What resampling gives sapwood's own estimators as `X`. The core reads the rows in place."""

    table: SharedTable
    rows: Indices

"""Threads and progress bars for long work."""

import sys
import time
from contextvars import ContextVar
from typing import Any, Self

from . import _core
from ._types import Progress

_SECONDS_BEFORE_BAR = 2.0

#: Set while a fold runs: the threads that it may use, and a check that raises once it should stop.
#: Models inside a fold show no bar of their own.
fold_share: ContextVar[tuple[int, Any] | None] = ContextVar("fold_share", default=None)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for here. As in scikit-learn, None is one."""
    count = _core.thread_count(int(n_jobs or 1))
    share = fold_share.get()
    return min(count, share[0]) if share else count


def _has_viewer() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    """A progress bar that costs nothing until the work has run long enough to need it."""

    def __init__(self, title: str, progress: Progress) -> None:
        self._title = title
        self._progress = progress if fold_share.get() is None else False
        self._started = time.monotonic()
        self._bar: Any = None

    def show(self, done: int, total: int) -> None:
        if self._bar is None:
            is_due = time.monotonic() - self._started >= _SECONDS_BEFORE_BAR
            if not (_has_viewer() and is_due if self._progress == "auto" else self._progress):
                return
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            keep = self._progress != "auto"
            self._bar = tqdm(
                desc=self._title, total=total, initial=done, bar_format=layout, leave=keep
            )
        if total != self._bar.total or done < self._bar.n:
            self._bar.reset(total)
        self._bar.update(min(done, total) - self._bar.n)

    def __enter__(self) -> Self:
        if self._progress is True:
            self.show(0, 1)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._bar is not None:
            if error_type is None and self._bar.total:
                self._bar.update(self._bar.total - self._bar.n)
            self._bar.close()


class Job(Bar):
    """Tells the core how many threads to use, and shows its progress."""

    def __init__(self, title: str, progress: Progress, n_jobs: int | None) -> None:
        super().__init__(title, progress)
        share = fold_share.get()
        #: The argument that every long function of the core takes.
        self.handle = (thread_count(n_jobs), share[1]) if share else (n_jobs or 1, self.show)

    @property
    def quiet_handle(self) -> tuple[int, Any]:
        """For a caller that counts the steps itself."""
        return self.handle if fold_share.get() else (self.handle[0], None)


def build_info() -> dict[str, Any]:
    """The version, the instruction set in use and those available, and the default threads."""
    simd, available = _core.instruction_sets()
    return {
        "version": _core.VERSION,
        "model_format": _core.FORMAT_VERSION,
        "simd": simd,
        "simd_available": available,
        "threads": thread_count(-1),
    }

"""Threads and progress bars for long work."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from .. import _core
from .._types import Progress

_SECONDS_BEFORE_BAR = 2.0


@dataclass(frozen=True)
class Share:
    """What one of several tasks that run side by side may use. Its models show no bar."""

    n_threads: int
    #: Raises once the task should stop. The core calls it with the steps done and in all.
    check: Callable[[int, int], None] | None = None
    #: The threads of all the tasks. The core works on these, so none idles while a task has work.
    pool: _core.Pool | None = None


def thread_count(n_jobs: int | None, share: Share | None = None) -> int:
    """The threads that `n_jobs` stands for here. As in scikit-learn, None is one."""
    count = _core.thread_count(int(n_jobs or 1))
    return min(count, share.n_threads) if share else count


def shared_pool(n_jobs: int | None, share: Share | None) -> _core.Pool | None:
    """The pool of the resampling that this is part of, if `n_jobs` allows all its threads."""
    pool = share.pool if share else None
    return pool if pool and (n_jobs == -1 or thread_count(n_jobs) >= pool.n_threads) else None


def _has_viewer() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    """A progress bar that costs nothing until the work has run long enough to need it."""

    def __init__(self, title: str, progress: Progress, share: Share | None = None) -> None:
        self._title = title
        self._progress = False if share else progress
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

    def __init__(
        self, title: str, progress: Progress, n_jobs: int | None, share: Share | None = None
    ) -> None:
        super().__init__(title, progress, share)
        threads: int | _core.Pool = n_jobs or 1
        if share:
            threads = shared_pool(n_jobs, share) or thread_count(n_jobs, share)
        #: For a caller that counts the steps itself.
        self.quiet_handle: tuple[Any, Any] = (threads, share.check if share else None)
        #: The argument that every long function of the core takes.
        self.handle: tuple[Any, Any] = self.quiet_handle if share else (threads, self.show)


def build_info() -> dict[str, Any]:
    """Facts about this installation, as a bug report needs them.

    Returns
    -------
    dict
        The `version`, the `model_format` that `save` writes, the instruction set in use (`simd`)
        and those that this processor has (`simd_available`), and the default number of `threads`.

    Examples
    --------
    >>> sorted(sw.build_info())
    ['model_format', 'simd', 'simd_available', 'threads', 'version']
    """
    simd, available = _core.instruction_sets()
    return {
        "version": _core.VERSION,
        "model_format": _core.FORMAT_VERSION,
        "simd": simd,
        "simd_available": available,
        "threads": thread_count(-1),
    }

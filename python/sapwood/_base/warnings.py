"""Collects the warnings of one thread's work, so that they can be given again somewhere else."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._input import warn_user


class Caught(NamedTuple):
    message: str
    category: type[Warning]
    #: The line of code that raised it, whichever line it was attributed to.
    origin: str


class _Recorder:
    """`warnings.catch_warnings` is not safe on several threads, so all threads share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lists: dict[int, list[list[Caught]]] = {}
        self._patches = contextlib.ExitStack()

    def start(self, caught: list[Caught]) -> None:
        with self._lock:
            if not self._lists:
                self._patch()
            self._lists.setdefault(threading.get_ident(), []).append(caught)

    def stop(self) -> None:
        with self._lock:
            own = self._lists[threading.get_ident()]
            own.pop()
            if not own:
                del self._lists[threading.get_ident()]
            if not self._lists:
                self._patches.close()

    def note(self, caught: Caught) -> bool:
        """Whether this thread is recording, and so has taken it."""
        if own := self._lists.get(threading.get_ident()):
            own[-1].append(caught)
        return bool(own)

    def _patch(self) -> None:
        self._patches.enter_context(warnings.catch_warnings())
        # Last, so that users' filters hold. Without it, a process shows each warning only once.
        warnings.simplefilter("always", append=True)
        show = warnings.showwarning

        def record(message: Warning | str, category: type[Warning], *place: Any) -> None:
            if not self.note(Caught(str(message), category, _origin())):
                show(message, category, *place)

        warnings.showwarning = record  # type: ignore[assignment]


def _origin() -> str:
    """For the function that shows a warning: where `warn` or `warn_user` was called."""
    frame = sys._getframe(2)
    machinery = ("warnings", "_py_warnings")
    while frame.f_back and (
        frame.f_globals.get("__name__") in machinery or frame.f_code is warn_user.__code__
    ):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


_recorder = _Recorder()


@contextlib.contextmanager
def recording() -> Iterator[list[Caught]]:
    """The warnings that this thread gives within the block, which are then not shown."""
    caught: list[Caught] = []
    _recorder.start(caught)
    try:
        yield caught
    finally:
        _recorder.stop()


def relay(caught: Caught) -> None:
    """Hands a warning on to an outer `recording`, or else gives it to the user."""
    if not _recorder.note(caught):
        warn_user(caught.message, caught.category)


def give_again(caught: Iterable[Caught], stacklevel: int = 2) -> None:
    """Gives each distinct warning once."""
    for message, category in dict.fromkeys(one[:2] for one in caught):
        warnings.warn(message, category, stacklevel=stacklevel + 1)

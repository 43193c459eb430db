"""Collects the warnings of one thread's work, so that they can be given again somewhere else."""

import contextlib
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Caught(NamedTuple):
    message: str
    category: type[Warning]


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

    def _patch(self) -> None:
        self._patches.enter_context(warnings.catch_warnings())
        # Last, so that users' filters hold. Without it, a process shows each warning only once.
        warnings.simplefilter("always", append=True)
        show = warnings.showwarning

        def record(message: Warning | str, category: type[Warning], *place: Any) -> None:
            if own := self._lists.get(threading.get_ident()):
                own[-1].append(Caught(str(message), category))
            else:
                show(message, category, *place)

        warnings.showwarning = record  # type: ignore[assignment]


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


def give_again(caught: Iterable[Caught], stacklevel: int = 2) -> None:
    """Gives each distinct warning once."""
    for message, category in dict.fromkeys(caught):
        warnings.warn(message, category, stacklevel=stacklevel + 1)

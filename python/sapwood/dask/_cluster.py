"""Runs tasks on a cluster as they would run here: with the same settings, and their warnings."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, Generic, TypeVar

from .._base.runtime import Bar
from .._base.warnings import Caught, give_again, recording

Result = TypeVar("Result")

ATTEMPTS = 4


class Remote(Generic[Result]):
    """A function for a worker. It runs under the caller's settings, and returns its warnings."""

    def __init__(self, function: Callable[..., Result]) -> None:
        self._function = function
        # Dask names its tasks by this.
        self.__name__ = getattr(function, "__name__", "task").strip("_")
        sklearn = sys.modules.get("sklearn")
        self._settings = sklearn.get_config() if sklearn else {}

    def __call__(self, *arguments: Any) -> tuple[Result, list[Caught]]:
        # If unpickling the arguments has not imported it, nothing here reads its settings.
        sklearn = sys.modules.get("sklearn")
        settings = sklearn.config_context(**self._settings) if sklearn else contextlib.nullcontext()
        with settings, recording() as caught:
            return self._function(*arguments), caught


def unpack(outcomes: Sequence[tuple[Result, list[Caught]]]) -> list[Result]:
    """The results of remote calls, whose warnings are given here."""
    give_again(warning for _, caught in outcomes for warning in caught)
    return [result for result, _ in outcomes]


def is_collection(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


@contextlib.contextmanager
def some_worker(client: Any) -> Iterator[None]:
    """Waits for a worker, and keeps one alive.

    An adaptive cluster starts a worker only for a task, and retires the last only if it holds no
    result.
    """
    future = client.submit(bool, pure=False)
    try:
        future.result()
        yield
    finally:
        future.release()


def worker_threads(client: Any) -> list[int]:
    """The threads of each worker."""
    return list(client.nthreads().values()) or [1]


def _send_to_all(client: Any, shared: Any) -> list[Any]:
    """A future of `shared`, and then those of the tasks that bring it to each worker.

    Dask's own broadcast never ends if a worker dies during it.
    """
    with some_worker(client):
        (sent,) = client.scatter([shared], hash=False)
    return [sent] + [
        client.submit(id, sent, workers=worker, allow_other_workers=True, pure=False)
        for worker in client.nthreads()
    ]


def map_shared(
    client: Any, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], bar: Bar
) -> list[Any]:
    """`function(shared, task)` for each task, in order. `shared` goes to each worker once."""
    from distributed import as_completed

    remote = Remote(function)
    outcomes: dict[int, Any] = {}
    # Dask reruns the tasks of a worker that dies, but not if it had the only copy of their input.
    for _ in range(ATTEMPTS):
        try:
            sent, *copies = _send_to_all(client, shared)
        except OSError:
            continue
        list(as_completed(copies, loop=client.loop))
        futures = {
            client.submit(remote, sent, task, pure=False): index
            for index, task in enumerate(tasks)
            if index not in outcomes
        }
        try:
            for future in as_completed(list(futures), loop=client.loop):
                try:
                    outcomes[futures[future]] = future.result()
                except CancelledError:
                    continue
                bar.show(len(outcomes), len(tasks))
        finally:
            client.cancel([sent, *copies, *futures])
        if len(outcomes) == len(tasks):
            return unpack([outcomes[index] for index in range(len(tasks))])
    raise RuntimeError(f"the cluster lost the data {ATTEMPTS} times: check its workers' memory")

"""Runs tasks that share one large input on a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from .._runtime import Bar

_ATTEMPTS = 4


def is_collection(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def worker_threads(client: Any) -> list[int]:
    """The threads of each worker, once there is one."""
    client.wait_for_workers(1)
    return list(client.nthreads().values())


def map_shared(
    client: Any, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], bar: Bar
) -> list[Any]:
    """`function(shared, task)` for each task, in order. `shared` goes to each worker once."""
    from distributed import as_completed

    results: dict[int, Any] = {}
    # Dask reruns the tasks of a worker that dies, but not if it had the only copy of their input.
    for _ in range(_ATTEMPTS):
        client.wait_for_workers(1)
        (sent,) = client.scatter([shared], broadcast=True, hash=False)
        futures = {
            client.submit(function, sent, task, pure=False): index
            for index, task in enumerate(tasks)
            if index not in results
        }
        try:
            for future in as_completed(list(futures), loop=client.loop):
                try:
                    results[futures[future]] = future.result()
                except CancelledError:
                    continue
                bar.show(len(results), len(tasks))
        finally:
            client.cancel([sent, *futures])
        if len(results) == len(tasks):
            return [results[index] for index in range(len(tasks))]
    raise RuntimeError(f"the cluster lost the data {_ATTEMPTS} times: check its workers' memory")

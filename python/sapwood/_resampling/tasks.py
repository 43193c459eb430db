"""Runs independent tasks on threads that share the cores, or on a Dask cluster, under one bar."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .. import _core
from .. import _parameters as p
from .._base.runtime import Bar, Share, shared_pool, thread_count
from .._base.warnings import Caught, recording
from .._types import Progress
from .once import warn_once

Result = TypeVar("Result")

#: What a task on a Dask worker may use.
_ONE_SLOT = Share(1)


class _Stopped(BaseException):
    """Ends a task once another has failed, or the user has pressed Ctrl-C."""


def _run_recorded(
    function: Callable[[Any, Any, Share], Result], shared: Any, task: Any, share: Share = _ONE_SLOT
) -> tuple[Result, list[Caught]]:
    with recording() as caught:
        return function(shared, task, share), caught


def run_tasks(
    function: Callable[[Any, Any, Share], Result],
    shared: Any,
    tasks: Sequence[Any],
    *,
    n_jobs: int | None,
    progress: Progress,
    client: Any,
    one_at_a_time: bool = False,
    outer: Share | None = None,
    owners: Sequence[str | None] = (),
) -> list[Result]:
    """`function(shared, task, share)` for each task, in order, all within the share `outer`.

    Each warning is given once at the end, or once for each of the tasks' `owners`, with its name.
    """
    n_threads = thread_count(p.checked("n_jobs", n_jobs, *p.N_JOBS), outer)
    recorded = functools.partial(_run_recorded, function)
    with Bar("Resampling", p.checked("progress", progress, *p.PROGRESS), outer) as bar:
        if client is None:
            n_workers = 1 if one_at_a_time else min(n_threads, len(tasks))
            run = functools.partial(recorded, shared)
            pool = shared_pool(n_jobs, outer) or _core.Pool(n_threads)
            share = Share(n_threads // n_workers, pool=pool)
            done = _on_threads(run, tasks, n_workers, share, bar, outer)
        else:
            from ..dask._cluster import map_shared

            done = map_shared(client, recorded, shared, tasks, bar)
    by_owner: dict[str | None, list[Caught]] = {}
    for (_, caught), owner in zip(done, owners or [None] * len(done), strict=True):
        by_owner.setdefault(owner, []).extend(caught)
    for owner, caught in by_owner.items():
        warn_once(caught, owner)
    return [result for result, _ in done]


def _on_threads(
    function: Callable[[Any, Share], Result],
    tasks: Sequence[Any],
    n_workers: int,
    share: Share,
    bar: Bar,
    outer: Share | None,
) -> list[Result]:
    from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

    stop = threading.Event()

    def check(*_: int) -> None:
        if stop.is_set():
            raise _Stopped
        if outer and outer.check:
            outer.check(0, 0)

    def run(task: Any) -> Result:
        check()
        return function(task, replace(share, check=check))

    threads_each = share.n_threads
    # Other libraries' pools: BLAS is limited for the process, and OpenMP for each thread.
    pools = (
        sys.modules["threadpoolctl"].ThreadpoolController()
        if n_workers > 1 and "threadpoolctl" in sys.modules
        else None
    )
    sklearn = sys.modules.get("sklearn")
    settings = sklearn.get_config() if sklearn else {}

    def start_worker() -> None:
        if pools:
            pools.limit(limits=threads_each, user_api="openmp")
        if sklearn:
            sklearn.set_config(**settings)

    with pools.limit(limits=threads_each, user_api="blas") if pools else contextlib.nullcontext():
        executor = ThreadPoolExecutor(n_workers, initializer=start_worker)
        try:
            futures = [executor.submit(run, task) for task in tasks]
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, 0.1, FIRST_EXCEPTION)
                bar.show(len(tasks) - len(waiting), len(tasks))
                if any(future.exception() for future in done):
                    next(
                        future for future in futures if future in done and future.exception()
                    ).result()
            return [future.result() for future in futures]
        finally:
            stop.set()
            executor.shutdown(wait=False, cancel_futures=True)

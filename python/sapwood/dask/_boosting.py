"""Fits a boosted model to rows that stay on the workers, with an actor for each share of them."""

import contextlib
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

from .. import _core
from .._base.runtime import Job
from .._models.boosting import Boosting
from . import _dealing, _reading
from ._cluster import ATTEMPTS, some_worker
from ._partitions import Partition
from ._share_actor import ShareActor

Result = TypeVar("Result")

#: The shares that report to one share. More would crowd its network, and fewer add steps.
_CHILDREN = 3
#: How often a wait looks for workers that have died.
_PATIENCE_SECONDS = 0.5


class _WorkerLostError(OSError):
    """A share's actor has died with its worker."""


def fit_boosting(model: Boosting, data: Partition, client: Any, n_shares: int | None) -> None:
    """`data` holds the whole collections."""
    if model.formula is not None:
        raise ValueError(
            "a booster's formula needs data in memory: pick and transform the columns in Dask"
        )
    params = model._core_params()
    if not isinstance(model.cv, int):
        params["cv"] = {"given": []}
    _core.boosting_check_for_shares(model._sized(params, 1))
    with model._job("Fitting") as job, some_worker(client):
        table = _reading.read(model, data, client)
        n_rows, note = sum(table.sizes), table.note
        n_shares = min(n_shares or len(client.nthreads()), max(n_rows // _core.SHARE_STEP, 1))
        if model.n_estimators == "auto":
            shares = _dealing.by_group(table, n_shares, client, joins_copies=True)
        else:
            shares = _dealing.in_order(table, n_shares, client)
        # The workers can now drop each partition once it has been dealt.
        del table
        note["training"] = {"target": model._target_name(data.y), "rows": n_rows}
        model._keep(_fit_until_done(model._sized(params, n_rows), shares, client, job), note)


def _fit_until_done(
    params: dict[str, Any], shares: list[Any], client: Any, job: Job
) -> _core.Model:
    """Dask makes a lost share again, and the fit then starts afresh, to the same bits."""
    for _ in range(ATTEMPTS):
        with some_worker(client), contextlib.closing(_Attempt(client)) as attempt:
            try:
                return attempt.fit(params, shares, job)
            except Exception as error:
                if not isinstance(error, OSError) and attempt.has_all_workers():
                    raise
    raise RuntimeError(f"the cluster lost a worker in {ATTEMPTS} attempts: check their memory")


class _Attempt:
    """One fit on the workers that are there at its start."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: dict[str, int] = client.nthreads()
        self._used: set[str] = set()
        self._futures: list[Any] = []
        self._actors: list[Any] = []

    def fit(self, params: dict[str, Any], shares: list[Any], job: Job) -> _core.Model:
        self._start(params, shares, range(len(shares)))
        self._actors = [self._wait(future.result) for future in self._futures]
        while isinstance(found := self._wait(self._actors[-1].advance().result), tuple):
            job.show(*found)
        model: _core.Model = found
        return model

    def _start(self, params: dict[str, Any], shares: list[Any], indices: range) -> Any:
        """The future actor of the first of some shares, to which the others report."""
        own, others = indices[0], indices[1:]
        edges = sorted({len(others) * child // _CHILDREN for child in range(_CHILDREN + 1)})
        children = [self._start(params, shares, others[low:high]) for low, high in pairwise(edges)]
        if not self._threads:
            raise _WorkerLostError
        worker = sorted(self._threads)[own % len(self._threads)]
        self._used.add(worker)
        arguments = params, shares[own], own, children, self._threads[worker]
        self._futures.append(
            self._client.submit(ShareActor, *arguments, actor=True, workers=worker, pure=False)
        )
        return self._futures[-1]

    def _wait(self, result: Callable[..., Result]) -> Result:
        """Calls to a dead worker's actor may never return, so this watches the workers too."""
        while self.has_all_workers():
            with contextlib.suppress(TimeoutError):
                return result(timeout=_PATIENCE_SECONDS)
        raise _WorkerLostError

    def has_all_workers(self) -> bool:
        return self._used <= set(self._client.nthreads())

    def close(self) -> None:
        for actor in self._actors:
            # That of a lost worker refuses the call.
            with contextlib.suppress(RuntimeError):
                actor.close()
        self._client.cancel(self._futures)

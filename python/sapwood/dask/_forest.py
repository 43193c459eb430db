"""Fits one forest on many workers."""

from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._base.runtime import Job
from .._input.column import ONE_THREAD
from .._models.forest import Forest
from .._types import Data, Vector
from . import _partitions, _shares
from ._cluster import is_collection, map_shared, worker_threads

AnyForest = TypeVar("AnyForest", bound=Forest)


#: Each task ranks the columns again, but an adaptive cluster grows only if tasks are waiting.
_MAX_TREES_IN_TASK = 50


def fit_forest(
    forest: AnyForest,
    X: Data,
    y: Vector,
    sample_weight: Vector,
    client: Any,
    shuffle: bool,
    n_shares: int | None,
) -> AnyForest:
    params = forest._core_params()

    with forest._job("Fitting") as job:
        if is_collection(X):
            data = (X, y, sample_weight)
            model, note = _fit_on_shares(forest, params, data, client, shuffle, n_shares, job)
            return forest._adopt(model, note)
        training, note = forest._training(X, y, sample_weight)
        params = forest._sized(params, training.n_live_rows)
        # A trial with no trees finds bad parameters and data before anything is sent.
        _core.forest_grow_shard(params, training, 0, 0, job.quiet_handle)
        n_trees = params["n_estimators"]
        n_tasks = max(2 * sum(worker_threads(client)), n_trees // _MAX_TREES_IN_TASK)
        shards = map_shared(client, _grow_shard, (params, training), _ranges(n_trees, n_tasks), job)
        return forest._adopt(_core.forest_join_shards(params, training, shards, job.handle), note)


def _ranges(total: int, n_parts: int) -> list[range]:
    n_parts = min(n_parts, total)
    return [
        range(*ends) for ends in pairwise(total * part // n_parts for part in range(n_parts + 1))
    ]


def _grow_shard(shared: tuple[dict[str, Any], Any], trees: range) -> bytes:
    return _core.forest_grow_shard(*shared, trees.start, trees.stop, ONE_THREAD)


def _fit_on_shares(
    forest: Forest,
    params: dict[str, Any],
    data: tuple[Any, Any, Any],
    client: Any,
    shuffle: bool,
    n_shares: int | None,
    job: Job,
) -> tuple[_core.Model, dict[str, Any]]:
    from dask import delayed
    from distributed import as_completed

    if params["quantiles"]:
        raise ValueError(
            "quantiles=True keeps every training target in the forest, so it needs data in memory"
        )
    if forest.formula is not None:
        raise ValueError(
            "a forest's formula needs data in memory: pick and transform the columns in Dask"
        )
    host = forest._host_params()
    partitions = _partitions.persist(*data, client)
    survey = _shares.agree(
        partitions, host["categorical_features"], forest._is_classifier(), client
    )
    n_shares = min(
        n_shares or _shares.enough_shares(survey, client), params["n_estimators"], survey.n_rows
    )
    shares = _shares.deal(partitions, survey, n_shares, params["random_state"] if shuffle else None)
    params = forest._sized(params, survey.n_rows // len(shares))
    n_threads = max(worker_threads(client))
    parts: list[Any] = []
    for share, trees in zip(shares, _ranges(params["n_estimators"], len(shares)), strict=True):
        for some in _ranges(len(trees), n_threads):
            seed = int(np.random.default_rng([params["random_state"], len(parts)]).integers(2**62))
            own = params | {"n_estimators": len(some), "random_state": seed, "oob_score": False}
            parts.append(delayed(_fit_part)(own, share))
    futures = client.compute(parts)
    # The workers can now drop each partition once it has been dealt.
    for partition in partitions:
        partition.release()
    try:
        for n_done, _ in enumerate(as_completed(futures, loop=client.loop), 1):
            job.show(n_done, len(futures))
        model = _core.forest_pool(client.gather(futures))
    finally:
        client.cancel(futures)
    # The parts have seeds and settings of their own, so the note keeps the user's.
    asked = {name: params[name] for name in ("random_state", "oob_score")}
    return model, {"params": asked | host, "label_type": survey.label_type}


def _fit_part(params: dict[str, Any], share: Any) -> _core.Model:
    return _core.fit("Forest", params, share, ONE_THREAD)

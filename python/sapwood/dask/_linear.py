"""Fits a linear model to rows that stay on the workers.

Every share of the rows runs the core's own fit, a sum at a time. Each run is a plain task, so Dask
repeats any that a worker loses.
"""

from typing import Any, NamedTuple

from .. import _core, _input
from .._base.runtime import Job
from .._input.column import ONE_THREAD
from .._models.linear_model import LinearModel
from . import _dealing, _reading, _shares
from ._partitions import Partition


def fit_linear(model: LinearModel, data: Partition, client: Any, n_shares: int | None) -> None:
    """`data` holds the whole collections."""
    params = model._core_params()
    with model._job("Fitting") as job:
        table = _reading.read(model, data, client)
        params = model._for_classes(params, lambda: table.order) | table.roles
        n_shares = n_shares or _shares.enough_shares(table.survey, client)
        shares = _dealing.by_group(table, n_shares, client, joins_copies=False)
        fit = _Fit(model._kind, params, sum(table.sizes))
        model._keep(_run(fit, shares, client, job), table.note)


def _run(fit: "_Fit", shares: list[Any], client: Any, job: Job) -> _core.Model:
    from distributed import wait

    sums: list[Any] = []
    while True:
        # A copy of the list, since Dask may need these very arguments again.
        parts = [
            client.submit(fit.step, share, index, [*sums], [], pure=False)
            for index, share in enumerate(shares)
        ]
        sums.append(client.submit(fit.step, shares[0], 0, [*sums], parts, pure=False))
        wait(sums[-1])
        if sums[-1].type is not bytes:
            model: _core.Model = sums[-1].result()
            return model
        # How many there will be is not known.
        job.show(len(sums), len(sums) + 10)


class _Fit(NamedTuple):
    kind: str
    params: dict[str, Any]
    n_rows: int

    def step(
        self, share: _input.Training, index: int, sums: list[bytes], parts: list[Any]
    ) -> bytes | _core.Model:
        """The share's part of the next sum; or given the `parts`, that sum; or else the model."""
        if parts and isinstance(parts[0], _core.Model):
            return parts[0]
        at = (index, self.n_rows, sums, parts)
        return _core.linear_fit_share(self.kind, self.params, share, at, ONE_THREAD)

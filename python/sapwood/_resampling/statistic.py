"""The bootstrap distribution of any statistic."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .. import _input
from .. import _parameters as p
from .._report import Report, count
from .._runtime import Bar
from .._splitters import generator
from .._table import Table
from .._types import Floats, Indices, Progress, Seed

#: Row numbers held at once, which bounds the memory.
_BATCH_CELLS = 1 << 21
#: With more rows, the jackknife leaves out this many random blocks instead of single rows.
_MOST_JACKKNIFE = 1000


class _Statistic:
    """A statistic of resampled rows, computed for a whole batch at once if it takes an `axis`."""

    def __init__(self, data: Any, function: Callable[..., Any]) -> None:
        parts = data if isinstance(data, tuple) else (data,)
        self._parts = [
            np.asarray(part) if isinstance(part, list | tuple | range) else part for part in parts
        ]
        self._function = function
        sizes = {_input.count_rows(part) for part in self._parts}
        if len(sizes) != 1 or min(sizes) < 2:
            raise ValueError(
                "the bootstrap needs at least two rows, and as many in each paired array"
            )
        self.n_rows = sizes.pop()
        self.estimate: Floats = np.asarray(function(*self._parts), dtype=np.float64)
        if self.estimate.ndim > 1:
            raise ValueError(
                f"the statistic must be a number or a vector, not of shape {self.estimate.shape}"
            )
        self._vectors = self._as_vectors()

    def _as_vectors(self) -> list[Any] | None:
        if not all(np.ndim(part) == 1 for part in self._parts) or self.estimate.ndim:
            return None
        vectors = [np.asarray(part) for part in self._parts]
        try:
            if "axis" not in inspect.signature(self._function).parameters:
                return None
            twice = self._function(*(np.stack([vector] * 2) for vector in vectors), axis=-1)
        except (TypeError, ValueError):
            return None
        # It must mean by `axis` what NumPy does, and treat an array as it treats the data's own
        # type.
        return (
            vectors
            if np.shape(twice) == (2,) and np.allclose(twice, self.estimate, 1e-9, 0)
            else None
        )

    def of(self, batch: Indices) -> Floats:
        """The statistic of each row of row numbers."""
        if self._vectors is not None:
            return np.asarray(
                self._function(*(vector[batch] for vector in self._vectors), axis=-1), np.float64
            )
        return np.array(
            [
                self._function(*(_input.take_rows(part, rows) for part in self._parts))
                for rows in batch
            ],
            np.float64,
        )

    def batch_sizes(self, total: int) -> Iterator[range]:
        size = min(max(_BATCH_CELLS // self.n_rows, 1), 256)
        return (range(start, min(start + size, total)) for start in range(0, total, size))


class Bootstrap:
    """What `bootstrap` returns: `estimate`, `replicates`, `std_error`, `bias` and `interval()`."""

    def __init__(self, statistic: _Statistic, replicates: Floats) -> None:
        self._statistic = statistic
        self.estimate: Any = statistic.estimate[()]
        self.replicates = replicates
        self.std_error: Any = replicates.std(axis=0, ddof=1)
        self.bias: Any = replicates.mean(axis=0) - self.estimate

    def interval(
        self, method: Literal["percentile", "normal", "bca"] = "percentile", level: float = 0.95
    ) -> Floats:
        """The lower and upper limits; for a vector, a row for each element.

        As in R's boot, the normal interval is centred on the estimate less its bias.
        """
        from scipy import special

        p.checked("method", method, p.one_of("percentile", "normal", "bca"))
        tails = np.array([-0.5, 0.5]) * p.checked("level", level, p.LEVEL) + 0.5
        z, columns = special.ndtri(tails), self.replicates.reshape(len(self.replicates), -1).T
        if method == "normal":
            limits = np.reshape(self.estimate - self.bias, (-1, 1)) + np.outer(self.std_error, z)
        elif method == "percentile":
            limits = np.quantile(columns, tails, axis=1).T
        else:
            estimates = np.reshape(self.estimate, (-1, 1))
            below = ((columns < estimates).mean(axis=1) + (columns <= estimates).mean(axis=1)) / 2
            bias = special.ndtri(
                np.clip(below, 0.5 / columns.shape[1], 1 - 0.5 / columns.shape[1])
            )[:, None]
            levels = special.ndtr(
                bias + (bias + z) / (1 - self._acceleration[:, None] * (bias + z))
            )
            limits = np.array(
                [np.quantile(column, own) for column, own in zip(columns, levels, strict=True)]
            )
        return np.reshape(limits, (*np.shape(self.estimate), 2))

    @cached_property
    def _acceleration(self) -> Floats:
        statistic = self._statistic
        blocks = np.random.default_rng(0).permutation(statistic.n_rows) % _MOST_JACKKNIFE
        values = np.concatenate(
            [
                statistic.of(np.flatnonzero(blocks != block)[None])
                for block in range(blocks.max() + 1)
            ]
        )
        gaps = (values.mean(axis=0) - values).reshape(len(values), -1)
        gaps = gaps / np.maximum(abs(gaps).max(axis=0), np.finfo(np.float64).tiny)
        return np.asarray((gaps**3).sum(axis=0) / (6 * np.maximum((gaps**2).sum(axis=0), 1) ** 1.5))

    def summary(self) -> Report:
        """The estimate, its bias and standard error, and the 95% percentile interval."""
        low, high = self.interval().reshape(-1, 2).T
        columns = {
            "estimate": self.estimate,
            "bias": self.bias,
            "std_error": self.std_error,
            "low_95": low,
            "high_95": high,
        }
        return Report.of(
            f"Bootstrap of {count(len(self.replicates), 'resample')}",
            Table({name: np.ravel(values) for name, values in columns.items()}),
        )

    def __repr__(self) -> str:
        return str(self.summary())


def bootstrap(
    data: Any,
    statistic: Callable[..., Any],
    *,
    n_resamples: int = 2000,
    random_state: Seed = None,
    progress: Progress = "auto",
) -> Bootstrap:
    """Resamples the rows of `data` with replacement, and computes `statistic` on each resample.

    `data` is an array, a frame, or a tuple of paired ones, which `statistic` takes as arguments. It
    returns a number or a vector. One that takes an `axis`, as NumPy's do, is computed in batches.
    """
    n_resamples, rng = p.checked("n_resamples", n_resamples, p.integer(2)), generator(random_state)
    computed = _Statistic(data, statistic)
    replicates = np.empty((n_resamples, *computed.estimate.shape))
    with Bar("Resampling", p.checked("progress", progress, *p.PROGRESS)) as bar:
        for batch in computed.batch_sizes(n_resamples):
            replicates[batch] = computed.of(
                rng.integers(computed.n_rows, size=(len(batch), computed.n_rows))
            )
            bar.show(batch.stop, n_resamples)
    if n_undefined := int(np.isnan(replicates).reshape(n_resamples, -1).any(axis=1).sum()):
        raise ValueError(
            f"the statistic is NaN on {n_undefined} of {n_resamples} resamples: make it handle "
            "gaps and ties"
        )
    return Bootstrap(computed, replicates)

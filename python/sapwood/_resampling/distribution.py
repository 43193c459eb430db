"""The bootstrap distribution of any statistic."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .. import _input
from .. import _parameters as p
from .._base.runtime import Bar
from .._reports.report import Report, count
from .._reports.table import Table
from .._splitters import generator, read_units
from .._types import Floats, Indices, Progress, Seed, Vector
from .once import warning_once
from .statistic import Statistic

#: Row numbers held at once, which bounds the memory.
_BATCH_CELLS = 1 << 21
_MAX_BATCH = 256
#: With more rows or groups, the jackknife leaves out this many random blocks of them.
_MAX_JACKKNIFE = 1000
#: Values of a statistic are tied if they differ by less than these shares of their size and their
#: range. Rounding must not decide, or a change of units would change an interval.
_TIE_SHARE_OF_SIZE = 1e-14
_TIE_SHARE_OF_RANGE = 1e-10


class Bootstrap:
    """What `bootstrap` returns."""

    def __init__(self, statistic: Statistic, units: Indices, replicates: Floats) -> None:
        self._statistic = statistic
        self._units = units
        self.names = statistic.names
        self.estimate: Any = statistic.estimate[()]
        self.replicates = replicates
        with np.errstate(invalid="ignore"):
            spread = replicates.std(axis=0, ddof=1)
            self.bias: Any = replicates.mean(axis=0) - self.estimate
        self.std_error: Any = np.where(np.isinf(replicates).any(axis=0), np.inf, spread)[()]

    def interval(
        self, method: Literal["percentile", "normal", "bca"] = "percentile", level: float = 0.95
    ) -> Floats:
        """The lower and upper limits; for a vector, a row for each element.

        Parameters
        ----------
        method : {"percentile", "normal", "bca"}, default "percentile"
            As in R's boot, the normal interval is centred on the estimate less its bias. BCa
            corrects the percentiles for bias and skewness.
        level : float, default 0.95
            The chance that the interval holds the true value.
        """
        from scipy import special

        p.checked("method", method, p.one_of("percentile", "normal", "bca"))
        tails = np.array([-0.5, 0.5]) * p.checked("level", level, p.LEVEL) + 0.5
        z = special.ndtri(tails)
        columns = self.replicates.reshape(len(self.replicates), -1).T
        limits = []
        for element, values in enumerate(columns):
            estimate = np.ravel(self.estimate)[element]
            error = np.ravel(self.std_error)[element]
            if method == "normal":
                centre = 2 * estimate - values.mean() if np.isfinite(error) else 0.0
                limits.append(centre + z * error)
            elif method == "percentile":
                limits.append(_quantiles(values, tails))
            else:
                bias = special.ndtri(_share_below(values, estimate))
                # Past the pole of the formula, the limit is the most extreme replicate.
                stretch = np.maximum(1 - self._accelerations[element] * (bias + z), 1e-3)
                limits.append(_quantiles(values, special.ndtr(bias + (bias + z) / stretch)))
        return np.reshape(limits, (*np.shape(self.estimate), 2))

    @cached_property
    def _accelerations(self) -> list[float]:
        n_units = self._units.max() + 1
        blocks = (np.random.default_rng(0).permutation(n_units) % _MAX_JACKKNIFE)[self._units]
        kept = (np.flatnonzero(blocks != block) for block in range(blocks.max() + 1))
        values = np.concatenate([self._statistic.of_each(rows[None]) for rows in kept])
        columns = self.replicates.reshape(len(self.replicates), -1).T
        pairs = zip(values.reshape(len(values), -1).T, columns, strict=True)
        return [_acceleration(own, _tie_width(replicates)) for own, replicates in pairs]

    def summary(self) -> Report:
        """The estimate, its bias and standard error, and the 95% percentile interval."""
        low, high = self.interval().reshape(-1, 2).T
        columns = {
            "estimate": np.ravel(self.estimate),
            "bias": np.ravel(self.bias),
            "std_error": np.ravel(self.std_error),
            "low_95": low,
            "high_95": high,
        }
        n_units = int(self._units.max()) + 1
        drawn = f" of {count(n_units, 'group')}" if n_units < len(self._units) else ""
        return Report.of(
            f"Bootstrap of {count(len(self.replicates), 'resample')}{drawn}",
            Table(columns if self.names is None else {"name": self.names, **columns}),
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _quantiles(values: Floats, levels: Floats) -> Floats:
    """NumPy's, except that between a number and an infinity it gives the infinity."""
    low = np.quantile(values, levels, method="lower")
    high = np.quantile(values, levels, method="higher")
    with np.errstate(invalid="ignore"):
        between = low + (high - low) * (levels * (len(values) - 1) % 1)
    return np.where(np.isinf(high), high, np.where(np.isinf(low), low, between))


def _tie_width(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0
    # The middle of the replicates, so that a few huge ones do not tie the rest.
    low, high = np.quantile(finite, [0.05, 0.95])
    return float(_TIE_SHARE_OF_SIZE * max(abs(low), abs(high)) + _TIE_SHARE_OF_RANGE * (high - low))


def _share_below(values: Floats, estimate: float) -> float:
    """A tie counts as half. It is never 0 or 1."""
    width = _tie_width(values)
    share = (np.mean(values < estimate - width) + np.mean(values <= estimate + width)) / 2
    return float(np.clip(share, 0.5 / len(values), 1 - 0.5 / len(values)))


def _acceleration(jackknife: Floats, tie_width: float) -> float:
    if not np.isfinite(jackknife).all() or np.ptp(jackknife) <= tie_width:
        return 0.0
    gaps = (jackknife.mean() - jackknife) / np.ptp(jackknife)
    return float(np.sum(gaps**3) / (6 * np.sum(gaps**2) ** 1.5))


@warning_once
def bootstrap(
    data: Any,
    statistic: Callable[..., Any],
    *,
    n_resamples: int = 2000,
    groups: Vector = None,
    random_state: Seed = None,
    progress: Progress = "auto",
) -> Bootstrap:
    """Resamples the rows of `data` with replacement, and computes `statistic` on each resample.

    Parameters
    ----------
    data : vector, table or tuple
        A tuple holds paired vectors or tables, which `statistic` takes as separate arguments.
    statistic : function
        It returns a number or a vector. The names of a dict, a named tuple, a pandas Series or a
        model's `coefficients_` are kept, and pair the elements between resamples. A function that
        takes an `axis`, as NumPy's do, is computed in batches.
    n_resamples : int, default 2000
        The number of resamples.
    groups : vector, optional
        The group of each row, such as its subject. Whole groups are then drawn. Intervals are too
        narrow with under about 30 groups, as they are with so few rows.
    random_state, progress

    Returns
    -------
    Bootstrap
        It has `estimate`, `replicates`, `std_error`, `bias`, `names` (a list, or None),
        `interval(method, level)` and `summary()`.

    Examples
    --------
    >>> X, _ = sw.datasets.load_heights()
    >>> sw.bootstrap(X["height"], np.mean, random_state=1).interval().round()
    array([68., 69.])
    >>> sw.bootstrap(X, lambda rows: {"sd": rows["height"].std()}, n_resamples=200).names
    ['sd']
    """
    n_resamples = p.checked("n_resamples", n_resamples, p.integer(2))
    rng = generator(random_state)
    parts = data if isinstance(data, tuple) else (data,)
    _input.check_alignment(**{f"data[{at}]": part for at, part in enumerate(parts)}, groups=groups)
    computed = Statistic(parts, statistic)
    n_rows = computed.n_rows
    units = read_units(groups, n_rows)
    if units.max() == 0:
        raise ValueError("the bootstrap needs at least two groups")
    replicates = np.empty((n_resamples, *computed.estimate.shape))
    size = min(max(_BATCH_CELLS // n_rows, 1), _MAX_BATCH) if groups is None else 1
    with Bar("Resampling", p.checked("progress", progress, *p.PROGRESS)) as bar:
        for start in range(0, n_resamples, size):
            stop = min(start + size, n_resamples)
            if groups is None:
                batch = rng.integers(n_rows, size=(stop - start, n_rows))
            else:
                batch = _draw_groups(units, rng)[None]
            replicates[start:stop] = computed.of_each(batch)
            bar.show(stop, n_resamples)
    if n_undefined := int(np.isnan(replicates).reshape(n_resamples, -1).any(axis=1).sum()):
        raise ValueError(
            f"the statistic is NaN on {n_undefined} of {n_resamples} resamples: make it handle "
            "missing values and ties"
        )
    return Bootstrap(computed, units, replicates)


def _draw_groups(units: Indices, rng: "np.random.Generator") -> Indices:
    n_units = units.max() + 1
    counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
    return np.repeat(np.arange(len(units)), counts[units])

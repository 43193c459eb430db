"""Actual against expected, from the lowest predictions to the highest."""

import numpy as np

from .. import _input
from .. import _parameters as p
from .._reports.table import Table
from .._types import Array, Floats, Label, Vector
from ._bins import rising_bins
from ._common import ratio, weights_for
from ._scored import Scored


def lift_table(
    y_true: Vector,
    y_pred: Vector,
    *,
    n_bins: int = 10,
    exposure: Vector = None,
    positive: Label | None = None,
    sample_weight: Vector = None,
) -> Table:
    """The observed against the predicted mean, in bins of rising prediction. Use held-out rows.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The predicted amounts; or for classes, the positive one's probability or a column for each.
    n_bins : int, default 10
        The number of bins, of equal weight or exposure. Equal predictions share one.
    exposure : vector, optional
        Each row's exposure, if `y_true` and `y_pred` are totals over it. The rows are then ranked
        by their predicted rate, and the means are for one unit of exposure.
    positive, sample_weight

    Returns
    -------
    Table
        For each `bin`: its `weight`, which is its rows, weight or exposure; the mean `predicted`
        and `observed` values; their `ratio`, actual over expected; and the `lift`, which is the
        observed mean over that of all rows.

    Examples
    --------
    >>> sw.metrics.lift_table([0, 1, 1, 6], [0.5, 0.5, 3, 4], n_bins=2)
    bin  weight  predicted  observed  ratio  lift
      1       2        0.5       0.5      1  0.25
      2       2        3.5       3.5      1  1.75
    """
    n_bins = p.checked("n_bins", n_bins, p.integer(1))
    _input.check_alignment(
        y_true=y_true, y_pred=y_pred, exposure=exposure, sample_weight=sample_weight
    )
    truth, guess = _read(y_true, y_pred, positive)
    weights = weights_for(sample_weight, len(truth), len(guess))
    kept = weights > 0
    spans = np.ones(len(truth)) if exposure is None else _read_exposure(exposure, kept)
    truth, guess, weights, spans = truth[kept], guess[kept], weights[kept], spans[kept]
    # Rows of one tariff have one rate, which dividing by their exposures gives only nearly.
    rates = guess if exposure is None else _rounded(guess / spans)
    bins = rising_bins(rates, weights * spans, n_bins, "quantile")
    sizes, expected, actual = (
        np.array([(weights[rows] * values[rows]).sum() for rows in bins])
        for values in (spans, guess, truth)
    )
    is_count = sample_weight is None and exposure is None
    return Table(
        {
            "bin": np.arange(1, len(bins) + 1),
            "weight": sizes.astype(np.int64) if is_count else sizes,
            "predicted": expected / sizes,
            "observed": actual / sizes,
            "ratio": ratio(actual, expected),
            "lift": ratio(actual / sizes, actual.sum() / sizes.sum()),
        }
    )


def _read(y_true: Vector, y_pred: Vector, positive: Label | None) -> tuple[Floats, Floats]:
    """For classes, 1 for the positive one and its probability."""
    has_columns = isinstance(y_pred, dict) or np.shape(y_pred)[1:] > (1,)
    if positive is None and not has_columns:
        try:
            truth = _input.read_values(y_true, "y_true")
        except _input.CellError:
            raise
        except ValueError as error:
            raise ValueError(f"{error}; for classes, name one with positive=") from None
        return truth, _input.read_values(y_pred, "y_pred")
    data = Scored.read(y_true, y_pred, None, None)
    data.check_range()
    is_positive, chances, _ = data.binary(positive)
    return is_positive.astype(np.float64), chances


def _read_exposure(exposure: Vector, kept: Array) -> Floats:
    spans = _input.read_values(exposure, "exposure")
    if len(spans) != len(kept):
        raise ValueError(f"y_true has {len(kept)} rows, but exposure has {len(spans)}")
    if (least := spans[kept].min()) <= 0:
        raise ValueError(f"exposure must be positive, but it has {least:g}")
    return spans


def _rounded(values: Floats) -> Floats:
    """To about 11 digits."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fractions, 11), exponents))

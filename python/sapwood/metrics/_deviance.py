"""Deviances: the losses of counts and amounts whose variance is a power of their mean."""

from functools import partial

import numpy as np

from .. import _parameters as p
from .._types import Floats, Vector
from ._common import Undefined
from ._regression import Amounts, mse

_POWER = p.Form(
    "0 or a number of at least 1",
    lambda value: p.real(0).accepts(value) and (value == 0 or value >= 1),
    float,
)
#: Keeps the logarithm of a zero count finite. It is then multiplied by that zero.
_TINY = np.finfo(np.float64).tiny


class ImpossibleMean(Undefined, ValueError):
    """An error for a caller; in resampling, a fold with no score, since other models have one."""


def poisson_deviance(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean Poisson deviance, for counts. A prediction may be 0 only where the count is.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.poisson_deviance([2, 0, 1, 4], [0.5, 0.5, 2, 2])
    1.426...
    """
    return tweedie_deviance(y_true, y_pred, power=1, sample_weight=sample_weight)


def gamma_deviance(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean gamma deviance, for positive amounts. It measures relative errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.gamma_deviance([2, 0.5, 1, 4], [0.5, 0.5, 2, 2])
    1.056...
    """
    return tweedie_deviance(y_true, y_pred, power=2, sample_weight=sample_weight)


def tweedie_deviance(
    y_true: Vector, y_pred: Vector, *, power: float = 1.5, sample_weight: Vector = None
) -> float:
    """The mean Tweedie deviance, for amounts that are often zero, such as insurance claims.

    Parameters
    ----------
    y_true, y_pred
    power : float, default 1.5
        The variance is proportional to this power of the mean. 0 gives the squared error, 1 the
        Poisson deviance and 2 the gamma deviance. From 2 up, the truth must be positive.
    sample_weight

    Examples
    --------
    >>> sw.metrics.tweedie_deviance([2, 0, 1, 4], [0.5, 0.5, 2, 2])
    1.778...
    """
    power = p.checked("power", power, _POWER)
    if power == 0:
        return mse(y_true, y_pred, sample_weight=sample_weight)
    rows = Amounts.read(y_true, y_pred, sample_weight)
    truth, guess = rows.truth, rows.guess
    if (least := truth.min()) < 0 or (least == 0 and power >= 2):
        needed = "positive" if power >= 2 else "at least 0"
        raise ValueError(f"for this deviance y_true must be {needed}, but it has {least:g}")
    if guess.min() <= 0:
        is_exact = (guess == 0) & (truth == 0)
        if (least := guess[~is_exact].min(initial=1)) <= 0:
            raise ImpossibleMean(f"a deviance needs positive predictions, but one is {least:g}")
        # Any equal pair has no deviance.
        rows = rows._replace(truth=truth + is_exact, guess=guess + is_exact)
    return max(2 * rows.mean(partial(_half_deviances, power=power)), 0.0)


def _half_deviances(truth: Floats, guess: Floats, power: float) -> Floats:
    """Written in the ratio of the two, so that only one factor depends on their units."""
    ratio = truth / guess
    if power == 1:
        return np.asarray(truth * np.log(np.maximum(ratio, _TINY)) - truth + guess)
    if power == 2:
        return np.asarray(ratio - 1 - np.log(ratio))
    rise = 2 - power
    return np.asarray(guess**rise * (ratio**rise - rise * ratio + (rise - 1)) / (rise * (rise - 1)))

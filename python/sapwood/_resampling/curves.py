"""Fits the curve that turns a class's probability into a calibrated one. The core applies it."""

from typing import Any, NamedTuple

import numpy as np

from .._models.logistic import LogisticRegression
from .._types import Array, Floats, Indices

#: The sigmoid is fitted to the log odds after one of these is added to both sides: whichever fits
#: best. A small one suits a logistic model; a large one keeps a forest's exact zeros from ruling.
_FLOORS = (1e-30, 1e-8, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
#: Log odds whose probability is 0 to within 1e-300.
_NEVER = -700.0


class _Rows(NamedTuple):
    """One class against the rest."""

    is_own: Array
    chances: Floats
    #: The sum of the other classes' probabilities, which keeps the digits that 1 - p loses.
    others: Floats
    weights: Floats

    @property
    def prior_weight(self) -> float:
        """That of an imagined row: a real one's of the lighter side, so that it sways neither."""
        sides = (self.weights[self.is_own], self.weights[~self.is_own])
        return float(min(side.mean() for side in sides if len(side)))


def fit_curves(
    method: str, truth: Indices, chances: Floats, weights: Floats
) -> list[dict[str, Any]]:
    """From held-out rows of positive weight: a curve for each class, or for the second of two."""
    n_classes = chances.shape[1]
    fit = _sigmoid if method == "sigmoid" else _isotonic
    weights = weights / weights.max()
    totals = chances.sum(axis=1)
    curves = []
    for position in range(1 if n_classes == 2 else 0, n_classes):
        own = chances[:, position]
        others = totals - own
        is_major = own > others
        others[is_major] = np.delete(chances[is_major], position, axis=1).sum(axis=1)
        curves.append({method: fit(_Rows(truth == position, own, others, weights))})
    return curves


def _sigmoid(rows: _Rows) -> dict[str, float]:
    """Platt's, whose targets stop short of 0 and 1 so that separated classes have a finite fit."""
    from scipy import special

    if not rows.is_own.any():
        return {"slope": 0.0, "intercept": _NEVER, "floor": 1.0}
    prior = rows.prior_weight
    own_weight = rows.weights[rows.is_own].sum()
    other_weight = rows.weights[~rows.is_own].sum()
    high = (own_weight + prior) / (own_weight + 2 * prior)
    targets = np.where(rows.is_own, high, prior / (other_weight + 2 * prior))
    # Each row stands twice, as a hit and as a miss.
    outcomes = np.repeat([1, 0], len(targets))
    weights = np.concatenate([rows.weights * targets, rows.weights * (1 - targets)])

    def fitted(floor: float) -> tuple[float, dict[str, float]]:
        scores = np.tile(np.log((rows.chances + floor) / (rows.others + floor)), 2)
        slope = 0.0
        intercept = float(special.logit(np.average(outcomes, weights=weights)))
        # A slope below zero would turn the model on its head for what is only chance.
        if np.ptp(scores) > 0 and np.cov(scores, outcomes, aweights=weights)[0, 1] > 0:
            line = LogisticRegression(progress=False, n_jobs=1)
            line.fit(scores[:, None], outcomes, weights)
            slope = float(line.coef_[0, 0])
            intercept = float(line.intercept_[0])
        loss = weights @ np.logaddexp(0, (1 - 2 * outcomes) * (slope * scores + intercept))
        return float(loss), {"slope": slope, "intercept": intercept, "floor": floor}

    return min(map(fitted, _FLOORS), key=lambda fit: fit[0])[1]


def _isotonic(rows: _Rows) -> dict[str, list[float]]:
    """The rising steps of least squared error, joined by lines."""
    from scipy.optimize import isotonic_regression

    if not rows.is_own.any():
        return {"x": [0.0], "y": [0.0]}
    x, places = np.unique(rows.chances, return_inverse=True)
    hits = np.bincount(places, rows.weights * rows.is_own)
    totals = np.bincount(places, rows.weights)
    # Half a hit at the bottom and half a miss at the top, so that a lucky run is no certainty.
    half = rows.prior_weight / 2
    hits[0] += half
    totals[0] += half
    totals[-1] += half
    steps = isotonic_regression(hits / totals, weights=totals)
    ends = np.union1d(steps.blocks[:-1], steps.blocks[1:] - 1)
    return {"x": x[ends].tolist(), "y": np.clip(steps.x[ends], 0, 1).tolist()}

"""Newton boosting by its definition, to test against."""

import numpy as np
from scipy.special import expit, softmax


def best_split(X, gradients, hessians, min_leaf):
    """The first of the best: a column, a threshold, and whether missing values go left."""
    best, best_gain = None, -1.0
    for column, values in enumerate(X.T):
        missing = np.isnan(values)
        distinct = np.unique(values[~missing])
        for missing_left in (False, True) if missing.any() else (None,):
            for threshold in [*(distinct[:-1] + distinct[1:]) / 2, np.inf]:
                left = (values < threshold) | (missing & bool(missing_left))
                if min(left.sum(), (~left).sum()) < min_leaf:
                    continue
                gain = sum(gradients[s].sum() ** 2 / hessians[s].sum() for s in (left, ~left))
                gain -= gradients.sum() ** 2 / hessians.sum()
                if gain > best_gain * (1 + 1e-9) + 1e-13:
                    best, best_gain = (column, threshold, missing_left), gain
    return best


def leaves(X, gradients, hessians, rows, depth, min_leaf):
    varies = np.ptp(gradients[rows] / hessians[rows]) > 1e-12
    split = depth and varies and best_split(X[rows], gradients[rows], hessians[rows], min_leaf)
    if not split:
        return [rows]
    column, threshold, missing_left = split
    values = X[rows, column]
    left = (values < threshold) | (np.isnan(values) & bool(missing_left))
    sides = (rows[left], rows[~left])
    return [leaf for s in sides for leaf in leaves(X, gradients, hessians, s, depth - 1, min_leaf)]


def weighted_quantile(values, weights, level):
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    return values[order][np.searchsorted(shares, [level - 1e-12, level + 1e-12])].mean()


def derivatives(loss, targets, fitted, level, power, delta):
    """The negative gradients, and the Hessians."""
    residuals, ones = targets - fitted, np.ones_like(fitted)
    match loss:
        case "quantile":
            return level * (residuals > 0) - (1 - level) * (residuals < 0), ones
        case "huber":
            return np.clip(residuals, -delta, delta), delta / np.maximum(abs(residuals), delta)
        case "poisson":
            return residuals, fitted
        case "gamma":
            return residuals / fitted, ones
        case "tweedie":
            observed, expected = targets * fitted ** (1 - power), fitted ** (2 - power)
            return observed - expected, (2 - power) * expected + (power - 1) * observed
        case "log_loss":
            return residuals, fitted * (1 - fitted)
    return residuals, ones


def boost(X, y, weights, loss, *, n_rounds, rate, depth, min_leaf, l2, level=0.5, power=1.5):
    """The outputs for the training rows."""
    loss, level = ("quantile", 0.5) if loss == "absolute_error" else (loss, level)
    n_classes = len(np.unique(y)) if loss == "log_loss" else 0
    targets = np.eye(n_classes)[y] if n_classes > 2 else np.asarray(y, float)[:, None]
    mean = np.average(targets, axis=0, weights=weights)
    median = weighted_quantile(y, weights, 0.5)
    delta = 2 * weighted_quantile(np.abs(y - median), weights, 0.5)
    if loss in ("quantile", "huber", "squared_error"):
        starts = {"quantile": weighted_quantile(y, weights, level), "huber": median}
        start, link = starts.get(loss, mean), np.positive
    elif n_classes == 2:
        start, link = np.log(mean / (1 - mean)), expit
    else:
        start, link = np.log(mean), (lambda s: softmax(s, axis=1)) if n_classes else np.exp
    scores = np.zeros(targets.shape) + start
    for _ in range(n_rounds):
        gradients, hessians = derivatives(loss, targets, link(scores), level, power, delta)
        delta = 2 * np.average(abs(gradients[:, 0]), weights=weights)
        for k, (g, h) in enumerate(zip(gradients.T * weights, hessians.T * weights, strict=True)):
            for rows in leaves(X, g, h, np.arange(len(y)), depth, min_leaf):
                step = g[rows].sum() / h[rows].sum()
                if loss == "quantile":
                    step = weighted_quantile(y[rows] - scores[rows, 0], weights[rows], level)
                scores[rows, k] += rate * step * h[rows].sum() / (h[rows].sum() + l2)
    fitted = link(scores)
    return fitted * mean / np.average(fitted[:, 0], weights=weights) if link is np.exp else fitted

"""The cases of reference/regression.R and inference.R, as our estimators take them."""

import numpy as np
import pandas as pd
import sapwood as sw
from support import dataset, reference

R = reference("regression")


def table_of(case):
    name = case["table"]
    return pd.DataFrame(R["tables"][name]) if name in R["tables"] else dataset(name)


def estimator(family, **params):
    if family == "gaussian":
        return sw.LinearRegression(**params)
    if family in ("logistic", "multinomial"):
        return sw.LogisticRegression(**params)
    return sw.GeneralizedLinearRegression(family=family, **params)


def fitted(case, **params):
    table = table_of(case)
    weights, groups = (table[case[key]] if case.get(key) else None for key in ("weights", "groups"))
    X, y = table[case["columns"]], table[case["target"]]
    return estimator(case["family"], **{"covariance": "classical"} | params).fit(
        X, y, weights, groups
    )


def draw(family, scores, rng):
    """A target of the family whose linear predictor is `scores`."""
    if family == "gaussian":
        return scores + rng.normal(size=len(scores))
    if family == "multinomial":
        return (np.outer(scores, [0, 1, -1]) + rng.gumbel(size=(len(scores), 3))).argmax(axis=1)
    if family in ("logistic", "binomial"):
        return (scores + rng.logistic(size=len(scores)) > 0).astype(float)
    if family == "gamma":
        return rng.gamma(3, np.exp(scores) / 3)
    return rng.poisson(np.exp(scores)).astype(float)


INFERENCE = reference("inference")


def frame(name):
    """One of the tables of reference/inference.R."""
    return pd.DataFrame(INFERENCE["tables"][name])

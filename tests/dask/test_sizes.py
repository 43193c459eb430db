"""Dask places, moves and spills data by `sizeof`."""

import pickle

import numpy as np
import sapwood as sw
from dask.sizeof import sizeof
from sapwood._resampling.problem import read_problem
from sapwood.dask._prediction import _Predictor
from scipy import sparse


def test_sizes_are_near_those_of_the_pickles():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.normal(size=(2000, 50)))
    y = rng.normal(size=2000)
    forest = sw.RandomForestRegressor(5).fit(X, y)
    search = sw.GridSearch(forest, {"max_depth": [None]}, cv=2).fit(X, y)
    share = forest._training(X, y)[0]
    problem = read_problem([forest], X.toarray(), y, scoring=None)
    for sent in (share, problem, forest, forest._model, search, _Predictor(forest, "predict")):
        assert 0.7 < sizeof(sent) / len(pickle.dumps(sent)) < 1.5, type(sent)


def test_probabilities_can_be_written_as_parquet(tmp_path):
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client

    X = pd.DataFrame({"x": np.arange(20.0)})
    model = sw.NaiveBayes().fit(X, np.arange(20) % 2)
    with Client(processes=False, dashboard_address=None):
        chances = sw.dask.predict(model, dd.from_pandas(X, 2), method="predict_proba")
        chances.to_parquet(tmp_path / "chances")
    assert np.allclose(pd.read_parquet(tmp_path / "chances")[["0", "1"]], model.predict_proba(X))

"""Against a real cluster of worker processes on loopback."""

import os
import pickle
import signal
import threading

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from support import mixed_problem, numeric_problem

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "forest",
    [
        sw.RandomForestClassifier(13, class_weight="balanced", random_state=0),
        sw.RandomForestRegressor(3, quantiles=True, random_state=0),
    ],
    ids=repr,
)
def test_data_in_memory_give_the_local_forest(client, forest):
    X, y = mixed_problem("forest" if "Classifier" in repr(forest) else "linear")
    weights = np.random.default_rng(0).random(len(y))
    local = pickle.dumps(forest.fit(X, y, weights))
    assert (
        pickle.dumps(sw.dask.fit(forest.fit(X[:50], y[:50]), X, y, weights, client=client)) == local
    )


def test_sorted_partitions_give_a_good_forest(client, tmp_path):
    (X, y), test = mixed_problem("forest", n=6000), mixed_problem("forest", n=3000, seed=1)
    frame = X.assign(y=y).sort_values(["y", "colour"], ignore_index=True)
    parts = dd.from_pandas(frame, npartitions=6)
    forest = sw.RandomForestClassifier(40, min_samples_leaf=20, random_state=0)
    local = forest.fit(X, y).score(*test)
    sw.dask.fit(forest, parts.drop(columns="y"), parts["y"], client=client)
    assert forest.score(*test) > local - 0.015 and forest.apply(X[:1]).shape == (1, 40)
    assert forest._schema.columns[1]["levels"] == ["blue", "green", "red"] and not hasattr(
        forest, "oob_score_"
    )
    forest.save(tmp_path / "model")
    assert sw.load(tmp_path / "model").get_params() == forest.get_params()
    assert sw.dask.predict(forest, parts).compute().tolist() == forest.predict(frame).tolist()
    pd.testing.assert_frame_equal(
        sw.dask.predict(forest, parts, method="predict_proba").compute(),
        pd.DataFrame(forest.predict_proba(frame), columns=["no", "yes"]),
    )


@pytest.mark.parametrize("shuffle", [True, False])
def test_arrays(client, shuffle):
    X, y = numeric_problem("linear", n=3000)
    chunked = da.from_array(X, (700, 3))
    forest = sw.dask.fit(
        sw.RandomForestRegressor(30, min_samples_leaf=10),
        chunked,
        da.from_array(y, 1000),
        da.ones(3000),
        client=client,
        shuffle=shuffle,
        n_shares=3,
    )
    assert forest.score(X, y) > 0.55
    assert_array_equal(sw.dask.predict(forest, chunked).compute(), forest.predict(X))


def test_resampling_gives_the_same_results(client):
    X, y = mixed_problem("forest")
    models = {"forest": sw.RandomForestClassifier(5), "knn": sw.KNeighborsClassifier(999)}

    def results(**where):
        search = sw.GridSearch(
            sw.KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=3, random_state=0, **where
        )
        scores = sw.cross_validate(
            models["forest"], X, y, cv=3, scoring="f1", positive="no", random_state=0, **where
        )
        table = sw.compare(models, X, y, cv=3, random_state=0, **where).drop(
            "fit_time", "predict_time"
        )
        return repr(search.fit(X, y).results_), scores["f1"].tolist(), repr(table)

    assert results(client=client) == results()


def test_a_killed_worker_changes_nothing(client):
    X, y = numeric_problem("linear", n=30_000)
    forest, killed = sw.RandomForestRegressor(200, random_state=0), threading.Event()
    workers = client.run(os.getpid)

    def kill_a_busy_worker():
        while not killed.wait(0.01):
            if busy := [address for address, tasks in client.processing().items() if tasks]:
                os.kill(workers[busy[0]], signal.SIGKILL)
                killed.set()

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    remote = pickle.dumps(sw.dask.fit(forest, X, y, client=client))
    assert killed.is_set() and remote == pickle.dumps(forest.fit(X, y))

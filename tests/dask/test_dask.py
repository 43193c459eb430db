"""Against a real cluster of worker processes on loopback."""

import os
import pickle
import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sapwood as sw
import sklearn
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeClassifier
from support import mixed_problem, numeric_problem

pytestmark = pytest.mark.xdist_group("cluster")

THREADS_BEFORE = sw.build_info()["threads"]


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


def test_words_give_the_local_forest(client):
    rng = np.random.default_rng(0)
    words = rng.integers(0, 40, (600, 4))
    X = pd.DataFrame({"text": [" ".join(f"w{one}" for one in row) for row in words]})
    y = (words < 9).sum(axis=1) + rng.normal(size=600)
    forest = sw.RandomForestRegressor(6, random_state=0)
    local = pickle.dumps(forest.fit(X, y))
    assert len(forest.derived_columns_) == 1
    assert pickle.dumps(sw.dask.fit(forest, X, y, client=client)) == local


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


def line_rows(n=2000):
    """y and the weight give x away, so that any wrong pairing shows."""
    rng = np.random.default_rng(0)
    x = rng.random(n)
    noise = np.where(x < 0.5, 0, rng.normal(0, 100, n))
    return pd.DataFrame(
        {"x": x, "key": rng.integers(0, 50, n), "y": x + noise, "w": 1.0 * (x < 0.5)}
    )


def assert_learns_the_line(client, X, y, weights):
    forest = sw.dask.fit(sw.RandomForestRegressor(4), X, y, weights, client=client)
    grid = np.linspace(0.05, 0.45, 20)
    np.testing.assert_allclose(forest.predict(pd.DataFrame({"x": grid})), grid, atol=0.02)


@pytest.mark.parametrize(
    "step",
    [
        lambda rows: rows,
        lambda rows: rows[rows["key"] > 3].sample(frac=0.9),
        lambda rows: rows.shuffle("key", shuffle_method="disk", ignore_index=True),
        lambda rows: rows.shuffle("key", shuffle_method="p2p"),
        lambda rows: rows.map_partitions(lambda part: part.sample(frac=0.9, ignore_index=True)),
    ],
    ids=["none", "sample", "disk shuffle", "p2p shuffle", "unseeded"],
)
def test_rows_from_parquet_stay_together_after_any_step(client, tmp_path, step):
    dd.from_pandas(line_rows().assign(unused="text" * 50), npartitions=8).to_parquet(tmp_path)
    rows = step(dd.read_parquet(tmp_path))
    assert_learns_the_line(client, rows[["x"]], rows["y"], rows["w"])


def test_slices_of_one_array_stay_together(client):
    table = da.from_array(line_rows().to_numpy(), (500, 4))
    table = table.map_blocks(lambda block: np.random.default_rng().permutation(block))
    assert_learns_the_line(client, table[:, :1], table[:, 2], table[:, 3])


def test_partitions_in_another_order_are_refused(client):
    rows = dd.from_pandas(line_rows(), npartitions=2)
    backwards = rows["y"].map_partitions(lambda part: part[::-1])
    with pytest.raises(ValueError, match="index"):
        sw.dask.fit(sw.RandomForestRegressor(2), rows[["x"]], backwards, client=client)


@pytest.mark.parametrize("kind", [sw.DecisionTreeClassifier, DecisionTreeClassifier])
def test_predictions_are_those_at_the_call_and_can_be_written(client, tmp_path, kind):
    frame = pd.DataFrame({"x": np.arange(90.0)})
    labels = np.where(frame["x"] < 60, "low", "high")
    model = kind().fit(frame, labels)
    rows = dd.from_pandas(frame, npartitions=3)
    # The first partition is left empty.
    predicted = sw.dask.predict(model, rows[rows["x"] >= 30])
    model.fit(frame, np.where(frame["x"] < 60, "other", "labels"))
    predicted.to_frame().to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["prediction"].tolist() == labels[30:].tolist()


def test_settings_go_to_the_workers_and_warnings_come_back(client):
    class Telling(DummyRegressor):
        def fit(self, X, y):
            warnings.warn(f"memory {sklearn.get_config()['working_memory']}", stacklevel=1)
            return super().fit(X, y)

    X, y = numeric_problem("linear", n=60)
    for _ in range(2):
        with sklearn.config_context(working_memory=77), pytest.warns(match="memory 77") as caught:
            sw.cross_validate(Telling(), X, y, cv=4, client=client)
        assert len(caught) == 1


def test_a_warning_in_a_lazy_prediction_reaches_the_client(client):
    class Telling(DummyRegressor):
        def predict(self, X):
            warnings.warn("from a worker", stacklevel=1)
            return super().predict(X)

    model = Telling().fit([[0]], [0])
    with pytest.warns(match="from a worker"):
        sw.dask.predict(model, da.ones((4, 1))).compute()
        # Warnings and results come by different routes. This one takes the warnings'.
        client.submit(bool, pure=False).result()


def test_an_adaptive_cluster_scales_up_from_nothing():
    X, y = numeric_problem("linear", n=200)
    forest = sw.RandomForestRegressor(4, random_state=0)
    local = forest.fit(X, y).predict(X)
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=1, interval="20ms")
        assert_array_equal(sw.dask.fit(forest, X, y, client=client).predict(X), local)
        cluster.scale(0)
        sw.dask.fit(forest, da.from_array(X), da.from_array(y), client=client)
        assert forest.score(X, y) > 0.5


def test_the_users_process_keeps_its_threads_and_workers_keep_their_limit(client):
    assert os.environ["OMP_NUM_THREADS"] == "1"
    assert sw.build_info()["threads"] == THREADS_BEFORE
    assert client.submit(sw.build_info).result()["threads"] == 1

"""A worker that is killed costs time, and changes nothing."""

import os
import pickle
import signal
import threading

import dask.array as da
import pytest
import sapwood as sw
from distributed import WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal
from support import needs_linux, numeric_problem

pytestmark = needs_linux


def kill_a_worker(client, folder, task, after):
    """The first worker to finish so many tasks of that name dies. Gives a file that says so."""
    record = folder / "killed"

    class Killer(WorkerPlugin):
        n_finished = 0

        def transition(self, key, start, finish, **_):
            self.n_finished += task in str(key) and (start, finish) == ("executing", "memory")
            if self.n_finished >= after and not record.exists():
                record.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer())
    return record


def test_a_forest(own_client, tmp_path):
    X, y = numeric_problem("linear", n=3000)
    forest = sw.RandomForestRegressor(400, random_state=0)
    killed = kill_a_worker(own_client, tmp_path, "grow_shard", after=2)
    remote = pickle.dumps(sw.dask.fit(forest, X, y, client=own_client))
    assert killed.exists() and remote == pickle.dumps(forest.fit(X, y))


@pytest.mark.parametrize("is_receiver", [True, False])
def test_while_the_data_are_sent(own_client, monkeypatch, is_receiver):
    """The victim is frozen first, so that the scheduler still counts on it."""
    (first, victim), (second, _) = own_client.run(os.getpid).items()
    scatter = own_client.scatter

    def scatter_and_kill(*arguments, **options):
        monkeypatch.undo()
        os.kill(victim, signal.SIGSTOP)
        threading.Timer(0.5, os.kill, (victim, signal.SIGKILL)).start()
        return scatter(*arguments, **options, workers=[first if is_receiver else second])

    monkeypatch.setattr(own_client, "scatter", scatter_and_kill)
    X, y = numeric_problem("linear")
    forest = sw.RandomForestRegressor(8, random_state=0)
    remote = pickle.dumps(sw.dask.fit(forest, X, y, client=own_client))
    assert remote == pickle.dumps(forest.fit(X, y))


def test_a_linear_model(own_client, tmp_path):
    X, y = numeric_problem("logistic", n=900)
    parts = da.from_array(X, chunks=(250, 1)), da.from_array(y > 0, chunks=400)
    killed = kill_a_worker(own_client, tmp_path, "step", after=6)
    sw.dask.fit(sw.LogisticRegression(), *parts, client=own_client).save(tmp_path / "model")
    found, local = sw.load(tmp_path / "model"), sw.LogisticRegression().fit(X, y > 0)
    assert killed.exists()
    for key in ("estimate", "std_error"):
        assert_allclose(found.coefficients_[key], local.coefficients_[key], rtol=1e-8)


@pytest.mark.parametrize("share", [0, 1])
def test_boosting(own_client, tmp_path, share):
    X, y = numeric_problem("linear", n=3000)
    model, killed = sw.GradientBoostingRegressor(10, random_state=0), tmp_path / "killed"

    def die_after_three_rounds():
        def progress(self, done, total):
            if done == 3:
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        sw.dask._share_actor._Link.progress = progress

    own_client.run(die_after_three_rounds, workers=[sorted(own_client.nthreads())[share]])
    sw.dask.fit(model, da.from_array(X, (700, 4)), da.from_array(y, 700), client=own_client)
    assert killed.exists()
    remote = model.predict(X)
    assert_array_equal(remote, model.fit(X, y).predict(X))

"""Threads, instruction sets, processes, Ctrl-C, progress bars and limits, on every model."""

import hashlib
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from support import MODELS, mixed_problem, numeric_problem, outputs, run_python

posix = pytest.mark.skipif(
    sys.platform != "linux", reason="needs fork, signals and resource limits"
)


def fingerprint(name, n=40_000, **params):
    X, y = numeric_problem(name, n=n, p=6)
    X[:, 2:] += np.random.default_rng(0).random((n, 4))
    model = MODELS[name](**params).fit(X, y)
    return hashlib.sha256(
        pickle.dumps(model._model) + outputs(model, X[:3000]).tobytes()
    ).hexdigest()


@pytest.mark.parametrize("name", MODELS)
def test_any_number_of_threads_gives_the_same_bits(name):
    assert len({fingerprint(name, n_jobs=n_jobs) for n_jobs in (1, 2, 3, 16, 64)}) == 1


def test_every_instruction_set_gives_the_same_trees_and_neighbours():
    code = """
        import sapwood as sw, support, base.test_runtime
        names = [name for name in support.MODELS if name.startswith(("forest", "tree", "knn"))]
        found = [base.test_runtime.fingerprint(name, 8000) for name in names]
        print(sw.build_info()["simd"], found)
    """
    available = sw.build_info()["simd_available"]
    results = [
        run_python(code, SAPWOOD_SIMD=level.replace("neon", "baseline")).split(" ", 1)
        for level in available
    ]
    assert [level for level, _ in results] == available and len(
        {found for _, found in results}
    ) == 1
    with pytest.raises(AssertionError, match="SAPWOOD_SIMD must be"):
        run_python("import sapwood", SAPWOOD_SIMD="sse9")


@pytest.mark.parametrize("name", MODELS)
def test_concurrent_calls(name):
    X, y = mixed_problem(name, n=2000)
    model = MODELS[name]().fit(X, y)
    with ThreadPoolExecutor(6) as threads:
        results = list(
            threads.map(lambda i: outputs(model if i % 3 else model.fit(X, y), X), range(18))
        )
    assert_array_equal(results, [results[0]] * 18)


@posix
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes(method):
    code = f"""
        import functools, multiprocessing, support, base.test_runtime
        work = functools.partial(base.test_runtime.fingerprint, n=9000, n_jobs=2)
        in_parent = list(map(work, support.MODELS))
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            print(pool.map(work, support.MODELS) == in_parent)
    """
    assert run_python(code) == "True"


@posix
def test_ctrl_c_stops_every_model_and_changes_nothing():
    """The signal comes from the first progress report, so it always lands inside the core."""
    code = """
        import os, signal, numpy as np, sapwood as sw, support
        rng = np.random.default_rng(0)
        tall, wide = rng.random((1_500_000, 30)), rng.random((12_000, 2500))
        endless = np.broadcast_to(tall[0], (30_000_000, 30))
        def interrupt(*_):
            os.kill(os.getpid(), signal.SIGINT)
        for name, make in support.MODELS.items():
            X, y = support.numeric_problem(name, p=30, n=400)
            model = make().fit(X, y)
            before, show = support.outputs(model, X), sw._base.runtime.Bar.show
            big = wide if name in ("linear", "logistic", "lda", "qda") else tall
            sw._base.runtime.Bar.show = interrupt
            labels = np.arange(len(big)) % 3
            for action in (lambda: model.fit(big, labels), lambda: model.predict(endless)):
                try:
                    action()
                    print(name, "ran on")
                except KeyboardInterrupt:
                    pass
            sw._base.runtime.Bar.show = show
            assert np.array_equal(support.outputs(model, X), before)
        try:
            sw._base.runtime.Bar.show = interrupt
            sw.cross_validate(sw.RandomForestRegressor(2000), tall[:200_000], tall[:200_000, 0])
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_python(code) == "stopped"


@pytest.mark.parametrize("name", MODELS)
def test_progress_bars(name, capsys, monkeypatch):
    X, y = numeric_problem(name)
    MODELS[name](progress=True).fit(X, y)
    assert "Fitting: 100%" in capsys.readouterr().err
    sw.cross_validate(MODELS[name](progress=True), X, y, cv=3, progress=True)
    shown = capsys.readouterr().err
    assert "Resampling: 100%" in shown and "Fitting" not in shown
    MODELS[name]().fit(X, y).predict(X)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("terminal", "delay", "progress", "shown"),
    [
        (True, 0, "auto", True),
        (True, 600, "auto", False),
        (False, 0, "auto", False),
        (True, 0, False, False),
    ],
)
def test_a_bar_appears_by_itself_for_long_work_on_a_terminal(
    terminal, delay, progress, shown, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(sw._base.runtime, "_SECONDS_BEFORE_BAR", delay)
    sw.RandomForestRegressor(300, n_jobs=1, progress=progress).fit(
        *numeric_problem("linear", n=8000)
    )
    assert ("Fitting" in capsys.readouterr().err) == shown


@posix
def test_thread_limits_are_honoured(monkeypatch):
    code = """
        import os, sapwood
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(sapwood.build_info()["threads"])
    """
    assert run_python(code) == "1"
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    # In a new process, since OpenMP's limit is read at import.
    code = "import sapwood; print(sapwood.build_info()['threads'])"
    if run_python(code) == "1":
        pytest.skip("a limit of one thread shows only where there are more")
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        assert run_python(code, **{name: "1"}) == "1"


@posix
def test_requests_past_memory_or_the_limits_raise():
    code = """
        import resource, numpy as np, sapwood as sw
        rng = np.random.default_rng(0)
        X, wide, y = rng.random((100_000, 3)), rng.random((40, 200_000)), np.arange(100_000)
        small = sw.RandomForestRegressor(3000, n_jobs=2).fit(X[:5], y[:5])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
        for action in (
            lambda: sw.QuadraticDiscriminantAnalysis(shrinkage=0.5, n_jobs=2).fit(wide, y[:40] % 2),
            lambda: sw.RandomForestRegressor(900_000, n_jobs=2).fit(X, y),
            lambda: sw.RandomForestClassifier(2, n_jobs=2).fit(X, y % 9000).predict_proba(X),
            lambda: sw.GradientBoostingClassifier(n_jobs=2).fit(X, y % 9000),
            lambda: sw.GradientBoostingRegressor(900_000, max_depth=9, n_jobs=2).fit(X, y),
            lambda: sw.KNeighborsRegressor(n_jobs=2).fit(X, y).kneighbors(n_neighbors=50_000),
            lambda: small.predict_trees(X),
            lambda: sw.RandomForestRegressor(10**9).fit(X, y),
            lambda: sw.RandomForestClassifier().fit(X, y * 1.0),
            lambda: sw.NaiveBayes().fit(np.broadcast_to(0.0, (2, 9_000_000)), [0, 1]),
            lambda: sw.NaiveBayes().fit(np.broadcast_to(0.0, (2 * 10**9, 1)), [0, 1]),
        ):
            try:
                action()
                print("ran")
            except (MemoryError, ValueError) as error:
                print(type(error).__name__)
    """
    assert run_python(code).split() == ["MemoryError"] * 7 + ["ValueError"] * 4


def test_it_works_with_nothing_optional_and_imports_little():
    code = """
        import sys
        for name in ("sklearn", "pandas", "matplotlib", "polars", "pyarrow", "dask"):
            sys.modules[name] = None
        import sapwood as sw
        assert not {"scipy", "narwhals", "tqdm"} & set(sys.modules)
        X, y = sw.datasets.load_olive(area=True)
        search = sw.GridSearch(sw.DecisionTreeClassifier(), {"cp": [0.01, 0.9]}).fit(X, y)
        print(sw.metrics.confusion_matrix(y, search.predict(X)).accuracy)
        try:
            sw.plot
        except ImportError as error:
            print(error)
    """
    assert run_python(code).splitlines() == [
        "1.0",
        'sapwood.plot needs matplotlib: pip install "sapwood[plot]"',
    ]

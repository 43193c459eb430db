import copy
import json
import pickle
import re
import struct
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sapwood._load import ESTIMATORS
from support import (
    HERE,
    MODELS,
    USE_MISSING,
    mixed_problem,
    numeric_problem,
    outputs,
    run_python,
    run_rust_example,
)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same(name, tmp_path):
    X, y = mixed_problem(name)
    model = MODELS[name](n_jobs=1, categorical_features=["new"]).fit(X, y)
    model.save(tmp_path / "model")
    for twin in (
        sw.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    ):
        assert (type(twin), twin.get_params(), twin.summary()) == (
            type(model),
            model.get_params(),
            model.summary(),
        )
        assert_array_equal(outputs(twin, X), outputs(model, X))
        assert twin.predict(X).dtype == model.predict(X).dtype
        twin.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    "model",
    [
        sw.RandomForestClassifier(3, max_features=2, max_samples=0.5, class_weight={"no": 2.0}),
        sw.RandomForestClassifier(
            3, max_features=None, class_weight="balanced", random_state=2**64 - 1
        ),
        sw.LogisticRegression(reference="yes", tol=1e-7, progress=False),
        sw.DecisionTreeClassifier(min_samples_leaf=0.05),
        sw.NaiveBayes(priors={"no": 0.25, "yes": 0.75}),
        sw.QuadraticDiscriminantAnalysis(priors=[0.25, 0.75], shrinkage=0.5),
    ],
    ids=repr,
)
def test_parameters_survive(model, tmp_path):
    model.fit(*mixed_problem("forest")).save(tmp_path / "model")
    assert sw.load(tmp_path / "model").get_params() == model.get_params()


def test_diagnostics_survive(tmp_path):
    X, y = mixed_problem("linear")

    def reloaded(model):
        model.save(tmp_path / "model")
        return model, sw.load(tmp_path / "model")

    trees = reloaded(sw.DecisionTreeRegressor(cp=0, cv=5).fit(X, y))
    assert len({tree.prune(rule="min").summary() + repr(tree.cp_table_) for tree in trees}) == 1
    forests = reloaded(sw.RandomForestRegressor(9, quantiles=True).fit(X, y))
    for use in (
        lambda f: f.oob_prediction_,
        lambda f: f.predict_interval(X),
        lambda f: f.shap_values(X),
        lambda f: f.importance("permutation", X, y)["importance"],
    ):
        assert_array_equal(*map(use, forests))


@pytest.mark.parametrize(
    "path",
    sorted(HERE.glob("fixtures/v*/*.sapwood")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_released_files_still_load(path):
    expected, model = (
        json.loads((path.parent / "expected.json").read_text())[path.stem],
        sw.load(path),
    )
    assert_allclose(outputs(model, expected["X"]), expected["outputs"], rtol=1e-12)
    # What a released file left at its default is now spelt out, where that default has changed.
    then = {"standardize": False, "covariance": "classical", "family": "poisson", "derive": False}
    recorded = expected["repr"]
    written = [f"{name}={value!r}" for name, value in then.items() if f"{name}=" not in recorded]
    found, recorded = (set(re.split(r"[(,)] ?", text)) for text in (repr(model), recorded))
    assert found - set(written) == recorded and model.summary()
    if "labels" in expected:
        assert model.predict(expected["X"]).tolist() == expected["labels"]


def test_every_kind_of_model_has_a_file_of_this_format():
    paths = HERE.glob(f"fixtures/v{sw.build_info()['model_format']}/*.sapwood")
    assert {type(sw.load(path)) for path in paths} == {*ESTIMATORS, sw.CalibratedClassifier}


def test_a_forests_file_holds_no_training_row(tmp_path):
    X, y = np.random.default_rng(0).random((300, 3)), np.arange(300) % 2
    sw.RandomForestClassifier(20).fit(X, y).save(tmp_path / "model")
    contents = (tmp_path / "model").read_bytes()
    assert not any(value.tobytes() in contents for value in X.ravel())


def test_a_trees_file_holds_no_fold_rows(tmp_path):
    X, y = numeric_problem("tree_regressor", n=5000)
    rows = np.arange(5000)
    folds = [(rows[rows % 5 != fold], rows[rows % 5 == fold]) for fold in range(5)]
    tree = sw.DecisionTreeRegressor(cv=folds).fit(X, y)
    tree.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 3000 and loaded.cv is None
    assert_array_equal(loaded.cp_table_["cv_error"], tree.cp_table_["cv_error"])


def test_bad_files_get_clear_errors(tmp_path):
    path = tmp_path / "model"
    sw.NaiveBayes().fit(*numeric_problem("bayes")).save(path)
    good = path.read_bytes()
    forged = good[24:].replace(b'"int64"', b'"U9999"')
    cases = {
        "not a sapwood model": [b"", pickle.dumps(1)],
        "truncated": [good[:10], good[:-1], good[:16] + struct.pack("<Q", 2**60) + good[24:]],
        "checksum": [good[:-1] + bytes([good[-1] ^ 1])],
        "version 4, newer.*upgrade": [good[:8] + struct.pack("<I", 4) + good[12:]],
        "damaged": [
            good + b"\0",
            good[:12] + struct.pack("<I", zlib.crc32(forged)) + good[16:24] + forged,
        ],
    }
    for message, files in cases.items():
        for contents in files:
            path.write_bytes(contents)
            with pytest.raises(ValueError, match=message):
                sw.load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        sw.load(tmp_path / "absent")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("on_limit", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_failed_save_leaves_the_old_file(tmp_path, on_limit):
    path = tmp_path / "model"
    sw.NaiveBayes().fit(*numeric_problem("bayes")).save(path)
    old = path.read_bytes()
    code = f"""
        import resource, signal, sapwood as sw, support
        model = sw.RandomForestClassifier(50).fit(*support.numeric_problem("forest"))
        signal.signal(signal.SIGXFSZ, signal.{on_limit})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        print("saving", flush=True)
        model.save({str(path)!r})
    """
    with pytest.raises(AssertionError, match="saving") as caught:
        run_python(code)
    assert path.read_bytes() == old
    if on_limit == "SIG_IGN":
        assert "OSError" in str(caught.value) and list(tmp_path.iterdir()) == [path]


@pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")
@pytest.mark.parametrize("name", MODELS)
def test_rust_predicts_what_python_does(name, tmp_path):
    X, y = mixed_problem(name)
    model, rows = MODELS[name]().fit(X, y), X[:6].astype({"new": int})
    if name in USE_MISSING:
        rows.loc[0, "size"], rows.loc[1, "colour"] = np.nan, "unseen"
    model.save(tmp_path / "model")
    arguments = [
        f"colour={colour},new={new},size={'' if np.isnan(size) else size}"
        for size, colour, new in rows.to_numpy()
    ]
    lines = run_rust_example("serve", tmp_path / "model", *arguments)
    if hasattr(model, "classes_"):
        labels, lines = zip(*(line.split(" ", 1) for line in lines), strict=True)
        assert list(labels) == model.predict(rows).tolist()
    assert_allclose([json.loads(line) for line in lines], outputs(model, rows), rtol=1e-14)


def test_rust_reads_a_record_as_python_does(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=99),
            "town": rng.choice(["São Paulo", "Oslo", "NA"], 99),
            "shop": rng.choice(np.array([2**63, 2**63 + 1], np.uint64), 99),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 99), "D"),
            "new": rng.random(99) < 0.5,
        }
    )
    model = sw.LinearRegression(categorical_features=["shop"]).fit(X, rng.normal(size=99))
    model.save(tmp_path / "model")
    rows = [
        ("36", "SA\u0303O  PAULO", 2**63 + 1, "2020-01-05", "true"),
        (" -1e-2", "oslo ", 2**63, "2020-01-05T06:30:15.25", "False"),
        (".5", "", 2**63, "2020-03-01 12:00", "1"),
    ]
    records = [dict(zip(X, map(str, row), strict=True)) for row in rows]
    arguments = [",".join(map("=".join, record.items())) for record in records]
    lines = run_rust_example("serve", tmp_path / "model", *arguments)
    assert_allclose(list(map(float, lines)), model.predict(records), rtol=1e-12)


def test_python_loads_what_rust_trained(tmp_path):
    lines = run_rust_example("train", tmp_path / "model")
    forest = sw.load(tmp_path / "model")
    assert repr(forest) == "RandomForestClassifier(n_estimators=200, random_state=1)"
    assert lines == [
        f"out-of-bag accuracy: {forest.oob_score_:.3f}",
        f"the origin is {forest.predict({'north': [0], 'east': [0]})[0]}",
    ]


def test_python_and_rust_have_the_same_defaults(tmp_path):
    run_rust_example("compare", tmp_path)
    models = [sw.load(path) for path in tmp_path.iterdir()]
    assert {type(model) for model in models} == set(ESTIMATORS)
    X = np.random.default_rng(0).random((60, 2))
    # A seed is drawn for each fit, and deferring errors changes only when they are computed.
    ignored = {"random_state": None, "defer_errors": None}
    for model in models:
        # Python leaves some defaults to be settled at `fit`, so fitted models are compared.
        fitted = type(model)().fit(X, np.arange(60) % 2)
        ours, theirs = (one._model.describe()[1] | ignored for one in (fitted, model))
        assert ours == theirs

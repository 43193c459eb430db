"""Data, R's stored answers, and small helpers that the tests share."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sapwood as sw

HERE = Path(__file__).parent
ROOT = HERE.parent

needs_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs fork, signals, links, terminals or resource limits"
)

CLASSIFIERS = {
    "forest": lambda **k: sw.RandomForestClassifier(12, random_state=0, **k),
    "tree": lambda **k: sw.DecisionTreeClassifier(cp=0.001, min_samples_split=6, **k),
    "boosting": lambda **k: sw.GradientBoostingClassifier(12, random_state=0, **k),
    "knn": sw.KNeighborsClassifier,
    "logistic": sw.LogisticRegression,
    "bayes": sw.NaiveBayes,
    "lda": sw.LinearDiscriminantAnalysis,
    "qda": sw.QuadraticDiscriminantAnalysis,
}
REGRESSORS = {
    "forest_regressor": lambda **k: sw.RandomForestRegressor(12, random_state=0, **k),
    "tree_regressor": lambda **k: sw.DecisionTreeRegressor(cp=0.001, min_samples_split=6, **k),
    "boosting_regressor": lambda **k: sw.GradientBoostingRegressor(12, random_state=0, **k),
    "knn_regressor": sw.KNeighborsRegressor,
    "linear": sw.LinearRegression,
}
MODELS = CLASSIFIERS | REGRESSORS
USE_MISSING = tuple(
    name for name in MODELS if name.startswith(("forest", "tree", "boosting", "bayes"))
)
WEIGHTED = [name for name in MODELS if "knn" not in name]


def reference(name):
    return json.loads((HERE / "reference" / f"{name}.json").read_text())


def dataset(name):
    packaged = Path(sw.__file__).parent / "datasets" / "data" / f"{name}.csv.gz"
    path = HERE / "data" / "boston.csv" if name == "boston" else packaged
    return pd.read_csv(path)


def split_off(frame, target):
    return frame.drop(columns=target), frame[target]


def numeric_problem(name, n=200, p=4, seed=0):
    """Whole numbers, so that every dtype holds them, with a noisy target that suits the model."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 100, (n, p)).astype(float)
    signal = X[:, 0] + X[:, 1] + 30 * rng.standard_normal(n)
    return X, np.digitize(signal, [80, 120]) if name in CLASSIFIERS else signal


def mixed_problem(name, n=300, seed=0):
    """A frame with a number, text and a boolean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n),
            "colour": rng.choice(["red", "green", "blue"], n),
            "new": rng.random(n) < 0.5,
        }
    )
    signal = X["size"] + (X["colour"] == "red") + rng.normal(size=n)
    return X, np.where(signal > 0.3, "yes", "no") if name in CLASSIFIERS else signal.to_numpy()


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def column(values):
    return np.array(values, dtype=float).reshape(-1, 1)


def full_tree(kind=sw.DecisionTreeRegressor, **params):
    return kind(**{"cp": 0, "min_samples_split": 2} | params)


def run_python(code, timeout=120, **environment):
    """The output of a fresh interpreter, which must succeed."""
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    variables = os.environ | {"PYTHONPATH": path, "PYTHONUTF8": "1"} | environment
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=timeout, env=variables
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def run_rust_example(name, *arguments):
    command = [
        "cargo",
        "run",
        "--quiet",
        "--locked",
        "-p",
        "sapwood",
        # As `make test` has built it.
        "--features=arrow",
        "--example",
        name,
        "--",
        *map(str, arguments),
    ]
    return subprocess.run(
        command, cwd=ROOT, check=True, capture_output=True, text=True
    ).stdout.splitlines()

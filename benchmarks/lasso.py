"""A lasso path on wide data, beside adelie, glmnet and scikit-learn."""

import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, effort, load, run_script

TITLE = "The lasso"
CAPTION = (
    "A path of 100 penalties down to 1% of the largest, on `genes` (500 by 20,000), standardising "
    "included. Every library has the same penalties, and its own default tolerance. The objective "
    "is the mean along the path, and the nonzero coefficients are those at its end."
)
#: adelie needs NumPy 1, so it has an environment of its own.
ADELIE_PYTHON = Path(
    os.environ.get("ADELIE_PYTHON", Path(__file__).parent.parent / ".venv-adelie/bin/python")
).absolute()


def adelie_version() -> dict[str, str]:
    if not ADELIE_PYTHON.exists():
        return {}
    program = "from importlib.metadata import version; print(version('adelie'), end='')"
    return {"adelie": subprocess.check_output([ADELIE_PYTHON, "-c", program], text=True)}


def _standardised(X: Any) -> Any:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _ours() -> Any:
    return sw.LinearRegression(l1="path", standardize=True, n_jobs=THREADS)


def _problem() -> tuple[Any, Any, Any]:
    """X, y and sapwood's own penalties, for each row as the peers take them."""
    X, y, *_ = load("genes")
    X = np.ascontiguousarray(X[:, : 100 if effort().max_rows else None])
    return X, y, _ours().fit(X, y).path_["l1"] / len(y)


def _reached(X: Any, y: Any, penalties: Any, coefficients: Any) -> Figures:
    """`coefficients` has a row for each penalty, and is per standard deviation."""
    residuals = (y - y.mean())[:, None] - _standardised(X) @ coefficients.T
    objectives = np.mean(residuals**2, axis=0) / 2 + penalties * np.abs(coefficients).sum(axis=1)
    return {"objective": objectives.mean(), "nonzero": np.count_nonzero(coefficients[-1])}


def measure_sapwood() -> Figures:
    X, y, penalties = _problem()
    figures, model = clock(lambda: _ours().fit(X, y))
    reached = _reached(X, y, penalties, model.path_coef_ * X.std(axis=0))
    return figures | reached | {"penalties": len(penalties)}


def measure_scikit_learn() -> Figures:
    from sklearn.linear_model import lasso_path

    X, y, penalties = _problem()
    figures, path = clock(lambda: lasso_path(_standardised(X), y - y.mean(), alphas=penalties))
    return figures | _reached(X, y, penalties, path[1].T) | {"penalties": len(penalties)}


def measure_script(program: str | Path, script: str, n_threads: int = 1) -> Figures:
    arrays = dict(zip(("X", "y", "penalties"), _problem(), strict=True))
    figures = run_script(program, script, arrays, n_threads=n_threads)
    return figures | {"penalties": len(arrays["penalties"])}


def races() -> dict[str, Race]:
    adelie = (ADELIE_PYTHON, "adelie_path.py")
    return {
        "lasso path, genes": {
            "sapwood": Entry(measure_sapwood, ()),
            "adelie": Entry(measure_script, (*adelie, THREADS), "`tol=1e-7`"),
            "adelie, 1 thread": Entry(measure_script, (*adelie, 1), "`tol=1e-7`"),
            "glmnet": Entry(measure_script, ("Rscript", "glmnet.R"), "`thresh=1e-7`, 1 thread"),
            "scikit-learn": Entry(measure_scikit_learn, (), "`tol=1e-4`"),
        }
    }

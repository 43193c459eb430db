"""Fits adelie's lasso path for harness.run_script, in an environment with NumPy 1."""

import json
import sys
import time
from pathlib import Path

import adelie
import numpy as np

job = json.loads(Path(sys.argv[1]).read_text())
X, y, penalties = (
    np.fromfile(array["path"]).reshape(array["shape"], order="F")
    for array in map(job["arrays"].get, ("X", "y", "penalties"))
)


def fit(X):
    standard = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    state = adelie.grpnet(
        standard,
        adelie.glm.gaussian(y),
        lmda_path=penalties,
        early_exit=False,
        n_threads=job["n_threads"],
        progress_bar=False,
    )
    return standard, state


fit(X[:, :10])
print("started", flush=True)
processor_started = time.process_time()
started = time.perf_counter()
standard, state = fit(X)
seconds = time.perf_counter() - started
busy_threads = (time.process_time() - processor_started) / seconds
print("stopped", flush=True)

coefficients = state.betas.toarray()
residuals = y[:, None] - standard @ coefficients.T - state.intercepts
objectives = np.mean(residuals**2, axis=0) / 2 + penalties * np.abs(coefficients).sum(axis=1)
figures = {
    "seconds": seconds,
    "busy_threads": busy_threads,
    "objective": objectives.mean(),
    "nonzero": np.count_nonzero(coefficients[-1]),
}
print(json.dumps({name: float(value) for name, value in figures.items()}))

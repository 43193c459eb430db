"""Regression on real policies and beside a factor of many levels, and the tests of many terms."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sapwood as sw
from harness import THREADS, Absent, Entry, Figures, Race, clock, effort
from layout import Results, Section, standard_report

TITLE = "Regression at scale"
DROP1 = "drop1, 50,000 rows by 200 columns"
CAPTION = (
    "Fit, from a frame with categorical columns. `fremtpl2` is Dutang and Charpentier's 677,991 "
    "motor policies, read from the folder in `SAPWOOD_BENCH_RAW`; its loss is the mean deviance. "
    "A ridge has 40,000 rows, and scikit-learn is given its dummies ready made; its loss is the "
    "objective for each row, which scikit-learn reaches to 7 digits with `tol=1e-6`. "
    "A panel has 1,000,000 rows, 5 numbers and 100,000 firms, and its "
    "standard error is the first number's. The peer of `drop1` is 20 logistic fits."
)


def _rows(n_rows: int) -> int:
    return min(n_rows, effort().max_rows or n_rows)


def _policies() -> pd.DataFrame:
    path = Path(os.environ.get("SAPWOOD_BENCH_RAW", "")) / "fremtpl2.csv.gz"
    if not path.exists():
        raise Absent("needs fremtpl2")
    frame = pd.read_csv(path, nrows=effort().max_rows)
    return frame.astype(dict.fromkeys(["VehBrand", "VehGas", "Area", "Region"], "category"))


def measure_policies(library: str, power: float) -> Figures:
    frame = _policies()
    X, years = frame.drop(columns=["ClaimNb", "Exposure"]), frame["Exposure"].to_numpy()
    rates = frame["ClaimNb"].to_numpy() / years
    model: Any
    if library == "sapwood":
        family = {"family": "tweedie", "power": power} if power > 1 else {}
        model = sw.GeneralizedLinearRegression(n_jobs=THREADS, **family)
    else:
        from glum import GeneralizedLinearRegressor, TweedieDistribution

        family = TweedieDistribution(power) if power > 1 else "poisson"
        model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True)
    model.fit(X[:2000], rates[:2000] + 1, years[:2000])
    figures, model = clock(lambda: model.fit(X, rates, years))
    loss = sw.metrics.tweedie_deviance(rates, model.predict(X), power=power, sample_weight=years)
    return figures | {"training_loss": loss}


def _panel(n_rows: int, n_levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    n_rows = _rows(n_rows)
    n_levels = min(n_levels, n_rows // 2) if effort().max_rows else n_levels
    firms = rng.integers(n_levels, size=n_rows)
    effects = rng.normal(size=n_levels)[firms]
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)) + effects[:, None] / 2).add_prefix("x")
    y = X.sum(axis=1).to_numpy() + effects + rng.normal(size=n_rows)
    return X.assign(firm=pd.Categorical(firms)), y


def measure_ridge(library: str, n_levels: int) -> Figures:
    X, y = _panel(40_000, n_levels)
    model: Any = sw.LinearRegression(l2=1, n_jobs=THREADS)
    if library != "sapwood":
        from scipy import sparse
        from sklearn.linear_model import Ridge
        from sklearn.preprocessing import OneHotEncoder

        dummies = OneHotEncoder(drop="first").fit_transform(X[["firm"]])
        X = sparse.hstack([X.drop(columns="firm"), dummies], format="csr")
        model = Ridge() if "default" in library else Ridge(tol=1e-6)
    model.fit(X, y)
    figures, model = clock(lambda: model.fit(X, y))
    objective = np.sum((y - model.predict(X)) ** 2) + np.sum(model.coef_**2)
    return figures | {"training_loss": objective / len(y)}


def measure_panel(library: str, clusters: str) -> Figures:
    X, y = _panel(1_000_000, 100_000)
    groups = X["firm"].cat.codes.to_numpy() if clusters == "firm" else np.arange(len(y)) % 50
    if library == "sapwood":
        model = sw.LinearRegression(n_jobs=THREADS)

        def work(rows: slice) -> Any:
            return model.fit(X[rows], y[rows], groups=groups[rows]).coefficients_["std_error"][1]

    else:
        import pyfixest

        frame = X.assign(y=y, firm=X["firm"].cat.codes, group=groups)
        # As R's lm counts them, the firms' effects are parameters even within their own clusters.
        settings = {"vcov": {"CRV1": "group"}, "ssc": pyfixest.ssc(k_fixef="full")}
        settings |= {"copy_data": False, "store_data": False, "lean": True, "fixef_rm": "none"}

        def work(rows: slice) -> Any:
            formula = "y ~ x0 + x1 + x2 + x3 + x4 | firm"
            return pyfixest.feols(formula, frame[rows], **settings).se().iloc[0]

    work(slice(100_000))
    figures, error = clock(lambda: work(slice(None)))
    return figures | {"standard_error": error}


def measure_drop1(drops: bool, n_rows: int) -> Figures:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_rows(n_rows), 200)) + rng.normal(size=(_rows(n_rows), 1)) / 2
    y = X @ (rng.normal(size=200) / np.arange(1, 201)) + rng.logistic(size=len(X)) > 0
    model = sw.LogisticRegression(n_jobs=THREADS).fit(X, y)
    return clock(lambda: model.drop1(X, y) if drops else [model.fit(X, y) for _ in range(20)])[0]


def races() -> dict[str, Race]:
    def race(measure: Any, peer: str, *arguments: Any) -> Race:
        return {name: Entry(measure, (name, *arguments)) for name in ("sapwood", peer)}

    found = {
        "Poisson, fremtpl2": race(measure_policies, "glum", 1),
        "Tweedie, fremtpl2": race(measure_policies, "glum", 1.5),
    }
    for n_levels in (1_000, 6_000, 50_000):
        found[f"ridge, {n_levels:,} levels"] = {
            name: Entry(measure_ridge, (name, n_levels))
            for name in ("sapwood", "scikit-learn", "scikit-learn, default tolerance")
        }
    for clusters in ("firm", "50 regions"):
        found[f"panel, clustered by {clusters}"] = race(measure_panel, "pyfixest", clusters)
    found[DROP1] = {
        "sapwood": Entry(measure_drop1, (True, 50_000)),
        "20 fits": Entry(measure_drop1, (False, 50_000)),
    }
    return found


def report(jobs: dict[str, Results]) -> Section:
    section = standard_report(jobs, CAPTION)
    # It races our own fits, and no peer.
    section.headlines.pop(DROP1, None)
    return section

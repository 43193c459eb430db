"""The price of text at prediction: a table against categoricals, and a record against an array.

`--raw FOLDER` takes fremtpl2 from there. Otherwise a table of its shape is simulated.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import sapwood as sw

N_ROWS = 678_000
N_RECORDS = 2000


def median_seconds(works, n_rounds):
    """Each in turn, so that a drift of the machine touches all alike."""
    seconds = {name: [] for name in works}
    for _ in range(n_rounds):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    return {name: np.median(times) for name, times in seconds.items()}


def simulate(n_rows, n_numbers, sizes):
    rng = np.random.default_rng(0)
    columns = {f"number{at}": rng.normal(size=n_rows) for at in range(n_numbers)}
    for at, size in enumerate(sizes):
        levels = [f"{'level ' * (code % 4)}{chr(65 + code)}" for code in range(size)]
        columns[f"text{at}"] = pd.array(rng.choice(levels, n_rows), "str")
    return pd.DataFrame(columns), rng.poisson(0.05, n_rows)


def time_tables(X, y):
    text = X.select_dtypes("str").columns
    forms = {
        "pandas, categorical": X.astype(dict.fromkeys(text, "category")),
        "pandas, str": X,
        "polars, String": pl.from_pandas(X),
        "pandas, objects": X.astype(dict.fromkeys(text, object)),
    }
    model = sw.GeneralizedLinearRegression(n_jobs=2).fit(X, y)
    expected = model.predict(X)
    assert all(np.array_equal(model.predict(form), expected) for form in forms.values())
    works = {name: lambda form=form: model.predict(form) for name, form in forms.items()}
    seconds = median_seconds(works, 15)
    for name, own in seconds.items():
        print(f"{name:22}{own * 1e3:8.1f} ms{own / seconds['pandas, categorical']:6.2f}x")


def time_records(model):
    """Five of 20 columns are text. The array goes to the same model fitted on their codes."""
    X, y = simulate(N_RECORDS, 15, [20] * 5)
    codes = X.apply(lambda own: own.astype("category").cat.codes if own.dtype == "str" else own)
    rows = list(codes.to_numpy(float)[:, None])
    records = X.to_dict("records")
    on_array = type(model)(**model.get_params()).fit(codes.to_numpy(float), y).predict
    on_frame = model.fit(X, y).predict
    works = {
        "array": lambda: [on_array(row) for row in rows],
        "dict": lambda: [on_frame(record) for record in records],
    }
    array, record = (own / N_RECORDS * 1e6 for own in median_seconds(works, 9).values())
    name = type(model).__name__
    print(f"{name:22}array {array:.1f} µs, dict {record:.1f} µs, {record / array:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=Path, metavar="FOLDER")
    if folder := parser.parse_args().raw:
        frame = pd.read_csv(folder / "fremtpl2.csv.gz")
        time_tables(frame.drop(columns="ClaimNb"), frame["ClaimNb"])
    else:
        time_tables(*simulate(N_ROWS, 6, [11, 2, 6, 21]))
    for model in (sw.RandomForestRegressor(50), sw.DecisionTreeRegressor(), sw.LinearRegression()):
        time_records(model)

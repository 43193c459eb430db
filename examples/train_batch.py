"""Fits a forest on a CSV or Parquet file, prints its summary and saves it. It needs polars.

python examples/train_batch.py sales.parquet price price.sapwood --regression
"""

import argparse
from pathlib import Path

import polars as pl
import sapwood as sw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", type=Path, help="a .csv or .parquet file; in a CSV, NA is missing")
parser.add_argument("target", help="the column to predict")
parser.add_argument("model", type=Path, help="where to save the model")
parser.add_argument("--regression", action="store_true", help="the target is a quantity")
parser.add_argument("--drop", nargs="*", default=[], help="columns to leave out, such as ids")
options = parser.parse_args()

if options.table.suffix == ".parquet":
    frame = pl.read_parquet(options.table)
else:
    frame = pl.read_csv(
        options.table, null_values="NA", try_parse_dates=True, infer_schema_length=None
    )

kind = sw.RandomForestRegressor if options.regression else sw.RandomForestClassifier
forest = kind(progress=True).fit(frame.drop(options.target, *options.drop), frame[options.target])
print(forest.summary())
forest.save(options.model)

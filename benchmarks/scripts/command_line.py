"""The command line's time beside that of Python with polars, and its peak memory. It needs Linux.

Give the folder that holds fremtpl2.csv.gz to time that table too.
"""

import argparse
import gzip
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

PYTHON_FIT = """
import polars as pl, sapwood as sw
frame = pl.read_csv("{name}.csv", infer_schema_length=1000)
model = sw.LinearRegression().fit(frame.drop("{target}"), frame["{target}"])
model.save("python.sapwood")
print(model.summary())
"""
PYTHON_PREDICT = """
import polars as pl, sapwood as sw
frame = pl.read_csv("{name}.csv", infer_schema_length=1000)
pl.DataFrame({{"prediction": sw.load("python.sapwood").predict(frame)}}).write_csv("python.csv")
"""


def run(arguments):
    """Seconds and peak megabytes."""
    # A child's own count would start from this process's peak; that of GNU time does not.
    command = ["/usr/bin/time", "--format=%M", sys.executable, *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000


def sapwood(command):
    return ["-m", "sapwood", *command.split()]


def race(name, target, n_rounds):
    jobs = {
        "fit": (f"fit {name}.csv -t {target} -m linear -o cli.sapwood", PYTHON_FIT),
        "predict": (f"predict cli.sapwood {name}.csv -o cli.csv", PYTHON_PREDICT),
    }
    for job, (command, script) in jobs.items():
        contenders = (sapwood(command), ["-c", script.format(name=name, target=target)])
        rounds = [[run(one)[0] for one in contenders] for _ in range(n_rounds)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"{job} on {name}: {ours:.2f} s, Python {theirs:.2f} s, ratio {ours / theirs:.2f}")
    np.testing.assert_allclose(pl.read_csv("cli.csv"), pl.read_csv("python.csv"), atol=1e-9)


def customers(n_rows):
    rng = np.random.default_rng(0)
    return pl.select(
        id="C" + pl.int_range(n_rows).cast(pl.String),
        joined=pl.Series(rng.integers(19_000, 19_500, n_rows)).cast(pl.Date),
        city=pl.Series(["Oslo", "Lima", "Rome"]).gather(rng.integers(0, 3, n_rows)),
        spend=pl.Series(rng.uniform(0, 1000, n_rows).round(2)),
        visits=pl.Series(rng.integers(0, 30, n_rows)),
        churn=pl.Series(["no", "yes"]).gather(rng.binomial(1, 0.2, n_rows)),
    )


def memory():
    customers(5000).write_csv("train.csv")
    run(sapwood("fit train.csv --target churn --model tree --output model"))
    for n_rows in (1_000_000, 10_000_000):
        table = customers(n_rows)
        table.write_csv("rows.csv")
        table.write_parquet("rows.parquet")
        for ending in ("csv", "parquet"):
            seconds, peak = run(sapwood(f"predict model rows.{ending} --keep id -o out.{ending}"))
            print(f"{n_rows:>10,} rows of {ending}: {peak:.0f} MB, {seconds:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["time", "memory"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if options.only != "memory":
            if options.raw:
                source = options.raw / "fremtpl2.csv.gz"
                with gzip.open(source) as packed, open("fremtpl2.csv", "wb") as plain:
                    shutil.copyfileobj(packed, plain)
                race("fremtpl2", "ClaimNb", options.rounds)
            wide = np.random.default_rng(0).normal(size=(100, 6001)).round(4)
            pl.DataFrame(wide, [*(f"x{at}" for at in range(6000)), "y"]).write_csv("wide.csv")
            race("wide", "y", options.rounds)
        if options.only != "time":
            memory()


if __name__ == "__main__":
    main()

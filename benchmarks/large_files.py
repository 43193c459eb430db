"""`sapwood fit` on a file whose table is larger than the memory that the fit takes."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow
import workloads
from harness import THREADS, Entry, Figures, Race, effort
from layout import Results, Section, figure
from pyarrow import parquet

TITLE = "Files larger than memory"
N_ROWS = 30_000_000
N_COLUMNS = 28
ROWS_IN_GROUP = 500_000
#: Long steps make the automatic fit end sooner, in the same memory.
JOBS = {"20 rounds": "n_estimators=20", "automatic, at a rate of 1": "learning_rate=1"}


def write_file(path: Path, n_rows: int) -> None:
    """Three decimals keep the file small. Its cells are float64 all the same."""
    names = [f"x{column}" for column in range(N_COLUMNS)]
    schema = pyarrow.schema([*((name, "float64") for name in names), ("y", "int64")])
    with parquet.ParquetWriter(path, schema) as writer:
        for start in range(0, n_rows, ROWS_IN_GROUP):
            rng = np.random.default_rng(start)
            X = rng.standard_normal((N_COLUMNS, min(ROWS_IN_GROUP, n_rows - start))).round(3).T
            writer.write_table(
                pyarrow.table([*X.T, workloads.noisy_classes(X, rng)], schema=schema)
            )


def measure(setting: str) -> Figures:
    n_rows = effort().max_rows or N_ROWS
    with tempfile.TemporaryDirectory() as folder:
        write_file(Path(folder) / "large.parquet", n_rows)
        command = [sys.executable, "-m", "sapwood", "fit", "large.parquet", "--target", "y"]
        command += ["--json", "--set", f"n_jobs={THREADS}", "--set", setting]
        started = time.perf_counter()
        report = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - started
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return {"seconds": seconds, "peak": peak_bytes / 1e9, "rows": json.loads(report)["rows"]}


def races() -> dict[str, Race]:
    return {
        job: {"sapwood": Entry(measure, (setting,), runs_once=True)}
        for job, setting in JOBS.items()
    }


def report(jobs: dict[str, Results]) -> Section:
    rows = [
        {
            "job": job,
            "rows": f"{(own := results['sapwood'])['rows']:,.0f}",
            "GB as float64": figure(own["rows"] * N_COLUMNS * 8 / 1e9),
            "seconds": figure(own["seconds"]),
            "peak GB": figure(own["peak"]),
        }
        for job, results in jobs.items()
    ]
    section = Section()
    section.table(
        f"`sapwood fit` of boosting on a Parquet file of {N_COLUMNS} columns like those of "
        "`continuous`. The peak is the resident memory of the whole process.",
        rows,
    )
    return section

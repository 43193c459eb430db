"""The peak memory of `sapwood predict` on 1 and on 10 million rows. It needs Linux."""

import os
import subprocess
import sys
import tempfile

import duckdb


def write_table(n_rows, path):
    duckdb.sql(f"""
        COPY (
            SELECT
                'C' || i AS id,
                DATE '2023-01-01' + (hash(i) % 500)::INT AS joined,
                ['Oslo', 'Lima', 'Rome'][1 + (hash(i + 1) % 3)::INT] AS city,
                round(random() * 1000, 2) AS spend,
                hash(i + 2) % 30 AS visits,
                if(random() < 0.2, 'yes', 'no') AS churn
            FROM range({n_rows}) rows(i)
        ) TO '{path}'
    """)


def peak_megabytes(arguments):
    # A child's own count would start from this process's peak; that of GNU time does not.
    command = ["/usr/bin/time", "--format=%M", sys.executable, "-m", "sapwood", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1000


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    write_table(5000, "train.csv")
    peak_megabytes("fit train.csv --target churn --drop id --model tree --output model")
    for ending in ("csv", "parquet"):
        for n_rows in (1_000_000, 10_000_000):
            write_table(n_rows, f"rows.{ending}")
            peak = peak_megabytes(f"predict model rows.{ending} --keep id --output out.{ending}")
            print(f"{n_rows:>10,} rows of {ending}: {peak:.0f} MB", flush=True)

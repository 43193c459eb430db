"""Runs the command line inside the test's own process, and the table that its tests share."""

import contextlib
import io
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
from sapwood._cli import run


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def table(self):
        return pd.read_csv(io.StringIO(self.out), float_precision="round_trip")


def attempt(command):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = run(shlex.split(command))
    return Outcome(code, out.getvalue(), err.getvalue())


def sapwood(command):
    outcome = attempt(command)
    assert outcome.code == 0, outcome.err
    return outcome


def error_of(command, code=1):
    """The one line that a failing command ends with. It must print no result."""
    outcome = attempt(command)
    *notes, error = outcome.err.splitlines()
    assert (outcome.code, outcome.out) == (code, "")
    assert error.startswith("sapwood: error: ")
    assert all(note.startswith("sapwood: ") for note in notes)
    return error


def customers(n=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"{row:05}" for row in range(n)],
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 500, n), "D"),
            "city": rng.choice(["Zürich", "Paris, TX", "Oslo"], n),
            "spend": np.round(rng.lognormal(6.5, 1, n), 2),
            "visits": rng.poisson(12, n),
        }
    )
    risk = np.log(frame["spend"]) - 7 + (frame["city"] == "Oslo") + rng.logistic(size=n) / 2
    frame["left"] = np.where(risk > 0.5, "yes", "no")
    frame.loc[[3, 9], "spend"] = np.nan
    frame.loc[5, "city"] = None
    return frame

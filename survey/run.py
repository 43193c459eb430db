"""Takes real tables, as they are, through every estimator and plot, and reports what goes wrong.

Each table's findings are kept, so a run that was stopped goes on where it was.
"""

import argparse
import importlib
import json
import multiprocessing
import signal
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import tables
from checks import Log, check_models
from pictures import check_plots

FOLDER = Path(__file__).resolve().parent.parent / "target" / "survey"
#: A deadlock uses no processor time, so it is given this many times the limit by the clock.
_IDLE_FACTOR = 30
#: Imported once, and not again for each table.
_PRELOADED = ("narwhals.stable.v2", "scipy.special", "scipy.stats", "sapwood._resampling")


def _path(name: str) -> Path:
    return FOLDER / f"{name.replace('/', '-')}.json"


def survey_table(name: str, max_rows: int, with_plots: bool) -> None:
    rng = np.random.default_rng(list(name.encode()))
    jobs = list(tables.jobs(name, max_rows))
    logs = [Log(jobs[index]) for index in rng.permutation(len(jobs))]
    drawn: set[str] = set()
    for log in logs:
        models = check_models(log)
        if models and with_plots:
            check_plots(log, models, drawn, rng)
    findings = {
        "steps": sum(log.n_steps for log in logs),
        "flags": [flag for log in logs for flag in dict.fromkeys(log.flags)],
        "refusals": [refusal for log in logs for refusal in log.refusals],
    }
    _path(name).write_text(json.dumps(findings, indent=1), encoding="utf-8")


def _survey_within(max_seconds: int, *arguments: Any) -> None:
    # Processor time, so that a busy machine makes no finding. The signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, max_seconds)
    survey_table(*arguments)


def _survey_apart(name: str, max_rows: int, with_plots: bool, max_seconds: int) -> None:
    """In a process of its own, so that an abort or a hang is one more finding."""
    arguments = (max_seconds, name, max_rows, with_plots)
    process = multiprocessing.get_context("fork").Process(target=_survey_within, args=arguments)
    _path(name).unlink(missing_ok=True)
    process.start()
    process.join(_IDLE_FACTOR * max_seconds)
    is_hung = process.exitcode in (None, -signal.SIGPROF)
    how = f"over {max_seconds} s" if is_hung else f"exit code {process.exitcode}"
    process.kill()
    if not _path(name).exists():
        findings = {"steps": 0, "flags": [f"crash: {how}"], "refusals": []}
        _path(name).write_text(json.dumps(findings), encoding="utf-8")


def _findings(name: str) -> dict[str, Any] | None:
    return json.loads(_path(name).read_text(encoding="utf-8")) if _path(name).exists() else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="PACKAGE/ITEM", help="only these, afresh")
    parser.add_argument("--start", type=int, default=0, help="the first table of a slice")
    parser.add_argument("--stop", type=int, default=tables.N_TABLES, help="and its end")
    parser.add_argument("--rows", type=int, default=1000, help="the most rows of a table")
    parser.add_argument("--plot-every", type=int, default=1, metavar="N", help="each Nth table")
    parser.add_argument("--seconds", type=int, default=120, help="of processor time for a table")
    parser.add_argument("--again", choices=["flagged", "all"], help="survey these tables afresh")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    matplotlib.use("Agg")
    for module in _PRELOADED:
        importlib.import_module(module)
    FOLDER.mkdir(parents=True, exist_ok=True)
    chosen = list(enumerate(arguments.tables or tables.names()))[arguments.start : arguments.stop]
    again = "all" if arguments.tables else arguments.again
    totals: Counter[str] = Counter()
    for position, name in chosen:
        findings = _findings(name)
        if findings is None or again == "all" or (again == "flagged" and findings["flags"]):
            with_plots = position % arguments.plot_every == 0
            _survey_apart(name, arguments.rows, with_plots, arguments.seconds)
            findings = _findings(name)
        for flag in findings["flags"]:
            print(f"{name}: {flag}", flush=True)
        totals.update(steps=findings["steps"], refusals=len(findings["refusals"]))
        totals.update(flag.partition(":")[0] for flag in findings["flags"])
    print(f"{len(chosen)} tables:", ", ".join(f"{kind} {n}" for kind, n in totals.items()))
    print(f"The refusals are listed in {FOLDER}.")
    # A model may lose to a constant because its assumptions fail, so that needs a reader.
    sys.exit(any(totals[kind] for kind in ("crash", "no cause", "warning")))


if __name__ == "__main__":
    main()

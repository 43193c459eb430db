"""How everything is timed: each library in a process of its own, in turn, on the same threads.

A suite is a module with a `TITLE` and a function `races`, which gives the contenders for each job.
It lays out its own tables with `report`, or has a `CAPTION` for the standard one.
"""

import contextlib
import itertools
import json
import logging
import math
import multiprocessing
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
import workloads

THREADS = 2
#: Keeps slow preparations on disk, so that every process reads the same bytes quickly.
cached = joblib.Memory(Path.home() / ".cache" / "sapwood-benchmarks", verbose=0).cache

Figures = dict[str, float]


@dataclass
class Effort:
    """How much work a run does. It is recorded with the figures."""

    rounds: int = 3
    #: What `scaled` multiplies by.
    scale: float = 1.0
    #: A contender that takes this long runs in the first round only.
    slow_seconds: float = 15
    #: The first work that a contender times is stopped after this long.
    max_seconds: float = 300
    #: Quick work is repeated for this long within a round.
    repeat_seconds: float = 1.0
    #: Cuts every workload short, to check the scripts. Such figures are never recorded.
    max_rows: int | None = None


EFFORTS = {
    "standard": Effort(rounds=2, scale=0.3, slow_seconds=3, max_seconds=60, repeat_seconds=0.3),
    "long": Effort(),
    "smoke": Effort(rounds=1, scale=0.02, max_seconds=60, repeat_seconds=0, max_rows=3000),
}
_EFFORT_VARIABLE = "SAPWOOD_BENCH_EFFORT"
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
#: Imported once, since that takes longer than most jobs. None starts a thread of its own.
_PRELOADED = ["pandas", "scipy.stats", "sklearn.ensemble", "sklearn.linear_model", "matplotlib"]


def effort() -> Effort:
    return Effort(**json.loads(os.environ.get(_EFFORT_VARIABLE, "{}")))


def set_effort(chosen: Effort) -> None:
    """For this process and those that it starts."""
    os.environ[_EFFORT_VARIABLE] = json.dumps(asdict(chosen))


def prepare_processes() -> None:
    """Gives every library the same threads, and lets OpenBLAS choose its best kernels."""
    os.environ |= dict.fromkeys(_THREAD_POOLS, str(THREADS)) | {"PYTHONWARNINGS": "ignore"}
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    multiprocessing.set_forkserver_preload(_PRELOADED)


def scaled(amount: int) -> int:
    """A number of trees, folds or rows, lessened by the effort for every library alike."""
    return max(2, round(amount * effort().scale))


def load(name: str, *arguments: int) -> list[Any]:
    """The training and test rows of a workload."""
    parts = cached(getattr(workloads, name))(*arguments)
    max_rows = effort().max_rows
    return [part if max_rows is None else part[:max_rows] for part in parts]


@dataclass
class Entry:
    """One contender: a function that returns its figures, of which `seconds` is the main one."""

    function: Callable[..., Figures]
    arguments: tuple[Any, ...]
    #: What readers need to judge the comparison, such as the solver's tolerance.
    settings: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    #: It runs in the first round only, and is never stopped, since its other figures are needed.
    runs_once: bool = False


def on_one_thread(entry: Entry) -> Entry:
    """The same peer on one thread, which is quicker for some than two."""
    return replace(entry, environment=dict.fromkeys(_THREAD_POOLS, "1"))


#: The contenders for one job. Ours is "sapwood", and its variants begin with that.
Race = dict[str, Entry]


@dataclass
class Result:
    """The figures of each round, or why there are none."""

    settings: str = ""
    rounds: list[Figures] = field(default_factory=list)
    #: The seconds after which it was stopped.
    stopped_after: float | None = None
    #: Why it could not take part.
    absence: str | None = None

    def values(self, name: str) -> list[float]:
        return [figures[name] for figures in self.rounds if name in figures]

    def only(self, name: str) -> "Result":
        """The result of a second timing that the contender made."""
        return replace(self, rounds=[{"seconds": value} for value in self.values(name)])

    def without(self, name: str) -> "Result":
        rounds = [{key: one[key] for key in one if key != name} for one in self.rounds]
        return replace(self, rounds=rounds)

    def __contains__(self, name: str) -> bool:
        return bool(self.values(name))

    def __getitem__(self, name: str) -> float:
        return statistics.median(self.values(name) or [math.nan])


class Absent(BaseException):
    """A contender cannot do this job. It is no Exception, so that no peer can swallow it."""


def run_race(entries: Race) -> dict[str, Result]:
    """Runs the contenders in turn, for several rounds."""
    results = {name: Result(entry.settings) for name, entry in entries.items()}
    for index in range(effort().rounds):
        for name, entry in entries.items():
            result = results[name]
            is_quick = bool(result.rounds) and result["seconds"] < effort().slow_seconds
            if index == 0 or (is_quick and not entry.runs_once):
                _run_round(entry, result)
    return results


def _run_round(entry: Entry, result: Result) -> None:
    # Only a new interpreter sees a changed environment.
    context = multiprocessing.get_context("spawn" if entry.environment else "forkserver")
    outcomes = context.SimpleQueue()
    process = context.Process(target=_contend, args=(entry, outcomes))
    with mock.patch.dict(os.environ, entry.environment):
        process.start()
    try:
        process.join()
    finally:
        # A contender that was stopped may have left workers, which would slow the next.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    if process.exitcode == -signal.SIGALRM:
        result.stopped_after = effort().max_seconds
    elif outcomes.empty():
        result.absence = f"failed with exit code {process.exitcode}"
    elif isinstance(outcome := outcomes.get(), str):
        result.absence = outcome
    else:
        result.rounds.append(outcome)


def _contend(entry: Entry, outcomes: Any) -> None:
    os.setpgrp()
    # Libraries that start workers of their own do so as in an ordinary program.
    multiprocessing.set_start_method(None, force=True)
    if entry.runs_once:
        set_effort(replace(effort(), max_seconds=0, repeat_seconds=0))
    try:
        figures = entry.function(*entry.arguments)
        outcomes.put({name: float(value) for name, value in figures.items()})
    except Absent as reason:
        outcomes.put(str(reason))
    except ModuleNotFoundError:
        outcomes.put("not installed")
    except Exception as error:
        traceback.print_exc()
        outcomes.put(f"failed with {type(error).__name__}")
    # Some peers' idle workers would hold up an ordinary exit.
    sys.stdout.flush()
    os._exit(0)


def clock(work: Callable[[], Any]) -> tuple[Figures, Any]:
    """The median `seconds`, the `busy_threads` and the `megabytes` added, and the work's result.

    Quick work is repeated, which also warms it up.
    """
    durations: list[float] = []
    processor_seconds = 0.0

    def run_once() -> Any:
        nonlocal processor_seconds
        with _time_limit():
            processor_started = time.process_time()
            started = time.perf_counter()
            result = work()
            durations.append(time.perf_counter() - started)
            processor_seconds += time.process_time() - processor_started
        return result

    with _PeakMemory() as memory, _no_fallback():
        result = run_once()
    while sum(durations) < effort().repeat_seconds and len(durations) < 15:
        del result
        result = run_once()
    figures = {
        "seconds": statistics.median(durations),
        "busy_threads": processor_seconds / sum(durations),
        "megabytes": memory.megabytes,
    }
    return figures, result


def clock_each(work: Callable[[Any], Any], inputs: list[Any]) -> float:
    """The median seconds of one call, where each call has a new input."""
    with _no_fallback():
        work(inputs[-1])
    durations = []
    for one in inputs:
        started = time.perf_counter()
        work(one)
        durations.append(time.perf_counter() - started)
    return statistics.median(durations)


_timings = itertools.count()


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    # A stop is reported as a bound on the main figure, so later work must not cause one.
    seconds = effort().max_seconds if next(_timings) == 0 else 0
    # The alarm has no handler, so it ends the process even inside a peer's native code.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class _FallbackDetector(logging.Handler):
    is_accelerated = False

    def emit(self, record: logging.LogRecord) -> None:
        if "fallback" in record.getMessage():
            raise Absent("falls back to scikit-learn")
        self.is_accelerated |= "accelerated" in record.getMessage()


@contextlib.contextmanager
def _no_fallback() -> Iterator[None]:
    """scikit-learn-intelex hands some jobs to scikit-learn, and tells only its log."""
    if "sklearnex" not in sys.modules:
        yield
        return
    logger = logging.getLogger("sklearnex")
    detector = _FallbackDetector()
    level = logger.level
    logger.setLevel(logging.INFO)
    with mock.patch.object(logger, "handlers", [detector]):
        yield
    logger.setLevel(level)
    if not detector.is_accelerated:
        raise Absent("falls back to scikit-learn")


def _find(program: str | Path) -> str | None:
    return shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def r_versions(*packages: str) -> dict[str, str]:
    """The versions of those R packages that are installed."""
    versions = {}
    for package in packages if _find("Rscript") else ():
        command = [_find("Rscript"), "-e", f"cat(format(packageVersion('{package}')))"]
        if version := subprocess.run(command, capture_output=True, text=True).stdout:
            versions[package] = version
    return versions


def run_script(
    program: str | Path, script: str, arrays: dict[str, Any], **settings: Any
) -> Figures:
    """The figures of a peer that needs another interpreter, such as `Rscript`.

    The script, which is in `scripts/`, gets the path of a JSON file with the settings and each
    array's `path` and `shape`. Arrays are float64 in column order. It prints "started" before the
    work that it times and "stopped" after it, and then its figures as one line of JSON.
    """
    found = _find(program)
    if found is None:
        raise Absent("not installed")
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.json"
        described = {}
        for name, array in arrays.items():
            path = Path(folder) / name
            np.asarray(array, np.float64).T.tofile(path)
            described[name] = {"path": str(path), "shape": np.shape(array)}
        job.write_text(json.dumps({"arrays": described, "threads": THREADS} | settings))
        command = [found, Path(__file__).with_name("scripts") / script, job]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout:
                if line == "started\n":
                    # It has read the arrays, and the alarm would leave them behind.
                    shutil.rmtree(folder, ignore_errors=True)
                    with _time_limit():
                        process.stdout.readline()
    if process.returncode:
        raise RuntimeError(f"{script} failed")
    return json.loads(line)


class _PeakMemory:
    """The megabytes that a block adds to the process's peak. NaN except on Linux."""

    megabytes = math.nan

    @staticmethod
    def _read(name: str) -> float:
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(name)) / 1024

    def __enter__(self) -> "_PeakMemory":
        self._is_linux = Path("/proc/self/clear_refs").exists()
        if self._is_linux:
            Path("/proc/self/clear_refs").write_text("5")
            self._before = self._read("VmRSS")
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_linux:
            self.megabytes = self._read("VmHWM") - self._before

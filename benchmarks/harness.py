"""How everything is timed: each library in a process of its own, in turn, on the same threads."""

import importlib.util
import math
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import workloads

THREADS = 2
#: A contender that takes this long runs in the first round only.
SLOW_SECONDS = 15.0
_CACHE = Path(__file__).resolve().parent.parent / "target" / "workloads"
_MODULES = {
    "oneDAL": "sklearnex",
    "faiss": "faiss",
    "pykdtree": "pykdtree",
    "shap": "shap",
    "quantile-forest": "quantile_forest",
}

Figures = dict[str, float]


@dataclass
class Entry:
    """One contender: a function that returns its figures, of which `seconds` is the main one."""

    function: Callable[..., Figures]
    arguments: tuple[Any, ...]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Result:
    rounds: list[Figures]

    def __getitem__(self, name: str) -> float:
        return statistics.median(figures[name] for figures in self.rounds)

    def time(self, name: str = "seconds", unit: float = 1.0) -> str:
        """The median, with half the range as a share of it."""
        values = [figures[name] for figures in self.rounds]
        spread = f" ±{(max(values) - min(values)) / 2 / self[name]:.0%}" if len(values) > 1 else ""
        return f"{figure(self[name] / unit)}{spread}"


@dataclass
class Section:
    """A suite's part of the docs, and its headlines: the job, the fastest peer, and our lead."""

    parts: list[str] = field(default_factory=list)
    headlines: list[tuple[str, str, float]] = field(default_factory=list)

    def table(self, caption: str, rows: list[dict[str, Any]]) -> None:
        columns = list(dict.fromkeys(name for row in rows for name in row))
        lines = [
            columns,
            ["---"] * len(columns),
            *([str(row.get(name, "")) for name in columns] for row in rows),
        ]
        self.parts += [caption, "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        print(*self.parts[-2:], sep="\n", flush=True)


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value: float) -> str:
    return f"**{value:.0f}x**" if value >= 20 else f"**{value:.1f}x**"


def geometric_mean(values: list[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def load(name: str, *arguments: int) -> list[Any]:
    """A workload, kept on disk so that every process reads the same bytes quickly."""
    path = _CACHE / f"{'-'.join([name, *map(str, arguments)])}.npz"
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, *getattr(workloads, name)(*arguments))
    return list(np.load(path).values())


def race(entries: dict[str, Entry], rounds: int = 3) -> dict[str, Result]:
    """Runs the contenders in turn, for several rounds. A peer that is not installed is left out."""
    present = {
        name: entry
        for name, entry in entries.items()
        if importlib.util.find_spec(_MODULES.get(name, "numpy"))
    }
    results = {name: Result([]) for name in present}
    for _ in range(rounds):
        for name, entry in present.items():
            if not results[name].rounds or results[name]["seconds"] < SLOW_SECONDS:
                results[name].rounds.append(_in_new_process(entry))
    return results


def _in_new_process(entry: Entry) -> Figures:
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(THREADS)
    )
    with mock.patch.dict(os.environ, limits | {"PYTHONWARNINGS": "ignore"} | entry.environment):
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(entry.function, *entry.arguments).result()


def fastest_peer(results: dict[str, Result], name: str = "seconds") -> tuple[str, float]:
    """The fastest contender that is not ours, and how many times as long as ours it takes."""
    peer = min(
        (one for one in results if not one.startswith("sapwood")),
        key=lambda one: results[one][name],
    )
    return peer, results[peer][name] / results["sapwood"][name]


def times(results: dict[str, Result], name: str = "seconds", unit: float = 1.0) -> dict[str, str]:
    return {library: result.time(name, unit) for library, result in results.items()}


def clock(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds and the result. Quick work is repeated, which also warms it up."""
    durations: list[float] = []
    while sum(durations) < 1.0 and len(durations) < 15:
        result = None
        started = time.perf_counter()
        result = work()
        durations.append(time.perf_counter() - started)
    return statistics.median(durations), result


class PeakMemory:
    """The megabytes that a block adds to the process's peak. NaN except on Linux."""

    megabytes = math.nan

    @staticmethod
    def _read(name: str) -> float:
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(name)) / 1024

    def __enter__(self) -> "PeakMemory":
        self._is_linux = Path("/proc/self/clear_refs").exists()
        if self._is_linux:
            Path("/proc/self/clear_refs").write_text("5")
            self._before = self._read("VmRSS")
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_linux:
            self.megabytes = self._read("VmHWM") - self._before

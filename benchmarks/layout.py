"""Turns recorded figures into the cells and tables of docs/benchmarks.md."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Any

from harness import Result

#: Times that differ by less than this factor are within the machine's drift.
DRIFT = 1.15

#: Each contender's result in one job.
Results = dict[str, Result]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def factor(value: float) -> str:
    return f"{value:.0f}x" if value >= 20 else f"{value:.{1 if value >= 1 else 2}f}x"


def geometric_mean(values: list[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def time_cell(result: Result, name: str = "seconds", unit: float = 1.0) -> str:
    """The median, with half the range as a share of it; or why there is none."""
    values = result.values(name)
    if not values:
        is_stopped = name == "seconds" and result.stopped_after
        return f"over {figure(result.stopped_after / unit)}" if is_stopped else result.absence or ""
    spread = f" ±{(max(values) - min(values)) / 2 / result[name]:.0%}" if len(values) > 1 else ""
    return f"{figure(result[name] / unit)}{spread}"


def times(results: Results, name: str = "seconds", unit: float = 1.0) -> dict[str, str]:
    """A cell for each contender."""
    return {library: time_cell(result, name, unit) for library, result in results.items()}


def cells(results: Results, name: str, form: str = ".4f", heading: str = "") -> dict[str, str]:
    """A cell for each contender that has this figure."""
    return {
        f"{heading or name}: {library}": format(result[name], form)
        for library, result in results.items()
        if name in result
    }


@dataclass
class Lead:
    """How many times as long as sapwood a peer takes."""

    peer: str
    ratio: float
    is_tie: bool = False
    #: The peer was stopped, so the true ratio is larger.
    is_lower_bound: bool = False

    def __str__(self) -> str:
        if self.is_lower_bound:
            return f"over **{factor(self.ratio)}**"
        return f"tie ({factor(self.ratio)})" if self.is_tie else f"**{factor(self.ratio)}**"


def lead(results: Results, peer: str, name: str = "seconds") -> Lead | None:
    """None if either has no time. It is a tie within the drift, or if their rounds overlap."""
    ours = results.get("sapwood", Result())
    theirs = results.get(peer, Result())
    if name not in ours:
        return None
    if name not in theirs:
        is_stopped = name == "seconds" and theirs.stopped_after
        bound = Lead(peer, (theirs.stopped_after or 0) / ours[name], is_lower_bound=True)
        return bound if is_stopped else None
    ratio = theirs[name] / ours[name]
    quicker, slower = (ours, theirs) if ratio >= 1 else (theirs, ours)
    rounds_overlap = max(quicker.values(name)) >= min(slower.values(name))
    return Lead(peer, ratio, is_tie=rounds_overlap or 1 / DRIFT < ratio < DRIFT)


def lead_over_fastest(results: Results, name: str = "seconds") -> Lead | None:
    leads = [lead(results, peer, name) for peer in results if not peer.startswith("sapwood")]
    return min(filter(None, leads), key=lambda one: one.ratio, default=None)


def mean_lead(leads: list[Lead | None], peer: str = "the fastest") -> Lead | None:
    """The geometric mean, which exists only if every lead does."""
    if not leads or None in leads:
        return None
    ratio = geometric_mean([one.ratio for one in leads])
    is_lower_bound = any(one.is_lower_bound for one in leads)
    return Lead(peer, ratio, 1 / DRIFT < ratio < DRIFT, is_lower_bound)


@dataclass
class Section:
    """A suite's part of the page, and the leads that go into the README's chart."""

    parts: list[str] = field(default_factory=list)
    headlines: dict[str, Lead | None] = field(default_factory=dict)

    def table(self, caption: str, rows: list[dict[str, Any]]) -> None:
        if not rows:
            return
        columns = list(dict.fromkeys(name for row in rows for name in row))
        lines = [columns, ["---"] * len(columns)]
        for row in rows:
            lines.append(["" if row.get(name) is None else str(row[name]) for name in columns])
        self.parts += [caption, "\n".join(f"| {' | '.join(line)} |" for line in lines)]


def standard_report(jobs: dict[str, Results], caption: str) -> Section:
    """A row for each contender in each job, with every figure that it returned."""
    section = Section()
    rows = []
    for job, results in jobs.items():
        for library, result in results.items():
            row = {"job": job, "library": library, "settings": result.settings}
            row["seconds"] = time_cell(result)
            row["sapwood's lead"] = None if library == "sapwood" else lead(results, library)
            for name in result.rounds[0] if result.rounds else ():
                if name in ("busy_threads", "megabytes"):
                    row[name.replace("_", " ")] = f"{result[name]:,.1f}"
                elif name != "seconds":
                    row[name.replace("_", " ")] = f"{result[name]:,.9g}"
            rows.append(row)
        section.headlines[job] = lead_over_fastest(results)
    if not any(row["settings"] for row in rows):
        rows = [{name: cell for name, cell in row.items() if name != "settings"} for row in rows]
    section.table(caption, rows)
    return section

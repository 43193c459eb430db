"""Measures suites into results.json, from which it writes docs/benchmarks.md and its chart."""

import argparse
import functools
import importlib
import json
import platform
import sys
import time
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import harness
import lasso
import sapwood as sw
from harness import EFFORTS, THREADS, Effort, Result
from layout import Section, factor, standard_report

#: The modules, in the order of the page.
SUITES = (
    "forests",
    "further_forests",
    "accuracy",
    "raw_accuracy",
    "boosting",
    "boosting_defaults",
    "serving",
    "scaling",
    "cliffs",
    "trees",
    "neighbors",
    "linear",
    "regression",
    "lasso",
    "formulas",
    "generative",
    "words",
    "tuning",
    "metrics",
    "explanations",
    "proportion",
    "many_cores",
    "large_files",
    "cluster",
    "cluster_boosting",
)
PEERS = (
    "catboost",
    "faiss-cpu",
    "glum",
    "hessboost",
    "lightgbm",
    "onnxruntime",
    "pyfixest",
    "pykdtree",
    "quantile-forest",
    "scikit-learn",
    "scikit-learn-intelex",
    "scipy",
    "shap",
    "statsmodels",
    "xgboost-cpu",
)
RESULTS = Path(__file__).with_name("results.json")
DOCS = Path(__file__).resolve().parent.parent / "docs"


@functools.cache
def describe_machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    installed = {one.name.replace("_", "-"): one.version for one in metadata.distributions()}
    versions = {name: installed[name] for name in PEERS if name in installed}
    return {
        "processor": next(names, platform.processor()),
        "threads": THREADS,
        "simd": sw.build_info()["simd"],
        "versions": versions | harness.r_versions("ranger", "glmnet") | lasso.adelie_version(),
    }


def measure_suite(name: str, wanted: str) -> dict[str, Any]:
    jobs = {}
    for job, entries in importlib.import_module(name).races().items():
        if wanted in job:
            started = time.monotonic()
            results = harness.run_race(entries)
            jobs[job] = {library: asdict(result) for library, result in results.items()}
            print(f"{name}: {job} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
    return {"machine": describe_machine(), "effort": asdict(harness.effort()), "jobs": jobs}


def report(name: str, record: dict[str, Any]) -> Section:
    suite = importlib.import_module(name)
    jobs = {
        job: {library: Result(**result) for library, result in results.items()}
        for job, results in record["jobs"].items()
    }
    return suite.report(jobs) if hasattr(suite, "report") else standard_report(jobs, suite.CAPTION)


def conditions(record: dict[str, Any]) -> str:
    machine = record["machine"]
    effort = Effort(**record["effort"])
    peers = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    text = (
        f"The figures below were measured on {machine['threads']} threads ({machine['processor']}, "
        f"at sapwood's `{machine['simd']}` level), with {peers}. Each is the median of "
        f"{effort.rounds} round(s). A contender that took over {effort.slow_seconds:g} s ran once, "
        f"and was stopped after {effort.max_seconds:g} s."
    )
    if effort.scale != 1:
        text += " Each table says how many trees, folds or rows its job had."
    return text


def write_page(records: dict[str, Any], sections: dict[str, Section]) -> None:
    parts = [
        "# Benchmarks",
        "`make bench` writes this page. [Speed](speed.md) gives the method and reads the results.",
    ]
    stated = ""
    for name, section in sections.items():
        parts.append(f"## {importlib.import_module(name).TITLE}")
        if conditions(records[name]) != stated:
            stated = conditions(records[name])
            parts.append(stated)
        parts += section.parts
    (DOCS / "benchmarks.md").write_text("\n\n".join(parts) + "\n")


def draw_chart(sections: dict[str, Section]) -> None:
    from matplotlib.figure import Figure

    leads = {job: lead for one in sections.values() for job, lead in one.headlines.items() if lead}
    if not leads:
        return
    ratios = [lead.ratio for lead in leads.values()]
    colours = ["#999999" if lead.is_tie else "#0072B2" for lead in leads.values()]
    labels = [
        f"{'tie with' if lead.is_tie else 'over ' * lead.is_lower_bound + factor(lead.ratio)} "
        f"{lead.peer}"
        for lead in leads.values()
    ]
    ax = Figure(figsize=(8.5, 0.9 + 0.24 * len(leads)), layout="constrained").subplots()
    ax.barh(list(leads), [ratio - 1 for ratio in ratios], left=1, color=colours)
    for row, (ratio, label) in enumerate(zip(ratios, labels, strict=True)):
        ax.text(1.04 * max(ratio, 1), row, label, va="center", size=8)
    ax.set(
        xscale="log",
        xlim=(min(1, *ratios), 8 * max(ratios)),
        ylim=(len(leads) - 0.4, -0.6),
        xlabel="times as fast as the peer named",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.figure.savefig(DOCS / "images" / "speed.png", dpi=100)


def read_records() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def save_record(name: str, record: dict[str, Any], *, is_partial: bool) -> None:
    """Some jobs of a suite join its earlier ones, if those were measured in the same way."""
    records = read_records()
    if is_partial and name in records:
        earlier = records[name]
        if (earlier["machine"], earlier["effort"]) != (record["machine"], record["effort"]):
            print(f"{name}: not saved, since the other jobs had other conditions", file=sys.stderr)
            return
        record = record | {"jobs": earlier["jobs"] | record["jobs"]}
    RESULTS.write_text(json.dumps(records | {name: record}, indent=1) + "\n")


def write_docs() -> None:
    records = read_records()
    sections = {name: report(name, records[name]) for name in SUITES if name in records}
    write_page(records, sections)
    draw_chart(sections)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"by default, all of {', '.join(SUITES)}")
    parser.add_argument("--effort", choices=EFFORTS, default="standard", help="smoke saves nothing")
    parser.add_argument("--rounds", type=int, help="instead of the effort's")
    parser.add_argument("--scale", type=float, help="the share of trees, instead of the effort's")
    parser.add_argument("--only", default="", help="only the jobs with this in their name")
    parser.add_argument("--write", action="store_true", help="write the docs, and measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.write:
        write_docs()
        return
    changes = {name: value for name in ("rounds", "scale") if (value := getattr(arguments, name))}
    harness.set_effort(replace(EFFORTS[arguments.effort], **changes))
    harness.prepare_processes()
    failures = []
    for name in arguments.suites or SUITES:
        record = measure_suite(name, arguments.only)
        if arguments.effort != "smoke":
            save_record(name, record, is_partial=bool(arguments.only))
        print(*report(name, record).parts, sep="\n\n", end="\n\n", flush=True)
        failures += [
            f"{name}: {job}: {library} {result['absence']}"
            for job, results in record["jobs"].items()
            for library, result in results.items()
            if (result["absence"] or "").startswith("failed")
        ]
    if arguments.effort != "smoke":
        write_docs()
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()

"""Runs the named suites, or all, and rewrites docs/benchmarks.md and the README's chart."""

import importlib
import json
import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import sapwood as sw
from harness import THREADS

SUITES = {
    "forests": "Forests",
    "scaling": "Threads and rows",
    "cliffs": "Other kinds of data",
    "trees": "One tree, and factors",
    "neighbors": "Nearest neighbours",
    "linear": "Linear and Gaussian models",
    "tuning": "Tuning",
    "explanations": "Intervals and SHAP values",
    "cluster": "Shares on a cluster",
}
PEERS = (
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "pykdtree",
    "scipy",
    "quantile-forest",
    "shap",
)
RESULTS = Path(__file__).with_name("results.json")
DOCS = Path(__file__).resolve().parent.parent / "docs"


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    processor = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")),
        platform.processor(),
    )
    installed = {one.name: one.version for one in metadata.distributions()}
    peers = ", ".join(
        f"{name} {installed.get(name, '(not installed, so left out)')}" for name in PEERS
    )
    return (
        f"Measured on {THREADS} threads of an {processor}, at sapwood's "
        f"`{sw.build_info()['simd']}` level, with {peers}."
    )


def write_page(results: dict[str, Any]) -> None:
    parts, last_machine = (
        [
            "# Benchmarks",
            "`make bench` writes this page. [Speed](speed.md) gives the method and reads the "
            "results.",
        ],
        "",
    )
    for name, title in SUITES.items():
        if name in results:
            machine = results[name]["machine"]
            parts += [
                *([machine] if machine != last_machine else []),
                f"## {title}",
                *results[name]["parts"],
            ]
            last_machine = machine
    (DOCS / "benchmarks.md").write_text("\n\n".join(parts) + "\n")


def draw_chart(results: dict[str, Any]) -> None:
    from matplotlib.figure import Figure

    rows = [row for name in SUITES for row in results.get(name, {}).get("headlines", [])]
    ax = Figure(figsize=(7.5, 0.9 + 0.24 * len(rows)), layout="constrained").subplots()
    leads = [lead for *_, lead in rows]
    bars = ax.barh([job for job, *_ in rows], [lead - 1 for lead in leads], left=1, color="#0072B2")
    ax.bar_label(
        bars, [f"{lead:.{int(lead < 20)}f}x {peer}" for _, peer, lead in rows], padding=3, size=8
    )
    ax.set(
        xscale="log",
        xlim=(min(1, *leads), 6 * max(leads)),
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="times as fast as the fastest peer",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.figure.savefig(DOCS / "images" / "speed.png", dpi=100)


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"no suite is called {', '.join(unknown)}; there are {', '.join(SUITES)}")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in sys.argv[1:] or SUITES:
        results[name] = {"machine": describe_machine()} | vars(importlib.import_module(name).run())
        RESULTS.write_text(json.dumps(results, indent=1) + "\n")
        write_page(results)
    draw_chart(results)


if __name__ == "__main__":
    main()

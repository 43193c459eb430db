"""How a forest's fit scales with threads and rows."""

from forests import forest
from harness import Entry, Figures, Race, clock, load, scaled
from layout import Results, Section, factor, figure, time_cell

TITLE = "Threads and rows"
#: The rows, the trees and the threads. Memory is measured with enough trees for every thread.
SETTINGS = {
    "1 thread": (100_000, 20, 1),
    "2 threads": (100_000, 20, 2),
    "32 threads": (100_000, 32, 32),
    "2 threads, as many trees": (100_000, 32, 2),
    "ten times the rows": (1_000_000, 20, 2),
}


def measure(workload: str, n_rows: int, n_trees: int, n_jobs: int) -> Figures:
    X, y, *_ = load(workload, n_rows)
    # An even number, so that two threads have equal work.
    n_trees = n_trees if n_trees == 32 else 2 * scaled(n_trees // 2)
    figures = clock(lambda: forest("sapwood", y, n_trees, n_jobs=n_jobs).fit(X, y))[0]
    return figures | {"trees": n_trees}


def races() -> dict[str, Race]:
    return {
        workload: {name: Entry(measure, (workload, *one)) for name, one in SETTINGS.items()}
        for workload in ("continuous", "friedman")
    }


def report(jobs: dict[str, Results]) -> Section:
    rows = []
    for workload, results in jobs.items():
        one, two, many, few, large = (results[name] for name in SETTINGS)
        rows.append(
            {
                "workload": workload,
                "trees": f"{two['trees']:.0f}",
                "1 thread": time_cell(one),
                "2 threads": time_cell(two),
                "gain": factor(one["seconds"] / two["seconds"]),
                "busy threads, of 2": f"{two['busy_threads']:.2f}",
                "MB for each further thread": figure((many["megabytes"] - few["megabytes"]) / 30),
                "1,000,000 rows": time_cell(large),
                "growth": factor(large["seconds"] / two["seconds"]),
            }
        )
    section = Section()
    section.table(
        "Seconds to fit 100,000 rows on one and two threads, and ten times the rows on two. Busy "
        "threads are processor time over wall time.",
        rows,
    )
    return section

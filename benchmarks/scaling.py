"""How a forest's fit scales with threads and rows."""

from forests import forest
from harness import Entry, Figures, PeakMemory, Section, clock, figure, load, race, ratio


def measure(workload: str, n_rows: int, n_trees: int, n_jobs: int) -> Figures:
    X, y, *_ = load(workload, n_rows)
    with PeakMemory() as memory:
        seconds = clock(lambda: forest("sapwood", y, n_trees, n_jobs=n_jobs).fit(X, y))[0]
    return {"seconds": seconds, "megabytes": memory.megabytes}


def run() -> Section:
    section, rows = Section(), []
    for workload in ("continuous", "friedman"):
        settings = {
            "1": (100_000, 100, 1),
            "2": (100_000, 100, 2),
            "64": (100_000, 100, 64),
            "small": (100_000, 20, 2),
            "large": (1_000_000, 20, 2),
        }
        results = race(
            {name: Entry(measure, (workload, *setting)) for name, setting in settings.items()}
        )
        gain = results["1"]["seconds"] / results["2"]["seconds"]
        per_thread = (results["64"]["megabytes"] - results["2"]["megabytes"]) / 62
        rows.append(
            {
                "workload": workload,
                "1 thread": results["1"].time(),
                "2 threads": results["2"].time(),
                "gain": ratio(gain),
                "serial share": f"{max(2 / gain - 1, 0):.0%}",
                "MB for each further thread": figure(per_thread),
                "100,000 rows": results["small"].time(),
                "1,000,000 rows": results["large"].time(),
                "growth": ratio(results["large"]["seconds"] / results["small"]["seconds"]),
            }
        )
    caption = (
        "Seconds to fit 100 trees on one and two threads, and 20 trees on ten times the rows. The "
        "serial share "
        "is what Amdahl's law infers from the gain, so it includes contention for memory."
    )
    section.table(caption, rows)
    return section

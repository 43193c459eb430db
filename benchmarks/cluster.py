"""What a forest loses when each tree sees only one share of the rows."""

import sapwood as sw
from forests import forest
from harness import Entry, Figures, Race, clock, load, scaled
from layout import Results, Section

TITLE = "Shares on a cluster"
#: The number of shares, and whether rows are dealt at random.
SETTINGS = {"2 shares": (2, True), "8 shares": (8, True), "8 shares, not shuffled": (8, False)}


def measure(workload: str) -> Figures:
    import dask.array
    from distributed import Client

    X, y, X_test, y_test = load(workload)
    order = y.argsort()
    X = X[order]
    y = y[order]
    # A multiple of 8, so that every share has as many trees.
    model = forest("sapwood", y, 8 * scaled(12))
    figures = clock(lambda: model.fit(X, y))[0]
    figures |= {"trees": model.n_estimators, "local": model.score(X_test, y_test)}
    parts = dask.array.from_array(X, (len(y) // 8, -1)), dask.array.from_array(y, len(y) // 8)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "processes": False}
    with Client(**cluster, dashboard_address=None) as client:
        for name, (n_shares, shuffle) in SETTINGS.items():
            sw.dask.fit(model, *parts, client=client, n_shares=n_shares, shuffle=shuffle)
            figures[name] = model.score(X_test, y_test)
    return figures


def races() -> dict[str, Race]:
    return {name: {"sapwood": Entry(measure, (name,))} for name in ("continuous", "friedman")}


def report(jobs: dict[str, Results]) -> Section:
    rows = [
        {"workload": workload, "trees": f"{results['sapwood']['trees']:.0f}"}
        | {name: f"{results['sapwood'][name]:.4f}" for name in ("local", *SETTINGS)}
        for workload, results in jobs.items()
    ]
    section = Section()
    section.table("Test accuracy or R², from a Dask array that is sorted by the target.", rows)
    return section

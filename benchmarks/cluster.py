"""What a forest loses when each tree sees only one share of the rows."""

import sapwood as sw
from forests import forest
from harness import Section, load


def run() -> Section:
    import dask.array
    from distributed import Client

    section, rows = Section(), []
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        for workload in ("continuous", "friedman"):
            X, y, X_test, y_test = load(workload)
            X, y = X[y.argsort()], y[y.argsort()]
            row = {
                "workload": workload,
                "local": f"{forest('sapwood', y, 100).fit(X, y).score(X_test, y_test):.4f}",
            }
            for n_shares, shuffle in ((2, True), (8, True), (8, False)):
                parts = dask.array.from_array(X, (12_500, -1)), dask.array.from_array(y, 12_500)
                model = sw.dask.fit(
                    forest("sapwood", y, 100),
                    *parts,
                    client=client,
                    n_shares=n_shares,
                    shuffle=shuffle,
                )
                row[f"{n_shares} shares{'' if shuffle else ', not shuffled'}"] = (
                    f"{model.score(X_test, y_test):.4f}"
                )
            rows.append(row)
    section.table(
        "Test accuracy or R² of 100 trees, from a Dask array whose rows are sorted by the target.",
        rows,
    )
    return section

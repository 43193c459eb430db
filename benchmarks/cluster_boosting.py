"""Boosting on two one-thread worker processes, beside a local fit and the peers' Dask modules."""

from typing import Any

import sapwood as sw
from boosting import Job, booster, held_out_loss
from harness import THREADS, Entry, Figures, Race, clock, load
from layout import Results, Section, cells, factor, lead_over_fastest, times

TITLE = "Boosting on a cluster"
LOCAL = "sapwood, local"
N_PARTITIONS = 8
N_ROUNDS = 100
#: With few rows, nearly all of the time is the exchange of sums.
JOBS = {f"{n_rows:,} rows": Job(("continuous", n_rows), N_ROUNDS) for n_rows in (5_000_000, 50_000)}


def _fit_on_cluster(library: str, model: Any, parts: list[Any], client: Any) -> Any:
    """Returns a model that predicts here."""
    if library == "sapwood":
        return sw.dask.fit(model, *parts, client=client)
    settings = model.get_params() | {"n_jobs": 1}
    if library == "LightGBM":
        from lightgbm import DaskLGBMClassifier

        return DaskLGBMClassifier(client=client, **settings).fit(*parts).to_local()
    from xgboost.dask import DaskXGBClassifier

    model.load_model(DaskXGBClassifier(**settings).fit(*parts).get_booster().save_raw())
    return model


def _loopback_bytes() -> int:
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def measure(library: str, name: str) -> Figures:
    import dask.array
    from distributed import Client, wait

    X, y, X_test, y_test = load(*JOBS[name].workload)
    model = booster(library.removesuffix(", local"), JOBS[name], y)
    if library == LOCAL:
        figures, fitted = clock(lambda: model.fit(X, y))
        return figures | {"loss": held_out_loss(fitted, X_test, y_test, False)}
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=THREADS, memory_limit=0, **settings) as client:
        n_rows = -(-len(y) // N_PARTITIONS)
        parts = [dask.array.from_array(X, (n_rows, -1)), dask.array.from_array(y, n_rows)]
        wait(parts := client.persist(parts))
        client.rebalance()

        def fit(n_rounds: int) -> Any:
            return _fit_on_cluster(library, model.set_params(n_estimators=n_rounds), parts, client)

        # A fit of one round imports the library on the workers, and moves the same rows.
        before = _loopback_bytes()
        fit(1)
        between = _loopback_bytes()
        figures, fitted = clock(lambda: fit(N_ROUNDS))
        further_bytes = (_loopback_bytes() - between) - (between - before)
    figures["MB a round"] = further_bytes / (N_ROUNDS - 1) / 1e6
    return figures | {"loss": held_out_loss(fitted, X_test, y_test, False)}


def races() -> dict[str, Race]:
    libraries = ("sapwood", LOCAL, "XGBoost", "LightGBM")
    return {
        name: {one: Entry(measure, (one, name), runs_once=True) for one in libraries}
        for name in JOBS
    }


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    section.table(
        f"Seconds for {N_ROUNDS} rounds of depth 6 on `continuous`, from a Dask array of "
        f"{N_PARTITIONS} partitions that the workers hold. The local fit has two threads. The "
        "client and the scheduler share the workers' two cores.",
        [
            {"workload": name}
            | times(results)
            | {
                "over the local time": factor(
                    results["sapwood"]["seconds"] / results[LOCAL]["seconds"]
                ),
                "against the faster peer": lead_over_fastest(results),
            }
            for name, results in jobs.items()
        ],
    )
    section.table(
        "Their test loss, and the traffic of each further round.",
        [
            {"workload": name} | cells(results, "loss", ".5g") | cells(results, "MB a round", ".1f")
            for name, results in jobs.items()
        ],
    )
    return section

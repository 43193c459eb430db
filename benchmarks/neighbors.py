"""Nearest neighbours: fit and predict with k = 5."""

from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load

TITLE = "Nearest neighbours"
CAPTION = "Fit, and predict the test rows with k = 5 (on fashion, the first 2,000)."
SETTINGS = {"faiss": "flat index, float32"}
#: The number of queries, and the peers.
CASES = {
    "fashion": (2000, ("faiss", "oneDAL")),
    "fashion / 255 + noise": (2000, ("faiss", "oneDAL")),
    "continuous": (20_000, ("faiss", "oneDAL")),
    "lowdim": (100_000, ("oneDAL", "pykdtree", "SciPy")),
}


def _classifier(library: str) -> Any:
    """A function from training rows, labels and queries to predicted labels."""
    if library == "sapwood":
        return lambda X, y, queries: (
            sw.KNeighborsClassifier(n_jobs=THREADS).fit(X, y).predict(queries)
        )
    if library == "oneDAL":
        from sklearnex.neighbors import KNeighborsClassifier

        return lambda X, y, queries: KNeighborsClassifier(n_jobs=THREADS).fit(X, y).predict(queries)
    search = _searcher(library)
    return lambda X, y, queries: (
        np.eye(y.max() + 1, dtype=np.uint8)[y[search(X, queries)]].sum(axis=1).argmax(axis=1)
    )


def _searcher(library: str) -> Any:
    if library == "pykdtree":
        from pykdtree.kdtree import KDTree

        return lambda X, queries: KDTree(X).query(queries, k=5)[1]
    if library == "SciPy":
        from scipy import spatial

        return lambda X, queries: spatial.KDTree(X).query(queries, k=5, workers=THREADS)[1]
    import faiss

    def search(X: Any, queries: Any) -> Any:
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(X.astype(np.float32))
        return index.search(queries.astype(np.float32), 5)[1]

    return search


def measure(library: str, case: str) -> Figures:
    X, y, queries, truth = load(case.split()[0])
    queries, truth = queries[: CASES[case][0]], truth[: CASES[case][0]]
    if "noise" in case:
        rng = np.random.default_rng(0)
        X, queries = (part / 255 + 0.01 * rng.standard_normal(part.shape) for part in (X, queries))
    classify = _classifier(library)
    classify(X[:100], y[:100], queries[:100])
    figures, predicted = clock(lambda: classify(X, y, queries))
    return figures | {"accuracy": round(np.mean(predicted == truth), 4)}


def races() -> dict[str, Race]:
    return {
        f"neighbours, {case}": {
            library: Entry(measure, (library, case), SETTINGS.get(library, ""))
            for library in ("sapwood", *peers)
        }
        for case, (_, peers) in CASES.items()
    }

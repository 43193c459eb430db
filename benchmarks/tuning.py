"""Grid search that shares work, beside scikit-learn's GridSearchCV."""

from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load, scaled
from layout import Results, Section, cells, lead_over_fastest, times

TITLE = "Tuning"
KS = list(range(1, 100, 4))
CPS = np.geomspace(1e-4, 0.05, 25)


def measure(library: str, job: str) -> Figures:
    from sklearn import model_selection, neighbors, tree

    X, y, *_ = load("continuous", 20_000)
    folds = model_selection.StratifiedKFold(scaled(10), shuffle=True, random_state=0)
    is_ours = library == "sapwood"
    model: Any
    if job == "25 values of k":
        model, grid = (sw if is_ours else neighbors).KNeighborsClassifier(), {"n_neighbors": KS}
    elif is_ours:
        model, grid = sw.DecisionTreeClassifier(), {"cp": list(CPS)}
    else:
        # Its alpha is on the scale of the Gini index, which is about a half at the root.
        model, grid = (
            tree.DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7),
            {"ccp_alpha": list(CPS / 2)},
        )
    search = (sw.GridSearch if is_ours else model_selection.GridSearchCV)(
        model, grid, cv=folds, n_jobs=THREADS
    )
    figures = clock(lambda: search.fit(X, y))[0]
    return {"seconds": figures["seconds"], "score": search.best_score_, "folds": folds.n_splits}


def races() -> dict[str, Race]:
    return {
        job: {library: Entry(measure, (library, job)) for library in ("sapwood", "scikit-learn")}
        for job in ("25 values of k", "25 pruning levels")
    }


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    rows = []
    for job, results in jobs.items():
        lead = lead_over_fastest(results)
        row = {"grid": job, "folds": f"{results['sapwood']['folds']:.0f}"} | times(results)
        rows.append(row | {"faster by": lead} | cells(results, "score", heading="best accuracy"))
        section.headlines[f"tuning, {job}"] = lead
    section.table("Seconds for a search on `continuous(20_000)`.", rows)
    return section

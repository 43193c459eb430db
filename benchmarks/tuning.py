"""Grid search that shares work, beside scikit-learn's GridSearchCV."""

from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Section, clock, fastest_peer, load, race, ratio, times

KS = list(range(1, 100, 4))
CPS = np.geomspace(1e-4, 0.05, 25)


def measure(library: str, job: str) -> Figures:
    from sklearn import model_selection, neighbors, tree

    X, y, *_ = load("continuous", 20_000)
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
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
    return {"seconds": clock(lambda: search.fit(X, y))[0], "score": search.best_score_}


def run() -> Section:
    section, rows = Section(), []
    for job in ("25 values of k", "25 pruning levels"):
        results = race(
            {library: Entry(measure, (library, job)) for library in ("sapwood", "scikit-learn")}
        )
        peer, lead = fastest_peer(results)
        scores = {
            f"best accuracy: {library}": f"{result['score']:.4f}"
            for library, result in results.items()
        }
        rows.append({"grid": job} | times(results) | {"faster by": ratio(lead)} | scores)
        section.headlines.append((f"tuning, {job}", peer, lead))
    section.table("Seconds for a search with 10 folds on `continuous(20_000)`.", rows)
    return section

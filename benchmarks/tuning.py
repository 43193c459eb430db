"""Grid search and cross-validation that share work, beside scikit-learn's."""

from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load, scaled
from layout import Results, Section, cells, lead_over_fastest, times

TITLE = "Tuning"
TEN_FOLDS = "ten folds of logistic regression"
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


def measure_folds(library: str, solver: str) -> Figures:
    from sklearn import linear_model, model_selection

    X, y, *_ = load("continuous", 500_000)
    folds = list(model_selection.StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))

    def losses() -> Any:
        if library == "sapwood":
            ours = sw.LogisticRegression()
            return sw.cross_validate(ours, X, y, cv=folds, scoring="log_loss", n_jobs=THREADS)[
                "log_loss"
            ]
        theirs = linear_model.LogisticRegression(C=np.inf, solver=solver)
        return -model_selection.cross_val_score(
            theirs, X, y, cv=folds, scoring="neg_log_loss", n_jobs=THREADS
        )

    if library != "sapwood":
        # Its worker processes take longer to start than the folds take, and are then reused.
        warm_up = linear_model.LogisticRegression()
        model_selection.cross_val_score(warm_up, X[:500], y[:500], n_jobs=THREADS)
    figures, found = clock(losses)
    return {"seconds": figures["seconds"], "score": float(np.mean(found))}


def races() -> dict[str, Race]:
    searches = {
        job: {library: Entry(measure, (library, job)) for library in ("sapwood", "scikit-learn")}
        for job in ("25 values of k", "25 pruning levels")
    }
    folds = {"sapwood": Entry(measure_folds, ("sapwood", ""))} | {
        f"scikit-learn, {solver}": Entry(measure_folds, ("scikit-learn", solver))
        for solver in ("lbfgs", "newton-cholesky")
    }
    return searches | {TEN_FOLDS: folds}


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    rows = []
    for job, results in jobs.items():
        if job == TEN_FOLDS:
            continue
        lead = lead_over_fastest(results)
        row = {"grid": job, "folds": f"{results['sapwood']['folds']:.0f}"} | times(results)
        rows.append(row | {"faster by": lead} | cells(results, "score", heading="best accuracy"))
        section.headlines[f"tuning, {job}"] = lead
    section.table("Seconds for a search on `continuous(20_000)`.", rows)
    if results := jobs.get(TEN_FOLDS, {}):
        lead = section.headlines[TEN_FOLDS] = lead_over_fastest(results)
        row = times(results) | {"faster by": lead} | cells(results, "score", heading="log loss")
        section.table(f"Seconds for {TEN_FOLDS} on `continuous(500_000)`.", [row])
    return section

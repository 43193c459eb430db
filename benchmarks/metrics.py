"""Each metric beside scikit-learn's."""

from typing import Any

import numpy as np
import sapwood as sw
import sklearn.metrics
from harness import Entry, Figures, Race, clock, scaled
from layout import Results, Section, mean_lead, standard_report

TITLE = "Metrics"
CAPTION = "One call, on 3,000,000 rows times the effort's scale."

#: Our name, then scikit-learn's, the kind of prediction, and the options of both.
PAIRS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "mse": ("mean_squared_error", "amounts", {}),
    "rmse": ("root_mean_squared_error", "amounts", {}),
    "mae": ("mean_absolute_error", "amounts", {}),
    "r2": ("r2_score", "amounts", {}),
    "pinball": ("mean_pinball_loss", "amounts", {}),
    "poisson_deviance": ("mean_poisson_deviance", "amounts", {}),
    "gamma_deviance": ("mean_gamma_deviance", "amounts", {}),
    "tweedie_deviance": ("mean_tweedie_deviance", "amounts", {"power": 1.5}),
    "accuracy": ("accuracy_score", "labels", {}),
    "balanced_accuracy": ("balanced_accuracy_score", "labels", {}),
    "kappa": ("cohen_kappa_score", "labels", {}),
    "matthews": ("matthews_corrcoef", "labels", {}),
    "precision": ("precision_score", "labels", {}),
    "sensitivity": ("recall_score", "labels", {}),
    "f1": ("f1_score", "labels", {}),
    "log_loss": ("log_loss", "probabilities", {}),
    "brier": ("brier_score_loss", "probabilities", {}),
    "roc_auc": ("roc_auc_score", "probabilities", {}),
    "average_precision": ("average_precision_score", "probabilities", {}),
}


def rows(kind: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    if kind == "amounts":
        means = rng.lognormal(size=n_rows)
        return rng.gamma(2, means / 2), means
    chances = rng.random(n_rows)
    truth = (rng.random(n_rows) < chances).astype(np.int64)
    return truth, (chances > 0.5).astype(np.int64) if kind == "labels" else chances


def measure(name: str, is_ours: bool) -> Figures:
    theirs, kind, options = PAIRS[name]
    metric = getattr(sw.metrics, name) if is_ours else getattr(sklearn.metrics, theirs)
    truth, guess = rows(kind, scaled(3_000_000))
    figures, value = clock(lambda: metric(truth, guess, **options))
    return figures | {"value": float(value)}


def races() -> dict[str, Race]:
    return {
        name: {
            "sapwood": Entry(measure, (name, True)),
            "scikit-learn": Entry(measure, (name, False)),
        }
        for name in PAIRS
    }


def report(jobs: dict[str, Results]) -> Section:
    section = standard_report(jobs, CAPTION)
    mean = mean_lead(list(section.headlines.values()), "scikit-learn")
    section.headlines = {f"metrics, mean of {len(jobs)}": mean}
    return section

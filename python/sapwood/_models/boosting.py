"""Gradient boosting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, Regressor, on_snapshot
from .._reports.report import Report, count
from .._reports.table import Table, format_cell
from .._splitters import FOLDS
from .._types import Array, Data, Floats, Label, Seed, Vector
from .tree_based import AMOUNT, SHARE_OF_ROWS, CrossValidated

_SHARE = p.Form(
    "a number in (0, 1]", lambda value: p.real(0, 1).accepts(value) and value > 0, float
)
_RULES: dict[str, p.Rule] = {
    "n_estimators": (p.one_of("auto"), p.integer(1, tag="count")),
    "learning_rate": (_SHARE,),
    "max_depth": (p.integer(1), p.NONE),
    "max_leaf_nodes": (p.integer(2), p.NONE),
    "min_samples_leaf": (p.integer(1), SHARE_OF_ROWS, p.NONE),
    "max_features": AMOUNT,
    "subsample": (_SHARE,),
    "l2": (p.real(0), p.NONE),
    "cv": FOLDS,
    "random_state": p.RANDOM_STATE,
}
LOSS_NAMES = {
    "squared_error": "mean squared error",
    "poisson": "mean Poisson deviance",
    "quantile": "mean pinball loss",
    "log_loss": "log loss",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(CrossValidated):
    """What both boosted models share.

    Parameters
    ----------
    n_estimators : int or "auto", default "auto"
        The rounds. Each adds a tree, or with over two classes a tree for each. "auto" boosts the
        folds of `cv` in step until their held-out loss stops falling. A number is one plain fit.
    learning_rate : float, default 0.05
        The share of each Newton step that is taken.
    max_depth : int or None, default 6
        The most splits on a path.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which is then grown best split first.
    min_samples_leaf : int or float, optional
        The fewest rows in a leaf, or that as a share of all rows. By default 10, but fewer on tiny
        tables and more for an extreme quantile or many classes.
    max_features : int, float, "sqrt", "log2" or None, default 1/3
        The columns tried at each split, as a number or a share. None is all.
    subsample : float, default 0.7
        The chance that a row takes part in a round.
    l2 : float, optional
        Added to each leaf's summed Hessian. It shrinks leaf values, and plays no part in splits. By
        default 3, or with over two classes 6 over their number.
    cv : int, splitter or row pairs, default 5
        The folds for "auto". Give `groups` to `fit` for grouped rows, and a `TimeSeriesSplit` for
        time-ordered ones.
    """

    n_estimators: int | Literal["auto"] = field(default="auto", kw_only=False)
    learning_rate: float = 0.05
    max_depth: int | None = 6
    max_leaf_nodes: int | None = None
    min_samples_leaf: int | float | None = None
    max_features: int | float | Literal["sqrt", "log2"] | None = 1 / 3
    subsample: float = 0.7
    l2: float | None = None
    cv: Any = 5
    random_state: Seed = None

    _kind = "Boosting"
    _shared_parameter = ("n_estimators", max)

    @property
    def n_estimators_(self) -> int:
        """The rounds that were asked for, or that cross-validation chose."""
        return int(_core.boosting_facts(self._model)["n_rounds"])

    @property
    def cv_error_curve_(self) -> Floats:
        """The mean held-out loss after 1, 2, ... rounds. It goes on past `n_estimators_`.

        The loss is the squared error, the Poisson deviance, the pinball loss or the log loss.
        """
        curve: Floats = _core.boosting_facts(self._model)["cv_error_curve"]
        if not len(curve):
            raise AttributeError("this model has no error curve: that needs n_estimators='auto'")
        return curve

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total gain."""
        return np.asarray(_core.boosting_facts(self._model)["importances"])

    @on_snapshot
    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        return [self._apply(_core.boosting_predict_first, X, n_rounds) for n_rounds in values]

    def apply(self, X: Data) -> Array:
        """The leaf that each row reaches in each tree, with shape (rows, trees).

        The trees are listed by run (that on all rows, then any folds), then
        by class if there are over two, then by round.

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.boosting_apply, X))

    def shap_values(self, X: Data) -> Floats:
        """Exact path-dependent SHAP values: (rows, columns), or (rows, columns, classes).

        They are on the link scale. With `expected_value_` they sum to the prediction; to its
        logarithm under the Poisson loss; or to each class's score in `decision_function`, where the
        first of two classes has the negative of the second's.

        Parameters
        ----------
        X
        """
        return super().shap_values(X)

    @on_snapshot
    def importance(
        self,
        kind: Literal["impurity", "splits", "permutation"] = "impurity",
        X: Data = None,
        y: Vector = None,
        sample_weight: Vector = None,
    ) -> Table:
        """The columns, most important first.

        Parameters
        ----------
        kind : {"impurity", "splits", "permutation"}, default "impurity"
            Each column's share of the gain; the number of splits that use it; or what
            `permutation_importance` gives.
        X, y, sample_weight : optional
            For "permutation": rows that the model was not fitted on, since none are out of bag.
        """
        from .._resampling import permutation_importance

        match p.checked("kind", kind, p.one_of("impurity", "splits", "permutation")):
            case "impurity":
                return self._ranked_columns(importance=self.feature_importances_)
            case "splits":
                return self._ranked_columns(importance=_core.boosting_split_counts(self._model))
        if X is None or y is None:
            raise ValueError("kind='permutation' needs held-out rows: pass X and y")
        return permutation_importance(
            self, X, y, sample_weight=sample_weight, random_state=self.random_state
        )

    @on_snapshot
    def summary(self) -> Report:
        """The settings and the cross-validated loss."""
        facts = _core.boosting_facts(self._model)
        params = self._model.describe()[1]
        heading = self._heading("Gradient boosting", count(facts["n_rounds"], "round"))
        loss = LOSS_NAMES[params["loss"]]
        if params["loss"] == "quantile":
            loss += f" at the {params['quantile']:g} quantile"
        settings = (
            f"Loss: {loss}\n"
            f"Learning rate: {params['learning_rate']:g}\n"
            f"Leaves in a tree, on average: {facts['leaf_counts'].mean():,.1f}"
        )
        return Report.of(heading, settings, _describe_search(facts, loss))


def _describe_search(facts: dict[str, Any], loss: str) -> str:
    curve, n_rounds = facts["cv_error_curve"], facts["n_rounds"]
    if not len(curve):
        return "No cross-validated loss: that needs n_estimators='auto'."
    lines = [
        f"Cross-validated {loss}: {format_cell(curve[n_rounds - 1])}, "
        f"from {format_cell(curve[0])} after one round",
        f"The model blends a fit to all rows with those to {facts['n_runs'] - 1} folds."
        if facts["n_runs"] > 1
        else "The model is fitted on all rows.",
    ]
    if n_rounds == len(curve) > 1:
        lines.append("The loss was still falling when the search ended.")
    return "\n".join(lines)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Boosting, Classifier):
    """Gradient boosting for classes, on the log loss, with exact splits.

    Missing values and categories go in as they are, and the defaults need no tuning.

    Parameters
    ----------
    n_estimators, learning_rate, max_depth, max_leaf_nodes, min_samples_leaf, max_features
    subsample, l2, cv
    class_weight, random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(200).reshape(-1, 1)
    >>> model = sw.GradientBoostingClassifier(random_state=1).fit(X, X[:, 0] >= 100)
    >>> model.predict([[30], [170]]).tolist()
    [False, True]
    """

    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None

    _rules: ClassVar = _RULES | {"class_weight": p.CLASS_WEIGHT}
    _fixed: ClassVar = {"loss": "log_loss", "quantile": 0.5}

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the second of two classes; with more, a score for each.

        They are those of the trees, before any calibration.

        Parameters
        ----------
        X
        """
        scores: Floats = self._apply(_core.boosting_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(Boosting, Regressor):
    """Gradient boosting for a mean, a rate or a quantile, with exact splits.

    Missing values and categories go in as they are, and the defaults need no tuning.

    Parameters
    ----------
    n_estimators, learning_rate, max_depth, max_leaf_nodes, min_samples_leaf, max_features
    subsample, l2, cv
    loss : {"squared_error", "poisson", "quantile"}, default "squared_error"
        What is minimised. For rates under "poisson", give the exposures as weights.
    quantile : float, default 0.5
        The level that the loss "quantile" predicts.
    random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.linspace(0, 6, 300).reshape(-1, 1)
    >>> model = sw.GradientBoostingRegressor(random_state=1).fit(X, np.sin(X[:, 0]))
    >>> model.score(X, np.sin(X[:, 0])) > 0.99
    True
    """

    loss: Literal["squared_error", "poisson", "quantile"] = "squared_error"
    quantile: float = 0.5

    _rules: ClassVar = _RULES | {
        "loss": (p.one_of("squared_error", "poisson", "quantile"),),
        "quantile": (p.LEVEL,),
    }
    _fixed: ClassVar = {"class_weight": None}

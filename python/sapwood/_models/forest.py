"""Random forests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, Regressor, on_snapshot
from .._reports.report import Report, count
from .._reports.table import Table, format_cell
from .._types import Array, Data, Floats, Label, Seed, Vector
from .ensemble import Deriving
from .node_table import node_table
from .tree_based import AMOUNT, SHARE_OF_ROWS

_Amount = int | float | Literal["sqrt", "log2"] | None
_RULES: dict[str, p.Rule] = {
    "n_estimators": (p.integer(1),),
    "max_features": AMOUNT,
    "max_features_per_tree": AMOUNT,
    "min_samples_split": (p.integer(2), SHARE_OF_ROWS),
    "min_samples_leaf": (p.integer(1), SHARE_OF_ROWS),
    "max_depth": (p.integer(1), p.NONE),
    "max_leaf_nodes": (p.integer(2), p.NONE),
    "bootstrap": (p.BOOLEAN,),
    "max_samples": AMOUNT[1:],
    "oob_score": (p.BOOLEAN,),
    "random_state": p.RANDOM_STATE,
}


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(Deriving):
    """What both forests share.

    Parameters
    ----------
    n_estimators : int, default 500
        The number of trees.
    max_features_per_tree : int, float, "sqrt", "log2" or None, default None
        The columns that a whole tree may use.
    min_samples_leaf : int or float, default 1
        The fewest distinct rows in a leaf, or that as a share of all rows.
    max_depth : int, optional
        The most splits on a path.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which is then grown best split first.
    bootstrap : bool, default True
        Whether each tree gets rows drawn with replacement. A light row is drawn less often and a
        heavy one counts for more, so every row is out of bag for a good share of the trees.
    max_samples : int or float, optional
        The draws for each tree. By default, as many as there are rows.
    oob_score : bool, default True
        Whether to compute the out-of-bag results.
    """

    n_estimators: int = field(default=500, kw_only=False)
    max_features: _Amount = "sqrt"
    max_features_per_tree: _Amount = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = True
    random_state: Seed = None

    _kind = "Forest"
    _shared_parameter = ("n_estimators", max)

    def _text_use(self) -> Literal["prose"]:
        return "prose"

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total decrease in impurity."""
        return np.asarray(_core.forest_facts(self._model)["importances"])

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy or R², over the rows that some tree left out.

        It assumes independent rows. For grouped or time-ordered ones, use `cross_validate`.
        """
        return float(self._out_of_bag(_core.forest_facts(self._model).get("oob_score")))

    @property
    def oob_error_curve_(self) -> Floats:
        """The out-of-bag error rate or mean squared error of the first 1, 2, ... trees."""
        return np.asarray(self._out_of_bag(_core.forest_facts(self._model).get("oob_error_curve")))

    def _out_of_bag(self, result: Any) -> Any:
        if result is None:
            raise AttributeError(
                "this forest has no out-of-bag results: they need bootstrap=True and oob_score=True"
            )
        return result

    def _oob_outputs(self) -> Floats:
        return np.asarray(self._out_of_bag(_core.forest_oob_outputs(self._model)))

    @on_snapshot
    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        return [self._apply(_core.forest_predict_first, X, n_trees) for n_trees in values]

    @on_snapshot
    def _oob_outputs_for_each(
        self, X: Data, y: Vector, weights: Vector, values: list[int]
    ) -> list[Floats]:
        data = self._training_again(X, y, weights)
        with self._job("Predicting") as job:
            return [
                self._out_of_bag(_core.forest_oob_first(self._model, data, n, job.handle))
                for n in values
            ]

    @on_snapshot
    def nodes(self) -> Table:
        """Every node of every tree. A prediction is the mean `value` of a row's leaves.

        With two classes that is the share of the second, and with more each has a column. At a
        split, numbers below the `threshold` go to the node `left`. Unseen levels go left if
        `unseen_left`, and so do all others but the listed `levels`, which go the other way.
        """
        return node_table(self._model, {})

    def apply(self, X: Data) -> Array:
        """The leaf that each row reaches in each tree, with shape (rows, trees).

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.forest_apply, X))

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
            Each column's share of the decrease in impurity; the number of splits that use it; or
            the rise in a tree's out-of-bag error when it is shuffled. That error is the mean
            squared error, or half the Brier score, which on pure leaves is the error rate. Its
            `std_error` is over the trees: it says whether there are enough of them, and is no
            test of whether the column matters.
        X, y, sample_weight : optional
            For "permutation": the data that the forest was fitted on, in the same order.
        """
        match p.checked("kind", kind, p.one_of("impurity", "splits", "permutation")):
            case "impurity":
                return self._ranked_columns(importance=self.feature_importances_)
            case "splits":
                return self._ranked_columns(importance=_core.forest_split_counts(self._model))
        if X is None or (y is None and not self._has_left_side()):
            raise ValueError("kind='permutation' needs the training data: pass X and y")
        data = self._training_again(X, y, sample_weight)
        with self._job("Shuffling columns") as job:
            means, std_errors = _core.forest_permutation_importance(self._model, data, job.handle)
        return self._ranked_columns(importance=means, std_error=std_errors)

    @on_snapshot
    def summary(self) -> Report:
        """The settings and the out-of-bag error."""
        facts, params = _core.forest_facts(self._model), self._model.describe()[1]
        per_tree, per_split = facts["column_counts"]
        heading = self._heading("Random forest", count(params["n_estimators"], "tree"))
        n_derived = len(self.derived_columns_)
        is_subspace = per_tree < self._frame_schema.width + n_derived
        subspace = f" of the tree's {per_tree}" if is_subspace else ""
        subspace += f" (with {n_derived} parts of dates to draw from)" if n_derived else ""
        settings = (
            f"Columns tried at each split: {per_split}{subspace}\n"
            f"Least rows to split: {params['min_samples_split']}; "
            f"in a leaf: {params['min_samples_leaf']}\n"
            f"Leaves in a tree, on average: {np.mean(facts['leaf_counts']):,.0f}"
        )
        if "oob_score" not in facts:
            return Report.of(heading, settings, "No out-of-bag results.")
        return Report.of(heading, settings, *self._describe_error(facts))

    def _describe_error(self, facts: dict[str, Any]) -> tuple["str | Table", ...]:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(Forest, Classifier):
    """A random forest for classes, with exact splits and R's defaults.

    Missing values and categories go in as they are. A column of many levels is ordered by
    cross-fitted means within each tree, so that it cannot pass off noise as signal.

    Parameters
    ----------
    n_estimators
    max_features : int, float, "sqrt", "log2" or None, default "sqrt"
        The columns tried at each split, as a number or a share of the tree's. None is bagging.
    max_features_per_tree
    min_samples_split : int or float, default 2
        The fewest distinct rows in a node that is split, or that as a share of all rows.
    min_samples_leaf, max_depth, max_leaf_nodes, bootstrap, max_samples, oob_score
    criterion : {"gini", "entropy"}, default "gini"
        The impurity that splits decrease.
    voting : {"soft", "hard"}, default "soft"
        Whether to average the leaves' class shares, or to count one vote for each tree.
    balanced_bootstrap : bool, default False
        Whether each class gets the same number of draws: by default, the size of the smallest,
        or else `max_samples` in all.
    class_weight, random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(40).reshape(-1, 1)
    >>> forest = sw.RandomForestClassifier(50, random_state=1).fit(X, X[:, 0] >= 20)
    >>> forest.predict([[3], [33]]).tolist()
    [False, True]
    >>> forest.oob_score_ > 0.9
    True
    """

    criterion: Literal["gini", "entropy"] = "gini"
    voting: Literal["soft", "hard"] = "soft"
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None
    balanced_bootstrap: bool = False

    _rules: ClassVar = _RULES | {
        "criterion": (p.one_of("gini", "entropy"),),
        "voting": (p.one_of("soft", "hard"),),
        "class_weight": p.CLASS_WEIGHT,
        "balanced_bootstrap": (p.BOOLEAN,),
    }
    _fixed: ClassVar = {"quantiles": False}

    @property
    def oob_decision_function_(self) -> Floats:
        """Out-of-bag class probabilities of the training rows; NaN for a row never left out."""
        return self._oob_outputs()

    @on_snapshot
    def predict_trees(self, X: Data) -> Array:
        """Each tree's predicted class, with shape (rows, trees).

        Parameters
        ----------
        X
        """
        return np.asarray(self.classes_[self._apply(_core.forest_predict_trees, X).astype(np.intp)])

    def _describe_error(self, facts: dict[str, Any]) -> tuple["str | Table", ...]:
        from ..metrics._confusion import counts_table

        counts = np.zeros((len(self.classes_),) * 2)
        for truth, guess, weight in facts["oob_confusion"]:
            counts[truth, guess] = weight
        with np.errstate(invalid="ignore"):
            class_errors = 1 - counts.diagonal() / counts.sum(axis=1)
        table = counts_table(self.classes_, counts, class_error=class_errors)
        return f"Out-of-bag error: {1 - facts['oob_score']:.2%}", table


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(Forest, Regressor):
    """A random forest for a numeric target, with exact splits and R's defaults.

    Missing values and categories go in as they are. A column of many levels is ordered by
    cross-fitted means within each tree, so that it cannot pass off noise as signal.

    Parameters
    ----------
    n_estimators
    max_features : int, float, "sqrt", "log2" or None, default 1/3
        The columns tried at each split, as a number or a share of the tree's. None is bagging.
    max_features_per_tree
    min_samples_split : int or float, default 4
        The fewest distinct rows in a node that is split, or that as a share of all rows.
    min_samples_leaf, max_depth, max_leaf_nodes, bootstrap, max_samples, oob_score
    quantiles : bool, default False
        Whether to keep the training targets by leaf, for `predict_quantiles` and
        `predict_interval`.
    random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> forest = sw.RandomForestRegressor(50, quantiles=True, random_state=1).fit(X, 2 * X[:, 0])
    >>> low, high = forest.predict_interval([[50]])[0]
    >>> bool(low <= 100 <= high)
    True
    """

    max_features: _Amount = 1 / 3
    min_samples_split: int | float = 4
    quantiles: bool = False

    _rules: ClassVar = _RULES | {"quantiles": (p.BOOLEAN,)}
    _fixed: ClassVar = {
        "criterion": "squared_error",
        "voting": "soft",
        "class_weight": None,
        "balanced_bootstrap": False,
    }

    @property
    def oob_prediction_(self) -> Floats:
        """The out-of-bag prediction for each training row; NaN for a row never left out."""
        return self._oob_outputs()[:, 0]

    def predict_trees(self, X: Data) -> Floats:
        """Each tree's prediction, with shape (rows, trees).

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.forest_predict_trees, X))

    def predict_quantiles(self, X: Data, quantiles: Sequence[float]) -> Floats:
        """Quantiles of the target's distribution given each row, with shape (rows, quantiles).

        Parameters
        ----------
        X
        quantiles : sequence of float
            Levels from 0 to 1.
        """
        levels = [p.checked("quantiles", level, p.real(0, 1)) for level in np.ravel(quantiles)]
        return self._from_distributions(_core.forest_quantiles, X, levels)

    def predict_interval(self, X: Data, level: float = 0.95) -> Floats:
        """Limits that hold a new target with chance `level`, calibrated on out-of-bag rows.

        They are the equal-tailed quantiles that covered `level` of those rows. The calibration
        assumes that the rows are independent.

        Parameters
        ----------
        X
        level : float, default 0.95
            The share of new targets that the limits should hold.
        """
        return self._from_distributions(
            _core.forest_interval, X, p.checked("level", level, p.LEVEL)
        )

    @on_snapshot
    def _from_distributions(self, function: Any, X: Data, levels: float | list[float]) -> Floats:
        if not self._model.describe()[1]["quantiles"]:
            raise ValueError("quantiles and intervals need a forest fitted with quantiles=True")
        return np.asarray(self._apply(function, X, levels))

    def _describe_error(self, facts: dict[str, Any]) -> tuple["str | Table", ...]:
        return (
            f"Out-of-bag mean squared error: {format_cell(facts['oob_error_curve'][-1])}\n"
            f"Variance explained: {facts['oob_score']:.2%}",
        )

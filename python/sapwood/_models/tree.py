"""Classification and regression trees, pruned as rpart prunes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, Regressor, on_snapshot
from .._reports.report import Report, count
from .._reports.table import Table
from .._splitters import FOLDS
from .._types import Array, Data, Floats, Label, Seed
from .tree_based import SHARE_OF_ROWS, CrossValidated
from .tree_view import TreeView

_RULES: dict[str, p.Rule] = {
    "cp": (p.real(0),),
    "min_samples_split": (p.integer(2), SHARE_OF_ROWS),
    "min_samples_leaf": (p.integer(1), SHARE_OF_ROWS, p.NONE),
    "max_depth": (p.integer(1), p.NONE),
    "max_leaf_nodes": (p.integer(2), p.NONE),
    "cv": (*FOLDS, p.NONE),
    "random_state": p.RANDOM_STATE,
}


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(CrossValidated):
    """What both trees share.

    Parameters
    ----------
    cp : float, default 0.01
        The share of the root's risk that each further leaf must save.
    min_samples_split : int or float, default 20
        The fewest rows in a node that is split, or that as a share of all rows.
    min_samples_leaf : int or float, optional
        The same for a leaf. By default, a third of `min_samples_split`.
    max_depth : int, optional
        The most splits on a path.
    max_leaf_nodes : int, optional
        The most leaves before pruning. The tree is then grown best split first.
    cv : int, splitter or row pairs, optional
        The folds on which to cross-validate every subtree, for `prune(rule=...)`.
    """

    cp: float = 0.01
    min_samples_split: int | float = 20
    min_samples_leaf: int | float | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    cv: Any = None
    random_state: Seed = None

    _kind = "DecisionTree"
    _shared_parameter = ("cp", min)

    def _text_use(self) -> Literal["levels"]:
        return "levels"

    def _core_params(self) -> dict[str, Any]:
        if self.cv is None and self.random_state is None:
            # Only the folds are random. With none, equal data should give an equal file.
            return self._snapshot().set_params(random_state=0)._core_params() | {
                "random_state": None
            }
        return super()._core_params()

    @property
    def n_leaves_(self) -> int:
        """The number of leaves."""
        return _core.tree_leaf_count(self._model)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total decrease in impurity."""
        return np.array(_core.tree_importances(self._model))

    @property
    def cp_table_(self) -> Table:
        """Every subtree on the pruning path, from the root alone to this tree.

        `cp` is the least value that gives it, and `rel_error` its risk relative to the root's. If
        `cv` was set, `cv_error` and `cv_std_error` are the same on held-out rows.
        """
        rows = _core.tree_cp_table(self._model)
        columns = {name: [row[name] for row in rows] for name in ("cp", "n_splits", "rel_error")}
        if rows[0]["cv"] is not None:
            columns["cv_error"] = [row["cv"]["error"] for row in rows]
            columns["cv_std_error"] = [row["cv"]["std_error"] for row in rows]
        return Table(columns)

    @property
    def nodes_(self) -> Table:
        """The nodes in preorder. `rule` is the condition that leads to a node from its parent.

        A split sends `x < threshold` left, with the threshold midway between two neighbouring
        values in the node. It has the largest gain. Gains within a relative 1e-9 are tied, and go
        to the first column, then the lowest threshold.
        """
        return self._view().table()

    @on_snapshot
    def _view(self, max_depth: int | None = None) -> TreeView:
        """The nodes down to one level below `max_depth`, which shows whether the tree goes on."""
        depth = None if max_depth is None else max_depth + 1
        return TreeView(_core.tree_nodes(self._model, depth), self._frame_schema)

    def apply(self, X: Data) -> Array:
        """The leaf that each row reaches, as a row of `nodes_`.

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.tree_apply, X))

    @on_snapshot
    def prune(
        self,
        *,
        cp: float | None = None,
        n_leaves: int | None = None,
        rule: Literal["min", "one_se"] | None = None,
    ) -> Self:
        """A new, smaller fitted tree, with no refitting. Give one of the three arguments.

        Parameters
        ----------
        cp : float, optional
            A complexity no lower than the fitted one.
        n_leaves : int, optional
            Takes the largest subtree on the path with at most so many leaves.
        rule : {"min", "one_se"}, optional
            Takes the least `cv_error`, or the smallest subtree within one standard error of it.
        """
        if [cp, n_leaves, rule].count(None) != 2:
            raise ValueError("prune takes exactly one of cp, n_leaves and rule")
        if n_leaves is not None:
            n_leaves = p.checked("n_leaves", n_leaves, p.integer(1))
            pruned = _core.tree_prune_to_leaves(self._model, n_leaves)
        elif rule is not None:
            chosen = p.checked("rule", rule, p.one_of("min", "one_se"))
            pruned = _core.tree_prune_by_rule(self._model, chosen)
        else:
            pruned = _core.tree_prune(self._model, p.checked("cp", cp, *_RULES["cp"]))
        return self._with_model(pruned, cp=pruned.describe()[1]["cp"])

    @on_snapshot
    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        matrix = self._matrix(X)
        with self._job("Predicting") as job:
            return [_core.tree_prune(self._model, cp).predict(matrix, job.handle) for cp in values]

    @on_snapshot
    def summary(self, max_depth: int = 8) -> Report:
        """The tree as indented rules, down to `max_depth`.

        Missing values follow the heavier child, unless a rule says "or missing". A threshold has
        only the digits that tell the training values beside it apart; `nodes_` has them all.

        Parameters
        ----------
        max_depth : int, default 8
            The deepest nodes to show.
        """
        max_depth = p.checked("max_depth", max_depth, p.integer(0))
        view = self._view(max_depth)
        sizes = count(view.nodes[0]["rows"], "row"), count(self.n_leaves_, "leaf", "leaves")
        heading = self._heading(
            "Classification tree" if self._is_classifier() else "Regression tree", *sizes
        )
        rules = view.text(max_depth)
        return Report.of(heading, rules, self._why_no_splits(view) if self.n_leaves_ == 1 else "")

    def _why_no_splits(self, view: TreeView) -> str:
        root, params = view.nodes[0], self._model.describe()[1]
        if root["risk"] == 0:
            return "The tree is only its root, because the target is the same in every row."
        if root["rows"] < params["min_samples_split"]:
            return (
                f"The tree is only its root, because {count(root['rows'], 'row')} are fewer than "
                f"min_samples_split={params['min_samples_split']}. Lower that."
            )
        if self._is_classifier() and params["prune_by"] == "errors":
            return (
                "Pruning left only the root: no splits remove enough errors to be worth "
                f"cp={params['cp']:g}. "
                f"The commonest class has {max(root['outputs']):.1%} of the weight, and a split "
                "counts "
                "only if it makes another class the majority somewhere. Try prune_by='impurity', "
                "class_weight='balanced', a lower cp or a lower min_samples_leaf."
            )
        return (
            "Pruning left only the root: no splits lower the risk enough to be worth "
            f"cp={params['cp']:g}. "
            "Try a lower cp or a lower min_samples_leaf."
        )

    def to_dot(self, max_depth: int | None = None) -> str:
        """The tree in Graphviz's DOT language.

        Parameters
        ----------
        max_depth : int, optional
            The deepest nodes to show.
        """
        max_depth = p.checked("max_depth", max_depth, p.integer(0), p.NONE)
        return self._view(max_depth).dot(max_depth)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A classification tree with rpart's defaults.

    The tree is the smallest subtree that minimises `risk + cp * root risk * leaves`. The risk is
    the weight misclassified, or with `prune_by="impurity"` the criterion.

    Parameters
    ----------
    cp, min_samples_split, min_samples_leaf, max_depth, max_leaf_nodes, cv
    criterion : {"gini", "entropy"}, default "gini"
        The impurity that splits decrease.
    prune_by : {"errors", "impurity"}, default "errors"
        The risk. "impurity" keeps splits that change probabilities but no label; `cv_error` is
        then a Brier score.
    class_weight, random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(40).reshape(-1, 1)
    >>> tree = sw.DecisionTreeClassifier().fit(X, X[:, 0] >= 20)
    >>> tree.n_leaves_, tree.predict([[3], [33]]).tolist()
    (2, [False, True])
    """

    criterion: Literal["gini", "entropy"] = "gini"
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None
    prune_by: Literal["errors", "impurity"] = "errors"

    _rules: ClassVar = _RULES | {
        "criterion": (p.one_of("gini", "entropy"),),
        "class_weight": p.CLASS_WEIGHT,
        "prune_by": (p.one_of("errors", "impurity"),),
    }


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A regression tree with rpart's defaults.

    The tree is the smallest subtree that minimises `risk + cp * root risk * leaves`, where the risk
    is the residual sum of squares.

    Parameters
    ----------
    cp, min_samples_split, min_samples_leaf, max_depth, max_leaf_nodes, cv
    criterion : {"squared_error"}, default "squared_error"
        The impurity that splits decrease.
    random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(80).reshape(-1, 1)
    >>> tree = sw.DecisionTreeRegressor().fit(X, X[:, 0] // 20)
    >>> tree.n_leaves_, tree.prune(n_leaves=2).predict([[3], [77]]).tolist()
    (4, [0.5, 2.5])
    """

    criterion: Literal["squared_error"] = "squared_error"

    _rules: ClassVar = _RULES | {"criterion": (p.one_of("squared_error"),)}
    _fixed: ClassVar = {"class_weight": None, "prune_by": "errors"}

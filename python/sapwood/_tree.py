"""Classification and regression trees, pruned as rpart prunes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Classifier, Regressor, on_snapshot
from ._report import Report, count
from ._table import Table
from ._tree_based import SHARE_OF_ROWS, TreeBased
from ._tree_view import TreeView
from ._types import Array, Data, Floats, Label, Seed

_GIVEN_FOLDS = p.Form(
    "a list of (training rows, test rows)",
    lambda value: (
        isinstance(value, list | tuple)
        and all(isinstance(fold, list | tuple) and len(fold) == 2 for fold in value)
        and all(
            np.asarray(rows).dtype.kind in "iu" and np.min(rows) >= 0
            for fold in value
            for rows in fold
        )
    ),
    lambda value: [tuple(np.ravel(rows).tolist() for rows in fold) for fold in value],
    tag="given",
)
_RULES: dict[str, p.Rule] = {
    "cp": (p.real(0),),
    "min_samples_split": (p.integer(2), SHARE_OF_ROWS),
    "min_samples_leaf": (p.integer(1), SHARE_OF_ROWS, p.NONE),
    "max_depth": (p.integer(1), p.NONE),
    "max_leaf_nodes": (p.integer(2), p.NONE),
    "cv": (p.integer(2, tag="count"), _GIVEN_FOLDS, p.NONE),
    "random_state": p.RANDOM_STATE,
}


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(TreeBased):
    cp: float = 0.01
    min_samples_split: int | float = 20
    min_samples_leaf: int | float | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    cv: int | Sequence[tuple[Any, Any]] | None = None
    random_state: Seed = None

    _kind = "DecisionTree"
    _shared_parameter = ("cp", min)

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
            columns["cv_error"] = [row["cv"][0] for row in rows]
            columns["cv_std_error"] = [row["cv"][1] for row in rows]
        return Table(columns)

    @property
    def nodes_(self) -> Table:
        """The nodes in preorder. `rule` is the condition that leads to a node from its parent."""
        return self._view().table()

    @on_snapshot
    def _view(self) -> TreeView:
        return TreeView(_core.tree_nodes(self._model), self._schema)

    def apply(self, X: Data) -> Array:
        """The leaf that each row reaches, as a row of `nodes_`."""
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

        `n_leaves` takes the largest subtree on the path with at most so many. `rule="min"` takes
        the least `cv_error`, and `"one_se"` the smallest within one standard error of that.
        """
        if [cp, n_leaves, rule].count(None) != 2:
            raise ValueError("prune takes exactly one of cp, n_leaves and rule")
        if n_leaves is not None:
            table = self.cp_table_
            cp = table["cp"][table["n_splits"] < p.checked("n_leaves", n_leaves, p.integer(1))][-1]
        elif rule is not None:
            p.checked("rule", rule, p.one_of("min", "one_se"))
            table = self.cp_table_
            if "cv_error" not in table:
                raise ValueError("pruning by a rule needs cross-validated errors: fit with cv=10")
            errors, best = table["cv_error"], table["cv_error"].argmin()
            margin = table["cv_std_error"][best] if rule == "one_se" else 0.0
            cp = table["cp"][errors <= errors[best] + margin + 1e-12][0]
        cp = p.checked("cp", cp, *_RULES["cp"])
        return self._with_model(_core.tree_prune(self._model, cp), cp=cp)

    @on_snapshot
    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        matrix = self._matrix(X)
        with self._job("Predicting") as job:
            return [_core.tree_prune(self._model, cp).predict(matrix, job.handle) for cp in values]

    @on_snapshot
    def summary(self, max_depth: int = 8) -> Report:
        """The tree as indented rules, down to `max_depth`."""
        view = self._view()
        sizes = count(view.nodes[0]["rows"], "row"), count(self.n_leaves_, "leaf", "leaves")
        heading = self._heading(
            "Classification tree" if self._is_classifier() else "Regression tree", *sizes
        )
        rules = view.text(p.checked("max_depth", max_depth, p.integer(0)))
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
        """The tree in Graphviz's DOT language."""
        return self._view().dot(p.checked("max_depth", max_depth, p.integer(0), p.NONE))


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A classification tree with rpart's defaults.

    The tree is the smallest subtree that minimises `risk + cp * root risk * leaves`. The risk is
    the weight misclassified, or with `prune_by="impurity"` the criterion. `min_samples_leaf=None`
    is a third of `min_samples_split`. `cv` cross-validates every subtree, for `prune(rule=...)`.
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
    is the residual sum of squares. `min_samples_leaf=None` is a third of `min_samples_split`. `cv`
    cross-validates every subtree, for `prune(rule=...)`.
    """

    criterion: Literal["squared_error"] = "squared_error"

    _rules: ClassVar = _RULES | {"criterion": (p.one_of("squared_error"),)}
    _fixed: ClassVar = {"class_weight": None, "prune_by": "errors"}

"""Gradient boosting."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._base.estimator import Classifier, Regressor, on_snapshot
from .._base.runtime import Job
from .._reports.report import Report, count
from .._reports.table import Table
from .._types import Array, Data, Floats, Label, Seed, Vector
from . import boosting_summary
from .boosting_rules import LOG_LINK_LOSSES, REGRESSION_RULES, RULES
from .ensemble import Deriving
from .node_table import node_table
from .tree_based import CrossValidated

#: Staged predictions are made in batches of about so many numbers.
_STAGED_CELLS = 1 << 23


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(CrossValidated, Deriving):
    """What both boosted models share.

    Parameters
    ----------
    n_estimators : int or "auto", default "auto"
        The rounds. Each adds a tree, or with over two classes a tree for each. "auto" boosts the
        folds of `cv` in step until their held-out loss stops falling. A number is one plain fit.
    learning_rate : float or "auto", default "auto"
        The share of each Newton step that is taken. In a plain fit, "auto" is 0.05.
    max_depth : int, None or "auto", default "auto"
        The most splits on a path. In a plain fit, "auto" is 6.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which is then grown best split first.
    min_samples_leaf : int or float, optional
        The fewest rows in a leaf, or that as a share of all rows. By default it suits the size of
        the table, the loss and the number of classes.
    max_features : int, float, "sqrt", "log2", None or "auto", default "auto"
        The columns tried at each split, as a number or a share. None is all. In a plain fit, "auto"
        is a third.
    subsample : float or "auto", default "auto"
        The chance that a row takes part in a round. In a plain fit, "auto" is 0.7.
    l2 : float, optional
        Added to each leaf's summed Hessian. It shrinks leaf values, and plays no part in splits. By
        default it follows the scale of the weights and the target.
    max_bins : int, default 255
        A column with no more distinct values than this is split exactly. At most 255.
    monotonic_cst : mapping or list, optional
        1 for a column with which every prediction must rise, -1 for one with which it must fall.
        Give them by name or position, or as a list with 1, -1 or 0 for each column. For a
        classifier, the prediction is the probability of the second of two classes.
    interaction_cst : "no_interactions", "pairwise" or list of lists, optional
        The columns that may share a path of a tree: one, any two, or those of one group. The
        columns that no group lists form one more.
    derive : "auto" or False, default "auto"
        Whether a fit of automatic length may add pairs of categories, counts of levels, and sums,
        differences and ratios of numbers, where held-out rows show a gain.
    offset : str or int, optional
        The column of X that is added to the scores, on the link's scale. It is no predictor.
    cv : int, splitter or row pairs, default 5
        The folds for "auto". Give `groups` to `fit` for grouped rows, and a `TimeSeriesSplit` for
        time-ordered ones.
    """

    n_estimators: int | Literal["auto"] = field(default="auto", kw_only=False)
    learning_rate: float | Literal["auto"] = "auto"
    max_depth: int | Literal["auto"] | None = "auto"
    max_leaf_nodes: int | None = None
    min_samples_leaf: int | float | None = None
    max_features: int | float | Literal["sqrt", "log2", "auto"] | None = "auto"
    subsample: float | Literal["auto"] = "auto"
    l2: float | None = None
    max_bins: int = 255
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None
    interaction_cst: Literal["no_interactions", "pairwise"] | Sequence[Any] | None = None
    derive: Literal["auto", False] = "auto"
    offset: str | int | None = None
    cv: Any = 5
    random_state: Seed = None

    _kind = "Boosting"
    _shared_parameter = ("n_estimators", max)

    def _text_use(self) -> _input.TextUse:
        return "words"

    def fit(
        self,
        X: Data,
        y: Vector = None,
        sample_weight: Vector = None,
        groups: Vector = None,
        *,
        X_val: Data = None,
        y_val: Vector = None,
        sample_weight_val: Vector = None,
    ) -> Self:
        """Learns from the table `X` and the target `y`.

        Parameters
        ----------
        X, y, sample_weight
        groups : vector, optional
            The group of each row. The folds of `cv` keep a group's rows together.
        X_val, y_val, sample_weight_val : optional
            Validation rows, in place of folds. The model is then one run, stopped where their loss
            is least. A number as `n_estimators` is the most rounds.
        """
        if X_val is None:
            if y_val is not None or sample_weight_val is not None:
                raise ValueError("y_val and sample_weight_val need X_val")
            return self._fit(X, y, sample_weight, groups)
        return self._fit(X, y, sample_weight, groups, (X_val, y_val, sample_weight_val))

    def _fit_validated(
        self, params: dict[str, Any], training: _input.Training, rows: _input.Training, job: Job
    ) -> _core.Model:
        return _core.boosting_fit_validated(params, training, rows, job.handle)

    @property
    def n_estimators_(self) -> int:
        """The rounds that were asked for, or that cross-validation chose."""
        return int(_core.boosting_facts(self._model)["n_rounds"])

    @property
    def cv_error_curve_(self) -> Floats:
        """The mean held-out loss after 1, 2, ... rounds. It goes on past `n_estimators_`.

        It is that of the validation rows, if `fit` was given any.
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

    def _mean_outputs(
        self, matrix: _input.Matrix, positions: list[int], points: Floats, shares: Floats, job: Job
    ) -> Floats:
        arguments = matrix, positions, points, shares
        means = None
        if self._fitted.transformation is None:
            means = _core.boosting_mean_outputs(self._model, *arguments, job.handle)
        return super()._mean_outputs(*arguments, job) if means is None else means

    @on_snapshot
    def _stages(self, X: Data) -> Iterator[Floats]:
        """The outputs after each round."""
        matrix, n_rounds = self._frame(X), self.n_estimators_
        n_cells = _input.count_rows(X) * max(len(self._schema.classes), 1)
        step = max(_STAGED_CELLS // max(n_cells, 1), 1)

        def stages() -> Iterator[Floats]:
            scores = None
            for first in range(0, n_rounds, step):
                arguments = matrix, first, min(first + step, n_rounds), scores
                batch, scores = self._call(self._fitted, _core.boosting_stages, *arguments)
                yield from (stage.copy() for stage in batch.swapaxes(0, 1))

        return stages()

    @on_snapshot
    def staged_predict(self, X: Data) -> Iterator[Array]:
        """The predictions after each round. The last are those of `predict`.

        Parameters
        ----------
        X
        """
        return map(self._decide, self._stages(X))

    @on_snapshot
    def nodes(self) -> Table:
        """Every node of every tree, with the trees in the order of `apply`.

        A `feature` is a column or a derived one. A row's score is `baseline_` plus the `value` of
        its leaf in each tree of its `output`. At a split, numbers below the `threshold` go to the
        node `left`. Unseen levels go left if `unseen_left`, and so do all others but the listed
        `levels`, which go the other way.
        """
        facts = _core.boosting_facts(self._model)
        trees, n_scores = np.arange(len(facts["leaf_counts"])), len(facts["baselines"])
        chains, rounds = np.divmod(trees, facts["n_rounds"])
        # The trees that correct a quantile are a run of their own, and part of every stage.
        corrects = chains >= facts["n_runs"] * n_scores
        by_tree = {
            "run": np.where(corrects, facts["n_runs"], chains // n_scores),
            "output": chains % n_scores,
            "round": np.where(corrects, 0, rounds + 1),
        }
        return node_table(self._model, by_tree)

    @property
    def baseline_(self) -> Any:
        """The score before any tree; with over two classes, one for each."""
        baselines = _core.boosting_facts(self._model)["baselines"]
        return np.array(baselines) if len(baselines) > 1 else baselines[0]

    def _expected(self) -> list[float]:
        return list(_core.boosting_expected(self._model))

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
        logarithm under a log link; or to each class's score in `decision_function`, where the
        first of two classes has the negative of the second's. An offset is its column's value.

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
        if X is None or (y is None and not self._has_left_side()):
            raise ValueError("kind='permutation' needs held-out rows: pass X and y")
        return permutation_importance(
            self, X, y, sample_weight=sample_weight, random_state=self.random_state
        )

    @on_snapshot
    def summary(self) -> Report:
        """The settings, the held-out loss and the derived columns."""
        heading = self._heading("Gradient boosting", count(self.n_estimators_, "round"))
        return boosting_summary.summary(self._model, heading, "validated" in self._fitted.note)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Boosting, Classifier):
    """Gradient boosting for classes, on the log loss.

    Missing values and categories go in as they are, and the defaults need no tuning.

    Parameters
    ----------
    n_estimators, learning_rate, max_depth, max_leaf_nodes, min_samples_leaf, max_features
    subsample, l2, max_bins, monotonic_cst, interaction_cst, derive, offset, cv
    class_weight, random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.arange(200).reshape(-1, 1)
    >>> model = sw.GradientBoostingClassifier(random_state=1).fit(X, X[:, 0] >= 100)
    >>> model.predict([[30], [170]]).tolist()
    [False, True]
    """

    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None

    _rules: ClassVar = RULES | {"class_weight": p.CLASS_WEIGHT}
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

    def staged_predict_proba(self, X: Data) -> Iterator[Floats]:
        """The probabilities of the trees after each round, before any calibration.

        Parameters
        ----------
        X
        """
        return self._stages(X)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(Boosting, Regressor):
    """Gradient boosting for a mean, a rate or a quantile.

    Missing values and categories go in as they are, and the defaults need no tuning.

    Parameters
    ----------
    n_estimators, learning_rate, max_depth, max_leaf_nodes, min_samples_leaf, max_features
    subsample, l2, max_bins, monotonic_cst, interaction_cst, derive, offset, cv
    loss : str, default "squared_error"
        What is minimised: "squared_error", "absolute_error", "huber", "quantile", or with a log
        link "poisson", "gamma" or "tweedie".
    quantile : float, default 0.5
        The level that the loss "quantile" predicts.
    power : float, default 1.5
        Under the loss "tweedie", the variance is this power of the mean. Between 1 and 2.
    exposure : str or int, optional
        Under a log link, the column of X that the prediction is proportional to. It is no
        predictor.
    quantiles : bool, default False
        Whether to learn the errors too, for `predict_quantiles` and `predict_interval`.
    random_state, categorical_features, n_jobs, progress, formula

    Examples
    --------
    >>> X = np.linspace(0, 6, 300).reshape(-1, 1)
    >>> model = sw.GradientBoostingRegressor(random_state=1).fit(X, np.sin(X[:, 0]))
    >>> model.score(X, np.sin(X[:, 0])) > 0.99
    True
    """

    loss: Literal[
        "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
    ] = "squared_error"
    quantile: float = 0.5
    power: float = 1.5
    exposure: str | int | None = None
    quantiles: bool = False

    _rules: ClassVar = RULES | REGRESSION_RULES
    _fixed: ClassVar = {"class_weight": None}

    @property
    def _shared_parameter(self) -> Any:  # type: ignore[override]
        """Under a log link, each number of rounds needs its own shift to the training total."""
        return None if self.loss in LOG_LINK_LOSSES else Boosting._shared_parameter

    def predict_quantiles(self, X: Data, quantiles: Sequence[float]) -> Floats:
        """Quantiles of the target's distribution given each row, with shape (rows, quantiles).

        They never cross, and are calibrated on held-out rows. The fit needs `quantiles=True`.

        Parameters
        ----------
        X
        quantiles : sequence of float
            Levels from 0 to 1.
        """
        levels = [p.checked("quantiles", level, p.real(0, 1)) for level in np.ravel(quantiles)]
        return np.asarray(self._apply(_core.boosting_quantiles, X, levels))

    def predict_interval(self, X: Data, level: float = 0.95) -> Floats:
        """Equal-tailed limits that hold a new target with chance `level`, with shape (rows, 2).

        Parameters
        ----------
        X
        level : float, default 0.95
            The share of new targets that the limits should hold.
        """
        tail = (1 - p.checked("level", level, p.LEVEL)) / 2
        return self.predict_quantiles(X, [tail, 1 - tail])

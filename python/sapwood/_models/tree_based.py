"""What single trees, forests and boosting share: node sizes, folds, and SHAP values."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Estimator, on_snapshot
from .._reports.table import Table
from .._types import Data, Floats, Seed, Vector

#: A node size as a share of the rows, which is turned into a count before the core sees it.
SHARE_OF_ROWS = replace(p.FRACTION, tag=None)
#: A number of columns.
AMOUNT: p.Rule = (p.one_of("sqrt", "log2"), p.integer(1, tag="count"), p.FRACTION, p.NONE)


class TreeBased(Estimator):
    def _shares_of_rows(self) -> dict[str, float]:
        names = {"min_samples_split", "min_samples_leaf"} & self._rules.keys()
        sizes = {name: getattr(self, name) for name in sorted(names, reverse=True)}
        return {name: float(size) for name, size in sizes.items() if SHARE_OF_ROWS.accepts(size)}

    def _host_params(self) -> dict[str, Any]:
        return super()._host_params() | self._shares_of_rows()

    def _sized(self, params: dict[str, Any], n_rows: int) -> dict[str, Any]:
        counts = {name: math.ceil(share * n_rows) for name, share in self._shares_of_rows().items()}
        if "min_samples_split" in counts:
            counts["min_samples_split"] = max(counts["min_samples_split"], 2)
        return params | counts

    def _uses_missing(self) -> bool:
        return True

    def _ranked_columns(self, **columns: Any) -> Table:
        """A table of the model's columns, by falling `importance`."""
        table = Table({"feature": self._frame_schema.names} | columns)
        return table.take(np.argsort(-table["importance"], kind="stable"))

    def shap_values(self, X: Data) -> Floats:
        """Exact path-dependent SHAP values: (rows, columns), or (rows, columns, classes).

        Over the columns they sum to the prediction, or the probability, less `expected_value_`.
        The shap package's plots take one output's values as
        `shap.Explanation(values, np.full(len(X), expected), X.to_numpy(), feature_names=list(X))`.

        Parameters
        ----------
        X
        """
        values: Floats = self._apply(_core.shap_values, X)[0]
        return values if self._is_classifier() else values[:, :, 0]

    @property
    @on_snapshot
    def expected_value_(self) -> Any:
        """What `shap_values` are measured from; for a classifier, one for each class.

        It is the mean over the leaves, each with its training weight. Class weights count in that,
        so with them it is not the mean prediction for the training rows.
        """
        expected = self._expected()
        return np.array(expected) if self._is_classifier() else expected[0]

    def _expected(self) -> list[float]:
        return list(self._apply(_core.shap_values, np.empty((0, self.n_features_in_)))[1])


class CrossValidated(TreeBased):
    """A model whose own fit cross-validates by its parameter `cv`."""

    cv: Any
    random_state: Seed

    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Learns from the table `X` and the target `y`.

        Parameters
        ----------
        X, y, sample_weight
        groups : vector, optional
            The group of each row. The folds of `cv` keep a group's rows together.
        """
        return self._fit(X, y, sample_weight, groups)

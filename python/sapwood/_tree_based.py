"""What single trees and forests share: node sizes, and SHAP values."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._estimator import Estimator, on_snapshot
from ._parameters import FRACTION
from ._types import Data, Floats

#: A node size as a share of the rows, which is turned into a count before the core sees it.
SHARE_OF_ROWS = replace(FRACTION, tag=None)


class TreeBased(Estimator):
    def _shares_of_rows(self) -> dict[str, float]:
        sizes = {name: getattr(self, name) for name in ("min_samples_split", "min_samples_leaf")}
        return {name: float(size) for name, size in sizes.items() if SHARE_OF_ROWS.accepts(size)}

    def _host_params(self) -> dict[str, Any]:
        return super()._host_params() | self._shares_of_rows()

    def _sized(self, params: dict[str, Any], n_rows: int) -> dict[str, Any]:
        counts = {name: math.ceil(share * n_rows) for name, share in self._shares_of_rows().items()}
        sized = params | counts
        return sized | {"min_samples_split": max(sized["min_samples_split"], 2)}

    def _uses_missing(self) -> bool:
        return True

    def shap_values(self, X: Data) -> Floats:
        """Exact path-dependent SHAP values: (rows, columns), or (rows, columns, classes).

        Over the columns they sum to the prediction, or the probability, less `expected_value_`.
        """
        values: Floats = self._apply(_core.shap_values, X)[0]
        return values if self._is_classifier() else values[:, :, 0]

    @property
    @on_snapshot
    def expected_value_(self) -> Any:
        """The mean prediction over the training rows; for a classifier, one for each class."""
        expected = self._apply(_core.shap_values, np.empty((0, self.n_features_in_)))[1]
        return np.array(expected) if self._is_classifier() else expected[0]

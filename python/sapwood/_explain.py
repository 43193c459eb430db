"""Explanations of trees and forests."""

from typing import Any

import numpy as np

from . import _core
from ._estimator import Estimator
from ._types import Data, Floats


class TreeBased(Estimator):
    def _uses_missing(self) -> bool:
        return True

    def shap_values(self, X: Data) -> Floats:
        """Exact path-dependent SHAP values: (rows, columns), or (rows, columns, classes).

        Over the columns they sum to the prediction, or the probability, less `expected_value_`.
        """
        values: Floats = self._apply(_core.shap_values, X)[0]
        return values if self._is_classifier() else values[:, :, 0]

    @property
    def expected_value_(self) -> Any:
        """The mean prediction over the training rows; for a classifier, one for each class."""
        expected = self._apply(_core.shap_values, np.empty((0, self.n_features_in_)))[1]
        return np.array(expected) if self._is_classifier() else expected[0]

"""The training data as the core takes them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import Array, Floats, Vector
from .matrix import Matrix
from .target import read_codes, read_labels, read_values, type_name


class Training(NamedTuple):
    matrix: Matrix
    #: From `Schema.for_core`.
    schema: dict[str, Any]
    #: Values, or positions in the schema's classes.
    target: Array
    weights: Floats | None
    #: Each row's group, as a code from 0 up.
    groups: NDArray[np.uint32] | None = None

    @property
    def n_live_rows(self) -> int:
        """The rows of positive weight."""
        return len(self.target) if self.weights is None else int(np.count_nonzero(self.weights))


class Target(NamedTuple):
    #: Numbers, or positions in `classes`.
    values: Array
    #: Empty for a regression.
    classes: list[Any]
    #: The NumPy type of the labels; None for a regression.
    label_type: str | None


def read_target(y: Vector, is_classifier: bool) -> Target:
    if not is_classifier:
        return Target(read_values(y), [], None)
    classes, codes = read_labels(y)
    return Target(codes.astype(np.uint32), classes.tolist(), type_name(classes))


def read_groups(groups: Vector, n_rows: int) -> NDArray[np.uint32] | None:
    """Each row's group as a code from 0 up, or None."""
    return None if groups is None else read_codes(groups, "groups", n_rows)[0].astype(np.uint32)

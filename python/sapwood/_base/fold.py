"""What resampling tells a model that it fits on part of a table."""

import copy
from dataclasses import dataclass
from typing import Any

from .._input import WholeTable
from .runtime import Share


@dataclass(frozen=True)
class FoldContext:
    """An estimator holds this as `_fold`, since a foreign pipeline passes on no argument of ours.

    Clones keep it, and pickles drop it.
    """

    #: The table whose levels the model declares, so that a rare one cannot break a fold.
    table: WholeTable | None = None
    share: Share | None = None
    #: Whether the groups given to `fit` only mark the copies of each row in a bootstrap sample.
    groups_are_copies: bool = False
    #: Whether `y` and the weights already hold a formula's left side, as the whole table gave it.
    has_read_left_side: bool = False
    #: Whether nothing but predictions will be asked of the fitted model.
    only_predicts: bool = False


NO_FOLD = FoldContext()


def in_fold(model: Any, context: FoldContext) -> Any:
    """Any model, fitted or not, with `context` in a copy of each of our estimators inside it."""
    parts = [model, *(model.get_params().values() if hasattr(model, "get_params") else ())]
    if not any(hasattr(type(part), "_fold") for part in parts):
        return model
    # `_Unstored.__deepcopy__` looks in the memo under this key, so every estimator that is copied
    # here gets `context` as its `_fold`.
    memo: dict[Any, Any] = {FoldContext: context}
    return copy.deepcopy(model, memo)

"""The metric that matches what a regressor minimises, by which it is scored by default."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class OwnLoss(NamedTuple):
    metric: str
    options: dict[str, Any]


def shared_loss(estimators: Sequence[Any]) -> OwnLoss | None:
    """The loss that the estimators agree on, if it is not the squared error.

    Any model can be held to another's quantile. A deviance must be that of all, since other models
    may predict a mean for which it has no value.
    """
    losses = [_loss_of(estimator) for estimator in estimators]
    if any(loss and loss.metric == "pinball" for loss in losses):
        losses = [loss for loss in losses if loss and loss.metric == "pinball"]
    return losses[0] if all(loss == losses[0] for loss in losses) else None


def _loss_of(estimator: Any) -> OwnLoss | None:
    """That of the estimator, or of the regressor inside a pipeline or a search."""
    for part in (estimator, *getattr(estimator, "get_params", dict)().values()):
        if hasattr(type(part), "_own_loss") and (loss := part._own_loss()):
            return OwnLoss(*loss)
    return None

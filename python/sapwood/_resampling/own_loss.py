"""The metric that matches what a regressor minimises, by which it is scored by default."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._base.estimator import Regressor

#: For a `loss` or a `family`: the metric, and the parameter that both of them take.
_METRICS = {
    "quantile": ("pinball", "quantile"),
    "absolute_error": ("mae", None),
    "poisson": ("poisson_deviance", None),
    "quasipoisson": ("poisson_deviance", None),
    "negative_binomial": ("poisson_deviance", None),
    "gamma": ("gamma_deviance", None),
    "tweedie": ("tweedie_deviance", "power"),
}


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
        if isinstance(part, Regressor):
            name = str(getattr(part, "loss", None) or getattr(part, "family", None))
            if name in _METRICS:
                metric, parameter = _METRICS[name]
                return OwnLoss(metric, {parameter: getattr(part, parameter)} if parameter else {})
    return None

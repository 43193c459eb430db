"""What plots, Dask and resampling may use of an estimator, beyond its public methods."""

from collections.abc import Callable
from typing import Any, Protocol

from .. import _core, _input
from .._parameters import Rule
from .._types import Array, Data, Floats, Vector
from .fitted import Fitted
from .runtime import Job


class Internals(Protocol):
    """`Estimator` implements and describes each of these."""

    # Before fitting.
    @property
    def _rules(self) -> dict[str, Rule]: ...
    @property
    def _shared_parameter(self) -> tuple[str, Callable[..., Any]] | None: ...
    def _is_classifier(self) -> bool: ...
    def _reader(self) -> "Internals": ...
    def _parsed(self) -> _core.Formula | None: ...
    def _roles(self, X: Data) -> dict[str, str]: ...
    def _target_from(self, X: Data, y: Vector) -> Vector: ...
    def _job(self, title: str) -> Job: ...

    # After fitting.
    @property
    def _fitted(self) -> Fitted: ...
    @property
    def _model(self) -> _core.Model: ...
    @property
    def _schema(self) -> _input.Schema: ...
    @property
    def _frame_schema(self) -> _input.Schema: ...
    def _usable(self, X: Data, y: Vector) -> tuple[Data, Vector, Vector]: ...
    def _matrix(self, X: Data) -> _input.Matrix: ...
    def _frame(self, X: Data) -> _input.Matrix: ...
    def _outputs(self, X: Data) -> Floats: ...
    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]: ...
    def _mean_outputs(
        self, matrix: _input.Matrix, positions: list[int], points: Floats, shares: Floats, job: Job
    ) -> Floats: ...
    def _decide(self, outputs: Floats) -> Array: ...


def find_internals(model: Any) -> Internals | None:
    """The sapwood estimator that `model` is or wraps, or None. A later `fit` does not change it.

    A wrapper offers one through a method `__sapwood_internals__`, or as a search does, through
    `best_estimator_`.
    """
    while not hasattr(model, "__sapwood_internals__"):
        if not hasattr(model, "best_estimator_"):
            return None
        model = model.best_estimator_
    found: Internals | None = model.__sapwood_internals__()
    return found


def internals(model: Any) -> Internals:
    """As `find_internals`, for a caller that cannot do without."""
    found = find_internals(model)
    if found is None:
        raise TypeError(
            f"this needs a fitted sapwood model, or a search over one, not {type(model).__name__}"
        )
    return found

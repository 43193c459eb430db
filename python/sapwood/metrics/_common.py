"""What all metrics share: aligning labels, finding the positive class, and undefined values."""

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec, TypeAlias

import numpy as np

from .. import _input
from .._parameters import NONE, checked, one_of, plain
from .._reports.report import listing
from .._types import Array, Floats, Indices, Label, Vector

Average: TypeAlias = Literal["macro", "weighted", "micro"] | None
Labels: TypeAlias = Sequence[Label] | None

_Arguments = ParamSpec("_Arguments")


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on these data.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     sw.metrics.precision([0, 1], [0, 0])
    nan
    >>> print(caught[0].message)
    precision is undefined: no row is predicted as 1
    """


class Undefined(Exception):
    """Why a metric has no value. Resampling calls the bare metric, and counts such folds."""


def warn_undefined(metric: str, reason: object) -> None:
    warnings.warn(f"{metric} is undefined: {reason}", UndefinedMetricWarning, stacklevel=3)


def nan_if_undefined(metric: Callable[_Arguments, float]) -> Callable[_Arguments, float]:
    """The public form of a metric that may raise `Undefined`."""

    @functools.wraps(metric)
    def public(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> float:
        try:
            return metric(*arguments, **options)
        except Undefined as reason:
            warn_undefined(metric.__name__, reason)
            return float("nan")

    return public


def ratio(top: Any, bottom: Any) -> Any:
    """NaN where `bottom` is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(bottom) > 0, np.divide(top, bottom), np.nan)


def check_lengths(n_true: int, n_predicted: int) -> None:
    if n_true != n_predicted:
        raise ValueError(f"y_true has {n_true} rows, but the prediction has {n_predicted}")
    if n_true == 0:
        raise ValueError("there are no rows to score")


def weights_for(sample_weight: Vector, n_true: int, n_predicted: int) -> Floats:
    check_lengths(n_true, n_predicted)
    weights = _input.read_weights(sample_weight, n_true)
    return np.ones(n_true) if weights is None else weights


def rescaled(weights: Floats) -> Floats:
    """The weights times a power of two, which is exact, so that no product of them overflows."""
    return np.asarray(np.ldexp(weights, -np.frexp(weights.max())[1]))


@dataclass(frozen=True)
class Coded:
    """Labels that have been read, for a caller that scores them many times."""

    #: Sorted. Each occurs.
    classes: Array
    codes: Indices

    @classmethod
    def read(cls, vector: Vector, name: str) -> "Coded":
        if isinstance(vector, Coded):
            return vector
        if _are_small_integers(vector):
            # They are their own codes, which spares a sort.
            classes = np.arange(int(vector.max()) + 1).astype(vector.dtype)
            return cls.among(classes, vector.astype(np.intp, copy=False))
        return cls(*_input.read_labels(vector, name))

    @classmethod
    def among(cls, classes: Array, codes: Indices) -> "Coded":
        """From positions in classes that need not all occur."""
        occurs = np.bincount(codes, minlength=len(classes)) > 0
        return cls(classes[occurs], codes if occurs.all() else (np.cumsum(occurs) - 1)[codes])


def _are_small_integers(vector: Vector) -> bool:
    is_plain = type(vector) is np.ndarray and vector.ndim == 1 and vector.dtype.kind in "biu"
    return bool(is_plain and len(vector) and vector.min() >= 0 and vector.max() < len(vector))


def align(labels: Labels, **vectors: Vector) -> tuple[list[Label], list[Indices]]:
    """`labels`, or else all that occur, sorted; and each vector as positions in them."""
    read = {name: Coded.read(vector, name) for name, vector in vectors.items()}
    found = {name: coded.classes.tolist() for name, coded in read.items()}
    if labels is not None:
        found["labels"] = [plain(label) for label in labels]
    examples = {
        isinstance(label, str): (name, label) for name, some in found.items() for label in some
    }
    if len(examples) > 1:
        (first, text), (second, number) = examples[True], examples[False]
        raise ValueError(
            f"labels of mismatched types: {first} has {text!r}, but {second} has {number!r}"
        )
    occurring = dict.fromkeys(label for some in found.values() for label in some)
    ordered = sorted(occurring) if labels is None else found["labels"]
    positions = {label: position for position, label in enumerate(ordered)}
    if len(positions) < len(ordered):
        raise ValueError("labels lists a class twice")
    if absent := [repr(label) for label in occurring if label not in positions]:
        raise ValueError(f"labels lacks {listing(absent)}")
    return ordered, [
        np.array([positions[label] for label in found[name]], np.intp)[coded.codes]
        for name, coded in read.items()
    ]


def check_average(positive: Label | None, average: Average) -> None:
    checked("average", average, one_of("macro", "weighted", "micro"), NONE)
    if positive is not None and average is not None:
        raise ValueError("give positive= or average=, not both")


def find_positive(labels: list[Label], positive: Label | None, can_average: bool = True) -> int:
    """The position of the positive class. If it does not occur, it is added to `labels`."""
    shown = listing([repr(label) for label in labels])
    if positive is None:
        if not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
            other = (
                ", or cover them all with average='macro', 'weighted' or 'micro'"
                if can_average
                else ""
            )
            raise ValueError(
                f"the labels are {shown}: name the positive class with positive={other}"
            )
        positive = 1
    if plain(positive) not in labels:
        if len(labels) > 1 or isinstance(positive, str) != isinstance(labels[0], str):
            raise ValueError(f"positive is {positive!r}, but the labels are {shown}")
        labels.append(plain(positive))
    return labels.index(plain(positive))


def averaged(values: Floats, totals: Floats, average: Average) -> tuple[float, int | None]:
    """The macro or weighted mean over classes, and the first class that leaves it undefined.

    A class that does not truly occur, as in a fold that lacks it, counts only if it has a value.
    """
    shares = totals if average == "weighted" else (totals > 0) | ~np.isnan(values)
    blanks = np.flatnonzero(np.isnan(values) & (shares > 0))
    return float(np.nansum(values * shares) / shares.sum()), int(blanks[0]) if len(blanks) else None

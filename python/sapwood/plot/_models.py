"""What the plots ask of the models that they are given."""

from typing import Any

from .. import _core, _input
from .._base.internals import find_internals, internals
from .._reports.report import listing
from .._types import Data, Label, Vector


def having(model: Any, attribute: str, needed: str) -> Any:
    """The model, or the best of a search, which must be of a kind that has `attribute`."""
    while hasattr(model, "best_estimator_"):
        model = model.best_estimator_
    if not hasattr(type(model), attribute) and not hasattr(model, attribute):
        raise TypeError(f"this plot needs {needed}, not {type(model).__name__}")
    return model


def classes_of(model: Any) -> list[Label]:
    """No classes, for a regression."""
    if (inside := find_internals(model)) is not None:
        return inside._schema.classes
    return list(model.classes_.tolist()) if hasattr(model, "classes_") else []


def class_position(classes: list[Label], label: Label) -> int:
    if not classes:
        raise ValueError(f"label is {label!r}, but this model predicts numbers and has no classes")
    if label not in classes:
        raise ValueError(
            f"label is {label!r}, but the classes are {listing([*map(repr, classes)])}"
        )
    return classes.index(label)


def drawn_classes(classes: list[Label], label: Label | None) -> list[int]:
    """The class asked for; otherwise the second of two, or all of more."""
    if label is not None:
        return [class_position(classes, label)]
    return [1] if len(classes) == 2 else list(range(len(classes)))


def usable_rows(model: Any, X: Data, y: Vector) -> tuple[Data, Vector]:
    """Without the rows that the model drops for their missing values."""
    inside = find_internals(model)
    return (X, y) if inside is None else inside._usable(X, y)[:2]


def target_and_name(model: Any, X: Data, y: Vector) -> tuple[Vector, str]:
    """What a regression predicts: for a formula, its left side, if `X` has the columns of that."""
    inside = find_internals(model)
    if inside is not None and (formula := inside._reader()._parsed()) and formula.response:
        has_columns = set(formula.response_names) <= set(_input.column_names(X))
        return inside._target_from(X, y) if has_columns else y, formula.response
    return y, "prediction" if y is None else str(getattr(y, "name", None) or "target")


def output_name(classes: list[Label], drawn: list[int]) -> str:
    if not classes:
        return "prediction"
    return f"probability of {classes[drawn[0]]}" if len(drawn) == 1 else "probability"


def offset_columns(model: Any, X: Data) -> list[str]:
    """Those that a regression adds on its link's scale, by a parameter or in its formula."""
    inside = find_internals(model)
    if inside is None or inside._schema.classes:
        return []
    formula = inside._parsed()
    return list(
        dict.fromkeys([*inside._roles(X).values(), *(formula.offset_names if formula else ())])
    )


def has_log_link(model: Any) -> bool:
    inside = internals(model)
    if hasattr(inside, "loss"):
        return inside.loss in ("poisson", "gamma", "tweedie")
    return _core.linear_facts(inside._model).get("link") == "log"

"""Matches the columns of a table of scores to class labels, by their names."""

import re

from .._reports.report import listing
from .._types import Label

#: Where a prefix can end, as in "probability_yes" and ".pred_yes".
_SEPARATOR = re.compile(r"[_.:= ]+")


def match_columns(names: list[str], labels: list[Label]) -> dict[Label, int] | None:
    """The column of each class, or None if the names say nothing of the classes.

    Besides `labels`, it has the classes of any further columns that are named in the same way.
    """
    if _are_positions(names):
        return None
    prefixes = {name[: found.end()] for name in names for found in _SEPARATOR.finditer(name)}
    for prefix in ("", *sorted(prefixes)):
        columns = _by_label(names, prefix, labels)
        if columns.keys() >= set(labels):
            return columns
    columns = _by_label(names, "", labels)
    if any(columns.get(label, place) != place for place, label in enumerate(labels)):
        absent = [repr(label) for label in labels if label not in columns]
        raise ValueError(
            f"the prediction's columns are {listing([repr(name) for name in names])}, and none is "
            f"named for {listing(absent)}: name each by its label, or pass an array"
        )
    return None


def _are_positions(names: list[str]) -> bool:
    """Whether a library made the names up: 0, 1, ... or column_0, column_1, ..."""
    prefix = names[0].removesuffix("0")
    return all(name == f"{prefix}{place}" for place, name in enumerate(names))


def _by_label(names: list[str], prefix: str, labels: list[Label]) -> dict[Label, int]:
    exact = {str(label): label for label in labels}
    loose = {text.strip().casefold(): label for text, label in exact.items()}
    columns: dict[Label, int] = {}
    for place, name in enumerate(names):
        if name.startswith(prefix):
            text = name.removeprefix(prefix)
            label = exact.get(text, loose.get(text.strip().casefold()))
            if label is None:
                label = _new_label(text, labels[0])
            if label is not None and (text in exact or label not in columns):
                columns[label] = place
    return columns


def _new_label(text: str, example: Label) -> Label | None:
    """The label of `example`'s type that the text spells, if it spells one."""
    if isinstance(example, str):
        return text
    if isinstance(example, bool):
        return {"false": False, "true": True, "0": False, "1": True}.get(text.casefold())
    found = re.fullmatch(r"(-?\d+)(\.0)?", text)
    return int(found[1]) if found else None

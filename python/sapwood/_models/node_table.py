"""Every node of a forest or a boosted model, as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._reports.table import Table
from .._types import Array

#: As a schema describes them.
Columns = Sequence[dict[str, Any]]


def node_table(model: _core.Model, by_tree: dict[str, Array]) -> Table:
    """`by_tree` has further columns, with an entry for each tree."""
    nodes = _core.node_table(model)
    described: Columns = _core.derived_columns(model)["schema"]["columns"]
    trees, columns = nodes["trees"].astype(np.int64), nodes["columns"]
    place = np.arange(len(trees)) - np.searchsorted(trees, trees)
    is_split = columns >= 0
    is_categorical = np.array([bool(column["levels"]) for column in described] + [False])
    values = nodes["values"].reshape(len(trees), -1)
    names = ["value"] if values.shape[1] == 1 else [f"value_{label}" for label in model.classes()]
    return Table(
        {"tree": trees}
        | {name: entries[trees] for name, entries in by_tree.items()}
        | {
            "node": place,
            "depth": nodes["depths"].astype(np.int64),
            "feature": np.array([column["name"] for column in described] + [None], dtype=object)[
                columns
            ],
            "threshold": np.where(is_categorical[columns], np.nan, nodes["thresholds"]),
            "levels": _levels(nodes, described, np.flatnonzero(is_categorical[columns])),
            "unseen_left": nodes["unseen_left"],
            "missing_left": nodes["missing_left"],
            "left": np.where(is_split, place + 1, -1),
            "right": np.where(is_split, nodes["rights"].astype(np.int64), -1),
            "weight": nodes["weights"],
        }
        | dict(zip(names, values.T, strict=True))
    )


def _levels(nodes: dict[str, Any], described: Columns, splits: Array) -> Array:
    """For each split on a category, the levels that go where unseen ones do not.

    Those of an order are slices of one sorted array, since many splits share thousands of levels.
    """
    found = np.full(len(nodes["trees"]), None, dtype=object)
    sorted_levels: dict[tuple[int, int], tuple[Array, Array]] = {}
    for split in splits:
        column, order = key = int(nodes["columns"][split]), int(nodes["orders"][split])
        if key not in sorted_levels:
            levels = np.array(described[column]["levels"], dtype=object)
            positions = np.arange(len(levels)) if order < 0 else nodes["level_positions"][order]
            ranked = np.argsort(positions, kind="stable")
            ranked = ranked if order < 0 else ranked[positions[ranked] > 0]
            sorted_levels[key] = levels[ranked], positions[ranked]
        levels, positions = sorted_levels[key]
        if np.isnan(threshold := nodes["thresholds"][split]):
            found[split] = levels[nodes["levels"][split]]
        else:
            n_left = np.searchsorted(positions, threshold)
            found[split] = levels[n_left:] if nodes["unseen_left"][split] else levels[:n_left]
    return found

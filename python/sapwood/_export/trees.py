"""The sum of a model's trees, as `TreeEnsemble` nodes.

The core restates every split on levels as a threshold on a table that is looked up by level, since
runtimes unroll a set of levels into a copy of the subtree for each member.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._types import Array
from .graph import ML_DOMAIN, Graph, Value

_BRANCH_IF_LESS = 1
#: Protocol buffers hold 2 GB, and a split with its leaf takes under 40 bytes.
_MAX_BYTES = 2_000_000_000
_BYTES_PER_SPLIT = 40


def sum_of_trees(
    graph: Graph, columns: Mapping[int, Value], groups: list[dict[str, Any]], width: int
) -> Value:
    """With shape (rows, width). Each group reads few features, which bounds a batch's memory."""
    n_bytes = sum(
        _BYTES_PER_SPLIT * len(group["thresholds"])
        + sum(_compact(feature["table"]).nbytes for feature in group["features"])
        for group in groups
    )
    if n_bytes > _MAX_BYTES:
        raise ValueError(
            f"these trees need about {n_bytes / 1e9:.1f} GB, and an ONNX file holds 2: fit fewer "
            "or smaller ones"
        )
    total = _ensemble(graph, columns, groups[0], width)
    for group in groups[1:]:
        total += _ensemble(graph, columns, group, width)
    return total


def _compact(table: Array) -> Array:
    return table.astype(np.min_scalar_type(table.max(initial=0)))


def _ensemble(
    graph: Graph, columns: Mapping[int, Value], group: dict[str, Any], width: int
) -> Value:
    # The tables of one column are looked up together, so the features are put in that order.
    features = group["features"]
    by_source: dict[tuple[int, bool], list[int]] = {}
    for index, feature in enumerate(features):
        by_source.setdefault((feature["column"], bool(len(feature["table"]))), []).append(index)
    blocks = []
    for (column, has_tables), indices in by_source.items():
        if has_tables:
            tables = _compact(np.column_stack([features[index]["table"] for index in indices]))
            blocks.append(columns[column].look_up(tables).cast(np.float64))
        else:
            blocks.append(columns[column].cast(np.float64).as_column())
    places = np.argsort(np.concatenate(list(by_source.values())))
    left, right = group["left"], group["right"]
    return graph.side_by_side(blocks).apply(
        "TreeEnsemble",
        domain=ML_DOMAIN,
        n_targets=width,
        tree_roots=group["roots"].tolist(),
        nodes_featureids=places[group["feature"]].tolist(),
        nodes_modes=np.full(len(left), _BRANCH_IF_LESS, np.uint8),
        nodes_splits=group["thresholds"],
        nodes_missing_value_tracks_true=group["missing_left"].astype(int).tolist(),
        nodes_trueleafs=(left < 0).astype(int).tolist(),
        nodes_truenodeids=np.where(left < 0, ~left, left).tolist(),
        nodes_falseleafs=(right < 0).astype(int).tolist(),
        nodes_falsenodeids=np.where(right < 0, ~right, right).tolist(),
        leaf_targetids=group["leaf_outputs"].tolist(),
        leaf_weights=group["leaf_values"],
    )

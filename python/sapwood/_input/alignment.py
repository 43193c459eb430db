"""Catches pandas objects whose rows pandas and sapwood would pair differently."""

import sys
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any


def check_alignment(X: Any = None, y: Any = None, **others: Any) -> None:
    """Refuses arguments that have the same index labels in different orders.

    Rows are paired by position. Where pandas would pair them otherwise, either could be meant.
    Arguments with no index are skipped, and the Series in a dict count one by one.
    """
    if "pandas" not in sys.modules:
        return
    distinct: list[tuple[str, Any]] = []
    for name, index in _indexes({"X": X, "y": y} | others):
        if not any(index is known or index.equals(known) for _, known in distinct):
            distinct.append((name, index))
    for (first_name, first), (second_name, second) in combinations(distinct, 2):
        if _is_reordering(first, second):
            raise ValueError(
                f"{first_name} and {second_name} have the same index labels in different orders. "
                f"To pair rows by label, pass {second_name}.loc[{first_name}.index]; to pair them "
                f"by position, pass {second_name}.to_numpy()"
            )


def _indexes(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, data in arguments.items():
        if isinstance(data, Mapping):
            yield from _indexes({f"{name}[{key!r}]": column for key, column in data.items()})
        elif hasattr(data, "iloc") and not hasattr(data, "__dask_graph__"):
            yield name, data.index


def _is_reordering(first: Any, second: Any) -> bool:
    if len(first) != len(second) or first.nlevels != second.nlevels:
        return False
    # Equal labels can differ in type, as integers of two widths do.
    if (first.to_numpy(dtype=object) == second.to_numpy(dtype=object)).all():
        return False
    return bool(first.isin(second).all() and second.isin(first).all())

"""Finds a last row that holds the columns' totals, which would be a wild outlier in training."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .._input import FileTable
from .._reports.report import listing
from .._types import Floats
from .reading import File

_MAX_COLUMNS_TRIED = 40
#: Among fewer values, one is often the sum of the others by chance.
_MIN_ADDENDS = 4
#: A total of exact values differs from the sum of those that were rounded for display.
_TOLERANCE = 1e-3
_LABEL = re.compile(r"total|\bsum|gesamt|合計|合计|итого", re.IGNORECASE)


def refuse_totals(table: FileTable, files: Sequence[File], sizes: Sequence[int]) -> None:
    """One sum may be chance. Most of the sums, or one beside a label or a blank, is not."""
    spans = [
        (file, end - size, end - 1)
        for file, size, end in zip(files, sizes, accumulate(sizes), strict=True)
        if file.format != "parquet" and size > _MIN_ADDENDS
    ]
    names = table.names[:_MAX_COLUMNS_TRIED] if spans else []
    columns = {name: table.column(position) for position, name in enumerate(names)}
    for file, start, last in spans:
        numbers, sums = [], []
        has_sign = False
        for name, column in columns.items():
            values = column.values
            above, value = values[start:last], values[last]
            if np.isnan(value):
                has_sign = has_sign or not np.isnan(above).any()
            elif column.kind == "number":
                numbers.append(name)
                sums += [name] * _is_total(value, above)
            elif column.levels and _LABEL.search(str(column.levels[int(value)])):
                has_sign = has_sign or value not in above
        if sums and (has_sign or 2 * len(sums) > len(numbers)):
            raise ValueError(
                f"the last row of {file} holds the totals of {listing([*map(repr, sums)], 3)}: "
                "delete it, or if it is a record, move it up"
            )


def _is_total(value: float, above: Floats) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        total = above.sum()
        total = np.nansum(above) if np.isnan(total) else total
        is_sum = value != 0 and abs(value - total) <= _TOLERANCE * abs(value)
    # Small values of both signs, such as -1, 0 and 1, often sum to one of their own.
    return bool(
        is_sum and np.count_nonzero(np.nan_to_num(above)) >= _MIN_ADDENDS and value not in above
    )

"""Type aliases that the whole package shares."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
#: A class label or a category level.
Label: TypeAlias = str | int | float | bool
#: An array, nested lists, a dict of columns, a `Table`, or a pandas, polars or pyarrow table.
Data: TypeAlias = Any
#: An array, a list or a series.
Vector: TypeAlias = Any
Progress: TypeAlias = bool | Literal["auto"]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

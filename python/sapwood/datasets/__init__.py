"""Real data sets. All but the wages are from the R package dslabs 0.9.1, by Rafael A. Irizarry and
Amy Gill (Artistic-2.0).

Each loader returns `(X, y)`. `X` is a `Table` and `y` a NumPy array, or with `frame="pandas"` or
`"polars"`, that library's frame and series.
"""

import csv
import gzip
from importlib import resources
from typing import Any, Literal, TypeAlias

import numpy as np

from .._parameters import NONE, checked, one_of
from .._reports.table import Table

__all__ = [
    "load_heights",
    "load_mnist_27",
    "load_mnist_127",
    "load_olive",
    "load_polls_2008",
    "load_tissue_gene_expression",
    "load_wages",
]

Frame: TypeAlias = Literal["pandas", "polars"] | None
Part: TypeAlias = Literal["train", "test"]

_TYPES: dict[str, type] = {
    "sex": object,
    "region": object,
    "area": object,
    "tissue": object,
    "y": np.int64,
} | dict.fromkeys(["ethnicity", "gender", "occupation", "sector", "union", "married"], object)


def _load(name: str, target: str, frame: Frame, without: tuple[str, ...] = ()) -> tuple[Any, Any]:
    packed = (resources.files(__name__) / "data" / f"{name}.csv.gz").read_bytes()
    header, *rows = csv.reader(gzip.decompress(packed).decode().splitlines())
    table = Table(
        {
            column: np.array(cells, _TYPES.get(column, np.float64))
            for column, *cells in zip(header, *rows, strict=True)
        }
    )
    X, y = table.drop(target, *without), table.select(target)
    if checked("frame", frame, one_of("pandas", "polars"), NONE) is None:
        return X, y[target]
    return getattr(X, f"to_{frame}")(), getattr(y, f"to_{frame}")()[target]


def load_mnist_27(part: Part = "train", *, frame: Frame = None) -> tuple[Any, Any]:
    """Handwritten 2s and 7s: 800 to train on and 200 to test.

    `x_1` and `x_2` are the shares of the ink in the upper left and lower right quarters.

    Parameters
    ----------
    part : {"train", "test"}, default "train"
        Which rows to return.
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> X.shape, np.unique(y).tolist()
    ((800, 2), [2, 7])
    """
    return _load(f"mnist_27_{checked('part', part, one_of('train', 'test'))}", "y", frame)


def load_mnist_127(part: Part = "train", *, frame: Frame = None) -> tuple[Any, Any]:
    """Handwritten 1s, 2s and 7s, with the two columns of `load_mnist_27`.

    Parameters
    ----------
    part : {"train", "test"}, default "train"
        Which rows to return.
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_127()
    >>> X.shape, np.unique(y).tolist()
    ((1601, 2), [1, 2, 7])
    """
    return _load(f"mnist_127_{checked('part', part, one_of('train', 'test'))}", "y", frame)


def load_heights(*, frame: Frame = None) -> tuple[Any, Any]:
    """Self-reported heights in inches of 1,050 students. The target is their sex.

    Parameters
    ----------
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> X.shape, np.unique(y).tolist()
    ((1050, 1), ['Female', 'Male'])
    """
    return _load("heights", "sex", frame)


def load_olive(*, area: bool = False, frame: Frame = None) -> tuple[Any, Any]:
    """Eight fatty acids in 572 Italian olive oils. The target is the region.

    Parameters
    ----------
    area : bool, default False
        Whether to add the area within the region, which gives the target away.
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> X.shape, np.unique(y).tolist()
    ((572, 8), ['Northern Italy', 'Sardinia', 'Southern Italy'])
    """
    return _load("olive", "region", frame, () if area else ("area",))


def load_polls_2008(*, frame: Frame = None) -> tuple[Any, Any]:
    """Days before the 2008 US presidential election. The target is Obama's margin in the polls.

    Parameters
    ----------
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_polls_2008()
    >>> X.shape, y.shape
    ((131, 1), (131,))
    """
    return _load("polls_2008", "margin", frame)


def load_tissue_gene_expression(*, frame: Frame = None) -> tuple[Any, Any]:
    """The expression of 500 genes in 189 samples. The target is one of seven tissues.

    Parameters
    ----------
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, y = sw.datasets.load_tissue_gene_expression()
    >>> X.shape, y.shape
    ((189, 500), (189,))
    """
    return _load("tissue_gene_expression", "tissue", frame)


def load_wages(*, frame: Frame = None) -> tuple[Any, Any]:
    """534 workers in the US Current Population Survey of May 1985. The target is the hourly wage.

    `education`, `experience` and `age` are in years, and the other seven columns are text.

    Parameters
    ----------
    frame : {"pandas", "polars"}, optional
        The library whose frame and series to return. By default, a `Table` and an array.

    Examples
    --------
    >>> X, wage = sw.datasets.load_wages()
    >>> len(wage), float(wage.max())
    (534, 44.5)
    """
    return _load("wages", "wage", frame)

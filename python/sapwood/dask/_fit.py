"""The one way to fit on a cluster."""

from typing import Any, TypeVar

from .. import _parameters as p
from .._base.estimator import Estimator
from .._models.forest import Forest
from .._models.linear_model import LinearModel
from .._types import Data, Vector
from ._forest import fit_forest
from ._linear import fit_linear
from ._partitions import Partition

Fitted = TypeVar("Fitted", bound=Estimator)


def fit(
    estimator: Fitted,
    X: Data,
    y: Vector = None,
    sample_weight: Vector = None,
    *,
    groups: Vector = None,
    client: Any = None,
    shuffle: bool = True,
    n_shares: int | None = None,
) -> Fitted:
    """Fits a random forest or a linear model on a Dask cluster.

    The rows of a Dask array or frame are dealt into shares. A linear model adds up its sums over
    them, and is that of a local fit. Each of a forest's trees sees one share, and there are no
    out-of-bag results. A forest's data in memory go to each worker once, and the result is that of
    a local fit, bit for bit.

    Parameters
    ----------
    estimator : estimator
        A random forest; or a linear, logistic or generalised linear regression with no lasso
        penalty. It is fitted in place.
    X : table, or Dask array or frame
        The training rows.
    y, sample_weight, groups : vector, or Dask array or series
        The target of each row, unless a formula names it; its optional weight; and for a linear
        model, its optional cluster. They are Dask collections if `X` is one, and all are then
        computed together, once.
    client : distributed.Client, optional
        The cluster. By default, the current one.
    shuffle : bool, default True
        Whether a forest's rows are dealt at random. False keeps partitions whole, which suits only
        rows that are in random order already. No order changes a linear model.
    n_shares : int, optional
        The number of shares. By default there is one for each worker, or more if memory needs it.

    Returns
    -------
    estimator
        `estimator` itself.

    Examples
    --------
    >>> from distributed import Client
    >>> X, y = sw.datasets.load_olive()
    >>> forest = sw.RandomForestClassifier(20, random_state=1)
    >>> with Client(processes=False, dashboard_address=None) as client:
    ...     sw.dask.fit(forest, X, y, client=client).oob_score_ > 0.95
    True
    """
    from distributed import get_client

    if not isinstance(estimator, Forest | LinearModel):
        raise TypeError(
            "sapwood.dask.fit takes one of sapwood's forests or linear models, "
            f"not {type(estimator).__name__}"
        )
    client = client or get_client()
    n_shares = p.checked("n_shares", n_shares, p.integer(1), p.NONE)
    if isinstance(estimator, LinearModel):
        fit_linear(estimator, Partition(X, y, sample_weight, groups), client, n_shares)
    elif groups is not None:
        raise TypeError("a forest takes no groups")
    else:
        fit_forest(estimator, X, y, sample_weight, client, shuffle, n_shares)
    return estimator

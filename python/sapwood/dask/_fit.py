"""The one way to fit on a cluster."""

from typing import Any, TypeVar

from .. import _parameters as p
from .._base.estimator import Estimator
from .._models.boosting import Boosting
from .._models.forest import Forest
from .._models.linear_model import LinearModel
from .._types import Data, Vector
from ._boosting import fit_boosting
from ._cluster import is_collection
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
    """Fits boosting, a random forest or a linear model on a Dask cluster.

    The rows of a Dask array or frame are dealt into shares. Boosting and linear models add up their
    sums over them, and give the local fit: bit for bit, for a given number of rounds. Each of a
    forest's trees sees one share, and there are no out-of-bag results. A forest's data in memory go
    to each worker once, and the result is that of a local fit, bit for bit.

    Parameters
    ----------
    estimator : estimator
        Gradient boosting; a random forest; or a linear, logistic or generalised linear regression
        with no lasso penalty. It is fitted in place.
    X : table, or Dask array or frame
        The training rows.
    y, sample_weight, groups : vector, or Dask array or series
        The target of each row, unless a formula names it; its optional weight; and, except for a
        forest, its optional group. They are Dask collections if `X` is one, and all are then
        computed together, once.
    client : distributed.Client, optional
        The cluster. By default, the current one.
    shuffle : bool, default True
        Whether a forest's rows are dealt at random. False keeps partitions whole, which suits only
        rows that are in random order already. Other models have no use for it.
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

    if not isinstance(estimator, Boosting | Forest | LinearModel):
        raise TypeError(
            "sapwood.dask.fit takes one of sapwood's boosters, forests or linear models, "
            f"not {type(estimator).__name__}"
        )
    client = client or get_client()
    n_shares = p.checked("n_shares", n_shares, p.integer(1), p.NONE)
    data = Partition(X, y, sample_weight, groups)
    if isinstance(estimator, Forest):
        if groups is not None:
            raise TypeError("a forest takes no groups")
        fit_forest(estimator, X, y, sample_weight, client, shuffle, n_shares)
    elif not is_collection(X):
        # To send rows that are here would take longer than to fit them.
        estimator.fit(*data)
    elif isinstance(estimator, Boosting):
        fit_boosting(estimator, data, client, n_shares)
    else:
        fit_linear(estimator, data, client, n_shares)
    return estimator

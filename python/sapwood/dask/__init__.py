"""Forests and prediction on a Dask cluster. It needs the extra: `pip install "sapwood[dask]"`."""

from ._forest import fit
from ._prediction import predict

__all__ = ["fit", "predict"]

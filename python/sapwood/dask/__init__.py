"""Fits and prediction on a Dask cluster. It needs the extra: `pip install "sapwood[dask]"`."""

from .._docstrings import describe_shared_parameters
from ._fit import fit
from ._prediction import predict

__all__ = ["fit", "predict"]

for _name in __all__:
    describe_shared_parameters(globals()[_name])

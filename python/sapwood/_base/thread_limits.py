"""Tells the user's limit on threads from the one that Dask means for its workers.

To start a worker, Dask sets `OMP_NUM_THREADS=1` in the user's own process, and leaves it there.
"""

import os
import sys


def _is_set_by_dask() -> bool:
    if "distributed.nanny" not in sys.modules:
        return False
    wanted = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ")
    return "OMP_NUM_THREADS" in wanted and all(
        os.environ.get(name) == str(value) for name, value in wanted.items()
    )


def _own_limit() -> str:
    """The value before Dask's. A worker had Dask's from its start, and so keeps it."""
    if _is_set_by_dask():
        # Dask needs psutil, which reads the environment that the process was started with.
        return str(sys.modules["psutil"].Process().environ().get("OMP_NUM_THREADS", ""))
    return os.environ.get("OMP_NUM_THREADS", "")


_LIMIT_AT_IMPORT = _own_limit()


def despite_dask(n_jobs: int) -> int:
    """`n_jobs`, or where the core would take Dask's limit for the user's, the threads it means."""
    if n_jobs > 0 or not _is_set_by_dask():
        return n_jobs
    limits = (_LIMIT_AT_IMPORT, os.environ.get("RAYON_NUM_THREADS", ""))
    allowed = min(
        [sys.modules["dask.system"].CPU_COUNT]
        + [int(limit) for limit in limits if limit.isdecimal() and int(limit) > 0]
    )
    return max(int(allowed) + 1 + n_jobs, 1)

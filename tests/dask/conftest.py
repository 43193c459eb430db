import pytest
from distributed import Client, LocalCluster


def start_cluster():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


#: Two worker processes on loopback, which a file's tests share.
client = pytest.fixture(start_cluster, scope="module", name="client")
#: For a test that kills a worker, and so leaves the cluster in no known state.
own_client = pytest.fixture(start_cluster, name="own_client")

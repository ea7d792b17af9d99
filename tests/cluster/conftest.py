import dask
import pytest
from distributed import Client

from manyways.checking.cluster.local import local_cluster
from manyways.checking.settings import ClusterSettings


@pytest.fixture(scope="module")
def observer():
    """A client of a running cluster: a scheduler and two worker processes, on loopback."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        local_cluster(ClusterSettings(workers=2)) as address,
        Client(address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(observer):
    observer.wait_for_workers(2, timeout=120)  # an earlier test may have killed one
    return observer.scheduler.address

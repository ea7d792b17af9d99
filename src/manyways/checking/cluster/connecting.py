"""Reaching a scheduler, or starting one."""

import asyncio
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Client, Security
from distributed.comm.core import connect
from distributed.versions import VersionMismatchWarning

from manyways.checking.cluster.local import local_cluster
from manyways.checking.cluster.sending import Cluster
from manyways.checking.settings import ClusterSettings
from manyways.errors import InputError, first_line

_GREETING = 10.0  # seconds for a scheduler to answer, or to take leave


@contextmanager
def connected(settings: ClusterSettings) -> Iterator[Cluster[Any]]:
    with ExitStack() as stack:
        stack.enter_context(_without_dask_logs())
        address = settings.address or stack.enter_context(local_cluster(settings))
        client = _client(address, min(settings.timeout, _GREETING))
        stack.callback(_close, client)
        yield Cluster(client, settings)


def _client(address: str, timeout: float) -> Client:
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, _greet(address, timeout)).result()
        with warnings.catch_warnings():
            # It is a table of many lines. A difference that matters is reported when it is met.
            warnings.simplefilter("ignore", VersionMismatchWarning)
            return Client(address, timeout=timeout, set_as_default=False)
    except Exception as error:  # sockets, TLS and the handshake each have their own
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({first_line(error.__cause__ or error)}). "
            "Start one with `dask scheduler`, or use this machine: --set cluster.scheduler=local."
        ) from error


async def _greet(address: str, timeout: float) -> None:
    """A `Client` would wait forever on a port that accepts the connection and then is silent."""
    connecting = connect(address, timeout, **Security().get_connection_args("client"))
    (await asyncio.wait_for(connecting, 2 * timeout)).abort()


def _close(client: Client) -> None:
    with suppress(OSError):  # the scheduler has gone already
        client.close(_GREETING)


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each lost connection, also for those that it recovers from."""
    names = "distributed", "distributed.client", "tornado.application"
    before = {name: logging.getLogger(name).level for name in names}
    for name in before:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for name, level in before.items():
            logging.getLogger(name).setLevel(level)

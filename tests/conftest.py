import logging

import pytest
from hypothesis import HealthCheck, settings

import unstream

from .support import offline  # noqa: F401
from .support.server import Server

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_server():
    server = Server()
    yield server
    server.shutdown()


@pytest.fixture
def server(shared_server):
    yield shared_server
    shared_server.release_all()


@pytest.fixture
def sink():
    return unstream.MemorySink()


@pytest.fixture(autouse=True)
def faults():
    """Tracing swallows its own faults, so a test fails on any that it has not taken from this list."""
    records = []
    handler = logging.Handler()
    handler.emit = lambda record: records.append(handler.format(record))
    logging.getLogger("unstream").addHandler(handler)
    yield records
    logging.getLogger("unstream").removeHandler(handler)
    assert not records, records[0]

import asyncio
import logging

import pytest
from hypothesis import HealthCheck, settings

import unstream
from unstream._aggregator import build_name
from unstream._tracing import open_calls
from unstream._tracing.recording import Recording

from .support import offline  # noqa: F401
from .support.collector import wait_for_deliveries
from .support.server import Server

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def loops_always_close():
    """`asyncio.run` cancels its leftover tasks once, and waits for ever for one that goes on. Here it keeps cancelling.

    Before Python 3.12, `wait_for` can swallow a cancellation. litellm's logging task then outlives it, traced or not.
    """
    cancel_once = asyncio.runners._cancel_all_tasks

    def keep_cancelling(loop):
        def again():
            for task in asyncio.all_tasks(loop):
                task.cancel()
            timers.append(loop.call_later(1, again))

        timers = [loop.call_later(1, again)]
        cancel_once(loop)
        timers[-1].cancel()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asyncio.runners, "_cancel_all_tasks", keep_cancelling)
        yield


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


@pytest.fixture(autouse=True)
def one_end_for_each_start():
    """The sinks of every call that is no longer open must have had one `start` and then one `end`."""
    if build_name() == "compiled":  # The methods of a compiled class cannot be replaced.
        yield
        return
    deliver, histories = Recording._deliver, []

    def noting(recording, method):
        if method == "start":
            histories.append(vars(recording).setdefault("history", []))
        vars(recording).get("history", []).append(method)
        deliver(recording, method)

    Recording._deliver = noting
    yield
    still_open = [id(vars(recording).get("history")) for recording in list(open_calls._open)]
    wait_for_deliveries()
    Recording._deliver = deliver
    assert [each for each in histories if each != ["start", "end"] and id(each) not in still_open] == []


@pytest.fixture
def instrument():
    yield unstream.instrument
    unstream.uninstrument()

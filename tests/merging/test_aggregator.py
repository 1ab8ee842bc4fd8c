"""What an `Aggregator` says about its stream, and that it behaves the same compiled and uncompiled."""

import copy
import itertools
import os
import signal
import weakref

import pytest

import unstream
from unstream._aggregator import build_name

from ..support import wire
from .streams import merged


def test_the_protocol_the_chunk_count_and_the_error():
    aggregator = merged([{"type": "ping"}])
    assert (aggregator.protocol, aggregator.chunk_count, aggregator.error) == (None, 1, None)
    aggregator.extend([*wire.message_events(wire.message())[:1], {"type": "error", "error": {"message": "busy"}}])
    assert (aggregator.protocol, aggregator.chunk_count, aggregator.error) == ("anthropic", 3, {"message": "busy"})


def test_chunks_that_come_before_the_protocol_is_known_are_kept():
    filters = {"choices": [], "id": "", "prompt_filter_results": [{"prompt_index": 0}]}
    result = unstream.aggregate([filters, wire.chunk({"content": "a"})])
    assert (result["id"], result["prompt_filter_results"]) == ("c1", [{"prompt_index": 0}])


def test_a_deep_copy_goes_its_own_way():
    chunks = wire.streamed(wire.RICH)
    original = merged(chunks[:9])
    before, twin = original.result(), copy.deepcopy(original)
    twin.extend(chunks[9:])
    assert (twin.result(), original.result()) == (wire.RICH, before)


def test_a_subclass_sees_each_chunk():
    class Counting(unstream.Aggregator):
        seen = 0

        def add(self, chunk):
            self.seen += 1
            super().add(chunk)

    aggregator = Counting()
    aggregator.extend(wire.streamed(wire.TEXT))
    assert (aggregator.result(), aggregator.seen) == (wire.TEXT, aggregator.chunk_count)
    assert weakref.ref(aggregator)() is aggregator


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_stops_a_long_merge():
    """`repeat` runs no Python code, so compiled code has to give the signal its chance."""
    aggregator, length = unstream.Aggregator(), 20_000_000
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            aggregator.extend(itertools.repeat(wire.chunk({"content": "a"}), length))
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert aggregator.chunk_count < length


@pytest.mark.skipif("UNSTREAM_COMPILE" not in os.environ, reason="only a nox session says which build it tests")
def test_the_build_under_test_is_the_one_that_was_asked_for():
    assert build_name() == {"1": "compiled", "0": "uncompiled"}[os.environ["UNSTREAM_COMPILE"]]

"""The parts that an adapter builds on: the tap for a bare generator, and the chunk filter."""

import asyncio
import inspect

import pytest

from unstream._tracing.recording import Recording
from unstream._tracing.request import Request
from unstream._tracing.streams import tap_generator

from ..support import wire

CHUNKS = wire.streamed(wire.TEXT)
pytestmark = pytest.mark.parametrize("asynchronous", [False, True])


class OneBehind:
    """A filter that holds each chunk until the next one, and fails at the chunk `fails_at`."""

    def __init__(self, fails_at=None):
        self.held, self.fails_at = [], fails_at

    def push(self, chunk):
        if chunk is self.fails_at:
            raise RuntimeError("broken")
        ready, self.held = self.held, [chunk]
        return ready

    def flush(self):
        return self.held


def play(sink, asynchronous, chunk_filter=None, error=None, stop=None):
    """What an application sees of a generator that it reads to the end, or closes or drops after one chunk."""
    seen = []

    def chunks():
        yield from CHUNKS
        if error:
            raise error

    async def async_chunks():
        for chunk in chunks():
            yield chunk

    async def main():
        recording = Recording(Request("test", "chat", {}, streamed=True), [sink])
        recording.chunk_filter = chunk_filter
        stream = tap_generator(recording, async_chunks() if asynchronous else chunks())
        assert (inspect.isasyncgen if asynchronous else inspect.isgenerator)(stream)
        try:
            while not (stop and seen):
                seen.append(await anext(stream) if asynchronous else next(stream))
        except (StopIteration, StopAsyncIteration):
            pass
        except OSError as raised:
            seen.append(raised)
        if stop == "close":
            await stream.aclose() if asynchronous else stream.close()

    asyncio.run(main())
    return seen


@pytest.mark.parametrize(("stop", "status"), [(None, "ok"), ("close", "cancelled"), ("drop", "abandoned")])
def test_the_endings_of_a_bare_generator(sink, asynchronous, stop, status):
    assert play(sink, asynchronous, stop=stop) == (CHUNKS[:1] if stop else CHUNKS)
    assert [span.status for span in sink.spans] == [status]


@pytest.mark.parametrize("error", [None, OSError("cut")])
def test_a_filter_is_flushed_before_the_end_or_the_exception(sink, asynchronous, error):
    assert play(sink, asynchronous, OneBehind(), error) == CHUNKS + ([error] if error else [])
    assert [(span.error, span.output) for span in sink.spans] == [(error, wire.TEXT)]


def test_a_filter_that_fails_loses_no_chunk(sink, faults, asynchronous):
    assert play(sink, asynchronous, OneBehind(fails_at=CHUNKS[2])) == CHUNKS
    assert "filtering a chunk" in faults.pop()

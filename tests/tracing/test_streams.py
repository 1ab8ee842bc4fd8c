"""The filter that an adapter can put between a stream and the application."""

import asyncio

import pytest

from unstream._tracing.recording import Recording
from unstream._tracing.request import Request
from unstream._tracing.streams import tapped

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


def play(sink, asynchronous, chunk_filter, error=None):
    """What an application sees of a generator that it reads to the end."""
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
        stream = tapped(recording, async_chunks() if asynchronous else chunks())
        try:
            while True:
                seen.append(await anext(stream) if asynchronous else next(stream))
        except (StopIteration, StopAsyncIteration):
            pass
        except OSError as raised:
            seen.append(raised)

    asyncio.run(main())
    return seen


@pytest.mark.parametrize("error", [None, OSError("cut")])
def test_a_filter_is_flushed_before_the_end_or_the_exception(sink, asynchronous, error):
    assert play(sink, asynchronous, OneBehind(), error) == CHUNKS + ([error] if error else [])
    assert [(span.error, span.output) for span in sink.spans] == [(error, wire.TEXT)]


def test_a_filter_that_fails_loses_no_chunk(sink, faults, asynchronous):
    assert play(sink, asynchronous, OneBehind(fails_at=CHUNKS[2])) == CHUNKS
    assert "filtering a chunk" in faults.pop()

"""The ways in which an adapter attaches a recording to a stream."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import Any

from .feed import feed_each
from .filters import AsyncFiltered, Guarded, filtered
from .recording import Recording
from .stand_in import StandIn
from .taps import AsyncTap


def tapped(recording: Recording, chunks: Any) -> Any:
    """An iterator of the same kind as `chunks`, sync or async, that records what is read through it."""
    is_async = hasattr(chunks, "__anext__")
    chunks = AsyncTap(recording, chunks, recording.see) if is_async else feed_each(recording, iter(chunks), None)
    for chunk_filter in (recording.repair, recording.chunk_filter):
        if chunk_filter is not None:
            chunks = (AsyncFiltered if is_async else filtered)(chunks, Guarded(chunk_filter, recording))
    return chunks


def tap_in_place(recording: Recording, stream: Any, attribute: str) -> None:
    """Tap an SDK's own stream, by the attribute that both `for` and `next()` read."""
    chunks = tapped(recording, getattr(stream, attribute))
    setattr(stream, attribute, chunks)
    recording.watch(chunks)  # A shallow copy of the stream shares the iterator, and may outlive the stream.


def tap_generator(recording: Recording, generator: Any) -> Any:
    """What the application gets in place of a bare generator, sync or async. Closing it closes the call."""
    chunks = tapped(recording, generator)
    closable = (_AsyncClosable if hasattr(generator, "__anext__") else _closable)(recording, chunks, generator)
    recording.watch(closable)
    return closable


def _closable(recording: Recording, chunks: Iterator[Any], generator: Generator[Any, None, None]) -> Iterator[Any]:
    try:
        yield from chunks
    except GeneratorExit:  # If the generator was dropped, the recording has already ended.
        recording.closed()
        generator.close()
        raise


class _AsyncClosable(StandIn):
    """The async twin of `_closable`."""

    def __init__(self, recording: Recording, chunks: Any, generator: Any) -> None:
        self._original = generator
        self._recording = recording
        self._chunks = chunks

    def __aiter__(self) -> _AsyncClosable:
        return self

    def __anext__(self) -> Any:
        return self._chunks.__anext__()

    def aclose(self) -> Any:
        self._recording.closed()
        return self._original.aclose()

"""The ways in which an adapter attaches a recording to a stream."""

from __future__ import annotations

from typing import Any

from .feed import feed_each
from .filters import AsyncFiltered, Guarded, filtered
from .recording import Recording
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

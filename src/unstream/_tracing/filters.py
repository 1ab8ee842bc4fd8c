"""The one place where the application can get other chunks than the SDK made, and only if it asked for that."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from .feed import Feed
from .stand_in import StandIn


class ChunkFilter(Protocol):
    """Sits between the recording and the application, so the span always describes the stream as it was sent."""

    def push(self, chunk: Any) -> list[Any]:
        """The chunks to hand over now that `chunk` has arrived."""

    def flush(self) -> list[Any]:
        """The chunks that are still held. They are handed over before the end of the stream, or its exception."""


class Hide:
    """A filter that drops the chunks for which `unwanted` is true."""

    def __init__(self, unwanted: Callable[[Any], bool]) -> None:
        self._unwanted = unwanted

    def push(self, chunk: Any) -> list[Any]:
        return [] if self._unwanted(chunk) else [chunk]

    def flush(self) -> list[Any]:
        return []


class Guarded:
    """A filter that cannot raise. After a fault it releases what is held, and lets every chunk pass."""

    def __init__(self, chunk_filter: ChunkFilter, feed: Feed) -> None:
        self._filter: ChunkFilter | None = chunk_filter
        self._feed = feed

    def push(self, chunk: Any) -> list[Any]:
        try:
            return [chunk] if self._filter is None else self._filter.push(chunk)
        except Exception as error:
            self._feed.fault("filtering a chunk", error)
            return [*self.flush(), chunk]

    def flush(self) -> list[Any]:
        chunk_filter, self._filter = self._filter, None
        try:
            return [] if chunk_filter is None else chunk_filter.flush()
        except Exception as error:
            self._feed.fault("filtering a chunk", error)
            return []


def filtered(chunks: Iterator[Any], chunk_filter: ChunkFilter) -> Iterator[Any]:
    try:
        for chunk in chunks:
            yield from chunk_filter.push(chunk)
    except Exception:  # An interrupt is not caught, because it must not wait behind held chunks.
        yield from chunk_filter.flush()
        raise
    yield from chunk_filter.flush()


class AsyncFiltered(StandIn):
    """The async twin of `filtered`."""

    def __init__(self, chunks: Any, chunk_filter: ChunkFilter) -> None:
        self._original = chunks
        self._filter = chunk_filter
        self._ready: deque[Any] = deque()
        #: The end of the stream or its exception, while it waits behind the chunks that were flushed.
        self._ending: list[Exception] = []

    def __aiter__(self) -> AsyncFiltered:
        return self

    async def __anext__(self) -> Any:
        while not self._ready:
            if self._ending:
                raise self._ending.pop()
            try:
                self._ready.extend(self._filter.push(await self._original.__anext__()))
            except Exception as ending:
                self._ready.extend(self._filter.flush())
                self._ending.append(ending)
        return self._ready.popleft()

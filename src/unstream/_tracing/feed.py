"""What happens to every chunk on its way to the application: it is stamped and merged."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Iterator
from time import time
from typing import Any

from .._aggregator import Aggregator
from .._controls.kept_chunks import KeptChunks
from .._errors import UnstreamError


class Feed:
    """The part of a recording that chunks pass through. `Recording` adds the span and the endings."""

    def __init__(self) -> None:
        #: `None` until the first chunk, and again once the call has ended.
        self.aggregator: Aggregator | None = None
        self.ended = False
        self.first_chunk_time: float | None = None
        self.last_chunk_time: float | None = None
        #: The thread that is waiting inside a sync read, or 0.
        self.reading_thread = 0
        self.kept_chunks: KeptChunks | None = None

    def see(self, chunk: Any) -> Any:
        """Merge a chunk on its way to the application, and return it."""
        return _see(self, chunk)

    def fault(self, what: str, error: Exception) -> None:
        raise NotImplementedError

    def exhausted(self) -> None:
        raise NotImplementedError

    def raised(self, error: BaseException) -> None:
        raise NotImplementedError


def _see(feed: Feed, chunk: Any) -> Any:
    """This is a function, because compiled code calls one faster than a method of a class that has subclasses."""
    feed.reading_thread = 0
    aggregator = feed.aggregator
    if aggregator is not None:
        feed.last_chunk_time = time()
    elif feed.ended:
        return chunk
    else:
        feed.first_chunk_time = feed.last_chunk_time = time()
        aggregator = feed.aggregator = Aggregator()
    try:
        if feed.kept_chunks is not None:
            feed.kept_chunks.add(chunk)
        aggregator.add(chunk)
    except UnstreamError:
        pass  # The aggregator has left a note.
    except Exception as error:
        feed.fault("merging a chunk", error)
    return chunk


def feed_each(feed: Feed, items: Iterator[Any], see: Callable[[Any], Any] | None) -> Iterator[Any]:
    """Pass on each item once the feed, or else `see`, has seen it. No variable holds one, so none is kept alive."""
    try:
        while True:
            feed.reading_thread = get_ident()
            yield _see(feed, next(items)) if see is None else see(next(items))
    except StopIteration:
        pass
    except GeneratorExit:  # Leaving a loop is not an ending. The close hook or the finalizer sees what follows.
        raise
    except BaseException as error:
        feed.raised(error)
        raise
    feed.exhausted()

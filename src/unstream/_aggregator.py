"""Chunks in, the non-streamed response out."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Iterable
from itertools import islice
from typing import Any

from ._adapters import wire
from ._errors import MAX_ENTRIES, UnstreamError
from ._merge.log import Log, Notes
from ._plain import Json, is_object, plain
from ._protocols import Chat, recognise
from ._protocols.base import MALFORMED, Protocol, error_in

#: Text pieces are joined into blocks after this many chunks, which keeps memory close to the text's size.
COMPACT_EVERY = 1024
_MARKS = ("choices", "id", "object", "type", "model", "usage", "error", "event")


class Aggregator:
    """Merges one stream, chunk by chunk. The protocol is recognised from the chunks."""

    def __init__(self) -> None:
        self._log = Log()
        self._protocol: Protocol | None = None
        #: Copies of the first chunks, for as long as they leave the protocol open.
        self._waiting: list[tuple[int, Json]] = []
        self._feed: Callable[[Iterable[Any]], None] = self._feed_first
        self._snapshot_at = 0

    def add(self, chunk: Any) -> None:
        """Merge one chunk: any SDK's object, or a wire dict. It is neither changed nor kept."""
        self._feed((chunk,))
        if not self._log.position % COMPACT_EVERY:
            self._log.compact()

    def result(self) -> Json:
        """A snapshot in the shape of the non-streamed response; `{}` before the first chunk."""
        self._log.repairs = Notes()
        self._snapshot_at = self._log.position
        protocol = self._current()
        return protocol.result() if protocol else {}

    @property
    def complete(self) -> bool:
        """Whether the provider marked the end, with no in-band error."""
        protocol = self._protocol
        return protocol is not None and protocol.error is None and protocol.ended

    @property
    def notes(self) -> list[str]:
        """What was irregular, and what was done about it."""
        if self._snapshot_at != self._log.position:
            self.result()
        return self._log.notes.lines() + self._log.repairs.lines()

    def _extend(self, chunks: Iterable[Any]) -> None:
        chunks, log = iter(chunks), self._log
        while True:
            full = log.position + COMPACT_EVERY
            self._feed(islice(chunks, COMPACT_EVERY))
            if log.position < full:
                return
            log.compact()

    def _final(self) -> Json:
        """The last result, which may take the merger's own values in place of copies."""
        if not self._log.position:
            raise UnstreamError("no chunks: the stream was empty")
        self._log.copy = lambda value: value
        return self.result()

    def _feed_first(self, chunks: Iterable[Any]) -> None:
        chunks, log = iter(chunks), self._log
        for chunk in chunks:
            log.position += 1
            try:
                sent = wire(chunk)
                kind = recognise(sent) or self._wait(sent)
            except MALFORMED as error:
                raise log.refusal(error) from None
            if kind is not None:
                self._protocol = self._open(kind)
                self._feed = self._protocol.feed
                log.position -= 1
                self._feed((chunk,))
                self._feed(chunks)

    def _wait(self, sent: Json) -> type[Protocol] | None:
        if sent.get("choices"):
            return Chat
        if sent and not any(sent.get(key) is not None for key in _MARKS) and error_in(sent) is None:
            raise UnstreamError("an object without choices, type or id is not a chunk")
        if len(self._waiting) == MAX_ENTRIES:
            raise UnstreamError(f"the first {MAX_ENTRIES:,} chunks belong to no known protocol")
        self._waiting.append((self._log.position, plain(sent)))
        return None

    def _open(self, kind: type[Protocol]) -> Protocol:
        protocol, log, position = kind(self._log, recognise), self._log, self._log.position
        try:
            for waited_at, sent in self._waiting:
                log.position = waited_at - 1
                protocol.feed((sent,))
        finally:
            log.position = position
        return protocol

    def _current(self) -> Protocol | None:
        """The protocol at work or, where the chunks so far leave it open, a reading of them as chat."""
        if self._protocol is None and any("type" not in sent or error_in(sent) for _, sent in self._waiting):
            return self._open(Chat)
        return self._protocol


def aggregate(chunks: Iterable[Any]) -> Json:
    """The non-streamed response for a stream of any SDK's chunks, or of wire dicts."""
    if isinstance(chunks, (str, bytes, bytearray)):
        raise UnstreamError("expected chunks, got raw text; that goes to aggregate_sse()")
    if hasattr(chunks, "__aiter__") and not hasattr(chunks, "__iter__"):
        raise UnstreamError("expected chunks, got an async stream; that goes to aggregate_async()")
    if is_object(chunks) or not hasattr(chunks, "__iter__"):
        raise UnstreamError(f"expected an iterable of chunks, got one {type(chunks).__name__}")
    merger = Aggregator()
    merger._extend(chunks)
    return merger._final()


async def aggregate_async(chunks: AsyncIterable[Any]) -> Json:
    """`aggregate` for an async stream."""
    merger = Aggregator()
    async for chunk in chunks:
        merger.add(chunk)
    return merger._final()

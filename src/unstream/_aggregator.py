"""The merge of one stream: finds its protocol, feeds it and takes snapshots."""

from __future__ import annotations

from collections.abc import AsyncIterable, Iterable, Iterator
from typing import Any

from ._adapters import wire
from ._errors import MAX_ENTRIES, UnstreamError
from ._merge.log import Log, Notes
from ._plain import Json, is_object, plain
from ._protocols import recognise
from ._protocols.accumulator import MALFORMED, Accumulator, error_in
from ._protocols.chat.accumulator import ChatAccumulator

_MARKS = ("choices", "id", "object", "type", "model", "usage", "error", "event")
_EVIDENCE = {"choices", "type", "object", "usage", "error", "code"}


class Aggregator:
    def __init__(self, log: Log | None = None) -> None:
        self.log = log or Log()
        self._accumulator: Accumulator | None = None
        #: Copies of the first chunks, for as long as they leave the protocol open.
        self._waiting: list[tuple[int, Json]] = []
        self._snapshot_at = 0

    def add(self, chunk: Any) -> None:
        self.extend((chunk,))

    def extend(self, chunks: Iterable[Any]) -> None:
        if self._accumulator is None:
            self._recognise(chunks := iter(chunks))
        if self._accumulator is not None:
            self._accumulator.feed(chunks)

    def _recognise(self, chunks: Iterator[Any]) -> None:
        """Merge chunks up to the first that tells the protocol."""
        log = self.log
        for chunk in chunks:
            log.position += 1
            try:
                sent = wire(chunk)
                kind = recognise(sent) or self._wait(sent)
            except MALFORMED as error:
                raise log.refusal(error) from None
            if kind is not None:
                self._accumulator = self._open(kind)
                self._waiting.clear()
                log.position -= 1
                self._accumulator.feed((chunk,))
                return

    def result(self) -> Json:
        self.log.repairs = Notes()
        self._snapshot_at = self.log.position
        protocol = self._current()
        return protocol.result() if protocol else {}

    def finish(self) -> Json:
        """The last result, which takes the merger's own values in place of copies."""
        if not self.log.position:
            raise UnstreamError("no chunks: the stream was empty")
        if self._accumulator is None and not any(sent.keys() & _EVIDENCE for _, sent in self._waiting):
            raise UnstreamError("no chunks: nothing in the stream belongs to a known protocol")
        self.log.copy = _same
        self.log.texts.clear()  # they refer to the log, so this frees the merge without the collector
        return self.result()

    @property
    def protocol(self) -> str | None:
        return self._accumulator.name if self._accumulator else None

    @property
    def chunk_count(self) -> int:
        return self.log.position

    def is_followed_by(self, event: Json, after_boundary: bool = False) -> bool:
        """Whether `event`, in a capture, opens another response."""
        protocol = self._accumulator
        try:
            if protocol is not None and protocol.is_followed_by(event):
                return True
            if after_boundary and event.get("choices") == []:
                return "prompt_filter_results" in event  # otherwise a late report of usage or cost
            if after_boundary:
                return recognise(event) is not None or "error" in event
            return protocol is not None and not protocol.claims(event) and protocol.ended and bool(recognise(event))
        except MALFORMED:
            return False

    @property
    def error(self) -> Any:
        """The in-band error, if there was one."""
        protocol = self._current()
        return protocol and protocol.error

    @property
    def complete(self) -> bool:
        return self._accumulator is not None and self._accumulator.error is None and self._accumulator.ended

    @property
    def notes(self) -> list[str]:
        if self._snapshot_at != self.log.position:
            self.result()
        return self.log.notes.lines() + self.log.repairs.lines()

    def _wait(self, sent: Json) -> type[Accumulator] | None:
        if sent.get("choices"):
            return ChatAccumulator
        if sent and not any(sent.get(key) is not None for key in _MARKS) and error_in(sent) is None:
            raise UnstreamError("an object without choices, type or id is not a chunk")
        if len(self._waiting) == MAX_ENTRIES:
            raise UnstreamError(f"the first {MAX_ENTRIES:,} chunks belong to no known protocol")
        self._waiting.append((self.log.position, plain(sent)))
        return None

    def _open(self, kind: type[Accumulator]) -> Accumulator:
        protocol, log, position = kind(self.log, recognise), self.log, self.log.position
        try:
            for waited_at, sent in self._waiting:
                log.position = waited_at - 1
                protocol.feed((sent,))
        finally:
            log.position = position
        return protocol

    def _current(self) -> Accumulator | None:
        """The protocol at work or, where the chunks so far leave it open, a reading of them as chat."""
        if self._accumulator is None and any(sent.get("type") is None or error_in(sent) for _, sent in self._waiting):
            return self._open(ChatAccumulator)
        return self._accumulator


def _same(value: Any) -> Any:
    return value


def aggregate(chunks: Iterable[Any]) -> dict[str, Any]:
    """The non-streamed response for a stream of any SDK's chunks, or of wire dicts."""
    if type(chunks) is not list:
        _refuse_misuse(chunks)
    merger = Aggregator()
    merger.extend(chunks)
    return merger.finish()


async def aggregate_async(chunks: AsyncIterable[Any]) -> dict[str, Any]:
    """`aggregate` for an async stream."""
    merger = Aggregator()
    async for chunk in chunks:
        merger.add(chunk)
    return merger.finish()


def _refuse_misuse(chunks: object) -> None:
    if isinstance(chunks, (str, bytes, bytearray)):
        raise UnstreamError("expected chunks, got raw text; that goes to aggregate_sse()")
    if not isinstance(chunks, Iterable) and isinstance(chunks, AsyncIterable):
        raise UnstreamError("expected chunks, got an async stream; that goes to aggregate_async()")
    if not isinstance(chunks, Iterable) or is_object(chunks):
        raise UnstreamError(f"expected an iterable of chunks, got one {type(chunks).__name__}")

"""The merge of one stream: finds its protocol, feeds it and takes snapshots."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ._adapters import wire
from ._errors import MAX_ENTRIES, UnstreamError
from ._merge.log import Log, Notes
from ._plain import Json, plain
from ._protocols import recognise
from ._protocols.base import MALFORMED, Protocol, error_in
from ._protocols.chat import Chat

_MARKS = ("choices", "id", "object", "type", "model", "usage", "error", "event")
_EVIDENCE = {"choices", "type", "object", "usage", "error", "code"}


class Merger:
    def __init__(self, log: Log | None = None) -> None:
        self.log = log or Log()
        self.protocol: Protocol | None = None
        #: Copies of the first chunks, for as long as they leave the protocol open.
        self._waiting: list[tuple[int, Json]] = []
        self._snapshot_at = 0

    def add(self, chunk: Any) -> None:
        (self.protocol or self).feed((chunk,))

    def feed(self, chunks: Iterable[Any]) -> None:
        if self.protocol is None:
            self._recognise(chunks := iter(chunks))
        if self.protocol is not None:
            self.protocol.feed(chunks)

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
                self.protocol = self._open(kind)
                self._waiting.clear()
                log.position -= 1
                self.protocol.feed((chunk,))
                return

    def result(self) -> Json:
        self.log.repairs = Notes()
        self._snapshot_at = self.log.position
        protocol = self._current()
        return protocol.result() if protocol else {}

    def final(self) -> Json:
        """The last result, which takes the merger's own values in place of copies."""
        if not self.log.position:
            raise UnstreamError("no chunks: the stream was empty")
        if self.protocol is None and not any(sent.keys() & _EVIDENCE for _, sent in self._waiting):
            raise UnstreamError("no chunks: nothing in the stream belongs to a known protocol")
        self.log.copy = _same
        self.log.texts.clear()  # they refer to the log, so this frees the merge without the collector
        return self.result()

    @property
    def error(self) -> Any:
        """The in-band error, if there was one."""
        protocol = self._current()
        return protocol and protocol.error

    @property
    def complete(self) -> bool:
        return self.protocol is not None and self.protocol.error is None and self.protocol.ended

    @property
    def notes(self) -> list[str]:
        if self._snapshot_at != self.log.position:
            self.result()
        return self.log.notes.lines() + self.log.repairs.lines()

    def _wait(self, sent: Json) -> type[Protocol] | None:
        if sent.get("choices"):
            return Chat
        if sent and not any(sent.get(key) is not None for key in _MARKS) and error_in(sent) is None:
            raise UnstreamError("an object without choices, type or id is not a chunk")
        if len(self._waiting) == MAX_ENTRIES:
            raise UnstreamError(f"the first {MAX_ENTRIES:,} chunks belong to no known protocol")
        self._waiting.append((self.log.position, plain(sent)))
        return None

    def _open(self, kind: type[Protocol]) -> Protocol:
        protocol, log, position = kind(self.log, recognise), self.log, self.log.position
        try:
            for waited_at, sent in self._waiting:
                log.position = waited_at - 1
                protocol.feed((sent,))
        finally:
            log.position = position
        return protocol

    def _current(self) -> Protocol | None:
        """The protocol at work or, where the chunks so far leave it open, a reading of them as chat."""
        if self.protocol is None and any(sent.get("type") is None or error_in(sent) for _, sent in self._waiting):
            return self._open(Chat)
        return self.protocol


def _same(value: Any) -> Any:
    return value

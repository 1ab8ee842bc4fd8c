"""Chunks in, the non-streamed response out. To read the merging code, start here."""

from __future__ import annotations

from collections.abc import AsyncIterable, Iterable
from typing import Any

from ._errors import MALFORMED, MAX_ENTRIES, UnstreamError, allow_interrupts
from ._merge.assembly import Assembly
from ._merge.state import MergeState, note_lines, reason_for
from ._plain import Json, is_object, view
from ._protocols import recognise
from ._protocols.accumulator import Accumulator, error_in, mixed_protocols
from ._protocols.base import Protocol
from ._protocols.chat.accumulator import ChatAccumulator
from ._protocols.envelopes import unwrap

#: An object that has none of these is no chunk of any protocol.
_CHUNK_FIELDS = ("choices", "id", "object", "type", "model", "usage", "error", "event")
#: The events that only keep a connection open.
_KEEP_ALIVE = ("ping", "keepalive")
_CHUNKS_BETWEEN_INTERRUPTS = 1024


class Aggregator:
    """Merges one stream, chunk by chunk. The protocol is recognised from the chunks."""

    def __init__(self) -> None:
        self._state = MergeState()
        self._protocol: Protocol | None = None
        self._accumulator: Accumulator | None = None
        #: The chunks that came before any told the protocol, merged as chat. Only chat has such chunks with content.
        self._prelude: Accumulator | None = None
        #: The latest building of the result, and the chunk after which it was made.
        self._assembly: Assembly | None = None
        self._assembled_at = 0

    def add(self, chunk: Any) -> None:
        """Merge one chunk: any SDK's object, or the JSON of an event as a dict. It is neither changed nor kept."""
        state = self._state
        state.position += 1
        try:
            event = view(chunk)
            if self._accumulator is None or not self._accumulator.add(event):
                self._add_unclaimed(event)
        except MALFORMED as error:
            state.refuse("the chunk", error if is_object(chunk) else _not_a_chunk(chunk))
        if state.refusal is not None:
            cause, state.refusal = state.refusal, None
            raise UnstreamError(f"chunk {state.position}: {reason_for(cause)}") from cause

    def extend(self, chunks: Iterable[Any]) -> None:
        """Merge each of these chunks in turn."""
        for chunk in chunks:
            self.add(chunk)
            if self._state.position % _CHUNKS_BETWEEN_INTERRUPTS == 0:
                allow_interrupts()

    def _add_unclaimed(self, event: Json) -> None:
        """Take the first event of a stream, or one that the accumulator has declined."""
        inner = unwrap(event)
        if inner is not None:
            event = inner
            if self._accumulator is not None and self._accumulator.add(event):
                return
        protocol = recognise(event)
        if protocol is not None and self._protocol is None:
            if self._start(protocol).add(event):
                return
        elif protocol is not None and self._protocol is not None and protocol is not self._protocol:
            raise mixed_protocols(protocol.name, self._protocol.name)

        if (error := error_in(event)) is not None:
            self._state.fail(error)
            # A chat chunk may bring its usage and other fields beside the error.
            may_be_chat = self._accumulator is None or isinstance(self._accumulator, ChatAccumulator)
            if may_be_chat and event.get("error") and event.get("type") is None:
                self._add_unknown(event)
        elif event and event.get("type") not in _KEEP_ALIVE:
            self._add_unknown(event)

    def _start(self, protocol: Protocol) -> Accumulator:
        kind: Any = protocol.accumulator
        accumulator: Accumulator = kind(self._state)
        if self._prelude is not None and isinstance(accumulator, ChatAccumulator):
            accumulator.add_unknown(self._prelude.result(Assembly()))
        self._protocol, self._accumulator, self._prelude = protocol, accumulator, None
        return accumulator

    def _add_unknown(self, event: Json) -> None:
        if self._accumulator is not None:
            self._accumulator.add_unknown(event)
            return
        if all([event.get(key) is None for key in _CHUNK_FIELDS]):
            raise UnstreamError("an object without choices, type or id is not a chunk")
        if self._state.position > MAX_ENTRIES:
            raise UnstreamError(f"the first {MAX_ENTRIES:,} chunks belong to no known protocol")
        if event.get("type") is not None:
            Accumulator(self._state).add_unknown(event)
            return
        if self._prelude is None:
            self._prelude = ChatAccumulator(self._state)
        if not self._prelude.add(event):
            self._prelude.add_unknown(event)

    def result(self) -> Json:
        """The response so far, in its non-streamed shape. It shares nothing with a chunk or an earlier result."""
        return self._assemble(Assembly())

    def finish(self) -> Json:
        """The last result. It is not a copy, so no chunk may be added afterwards. Raises if there was no response."""
        if not self._state.position:
            raise UnstreamError("no chunks: the stream was empty")
        result = self._assemble(Assembly(is_last=True))
        if self._protocol is None and not (result.get("choices") or "usage" in result or "error" in result):
            raise UnstreamError("no chunks: nothing in the stream belongs to a known protocol")
        return result

    def _assemble(self, assembly: Assembly) -> Json:
        self._assembly, self._assembled_at = assembly, self._state.position
        accumulator = self._accumulator or self._prelude
        result = {} if accumulator is None else accumulator.result(assembly)
        if self._state.error is not None and not result.get("error"):
            result["error"] = assembly.copy(self._state.error)
        return result

    @property
    def protocol(self) -> str | None:
        """The name of the protocol, such as `chat`, or `None` until a chunk has told it."""
        return None if self._protocol is None else self._protocol.name

    @property
    def chunk_count(self) -> int:
        return self._state.position

    @property
    def error(self) -> Any:
        """The error that the provider sent within the stream, or `None`."""
        return self._state.error

    @property
    def complete(self) -> bool:
        """Whether the provider marked the end, and sent no error."""
        return self._accumulator is not None and self._state.error is None and self._accumulator.is_complete()

    @property
    def notes(self) -> list[str]:
        """What was irregular, in which chunks, and what was done about it."""
        assembly = self._assembly
        if assembly is None or self._assembled_at != self._state.position:
            self._assemble(assembly := Assembly())
        return note_lines(self._state.notes) + note_lines(assembly.repairs)

    def is_followed_by(self, event: Json, after_boundary: bool = False) -> bool:
        """Whether `event`, the next in a capture, opens another response. A boundary is a mark such as `[DONE]`."""
        try:
            event = unwrap(event) or event
            if self._accumulator is not None and self._accumulator.is_followed_by(event):
                return True
            if after_boundary and event.get("choices") == []:
                return "prompt_filter_results" in event  # Otherwise it is a late report of usage or cost.
            if after_boundary:
                return recognise(event) is not None or "error" in event
            is_over = self._accumulator is not None and self._accumulator.is_complete()
            return is_over and recognise(event) not in (None, self._protocol)
        except MALFORMED:
            return False


def build_name() -> str:
    """`compiled` if the merger was built with Cython, and otherwise `uncompiled`."""
    return "uncompiled" if __file__.endswith(".py") else "compiled"


def _not_a_chunk(value: Any) -> UnstreamError:
    hint = "; raw SSE goes to aggregate_sse()" if isinstance(value, (str, bytes)) else ""
    return UnstreamError(f"a value of type {type(value).__name__} is not a chunk{hint}")


def aggregate(chunks: Iterable[Any]) -> dict[str, Any]:
    """The non-streamed response for a stream of any SDK's chunks, or of their JSON as dicts."""
    if type(chunks) is not list:
        _refuse_misuse(chunks)
    aggregator = Aggregator()
    aggregator.extend(chunks)
    return aggregator.finish()


async def aggregate_async(chunks: AsyncIterable[Any]) -> dict[str, Any]:
    """`aggregate` for an async stream."""
    aggregator = Aggregator()
    async for chunk in chunks:
        aggregator.add(chunk)
    return aggregator.finish()


def _refuse_misuse(chunks: object) -> None:
    if isinstance(chunks, (str, bytes, bytearray)):
        raise UnstreamError("expected chunks, got raw text; that goes to aggregate_sse()")
    if not isinstance(chunks, Iterable) and isinstance(chunks, AsyncIterable):
        raise UnstreamError("expected chunks, got an async stream; that goes to aggregate_async()")
    if not isinstance(chunks, Iterable) or is_object(chunks):
        raise UnstreamError(f"expected an iterable of chunks, got one {type(chunks).__name__}")

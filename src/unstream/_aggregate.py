"""Chunks in, the non-streamed response out."""

from __future__ import annotations

from collections.abc import AsyncIterable, Iterable
from typing import Any

from ._capture.responses import read_responses
from ._errors import UnstreamError
from ._merger import Merger
from ._plain import is_object


class Aggregator:
    """Merges one stream, chunk by chunk. The protocol is recognised from the chunks."""

    def __init__(self) -> None:
        self._merger = Merger()

    def add(self, chunk: Any) -> None:
        """Merge one chunk: any SDK's object, or a wire dict. It is neither changed nor kept."""
        self._merger.add(chunk)

    def result(self) -> dict[str, Any]:
        """A snapshot in the shape of the non-streamed response; `{}` before the first chunk."""
        return self._merger.result()

    @property
    def complete(self) -> bool:
        """Whether the provider marked the end, with no in-band error."""
        return self._merger.complete

    @property
    def notes(self) -> list[str]:
        """What was irregular, and what was done about it."""
        return self._merger.notes


def aggregate(chunks: Iterable[Any]) -> dict[str, Any]:
    """The non-streamed response for a stream of any SDK's chunks, or of wire dicts."""
    if type(chunks) is not list:
        _refuse_misuse(chunks)
    merger = Merger()
    merger.feed(chunks)
    return merger.final()


async def aggregate_async(chunks: AsyncIterable[Any]) -> dict[str, Any]:
    """`aggregate` for an async stream."""
    merger = Merger()
    async for chunk in chunks:
        merger.add(chunk)
    return merger.final()


def aggregate_sse(body: bytes | str | Iterable[bytes]) -> dict[str, Any]:
    """`aggregate` for a raw response body, whole or in pieces that may be split anywhere."""
    responses = read_responses([body] if isinstance(body, (bytes, bytearray, memoryview, str)) else body)
    first = next(responses)
    if first.next_at is not None:
        raise UnstreamError(f"line {first.next_at}: a second response starts here; pass one at a time")
    return first.merger.final()


def _refuse_misuse(chunks: object) -> None:
    if isinstance(chunks, (str, bytes, bytearray)):
        raise UnstreamError("expected chunks, got raw text; that goes to aggregate_sse()")
    if not isinstance(chunks, Iterable) and isinstance(chunks, AsyncIterable):
        raise UnstreamError("expected chunks, got an async stream; that goes to aggregate_async()")
    if not isinstance(chunks, Iterable) or is_object(chunks):
        raise UnstreamError(f"expected an iterable of chunks, got one {type(chunks).__name__}")

"""A capture, read as the responses in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from .._aggregator import Aggregator
from .._errors import UnstreamError
from .body import reader_for
from .framing import BOUNDARY, Reader

_PIECE = 2**16
#: What may come before the body: a byte-order mark, comments, a Markdown fence and the headers of `curl -i`.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?:#|//|```).*\n\s*)*(?:HTTP/.*\n(?:[\w-]+:.*\n)*\s*\n\s*)*")


class Response:
    """One response of a capture."""

    def __init__(self, aggregator: Aggregator) -> None:
        self.aggregator = aggregator
        #: Whether the capture stops in the middle of one of its chunks.
        self.cut = False
        #: The line on which the next response starts, if one does.
        self.next_at: int | None = None


def read_responses(pieces: Iterable[Any], new_aggregator: Callable[[], Aggregator] = Aggregator) -> Iterator[Response]:
    """Each response in turn, and at least one. Only the response at hand is held in memory."""
    data = _as_bytes(pieces)
    framing, head = _recognise_framing(data)
    response, after_boundary = Response(new_aggregator()), False
    for chunk in chain(chain.from_iterable(map(framing.feed, chain([head], data))), framing.close()):
        if chunk is BOUNDARY:
            after_boundary = bool(response.aggregator.chunk_count)
            continue
        if type(chunk) is dict and response.aggregator.is_followed_by(chunk, after_boundary):
            response.next_at = framing.position
            yield response
            response, after_boundary = Response(new_aggregator()), False
        try:
            response.aggregator.add(chunk)
        except UnstreamError as error:
            raise UnstreamError(f"line {framing.position}, {error}") from None
    if not response.aggregator.chunk_count:
        raise UnstreamError(f"no chunks: {_why_empty(framing, head)}")
    response.cut = framing.cut
    yield response


def _as_bytes(pieces: Iterable[Any]) -> Iterator[bytes]:
    for position, piece in enumerate(pieces, 1):
        if isinstance(piece, str):
            piece = piece.encode("utf-8", "surrogatepass")
        elif not isinstance(piece, (bytes, bytearray, memoryview)):
            raise UnstreamError(f"piece {position}: expected bytes, got {type(piece).__name__}")
        for at in range(0, len(piece), _PIECE):
            yield bytes(piece[at : at + _PIECE])


def _recognise_framing(data: Iterator[bytes]) -> tuple[Reader, bytes]:
    """The framing, and the start of the body."""
    start = bytearray()
    for piece in data:
        start += piece
        if len(start) >= _PIECE:
            break
    skipped = _PREAMBLE.match(start).end()  # type: ignore[union-attr]
    line, head = start.count(b"\n", 0, skipped), bytes(start[skipped:])
    return reader_for(head, line), head


def _why_empty(framing: Reader, head: bytes) -> str:
    if not head.strip():
        return "the input is empty"
    return "the input holds no whole `data:` line or JSON chunk" + ", from line 1 on"

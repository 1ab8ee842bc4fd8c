"""The input of `aggregate_sse` and of the command."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from .._errors import UnstreamError
from .aws import starts_a_frame
from .body import reader_for, refuse_other_encodings
from .framing import Reader

BLOCK_SIZE = 2**16
#: What may come before a saved body: a byte-order mark, comments, a Markdown fence and the headers of `curl -i`.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?:#|//|```).*\n\s*)*(?:HTTP/.*\n(?:[\w-]+:.*\n)*\s*\n\s*)*")


class Source:
    """Bytes in blocks, of which the first has been read ahead to see what they are."""

    def __init__(self, pieces: Iterable[Any]) -> None:
        self._blocks = _in_blocks(pieces)
        self._head = next(self._blocks, b"")
        preamble = _PREAMBLE.match(self._head)
        self._body_start = preamble.end() if preamble else 0
        self._body_head = self._head[self._body_start :]
        if len(self._head) < BLOCK_SIZE and not self._body_head.strip():
            raise UnstreamError("no chunks: the input is empty")

    @property
    def is_binary(self) -> bool:
        return starts_a_frame(self._body_head)

    @property
    def is_one_long_array(self) -> bool:
        """Whether this is a JSON array on one line, which a reader of lines would have to hold in memory whole."""
        return self._body_head.startswith(b'[{"') and len(self._head) >= BLOCK_SIZE and b"\n" not in self._body_head

    def as_body(self) -> tuple[Reader, Iterator[bytes]]:
        """The strict reader for the body's framing, and the blocks of the body."""
        reader = reader_for(self._body_head, self._head.count(b"\n", 0, self._body_start))
        return reader, chain([self._body_head], self._blocks)

    def as_text(self) -> Iterator[bytes]:
        """All the blocks."""
        refuse_other_encodings(self._head, 1)
        return chain([self._head], self._blocks)


def _in_blocks(pieces: Iterable[Any]) -> Iterator[bytes]:
    """Joins small pieces, since each costs time, and cuts large ones, since each costs memory."""
    block = bytearray()
    for number, piece in enumerate(pieces, 1):
        if type(piece) is not bytes:
            piece = _as_bytes(piece, number)
        if len(piece) <= BLOCK_SIZE:
            block += piece
            if len(block) >= BLOCK_SIZE:
                yield bytes(block)
                block.clear()
        else:
            for start in range(0, len(piece), BLOCK_SIZE):
                yield bytes(block) + piece[start : start + BLOCK_SIZE]
                block.clear()
    yield bytes(block)


def _as_bytes(piece: Any, number: int) -> bytes:
    if isinstance(piece, str):
        return piece.encode("utf-8", "surrogatepass")
    if isinstance(piece, (bytes, bytearray, memoryview)):
        return bytes(piece)
    raise UnstreamError(f"piece {number}: expected bytes, got {type(piece).__name__}")

"""A body that was printed in pieces or in lines, each as a literal: `b'data: {"id": ...}\\n\\n'`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._errors import UnstreamError
from ..aws import AwsReader, starts_a_frame
from ..framing import Reader

_LINE_STARTS = (b"data:", b"event:", b"error:", b"id:", b": ", b'{"', b"[DONE]")
_BODY_STARTS = (*_LINE_STARTS, b"[{", b"\0\0")


def starts_a_body(piece: str | bytes) -> bool:
    return (piece if isinstance(piece, bytes) else piece[:10].encode(errors="replace")).startswith(_BODY_STARTS)


class QuotedBody:
    """Puts the pieces together again and reads them."""

    def __init__(self, first_piece: bytes, text_reader: Reader) -> None:
        self.reader = AwsReader() if starts_a_frame(first_piece) else text_reader
        #: `iter_lines` leaves out the line endings. One ending shows that these are raw pieces and not lines.
        self._may_be_lines = not isinstance(self.reader, AwsReader)
        self._previous = b""

    def feed(self, piece: bytes, line_number: int) -> Iterator[Any]:
        self._may_be_lines = self._may_be_lines and b"\n" not in piece
        if self._may_be_lines and _ends_a_line(self._previous) and (not piece or piece.startswith(_LINE_STARTS)):
            yield from self.reader.feed(b"\n" if piece else b"\n\n")
        self._previous = piece
        try:
            yield from self.reader.feed(piece)
        except UnstreamError as error:
            if isinstance(self.reader, AwsReader):
                raise UnstreamError(f"line {line_number}, {error}") from None
            raise


def _ends_a_line(piece: bytes) -> bool:
    return piece.endswith((b"}", b"[DONE]")) or piece.startswith((b"event:", b"error:", b"id:", b": "))

"""An HTTP body in any framing, which is recognised from its first bytes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .aws import AwsReader, starts_a_frame
from .framing import BOM, Reader, html_page, unreadable
from .json_values import JsonReader
from .sse import SseReader

#: The byte-order marks of UTF-16, and the first byte of gzip.
_NOT_UTF8 = (b"\xff", b"\xfe", b"\x1f")


def reader_for(head: bytes, lines_before: int = 0) -> Reader:
    """The reader for a body that starts with `head`, which is not blank."""
    if starts_a_frame(head):
        return AwsReader()
    text = head.removeprefix(BOM).lstrip()
    first_line = lines_before + head.count(b"\n", 0, len(head) - len(text)) + 1
    refuse_other_encodings(text, first_line)
    if text.startswith(b"<"):
        raise html_page(first_line)
    return JsonReader(lines_before) if text.startswith((b"{", b"[")) else SseReader(lines_before)


def refuse_other_encodings(head: bytes, line: int) -> None:
    if head.startswith(_NOT_UTF8) or b"\0" in head[:16]:
        raise unreadable(line, UnicodeError())


class BodyReader:
    """Reads along with a body: server-sent events, JSON Lines, a JSON array, one JSON object or AWS's binary frames.

    Both methods give the chunks that have become whole. Exhaust each result before the next call. Bad input raises
    `UnstreamError`, after the chunks before it, and the reader is then of no more use.
    """

    def __init__(self) -> None:
        self._reader: Reader | None = None
        self._head = bytearray()

    @property
    def cut(self) -> bool:
        """Whether the body stopped in the middle of a chunk. It is known after `close`."""
        return self._reader is not None and self._reader.cut

    def feed(self, data: bytes) -> Iterable[Any]:
        if self._reader is None:
            self._head += data
            if not data.strip(BOM + b" \t\r\n"):
                return ()
            data = bytes(self._head)
            self._head.clear()
            self._reader = reader_for(data)
            self._reader.boundary = ()
        return self._reader.feed(data)

    def close(self) -> Iterable[Any]:
        return self._reader.close() if self._reader else ()

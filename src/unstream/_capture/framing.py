"""What all readers have in common. A framing is the way in which a body marks where each of its events ends."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from .._errors import MAX_DEPTH, MAX_EVENT_BYTES, UnstreamError

#: Stands between two responses: `[DONE]`, an HTTP status line or the end of an array.
BOUNDARY: Any = object()
BOM = b"\xef\xbb\xbf"

#: Returns the JSON value that starts at an offset of a text, and the offset at which it ends.
decode_json_at = json.JSONDecoder().raw_decode


class Reader:
    """Is fed bytes, split anywhere, and gives each chunk or boundary. Exhaust each result before the next call."""

    #: What `position` counts.
    unit = "line"
    #: Where the latest chunk is in the input.
    position = 0
    #: Whether the input stopped in the middle of a chunk. It is known after `close`.
    cut = False
    #: What to give where a response ends. A caller that has no use for boundaries empties it.
    boundary: tuple[Any, ...] = (BOUNDARY,)

    def feed(self, data: bytes) -> Iterable[Any]:
        raise NotImplementedError

    def close(self) -> Iterable[Any]:
        raise NotImplementedError


class LineSplitter:
    """Cuts bytes into lines that end in LF, CRLF or CR."""

    def __init__(self) -> None:
        #: The start of a line whose end has not arrived.
        self.unfinished = bytearray()
        self._after_cr = False

    def split(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes, without their endings."""
        if self._after_cr and data:
            data, self._after_cr = data.removeprefix(b"\n"), False
        if _CR in data:
            self._after_cr = data[-1] == _CR
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = data.split(b"\n")
        rest = lines.pop()
        if lines and self.unfinished:
            lines[0] = b"".join((self.unfinished, lines[0]))
            self.unfinished.clear()
        self.unfinished += rest
        return lines


_CR = ord("\r")  # Bytes are searched several times faster for a number than for other bytes.


def too_long(line: int) -> UnstreamError:
    return UnstreamError(f"line {line}: one event is larger than the limit of {MAX_EVENT_BYTES // 2**20} MiB")


def unreadable(line: int, cause: Exception) -> UnstreamError:
    if isinstance(cause, RecursionError):
        return UnstreamError(f"line {line}: nested more than {MAX_DEPTH} deep")
    if isinstance(cause, UnicodeError):
        return UnstreamError(f"line {line}: not UTF-8 text; save the capture as UTF-8")
    return UnstreamError(f"line {line}: not valid JSON ({getattr(cause, 'msg', cause)})")


def html_page(line: int) -> UnstreamError:
    return UnstreamError(f"line {line}: an HTML page, not a stream; a proxy or a wrong URL answered")

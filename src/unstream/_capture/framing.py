"""What the two framings, server-sent events and bare JSON, have in common."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._errors import MAX_DEPTH, MAX_EVENT_BYTES, UnstreamError

#: Stands between two responses: `[DONE]`, an HTTP status line or the end of an array.
BOUNDARY: Any = object()


class Framing:
    """Is fed bytes and yields each chunk or boundary. `line` is where the latest one is."""

    line = 0
    #: Whether the input stopped in the middle of a chunk. Known after `close`.
    cut = False

    def feed(self, data: bytes) -> Iterator[Any]:
        raise NotImplementedError

    def close(self) -> Iterator[Any]:
        raise NotImplementedError


def too_long(line: int) -> UnstreamError:
    return UnstreamError(f"line {line}: one event is larger than the limit of {MAX_EVENT_BYTES // 2**20} MiB")


def unreadable(line: int, cause: Exception) -> UnstreamError:
    if isinstance(cause, RecursionError):
        return UnstreamError(f"line {line}: nested more than {MAX_DEPTH} deep")
    if isinstance(cause, UnicodeError):
        return UnstreamError(f"line {line}: not UTF-8 text; save the capture as UTF-8")
    return UnstreamError(f"line {line}: not valid JSON ({getattr(cause, 'msg', cause)})")

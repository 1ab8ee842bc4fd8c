"""Server-sent events. A `data:` line that is whole JSON is a chunk at once, so blank lines may be missing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .._adapters import framed
from .._errors import MAX_EVENT_BYTES, UnstreamError
from .framing import BOUNDARY, Framing, too_long, unreadable

_FIELD = re.compile(rb"[\w-]*:|(?:data|event|id|retry)$|#|//|```")  # or a comment, or a Markdown fence
_BOM = b"\xef\xbb\xbf"
_decode = json.JSONDecoder().decode


class Events(Framing):
    def __init__(self, line: int = 0) -> None:
        self.line = line
        self._partial = bytearray()
        self._after_cr = False
        self._name: str | None = None
        #: The `data:` lines of an event that has not parsed yet, with their size and first line.
        self._data: list[bytes] = []
        self._size = self._start = 0
        #: A fault is raised only when more data follows. At the end, it means that the input was cut.
        self._fault: UnstreamError | None = None

    def feed(self, data: bytes) -> Iterator[Any]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        rest = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += rest
        yield from self._read(lines)
        if self._size + len(self._partial) > MAX_EVENT_BYTES + len(b"data: "):
            raise too_long(self.line + 1)

    def close(self) -> Iterator[Any]:
        yield from self._read([bytes(self._partial)])
        whole_lines_follow = any(line.strip().startswith(b'{"') and line.endswith(b"}") for line in self._data[1:])
        yield from self._end_event()
        if self._fault and whole_lines_follow:
            raise self._fault
        self.cut = self._fault is not None

    def _read(self, lines: list[bytes]) -> Iterator[Any]:
        for line in lines:
            self.line += 1
            if not line.startswith(b"data:"):
                line = line and line.removeprefix(_BOM).strip()
                if not line.startswith((b"data:", b"{")):
                    if line or self._data or self._name:
                        yield from self._read_other(line)
                    continue
            data = line.removeprefix(b"data:")
            if self._fault:
                raise self._fault
            if self._size + len(data) > MAX_EVENT_BYTES + 1:
                raise too_long(self.line)
            if not self._data:
                try:
                    yield self._chunk(data)
                    continue
                except (ValueError, RecursionError):
                    self._start = self.line
            if data.strip() == b"[DONE]":
                yield from self._end_event()
                if self._fault:
                    raise self._fault
                yield BOUNDARY
            elif data.strip():
                self._data.append(data)
                self._size += len(data) + 1

    def _read_other(self, line: bytes) -> Iterator[Any]:
        if not line:
            yield from self._end_event()
            self._name = None
        elif line.startswith(b"event:"):
            if self._name:
                yield from self._end_event()
            self._name = line[6:].strip().decode(errors="replace")
        elif line.startswith(b"HTTP/"):
            yield from self._end_event()
            yield BOUNDARY
        elif not _FIELD.match(line):
            yield from self._end_event()
            self._fault = self._fault or UnstreamError(f"line {self.line}: neither a server-sent event nor JSON")

    def _end_event(self) -> Iterator[Any]:
        if self._data:
            data, self._data, self._size = b"\n".join(self._data), [], 0
            try:
                yield self._chunk(data)
            except RecursionError as error:
                raise unreadable(self._start, error) from None
            except ValueError as error:
                if self._name == "error" and not data.lstrip().startswith(b"{"):
                    yield {"error": {"message": data.strip().decode(errors="replace")}}
                elif self._name not in ("ping", "keepalive"):
                    self._fault = unreadable(self._start, error)

    def _chunk(self, data: bytes) -> Any:
        chunk = _decode(data.decode("utf-8", "surrogatepass"))
        if self._name is None:
            return chunk
        name, self._name = self._name, None
        return framed(name, chunk)

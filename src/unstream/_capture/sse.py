"""Server-sent events (SSE), as the WHATWG standard defines them and as servers really send them.

    event: message_stop
    data: {"type": "message_stop"}

An event is a group of `field: value` lines in any order, and a blank line ends it. Unknown fields are ignored.
Beyond the standard, the blank lines may be missing, an `error:` field is an error, and JSON may come with no field.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._errors import MAX_EVENT_BYTES, UnstreamError
from .framing import BOM, LineSplitter, Reader, decode_json_at, too_long, unreadable

#: The names of events that only keep the connection open. Their data need not be JSON.
HEARTBEAT = re.compile(r"ping|keep.?alive|heartbeat")
#: The names of events whose data is meant to repeat the name as its `type`.
_TYPED_EVENTS = ("message_", "content_block_", "response.")
_FIELD_OR_COMMENT = re.compile(rb"[\w.-]*:|#|//")


def chunk_of_event(name: str | None, data: Any) -> Any:
    """The chunk that an event with this name and this parsed data stands for."""
    if name == "error":
        if isinstance(data, dict) and (data.get("error") or data.get("type") == "error"):
            return data
        return {"error": data if data and isinstance(data, dict) else {"message": str(data)}}
    if name is None or name == "message":
        return data
    if not isinstance(data, dict):
        return {}
    return {"type": name, **data} if "type" not in data and name.startswith(_TYPED_EVENTS) else data


class SseReader(Reader):
    """Reads server-sent events."""

    def __init__(self, lines_before: int = 0) -> None:
        self._splitter = LineSplitter()
        self._line_number = lines_before
        self._name: str | None = None
        #: A name that came after the data. It belongs to the next event if more data comes before a blank line.
        self._late_name: str | None = None
        #: The event's data, if its first line was a whole JSON object.
        self._parsed: dict[str, Any] | None = None
        #: Otherwise, the lines of its data and their total size.
        self._data: list[bytes] = []
        self._size = 0
        #: A broken event is an error only if more data follows. At the end, it means that the input was cut.
        self._broken: UnstreamError | None = None

    def feed(self, data: bytes) -> Iterable[Any]:
        lines = self._splitter.split(data)
        if lines:
            return self._read(lines)
        if self._size + len(self._splitter.unfinished) > MAX_EVENT_BYTES + len(b"data: "):
            raise too_long(self._line_number + 1)
        return ()

    def close(self) -> Iterator[Any]:
        yield from self._read([bytes(self._splitter.unfinished), b""])
        self.cut = self._broken is not None

    def _read(self, lines: list[bytes]) -> Iterator[Any]:
        """Handles the lines of a usual event, and leaves all others to `_read_field`."""
        number = self._line_number
        for line in lines:
            number += 1
            if not line:
                if self._parsed is not None and self._late_name is None:
                    chunk, name, self._parsed, self._name = self._parsed, self._name, None, None
                    yield chunk if name is None else chunk_of_event(name, chunk)
                    continue
            elif self._parsed is None and not self._data:
                start = line[:7]
                if start == b"data: {" and self._broken is None and self._parse(line, 6):
                    self.position = number
                    continue
                if start == b"event: ":
                    self._name = line[7:].decode("utf-8", "replace").strip()
                    continue
            yield from self._read_field(line, number)
        self._line_number = number

    def _parse(self, line: bytes, offset: int) -> bool:
        """Takes the rest of the line as the event's data, if it is one whole JSON object."""
        try:
            text = line.decode()
            parsed, end = decode_json_at(text, offset)
        except (ValueError, RecursionError):
            return False
        if end != len(text) or end > MAX_EVENT_BYTES:
            return False
        self._parsed = parsed
        return True

    def _read_field(self, line: bytes, number: int) -> Iterator[Any]:
        line = line.removeprefix(BOM).strip()
        field, _, value = line.partition(b":")
        if not line:
            self._name, self._late_name = self._late_name or self._name, None
            yield from self._end_event()
        elif field == b"data":
            yield from self._add_data(value.lstrip(), number)
        elif field == b"event":
            name = value.strip().decode(errors="replace")
            if self._parsed is None and not self._data:
                self._name = name
            else:
                self._late_name = name
        elif field == b"error" and value:
            yield from self._end_event()
            self._name = "error"
            yield from self._add_data(value.lstrip(), number)
        elif line.startswith(b"HTTP/"):
            yield from self._end_event()
            yield from self.boundary
        elif line.startswith((b"{", b"[DONE]")) or (self._data and not _FIELD_OR_COMMENT.match(line)):
            yield from self._add_data(b"" if line.startswith(b"```") else line, number)
        elif line.endswith(b"}") and b'":' in line and not _FIELD_OR_COMMENT.match(line):
            yield from self._end_event()  # This is no unknown field, but the end of a chunk that has lost its start.
            self._broken = self._broken or UnstreamError(f"line {number}: neither a server-sent event nor JSON")

    def _add_data(self, data: bytes, number: int) -> Iterator[Any]:
        if not data:
            return
        if self._parsed is not None or data == b"[DONE]" or (self._late_name and self._name):
            yield from self._end_event()
        if self._broken:
            raise self._broken
        if data == b"[DONE]":
            yield from self.boundary
            return
        if not self._data:
            self.position = number
            if data.startswith(b"{") and self._parse(data, 0):
                return
        self._data.append(data)
        self._size += len(data) + 1
        if self._size > MAX_EVENT_BYTES + 1:
            raise too_long(number)

    def _end_event(self) -> tuple[Any, ...]:
        """The chunk of the event at hand, if it has one."""
        name, parsed, lines = self._name, self._parsed, self._data
        self._name, self._late_name, self._parsed = self._late_name, None, None
        if parsed is not None:
            return (chunk_of_event(name, parsed),)
        if not lines:
            return ()
        data, self._data, self._size = b"\n".join(lines), [], 0
        try:
            return (chunk_of_event(name, json.loads(data.decode("utf-8", "surrogatepass"))),)
        except RecursionError as error:
            raise unreadable(self.position, error) from None
        except ValueError as error:
            if name == "error" and not data.startswith(b"{"):
                return (chunk_of_event(name, data.decode(errors="replace")),)
            if any(line.startswith(b'{"') and line.endswith(b"}") for line in lines[1:]):
                raise unreadable(self.position, error) from None  # Whole chunks follow the broken one.
            if not HEARTBEAT.fullmatch(name or ""):
                self._broken = unreadable(self.position, error)
            return ()

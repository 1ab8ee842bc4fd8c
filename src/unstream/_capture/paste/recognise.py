"""Whether a value in a paste is a chunk. It may as well be a request, a log record or an HTTP header."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..._aggregator import Aggregator
from ..._errors import UnstreamError
from ..sse import HEARTBEAT

_PROMPT_FIELDS = {"messages", "contents", "input", "prompt"}
_RESPONSE_FIELDS = {"choices", "object", "type", "error"}
_LOG_FIELDS = {"level", "levelname", "severity", "log", "@timestamp", "textPayload"}
_MAX_REMEMBERED = 1000

_TELLING_NAMES = "choices|delta|candidates|finish_reason|finishReason|contentBlockIndex|content_block|done"
#: A field that only a chunk has, as JSON or a repr shows it. It tells a broken chunk from chatter.
CHUNK_FIELD = re.compile(rf"""(?:{_TELLING_NAMES})(?:\\?["']\s*:|=(?:[\[{{]|[A-Z]\w*\(|None|False))""")
REQUEST_FIELD = re.compile(rf"""["'](?:{"|".join(_PROMPT_FIELDS)}|stream)\\?["']\s*:""")


def is_request(value: Any) -> bool:
    return isinstance(value, dict) and not _PROMPT_FIELDS.isdisjoint(value) and _RESPONSE_FIELDS.isdisjoint(value)


class ChunkFinder:
    """Asks the merger what a chunk is, so that it knows every protocol."""

    def __init__(self) -> None:
        #: The field names and the type of each kind of chunk so far. A stream has only a few kinds.
        self._known: set[tuple[str, ...]] = set()
        self._stream_has_types = False

    def is_chunk(self, value: dict[str, Any]) -> bool:
        if "choices" in value:
            return True
        kind = (str(value.get("type", "")), *value)
        if kind in self._known:
            return True
        if is_request(value) or not _LOG_FIELDS.isdisjoint(value):
            return False
        if not (_opens_a_stream(value) or self._continues_a_stream(value)):
            return False
        self._stream_has_types = "type" in value or self._stream_has_types
        if len(self._known) < _MAX_REMEMBERED:
            self._known.add(kind)
        return True

    def _continues_a_stream(self, value: dict[str, Any]) -> bool:
        """Whether this is a report of usage, a heartbeat, or an event of a type that no protocol knows yet."""
        if "type" in value:
            return self._stream_has_types or HEARTBEAT.fullmatch(str(value["type"])) is not None
        return isinstance(value.get("usage"), dict)

    def contents(self, record: dict[str, Any]) -> Iterator[dict[str, Any] | str]:
        """The chunks in a record that is not one itself, such as a log's, and the text that may hold more."""
        if is_request(record):
            return
        for value in record.values():
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield from [item] if self.is_chunk(item) and "type" not in record else self.contents(item)
                elif isinstance(item, str) and not _LOG_FIELDS.isdisjoint(record):
                    if CHUNK_FIELD.search(item) or item.startswith(("data:", "event:", '{"')):
                        yield item


def _opens_a_stream(value: dict[str, Any]) -> bool:
    aggregator = Aggregator()
    with suppress(UnstreamError):  # A malformed chunk is still a chunk, and the real merge will name its fault.
        aggregator.add(value)
    return bool(aggregator.protocol or aggregator.error)

"""Puts the findings in a paste in order, and joins the data of each server-sent event to its name."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._errors import UnstreamError
from ..framing import BOUNDARY, unreadable
from ..sse import HEARTBEAT, chunk_of_event


class NotJson(NamedTuple):
    """Data that did not parse. It is the message of an error, a heartbeat or a broken chunk."""

    text: str
    error: Exception


def json_or_text(data: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        return NotJson(data, error)


class EventQueue:
    """Holds the latest `data:` back until its event ends, because the event's name may come after it."""

    def __init__(self) -> None:
        #: Each chunk or boundary that can be passed on, after its line number.
        self.ready: list[tuple[int, Any]] = []
        #: The name in an `event:` line that has no data yet.
        self.next_name: str | None = None
        #: A broken chunk is an error only if more follows. At the end, it means that the paste was cut.
        self.broken: UnstreamError | None = None
        self.seen_sse = False
        self._held: tuple[int, str | None, Any] | None = None

    def add(self, data: Any, field: str | None, line: int) -> None:
        """Adds the data of an SSE field or, if `field` is None, a chunk that stood alone."""
        self._release(None)
        if self.broken:
            raise self.broken
        name, self.next_name = self.next_name, None
        if field is None:
            self.ready.append((line, data))
        else:
            self.seen_sse = True
            self._held = (line, "error" if field == "error" else name, data)

    def add_all(self, chunks: Iterable[Any], line: int) -> None:
        for chunk in chunks:
            self.add(chunk, None, line)

    def add_boundary(self, line: int) -> None:
        self.add(BOUNDARY, None, line)

    def add_broken(self, error: UnstreamError) -> None:
        """Adds a chunk that has lost its end. Only the last of a paste can have been cut."""
        self._release(None)
        if self.broken:
            raise self.broken
        self.broken = error

    def add_debris(self, error: UnstreamError) -> None:
        """Adds a piece of a chunk that has lost its start. One chunk can leave several."""
        self._release(None)
        self.broken = self.broken or error

    def end_event(self) -> None:
        name, self.next_name = self.next_name, None
        self._release(name)

    def _release(self, late_name: str | None) -> None:
        if self._held is None:
            return
        (line, name, data), self._held = self._held, None
        name = name or late_name
        if not isinstance(data, NotJson):
            self.ready.append((line, chunk_of_event(name, data)))
        elif name == "error":
            self.ready.append((line, chunk_of_event(name, data.text)))
        elif not HEARTBEAT.fullmatch(name or ""):
            self.broken = unreadable(line, data.error)

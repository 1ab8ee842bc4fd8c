"""Lists of parts without a usable index, where a fragment continues the entry before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._plain import Json, plain, view
from .log import Log
from .record import Path, Record, Rules, Slot, as_list
from .rules import first, into, last
from .text import Text

_BODIES = frozenset({"text", "summary", "thinking"})


class Runs(Slot):
    """Neighbouring fragments of one type and index form one entry, until a signature closes it."""

    __slots__ = ("_entries", "_log")

    def __init__(self, log: Log) -> None:
        self._log = log
        self._entries: list[Record] = []

    def add(self, value: Any) -> None:
        for part in plain(as_list(value)):
            if not part:
                continue
            part = {"type": "text", "text": part} if isinstance(part, str) else view(part)
            if not (self._entries and _continues(self._entries[-1].fields, part)):
                self._log.count("parts")
                self._entries.append(_PART.record(self._log))
            elif part.get("signature"):
                self._drop_restated(part)
            self._entries[-1].add(part)

    def _drop_restated(self, part: Json) -> None:
        for key in _BODIES:
            body = self._entries[-1].fields.get(key)
            if part.get(key) and isinstance(body, Text) and part[key] == body.joined():
                self._log.note("a signature came with its whole text again; text kept once")
                del part[key]

    def value(self) -> list[Json]:
        return [entry.value() for entry in self._entries]

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        for position, entry in enumerate(self._entries):
            yield from entry.walk((*path, position))


def _continues(entry: Json, part: Json) -> bool:
    if entry.get("signature") or entry.get("data") or part.get("data"):
        return False
    if entry.get("id") and part.get("id") and entry["id"] != part["id"]:
        return False
    return (
        entry.get("type") == (part.get("type") or entry.get("type"))
        and entry.get("index") == part.get("index")
        and not (_BODIES.isdisjoint(entry) and _BODIES.isdisjoint(part))
    )


class Content(Text):
    """Text, until a piece comes as a list: from then on a list of parts, with strings as text parts."""

    __slots__ = ("_parts",)

    def __init__(self, log: Log) -> None:
        Text.__init__(self, log)
        self._parts: Runs | None = None

    def add(self, value: Any) -> None:
        if isinstance(value, (str, int, float)):
            Text.add(self, value)
        elif value:
            self._flush().add(value)

    def _flush(self) -> Runs:
        if self._parts is None:
            self._parts = Runs(self.log)
        self._parts.add(self.joined())
        self.blocks = []
        return self._parts

    def value(self) -> Any:
        return self.mended(self.joined()) if self._parts is None else self._flush().value()

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        yield path, self
        if self._parts is not None:
            yield from ((path, slot) for _, slot in self._parts.walk(path))


_PART = Rules({**dict.fromkeys(_BODIES, into(Content)), "type": first, "signature": first, "*": last})

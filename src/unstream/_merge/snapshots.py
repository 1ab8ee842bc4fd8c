"""Closing snapshots. One has the last word on an object, except that it never erases what was streamed."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any

from .._plain import Json
from .assembly import Assembly
from .record import filled

#: The fields that say what an entry is, and not what it holds.
_LABELS = frozenset({"id", "type", "role", "status", "object", "index", "phase"})


def restore(snapshot: Any, streamed: Any, assembly: Assembly, position: int) -> Any:
    """`snapshot`, with what it lacks taken from `streamed`. Both are plain, and the snapshot came at `position`."""
    if not filled(streamed):
        return snapshot
    if streamed == snapshot:
        return streamed  # Of two equal values, this one has the timeline.
    if type(snapshot) is dict and type(streamed) is dict:
        restored = dict(snapshot)
        for key, value in streamed.items():
            # A status that came before the end says nothing about the end.
            if filled(value) and key != "status" and key != "index":
                restored[key] = restore(snapshot.get(key), value, assembly, position)
        return restored
    if type(streamed) is list and _are_typed(streamed) and (not snapshot or _are_typed(snapshot)):
        return _restore_entries(snapshot or [], streamed, assembly, position)
    if not filled(snapshot) or snapshot == "{}":
        assembly.repair("a closing snapshot lacked something that came before; filled in", position)
        return streamed
    return snapshot


def _are_typed(entries: Any) -> bool:
    return type(entries) is list and all(type(each) is dict and type(each.get("type")) is str for each in entries)


def _restore_entries(snapshot: list[Json], streamed: list[Json], assembly: Assembly, position: int) -> list[Json]:
    """The snapshot's entries in its own order. One that it lacks follows the entry that was streamed before it."""
    partners = _pair(snapshot, streamed)
    restored = [[entry] for entry in snapshot]
    leading: list[Json] = []
    follows, texts = leading, None
    for at, entry in enumerate(streamed):
        if at in partners:
            follows = restored[partners[at]]
            follows[0] = restore(follows[0], entry, assembly, position)
            continue
        if snapshot or entry.get("status") == "in_progress":
            texts = _Texts(snapshot) if texts is None else texts
            if not _holds_anything(entry) or texts.has_all_of(entry):
                continue
        assembly.repair("a closing snapshot lacked an entry that came before; filled in", position)
        follows.append(entry)
    return leading + [entry for entries in restored for entry in entries]


def _pair(snapshot: list[Json], streamed: list[Json]) -> dict[int, int]:
    """For each streamed entry that the snapshot has too, its place there.

    Entries pair by their ids. Some gateways make up new ids for each event, so the rest pair by type and order.
    """
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for keys in (("call_id",), ("id", "name"), ("name", "arguments"), ("name",)):
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for place, entry in enumerate(snapshot):
            if place not in taken:
                waiting[_identity(entry, keys)].append(place)
        for at, entry in enumerate(streamed):
            if at not in partners and (keys[0] == "name" or entry.get(keys[0])):
                if places := waiting.get(_identity(entry, keys)):
                    partners[at] = places.popleft()
                    taken.add(partners[at])
        if len(partners) == len(streamed):
            break
    return partners


def _identity(entry: Json, keys: tuple[str, ...]) -> str:
    return repr([entry["type"], *map(entry.get, keys)])


def _holds_anything(value: Any) -> bool:
    if type(value) is dict:
        return any(_holds_anything(inner) for key, inner in value.items() if key not in _LABELS)
    return any(map(_holds_anything, value)) if type(value) is list else filled(value)


class _Texts:
    """The prose in a snapshot. A server may stream a text in one entry and close with it in another."""

    #: Only so many searches are made, which keeps the cost linear.
    _MAX_SEARCHES = 64

    def __init__(self, snapshot: list[Json]) -> None:
        self._text = "".join(_prose(snapshot))
        self._searches = 0

    def has_all_of(self, entry: Json) -> bool:
        self._searches += 1
        text = "".join(_prose(entry))
        return bool(text) and self._searches <= self._MAX_SEARCHES and text in self._text


def _prose(value: Any) -> list[str]:
    if type(value) is list:
        return [text for entry in value for text in _prose(entry)]
    if type(value) is not dict:
        return []
    text = value.get("text")
    return [text] if isinstance(text, str) else _prose([value.get("summary"), value.get("content")])

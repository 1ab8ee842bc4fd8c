"""The Assistants event handlers. Their callbacks run inside the SDK, so the events are put in order first.

A step's calls, and a message's content, are released one at a time, in index order, under dense indexes.
What comes out of turn is held until its turn, the next other event or the end.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from operator import is_
from typing import Any

from .._merge.record import as_index, in_order
from .._merge.state import MergeState
from .._merge.tool_calls import ToolCall, ToolCalls
from .._plain import Json, dig, plain
from .told import Told


def init(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    (stream,) = (*args, *kwargs.values())
    return wrapped(_Resequenced(stream))


class _Resequenced:
    """Stands in for the raw stream."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._log = MergeState()
        self._lists: dict[str, _List] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[Any]:
        try:
            for event in self._stream:
                yield from self._push(event)
        except Exception:
            yield from self._flush()
            raise
        yield from self._flush()

    async def __aiter__(self) -> AsyncIterator[Any]:
        try:
            async for event in self._stream:
                for released in self._push(event):
                    yield released
        except Exception:
            for released in self._flush():
                yield released
            raise
        for released in self._flush():
            yield released

    def _push(self, event: Any) -> list[Any]:
        subject, _, phase = (event.event or "").rpartition(".")
        kind = {"thread.run.step": _StepCalls, "thread.message": _Content}.get(subject)
        if kind and phase == "delta" and event.data.id in self._lists:
            return self._lists[event.data.id].push(event)
        if kind and phase == "created":
            self._lists[event.data.id] = kind(self._log, plain(event.data))
        return [*self._flush(), event]

    def _flush(self) -> list[Any]:
        return [event for entries in self._lists.values() for event in entries.flush()]


class _List:
    """The entries of one step or message. A subclass says what an entry is, and when the next may start."""

    path: tuple[str, ...]

    def __init__(self) -> None:
        self._held: dict[Any, list[tuple[Any, Json, Any]]] = {}

    def push(self, event: Any) -> list[Any]:
        fragments = dig(plain(event.data.delta), *self.path) or []
        released, entries = [], []
        for fragment in fragments:
            entry, state = self.place(fragment)
            entries.append(entry)
            if entry in self._held or not self.is_due(entry, bool(self._held)):
                self._held.setdefault(entry, []).append((event, fragment, state))
            else:
                released.append(self.release(entry, fragment, state))
        if len(set(entries)) == len(fragments) == len(released) and all(map(is_, released, fragments)):
            return [event]
        return [self._event(event, fragment) for fragment in released]

    def flush(self) -> list[Any]:
        held, self._held = self._held, {}
        return [
            self._event(event, self.release(entry, fragment, state))
            for entry in self.in_order(list(held))
            for event, fragment, state in held[entry]
        ]

    def _event(self, event: Any, fragment: Json) -> Any:
        data = plain(event)
        dig(data, "data", "delta", *self.path[:-1])[self.path[-1]] = [fragment]
        return type(event).construct(**data)

    def place(self, fragment: Json) -> tuple[Any, Any]:
        """The entry that a fragment belongs to, and what `release` will need to know of it."""
        raise NotImplementedError

    def is_due(self, entry: Any, others_wait: bool) -> bool:
        raise NotImplementedError

    def release(self, entry: Any, fragment: Json, state: Any) -> Json:
        """The fragment as the SDK should see it."""
        raise NotImplementedError

    def in_order(self, entries: list[Any]) -> list[Any]:
        raise NotImplementedError


class _StepCalls(_List):
    path = ("step_details", "tool_calls")

    def __init__(self, log: MergeState, step: Json) -> None:
        super().__init__()
        self._calls = ToolCalls(log)
        self._calls.seed(dig(step, *self.path) or [])
        self._told = {call: Told(call, position) for position, call in enumerate(self._calls.calls)}
        for call, told in self._told.items():
            told.accept(call.arguments.joined())
        self._current: ToolCall | None = None
        self._current_is_open = False

    def place(self, fragment: Json) -> tuple[ToolCall, str]:
        call = self._calls.place(fragment)
        return call, call.arguments.joined()

    def is_due(self, entry: ToolCall, others_wait: bool) -> bool:
        if entry is self._current:
            return True
        if others_wait or self._current_is_open:
            return False
        return entry in self._told or entry.index is None or entry.index <= len(self._told)

    def release(self, entry: ToolCall, fragment: Json, state: str) -> Json:
        told = self._told.setdefault(entry, Told(entry, len(self._told)))
        self._current = entry
        if entry.type == "code_interpreter":
            self._current_is_open = not dig(fragment, "code_interpreter", "outputs")
        else:
            self._current_is_open = entry.type in (None, "function") and entry.arguments.closing_object() is None
        if not told.says_only_news(state, fragment):
            return told.news(state, fragment)
        told.accept(state)
        return fragment

    def in_order(self, entries: list[ToolCall]) -> list[ToolCall]:
        return in_order(entries)


class _Content(_List):
    path = ("content",)

    def __init__(self, log: MergeState, message: Json) -> None:
        super().__init__()
        self._positions = {index: index for index in range(len(message.get("content") or ()))}

    def place(self, fragment: Json) -> tuple[int, None]:
        return as_index(fragment.get("index") or 0), None

    def is_due(self, entry: int, others_wait: bool) -> bool:
        return entry in self._positions or entry == len(self._positions)

    def release(self, entry: int, fragment: Json, state: None) -> Json:
        position = self._positions.setdefault(entry, len(self._positions))
        return fragment if fragment.get("index") == position else fragment | {"index": position}

    def in_order(self, entries: list[int]) -> list[int]:
        return sorted(entries)

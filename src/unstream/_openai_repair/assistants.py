"""The Assistants event handlers. Their callbacks run inside the SDK, so the events are put in order first.

A step's calls, and a message's content, are released one at a time, in index order, under dense indexes.
What comes out of turn is held until its turn, the next other event or the end.
"""

from __future__ import annotations

from operator import is_
from typing import Any

from .._merge.record import as_index, in_order
from .._merge.state import MergeState
from .._merge.tool_calls import ToolCall, ToolCalls
from .._plain import Json, dig, plain
from .._repair.fragment import Fragment
from .._repair.relay import Relay
from .._repair.streams import read_through


def init(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    (stream,) = (*args, *kwargs.values())
    return wrapped(read_through(stream, _RunRepair()))


class _RunRepair:
    """Takes the events of one run, and gives those that the SDK should get."""

    def __init__(self) -> None:
        self._state = MergeState()
        self._lists: dict[str, _List] = {}

    def push(self, event: Any) -> list[Any]:
        subject, _, phase = (event.event or "").rpartition(".")
        kind = {"thread.run.step": _StepCalls, "thread.message": _Content}.get(subject)
        if kind and phase == "delta" and event.data.id in self._lists:
            return self._lists[event.data.id].push(event)
        if kind and phase == "created":
            self._lists[event.data.id] = kind(self._state, plain(event.data))
        return [*self.flush(), event]

    def flush(self) -> list[Any]:
        return [event for entries in self._lists.values() for event in entries.flush()]


class _List:
    """The entries of one step or message. A subclass says what an entry is, and when the next may start."""

    #: The keys that lead from a delta to its list of fragments.
    path: tuple[str, ...]

    def __init__(self) -> None:
        #: The fragments that came out of turn, each with its event, by entry.
        self._held: dict[Any, list[tuple[Any, Json]]] = {}

    def push(self, event: Any) -> list[Any]:
        fragments = dig(plain(event.data.delta), *self.path) or []
        released, entries = [], []
        for fragment in fragments:
            entry = self.place(fragment)
            entries.append(entry)
            if entry in self._held or not self.has_turn(entry):
                self._held.setdefault(entry, []).append((event, fragment))
            else:
                released.append(self.release(entry, fragment))
        if len(set(entries)) == len(fragments) == len(released) and all(map(is_, released, fragments)):
            return [event]
        return [self._event(event, fragment) for fragment in released]

    def flush(self) -> list[Any]:
        held, self._held = self._held, {}
        return [
            self._event(event, self.release(entry, fragment))
            for entry in self.in_order(list(held))
            for event, fragment in held[entry]
        ]

    def _event(self, event: Any, fragment: Json) -> Any:
        """A copy of `event` with only this fragment."""
        data = plain(event)
        dig(data, "data", "delta", *self.path[:-1])[self.path[-1]] = [fragment]
        return type(event).construct(**data)

    def place(self, fragment: Json) -> Any:
        """The entry that a fragment belongs to."""
        raise NotImplementedError

    def has_turn(self, entry: Any) -> bool:
        """Whether the SDK may get a fragment of this entry now."""
        raise NotImplementedError

    def release(self, entry: Any, fragment: Json) -> Json:
        """The fragment as the SDK should see it."""
        raise NotImplementedError

    def in_order(self, entries: list[Any]) -> list[Any]:
        raise NotImplementedError


class _StepCalls(_List):
    """The tool calls of one run step. Those that the step had when it was created keep their positions."""

    path = ("step_details", "tool_calls")

    def __init__(self, state: MergeState, step: Json) -> None:
        super().__init__()
        self._calls = ToolCalls(state)
        self._calls.seed(dig(step, *self.path) or [])
        self._relays = {call: Relay(call, position) for position, call in enumerate(self._calls.calls)}
        for call, relay in self._relays.items():
            relay.write(call.arguments.joined(), {})
        self._current: ToolCall | None = None
        self._current_is_open = False

    def place(self, fragment: Json) -> ToolCall:
        return self._calls.place(fragment)

    def has_turn(self, entry: ToolCall) -> bool:
        if entry is self._current:
            return True
        if self._held or self._current_is_open:
            return False
        return entry in self._relays or entry.index is None or entry.index <= len(self._relays)

    def release(self, entry: ToolCall, fragment: Json) -> Json:
        relay = self._relays.setdefault(entry, Relay(entry, len(self._relays)))
        self._current = entry
        if entry.type == "code_interpreter":
            self._current_is_open = not dig(fragment, "code_interpreter", "outputs")
        else:
            self._current_is_open = entry.type in (None, "function") and entry.arguments.closing_object() is None
        parsed = Fragment(fragment, entry.state)
        written = relay.write(parsed.piece, parsed.other_fields)
        if relay.is_same(written, parsed):
            return fragment
        # The SDK picks a fragment's class by its type, and expects the member of that name even where it is empty.
        return {"type": relay.type, relay.type: fragment.get(relay.type)} | written

    def in_order(self, entries: list[ToolCall]) -> list[ToolCall]:
        return in_order(entries)


class _Content(_List):
    """The content parts of one message, each known by the server's index."""

    path = ("content",)

    def __init__(self, state: MergeState, message: Json) -> None:
        super().__init__()
        self._positions = {index: index for index in range(len(message.get("content") or ()))}

    def place(self, fragment: Json) -> int:
        return as_index(fragment.get("index") or 0)

    def has_turn(self, entry: int) -> bool:
        return entry in self._positions or entry == len(self._positions)

    def release(self, entry: int, fragment: Json) -> Json:
        position = self._positions.setdefault(entry, len(self._positions))
        return fragment if fragment.get("index") == position else fragment | {"index": position}

    def in_order(self, entries: list[int]) -> list[int]:
        return sorted(entries)

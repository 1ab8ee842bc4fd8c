"""The tool calls of one choice, released one after another and in the order that the merger will give them."""

from __future__ import annotations

import secrets
from collections import deque
from collections.abc import Callable
from typing import Any

from .._merge.assembly import Assembly
from .._merge.hindsight import final_calls
from .._merge.state import MergeState
from .._merge.tool_calls import ToolCall, ToolCalls
from .._plain import Json, view
from .certainty import Certainty
from .chunks import is_null, typed_like
from .fragment import Fragment, arguments_of, other_fields
from .relay import Relay

#: Mistral refuses a conversation unless each id has nine letters or digits. Other servers accept that too.
_ID_LENGTH = 9


class _Queue:
    """The held fragments of one call."""

    def __init__(self, call: ToolCall, sample: Any) -> None:
        self.call = call
        #: The call's first fragment as the server sent it. Rewritten fragments get its type.
        self.sample = sample
        self.held: deque[Fragment] = deque()
        self.certainty = Certainty(call)
        #: This is made when the call opens, which gives it its position.
        self.relay: Relay | None = None
        self._has_name = self.has_whole_name = False
        #: Whether arguments came in a fragment that brought the name.
        self.has_arguments_in_header = False

    def add(self, fragment: Fragment) -> None:
        self.certainty.add(fragment.piece)
        fragment.end = self.certainty.length
        self.held.append(fragment)
        if not self.has_whole_name and self.call.has_name():
            # A name may come in pieces. It is whole when arguments come without more of it, or when they are whole.
            has_grown = not self._has_name or bool(fragment.name and not self.call.is_named(fragment.name))
            self._has_name = True
            self.has_arguments_in_header |= has_grown and bool(fragment.piece)
            self.has_whole_name = bool(self.certainty.first_object or (fragment.piece and not has_grown))

    def starts_certain(self) -> bool:
        """Whether a fragment is held, and no later one can overturn the arguments of the first."""
        first = self.held[0] if self.held else None
        return first is not None and first.end <= self.certainty.certain_length


class Sequencer:
    """Takes the fragments of one choice as they come, and releases each once it is certain."""

    def __init__(self, state: MergeState, note: Callable[[str], None]) -> None:
        self._state = state
        self._note = note
        self._calls = ToolCalls(state)
        self._queues: dict[ToolCall, _Queue] = {}
        #: The call whose turn it is, by its place in the order of arrival.
        self._turn = 0
        #: The calls that have opened, by the ids under which they did, and the highest of their indexes as sent.
        self._opened: dict[Any, _Queue] = {}
        self._highest_index = -1
        self._arrivals = self._releases = 0
        #: The call that had the latest fragment.
        self._latest: _Queue | None = None
        #: For each released fragment, a sample of its type and what was written for it, or `None` if it added nothing.
        self._released: deque[tuple[Any, Json | None]] = deque()
        #: Whether each fragment so far was released in order of arrival, and was right as the server sent it.
        self.is_well_formed = True

    def is_holding(self) -> bool:
        return self._releases < self._arrivals

    def has_released(self) -> bool:
        return bool(self._released)

    def drop_released(self) -> None:
        """Forget the oldest released fragment, which is passed on as the server sent it."""
        self._released.popleft()

    def take_released(self) -> list[Any]:
        """The released fragments, rewritten."""
        released, self._released = self._released, deque()
        return [typed_like(sample, written) for sample, written in released if written is not None]

    def add(self, source: Any) -> None:
        fragment = Fragment(source, self._state)
        call = self._calls.place(fragment.fields)
        queue = self._queues.get(call)
        if queue is None:
            queue = self._queues[call] = _Queue(call, source)
        fragment.number = self._arrivals
        self._arrivals += 1
        queue.add(fragment)
        self._release_certain(queue)
        self.advance(False)
        self._latest = queue

    def add_if_usual(self, source: Any) -> bool:
        """Take a fragment that only brings more certain arguments for the latest call, and so can pass as it is.

        Returns `False` for any other, which must go to `add`. The stream is well formed, and nothing is held.
        """
        if self._latest is None or self._latest.relay is None or is_null(source, "type"):
            return False
        relay, certainty, fields = self._latest.relay, self._latest.certainty, view(source)
        index, call_type, function = fields.get("index"), fields.get("type"), view(fields.get("function") or {})
        if type(index) is not int or index != relay.position or fields.get("id") is not None:
            return False
        if function.get("name") is not None or fields.get("custom") is not None or call_type not in (None, relay.type):
            return False
        piece = function.get("arguments")
        if type(piece) is not str or not certainty.add_if_usual(piece):
            return False
        relay.call.arguments.append(piece)  # The merger would place it here, as it did the last one with this index.
        relay.arguments.append(piece)
        return True

    def advance(self, trusts_name: bool) -> None:
        """Release what is certain of the call whose turn it is, and go on to the next for as long as one has ended.

        `trusts_name` opens a call even if more of its name could still come, where that keeps the stream as it is.
        """
        calls = self._calls.calls
        while self.is_holding() and self._turn < len(calls):
            queue = self._queues[calls[self._turn]]
            is_followed = self._turn + 1 < len(calls) and calls[self._turn + 1].has_name()
            has_ended = is_followed and self._has_ended(queue)
            if has_ended:
                queue.certainty.trust()
            if queue.relay is None:
                is_trusted = trusts_name and self._opens_as_sent(queue)
                if not ((queue.has_whole_name or has_ended or is_trusted) and self._can_open(queue)):
                    return
                self._open(queue)
            self._release_certain(queue)
            if not has_ended:
                return
            self._turn += 1

    def _has_ended(self, queue: _Queue) -> bool:
        """Whether a call has all its arguments, given that another has begun."""
        certainty = queue.certainty
        if certainty.is_in_doubt:
            return False
        if queue.call.member == "custom":
            return self.is_well_formed and certainty.length > 0
        if certainty.first_object == {}:
            # A placeholder comes with the name. OpenAI sends the `{}` of a call without parameters after the name.
            return self.is_well_formed and queue.relay is not None and not queue.has_arguments_in_header
        return certainty.first_object is not None and certainty.certain_length == certainty.length

    def _opens_as_sent(self, queue: _Queue) -> bool:
        if not (self.is_well_formed and queue.held):
            return False
        relay, header = Relay(queue.call, len(self._opened)), queue.held[0]
        return relay.is_same(relay.write(header.piece, {}), header)

    def _can_open(self, queue: _Queue) -> bool:
        call = queue.call
        # A missing id may still come, and a call with the id of another may turn out to be that call again.
        if not (call.has_name() and call.id) or call.id in self._opened:
            return False
        # Calls are sorted by index, so a call waits for as long as a lower index is unused.
        return (call.index is None or call.index <= self._highest_index + 1) and queue.starts_certain()

    def _open(self, queue: _Queue) -> None:
        call, made_up_id = queue.call, None
        if not call.id or call.id in self._opened:
            made_up_id = secrets.token_hex(_ID_LENGTH)[:_ID_LENGTH]
            cause = "the id of another" if call.id else "no id"
            self._note(f"a call had {cause}; the application got the made-up id {made_up_id}")
        queue.relay = Relay(call, len(self._opened), made_up_id)
        self._opened[made_up_id or call.id] = queue
        if call.index is not None:
            self._highest_index = max(self._highest_index, call.index)

    def _release_certain(self, queue: _Queue) -> None:
        relay = queue.relay
        while relay is not None and queue.starts_certain():
            fragment = queue.held.popleft()
            adds_anything = fragment.piece or fragment.other_fields or relay.lacks_header()
            written = relay.write(fragment.piece, fragment.other_fields)
            if self.is_well_formed:
                self.is_well_formed = fragment.number == self._releases and relay.is_same(written, fragment)
            self._releases += 1
            self._released.append((queue.sample, written if adds_anything else None))

    def settle(self, has_finished: bool) -> None:
        """Release all that is held. `has_finished` says that the model came to an end of its own."""
        assembly = Assembly()
        assembly.finished = has_finished
        entries = final_calls(self._calls, assembly)
        for call in entries:
            queue = self._queues[call]
            if queue.relay is None:
                self._open(queue)
        for queue in self._opened.values():
            if queue.call in entries:
                self._correct(queue, entries[queue.call])
            queue.certainty.trust()
            self._release_certain(queue)
        for queue in self._queues.values():
            if queue.held:  # The merger has joined this call to another, or has found it to be a repeat.
                self._releases += len(queue.held)
                queue.held.clear()
                self.is_well_formed = False
        self._turn, self._latest = len(self._calls.calls), None

    def _correct(self, queue: _Queue, entry: Json) -> None:
        """Change the held fragments of a call so that they add up to its final `entry`."""
        assert queue.relay is not None
        rest = queue.relay.rest_of(arguments_of(entry))
        if rest is None:
            self._note("a call's arguments were overturned after some had been passed on; the rest passed as sent")
        elif rest != "".join([fragment.piece for fragment in queue.held]):
            for fragment in queue.held:
                fragment.piece = ""
            self._hold_new(queue, rest, {})
            queue.certainty.is_in_doubt = True
        elif not (rest or queue.relay.is_open):
            if not queue.held:  # An earlier settlement dropped its fragments.
                self._hold_new(queue, "", {})
            elif "function" in entry and view(queue.held[0].fields.get("function") or {}).get("arguments") is None:
                self.is_well_formed = False  # An accumulator would be left with `None` for the arguments.
        # The entry has more fields than the call if fragments with a drifting index were joined to it.
        record = queue.call.other_fields
        known = {} if record is None else other_fields(record.as_dict(Assembly(), True))
        if gained := {key: value for key, value in other_fields(entry).items() if known.get(key) != value}:
            self._hold_new(queue, "", gained)

    def _hold_new(self, queue: _Queue, piece: str, fields: Json) -> None:
        """Hold a fragment that the server did not send."""
        fragment = Fragment({}, self._state)
        fragment.piece, fragment.other_fields = piece, fields
        queue.held.append(fragment)
        self._arrivals += 1
        self.is_well_formed = False

"""The tool calls of one choice, as the SDK's accumulator gets them and as the application sees them."""

from __future__ import annotations

from typing import Any

from jiter import from_json
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall
from openai.types.chat.chat_completion_message_custom_tool_call import Custom

from .._merge.assembly import Assembly
from .._merge.hindsight import final_calls
from .._merge.record import as_list, in_order
from .._merge.state import MergeState
from .._merge.tool_calls import ToolCall, ToolCalls
from .._repair.fragment import Fragment, arguments_of
from .._repair.relay import Relay


class Calls:
    """The SDK has the calls in order of arrival, and gets at most one fragment of each in a chunk."""

    def __init__(self, state: MergeState, event_state: Any) -> None:
        self._state = state
        self.merged = ToolCalls(state)
        self._relays: dict[ToolCall, Relay] = {}
        #: The SDK's own snapshots of the calls, in its order.
        self._snapshots: list[Any] = []
        #: The calls that turned out to repeat another, and those whose `done` event has fired.
        self._repeats: set[ToolCall] = set()
        self._done: set[ToolCall] = set()
        self.is_finished = self.is_rearranged = False
        # The SDK takes any change of index for the end of a call. Only whole arguments, or the finish, are that.
        self._add_done_event = event_state._add_tool_done_event
        event_state._add_tool_done_event = self._offer_done_event

    def translate(self, tool_calls: Any, assembly: Assembly | None) -> tuple[Any, list[tuple[Relay, str]]]:
        """A delta's `tool_calls` as the SDK should get them, and the call and the piece of each `delta` event.

        An `assembly` is given when the choice has ended, so that the repairs of the merger apply.
        """
        sources = [source for source in as_list(tool_calls or []) if source is not None]
        fragments = [Fragment(source, self._state) for source in sources]
        calls = [self.merged.place(fragment.fields) for fragment in fragments]
        if assembly is None and len(calls) == 1 and calls[0] in self._relays and tool_calls == sources:
            return self._translate_one(self._relays[calls[0]], fragments[0], tool_calls)
        # A call without id or name may turn out to be a piece of another, so it waits.
        texts = {call: self._arguments_so_far(call) for call in calls if call.id or call.name or call in self._relays}
        if assembly is not None:
            texts = self._settle(texts, assembly)
        by_call: dict[ToolCall, list[Fragment]] = {}
        for call, fragment in zip(calls, fragments, strict=True):
            by_call.setdefault(call, []).append(fragment)
        is_same = list(texts) == calls and (tool_calls or []) == sources
        written, pieces = [], {}
        for call, text in texts.items():
            relay = self._relays.setdefault(call, Relay(call, len(self._relays)))
            pieces[call], group = relay.rest_of(text) or "", by_call.get(call, [])
            # The SDK would leave `None` for the arguments of a call that opens and ends here without any.
            is_same = is_same and bool(assembly is None or relay.is_open or text)
            written.append(relay.write(pieces[call], {k: v for each in group for k, v in each.other_fields.items()}))
            is_same = is_same and relay.is_same(written[-1], group[0])
        # Each fragment gets an event of its own, unless the SDK gets other text than the fragments brought.
        intact = {call for call in by_call if pieces.get(call) == "".join([each.piece for each in by_call[call]])}
        deltas = [(call, each.piece) for call, each in zip(calls, fragments, strict=True) if call in intact]
        deltas += [(call, piece) for call, piece in pieces.items() if call not in intact]
        translated = tool_calls if is_same else [ChoiceDeltaToolCall.construct(**each) for each in written] or None
        return translated, [(self._relays[call], piece) for call, piece in deltas]

    def _translate_one(self, relay: Relay, fragment: Fragment, tool_calls: Any) -> tuple[Any, list[tuple[Relay, str]]]:
        """The short way for the usual chunk, whose only fragment continues a call."""
        piece = relay.rest_of(self._arguments_so_far(relay.call)) or ""
        written = relay.write(piece, fragment.other_fields)
        is_same = relay.is_same(written, fragment)
        return tool_calls if is_same else [ChoiceDeltaToolCall.construct(**written)], [(relay, piece)]

    def _arguments_so_far(self, call: ToolCall) -> str:
        """All that has come, unless the pieces restate each other, which would make a strict tool's parser raise."""
        text = call.arguments.joined()
        if call in self._relays and call.member == "function" and call.arguments.is_cumulative():
            try:
                from_json(text.encode(), partial_mode=True)
            except ValueError:
                return self._relays[call].arguments.joined()
        return text

    def _settle(self, touched: dict[ToolCall, str], assembly: Assembly) -> dict[ToolCall, str]:
        """The final arguments of the calls that this chunk has `touched`, and of those for which the SDK lacks some."""
        entries = final_calls(self.merged, assembly)
        self._repeats = self._relays.keys() - entries.keys()
        texts = {call: text for call, text in touched.items() if call in entries}
        for call, entry in entries.items():
            text, relay = arguments_of(entry), self._relays.get(call)
            if relay and "function" in entry:
                function, relayed = self._snapshots[relay.position].function, relay.arguments.joined()
                if function.arguments != relayed or not text.startswith(relayed):
                    function.arguments = text
                    relay.overwrite(text)
            if relay is None or relay.arguments.joined() != text or call in texts:
                texts[call] = text
        return texts

    def _offer_done_event(self, *, events_to_fire: list[Any], choice_snapshot: Any, tool_index: int) -> None:
        relay = list(self._relays.values())[tool_index]
        call = relay.call
        if call in self._done or call in self._repeats:
            return
        if not (self.is_finished or (call.name and call.arguments.closing_object() is not None)):
            return
        self._done.add(call)
        if not self.is_finished and call.member == "function" and relay.arguments.joined() == call.arguments.joined():
            choice_snapshot.message.tool_calls[tool_index].function.arguments = call.arguments.value(Assembly())
        before = len(events_to_fire)
        self._add_done_event(events_to_fire=events_to_fire, choice_snapshot=choice_snapshot, tool_index=tool_index)
        for event in events_to_fire[before:]:
            event.index = wire_index(relay)

    def add_done_events(self, events: list[Any], choice_snapshot: Any) -> None:
        """At the finish the SDK offers only the latest call, so the others are offered here."""
        for position in range(len(self._relays)):
            self._offer_done_event(events_to_fire=events, choice_snapshot=choice_snapshot, tool_index=position)

    def present(self, message: Any) -> None:
        """Give the SDK's snapshot of the message the server's indexes and order, for the application to see."""
        self._snapshots = message.tool_calls or []
        if not self._relays:
            return
        for snapshot in self._snapshots:  # The SDK leaves `custom` a dict, and then reads its attributes.
            if snapshot.type == "custom" and type(getattr(snapshot, "custom", None)) is dict:
                snapshot.custom = Custom.construct(**snapshot.custom)
        relays = self._relays
        self.is_rearranged = bool(self._repeats) or any(call.index != each.position for call, each in relays.items())
        if self.is_rearranged and len(self._snapshots) == len(relays):
            for relay, snapshot in zip(relays.values(), self._snapshots, strict=True):
                snapshot.index = wire_index(relay)
            calls = in_order([call for call in self.merged.calls if call in relays])
            message.tool_calls = [self._snapshots[relays[call].position] for call in calls if call not in self._repeats]

    def withdraw(self, message: Any) -> None:
        """Undo `present`."""
        if self.is_rearranged:
            message.tool_calls = self._snapshots
            for position, snapshot in enumerate(self._snapshots):
                snapshot.index = position


def wire_index(relay: Relay) -> int:
    """The index that the application sees: the server's, if it sent one."""
    return relay.position if relay.call.index is None else relay.call.index

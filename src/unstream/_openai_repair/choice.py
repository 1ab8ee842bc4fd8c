"""One choice of a chat stream, translated for the SDK's accumulator and back."""

from __future__ import annotations

from typing import Any

from jiter import from_json
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall
from openai.types.chat.chat_completion_message_custom_tool_call import Custom

from .._merge.assembly import Assembly
from .._merge.hindsight import final_calls
from .._merge.record import Record, as_list, in_order
from .._merge.state import MergeState
from .._merge.tool_calls import ToolCall, ToolCalls
from .._plain import Json, dig, plain, view
from .._protocols.chat.choice import ChoiceState
from .._protocols.chat.rules import DELTA_RULES
from .told import Told

#: The delta fields that the SDK merges rightly. So it does any string, but not other lists and objects.
_SDK_MERGES = ("role", "content", "tool_calls", "function_call")


class ChoiceRepair:
    def __init__(self, log: MergeState, index: int, position: int) -> None:
        self.index = index
        self.position = position
        self.merged = ChoiceState(log)
        self.calls = ToolCalls(log)
        self._message = Record(log, DELTA_RULES)
        self.told: dict[ToolCall, Told] = {}
        #: The SDK's own snapshot of the choice, and its calls in the SDK's order.
        self.snapshot: Any = None
        self._sdk_calls: list[Any] = []
        self._replays: set[ToolCall] = set()
        self._has_role = self._rearranged = False
        #: Whether a usage report has marked the end of a stream that has no finish reason.
        self.stream_ended = False
        self._ours: set[str] = set()
        self._add_done: Any = None

    @property
    def finished(self) -> bool:
        return bool(self.merged.fields.get("finish_reason"))

    @property
    def in_order(self) -> bool:
        """Whether `present` had nothing to do."""
        return self.index == self.position and not (self._rearranged or self._ours)

    def translate(self, part: Any, settle: bool = False) -> tuple[Any, list[Told]]:
        """`part` as the SDK should see it, a copy if that differs, and the call of each of its fragments."""
        if part.finish_reason:
            self.merged.add({"finish_reason": part.finish_reason})
        delta = view(part.delta or {})
        changes = self._delta_changes(delta)
        calls, fragments = self._translate_calls(delta.get("tool_calls"), settle or bool(part.finish_reason))
        if fragments is not None:
            changes["tool_calls"] = [ChoiceDeltaToolCall.construct(**fragment) for fragment in fragments] or None
        if changes or part.delta is None or part.index != self.position:
            rebuilt = ChoiceDelta.construct(**changes) if part.delta is None else part.delta.model_copy(update=changes)
            part = part.model_copy(update={"index": self.position, "delta": rebuilt})
        return part, calls

    def _delta_changes(self, delta: Json) -> Json:
        changes: Json = {}
        if delta.get("role"):
            if self._has_role:
                changes["role"] = None
            self._has_role = True
        if type(content := delta.get("content")) is list:  # the SDK's content is a string
            changes["content"] = "".join(p if type(p) is str else dig(p, "text") or "" for p in plain(content))
        for key, value in delta.items():
            if value is not None and type(value) is not str and key not in _SDK_MERGES:
                self._message.add({key: value})
                self._ours.add(key)
                changes[key] = None
        return changes

    def _translate_calls(self, sent: Any, settle: bool) -> tuple[list[Told], list[Json] | None]:
        """The calls that the SDK hears of now, and their fragments unless it can take them as sent."""
        if not (sent or (settle and self.calls.calls)):
            return [], None
        touched: dict[ToolCall, Json] = {}
        fragments = [plain(fragment) for fragment in as_list(sent or []) if fragment is not None]
        for fragment in fragments:
            call = self.calls.place(fragment)
            touched[call] = touched.get(call, {}) | fragment
        # A fragment without id or name may turn out to belong to another call, so it waits.
        texts = {call: self._text_to_tell(call) for call in touched if call.id or call.name or call in self.told}
        if settle:
            texts = self._settle(texts)
        calls = [self.told.setdefault(call, Told(call, len(self.told))) for call in texts]
        one_each = len(calls) == len(fragments) and type(sent or []) is list and list(texts) == list(touched)
        # The SDK would leave None for the arguments of a call that opens and ends here without any.
        blank = settle and any(not (told.anything or texts[told.call]) for told in calls)
        if one_each and not blank and all(told.says_only_news(texts[told.call], touched[told.call]) for told in calls):
            for told in calls:
                told.accept(texts[told.call])
            return calls, None
        return calls, [told.news(texts[told.call], touched.get(told.call, {})) for told in calls]

    def _text_to_tell(self, call: ToolCall) -> str:
        """All the arguments so far, unless they restate themselves: a strict tool's parser would raise."""
        text = call.arguments.joined()
        if call in self.told and call.member == "function" and call.arguments.is_cumulative():
            try:
                from_json(text.encode(), partial_mode=True)
            except ValueError:
                return self.told[call].text
        return text

    def _settle(self, texts: dict[ToolCall, str]) -> dict[ToolCall, str]:
        """Add what the merger decides in hindsight."""
        assembly = Assembly()
        assembly.finished = self.merged.has_finished(self.stream_ended)
        settled = final_calls(self.calls, assembly)
        self._replays = self.told.keys() - settled.keys()
        texts = {call: text for call, text in texts.items() if call in settled}
        for call, entry in settled.items():
            text = dig(entry, "function", "arguments") or call.arguments.joined()
            told = self.told.get(call)
            if told and "function" in entry:
                function = self.snapshot.message.tool_calls[told.position].function
                if function.arguments != told.text or not text.startswith(told.text):
                    told.text = function.arguments = text
            if told is None or told.text != text or call in texts:
                texts[call] = text
        return texts

    def gate_done_events(self, sdk_state: Any) -> None:
        """The SDK takes any change of index for the end of a call. Only whole arguments, or the finish, are."""
        self._add_done = sdk_state._add_tool_done_event
        sdk_state._add_tool_done_event = self._offer_done

    def _offer_done(self, *, events_to_fire: list[Any], choice_snapshot: Any, tool_index: int) -> None:
        told = list(self.told.values())[tool_index]
        call = told.call
        if told.done or call in self._replays:
            return
        if not (self.finished or (call.name and call.arguments.closing_object() is not None)):
            return
        told.done = True
        if not self.finished and call.member == "function" and told.text == call.arguments.joined():
            choice_snapshot.message.tool_calls[tool_index].function.arguments = call.arguments.value(Assembly())
        before = len(events_to_fire)
        self._add_done(events_to_fire=events_to_fire, choice_snapshot=choice_snapshot, tool_index=tool_index)
        for event in events_to_fire[before:]:
            event.index = told.wire_index

    def offer_all_done(self, events: list[Any], snapshot: Any) -> None:
        for position in range(len(self.told)):
            self._offer_done(events_to_fire=events, choice_snapshot=snapshot, tool_index=position)

    def present(self, snapshot: Any) -> None:
        """Give the snapshot the server's indexes and order, for the application to see."""
        self.snapshot = snapshot
        message = self.snapshot.message
        self._sdk_calls = message.tool_calls or []
        for entry in self._sdk_calls:  # the SDK leaves this a dict, and then reads its attributes
            if entry.type == "custom" and type(getattr(entry, "custom", None)) is dict:
                entry.custom = Custom.construct(**entry.custom)
        if self.snapshot.index != self.index:
            self.snapshot.index = self.index
        if self._ours:
            values = {key: value for key, value in self._message.value(Assembly()).items() if key in self._ours}
            typed = type(message).construct(**values)
            for key in values:
                setattr(message, key, getattr(typed, key))
        self._rearranged = bool(self._replays) or any(t.call.index != t.position for t in self.told.values())
        if self._rearranged and len(self._sdk_calls) == len(self.told):
            for told, entry in zip(self.told.values(), self._sdk_calls, strict=True):
                entry.index = told.wire_index
            ordered = in_order([call for call in self.calls.calls if call in self.told])
            shown = (self.told[call].position for call in ordered if call not in self._replays)
            message.tool_calls = [self._sdk_calls[position] for position in shown]

    def withdraw(self) -> None:
        """Undo `present`."""
        if self.snapshot is None:
            return
        if self.index != self.position:
            self.snapshot.index = self.position
        if self._rearranged:
            self.snapshot.message.tool_calls = self._sdk_calls
            for position, entry in enumerate(self._sdk_calls):
                entry.index = position

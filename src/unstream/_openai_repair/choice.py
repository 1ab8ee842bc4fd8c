"""One choice of a chat stream, translated for the SDK's accumulator and back."""

from __future__ import annotations

from typing import Any

from openai.types.chat.chat_completion_chunk import ChoiceDelta

from .._merge.assembly import Assembly
from .._merge.record import Record
from .._merge.state import MergeState
from .._plain import Json, dig, plain, view
from .._protocols.chat.choice import ChoiceState
from .._protocols.chat.rules import DELTA_RULES
from .._repair.relay import Relay
from .calls import Calls

#: The delta fields that the SDK merges rightly. It does so with any string too, but not with other lists and objects.
_SDK_MERGES = ("role", "content", "tool_calls", "function_call")


class ChoiceRepair:
    """The server knows the choice by `index`, and the SDK by `position`, which is its place in order of arrival."""

    def __init__(self, state: MergeState, index: int, position: int, event_state: Any) -> None:
        self.index = index
        self.position = position
        self.calls = Calls(state, event_state)
        #: This merges only the finish reasons.
        self._ending = ChoiceState(state)
        #: The fields of the message that the SDK would merge wrongly, which are merged here in its place.
        self._other_fields = Record(state, DELTA_RULES)
        self._has_role = False
        self._snapshot: Any = None

    @property
    def is_untouched(self) -> bool:
        """Whether `present` had nothing to change."""
        return self.index == self.position and not (self.calls.is_rearranged or self._other_fields.fields)

    def translate(self, choice: Any, is_complete: bool | None) -> tuple[Any, list[tuple[Relay, str]]]:
        """A chunk's `choice` as the SDK should see it, and the call and the piece of each `delta` event.

        `is_complete` is `None` until the stream has ended, and then says whether a usage report closed it.
        """
        delta, assembly = view(choice.delta or {}), None
        deltas: list[tuple[Relay, str]] = []
        changes = self._delta_changes(delta)
        if choice.finish_reason:
            self._ending.add({"finish_reason": choice.finish_reason})
            self.calls.is_finished = True
        if choice.finish_reason or is_complete is not None:
            assembly = Assembly()
            assembly.finished = self._ending.has_finished(bool(is_complete))
        if delta.get("tool_calls") or assembly is not None:
            tool_calls, deltas = self.calls.translate(delta.get("tool_calls"), assembly)
            if tool_calls is not delta.get("tool_calls"):
                changes["tool_calls"] = tool_calls
        if changes or choice.delta is None or choice.index != self.position:
            copy = ChoiceDelta.construct(**changes) if choice.delta is None else choice.delta.model_copy(update=changes)
            choice = choice.model_copy(update={"index": self.position, "delta": copy})
        return choice, deltas

    def _delta_changes(self, delta: Json) -> Json:
        changes: Json = {}
        if delta.get("role"):
            if self._has_role:
                changes["role"] = None
            self._has_role = True
        if type(content := delta.get("content")) is list:  # The SDK's content is a string.
            changes["content"] = "".join(p if type(p) is str else dig(p, "text") or "" for p in plain(content))
        for key, value in delta.items():
            if value is not None and type(value) is not str and key not in _SDK_MERGES:
                self._other_fields.add({key: value})
                changes[key] = None
        return changes

    def present(self, snapshot: Any) -> None:
        """Give the SDK's snapshot of the choice the server's indexes and order, for the application to see."""
        self._snapshot, message = snapshot, snapshot.message
        if snapshot.index != self.index:
            snapshot.index = self.index
        if self._other_fields.fields:
            values = self._other_fields.value(Assembly())
            typed = type(message).construct(**values)
            for key in values:
                setattr(message, key, getattr(typed, key))
        self.calls.present(message)

    def withdraw(self) -> None:
        """Undo `present`, so that the SDK can take the next chunk."""
        if self._snapshot is not None:
            self._snapshot.index = self.position
            self.calls.withdraw(self._snapshot.message)

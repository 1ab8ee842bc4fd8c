"""The choices of a chat completion."""

from __future__ import annotations

from typing import Any

from ..._errors import UnstreamError
from ..._merge.assembly import Assembly
from ..._merge.record import Keyed, Record, Rules, as_list, filled
from ..._merge.state import MergeState
from ..._plain import Json, view
from ..accumulator import failure_in, mixed_protocols
from .rules import CHOICE_RULES, REASONING_FIELDS, WHOLE_MESSAGE_RULES

#: The fields of a delta that hold what the model says.
OUTPUT_FIELDS = ("content", "tool_calls", "function_call", "refusal", *REASONING_FIELDS)
_CUT_OFF = ("length", "model_length", "max_tokens", "content_filter")


class ChoiceState(Record):
    """One choice. Its deltas build the record under `delta`, which becomes its message."""

    def __init__(self, state: MergeState, rules: Rules = CHOICE_RULES) -> None:
        Record.__init__(self, state, rules)
        #: What whole messages have built. It counts only if no delta brings any output.
        self._whole: Record | None = None
        self._whole_at = 0
        #: The latest whole message's text, for as long as each has started with the one before it.
        self._whole_text: str | None = ""

    def add_without_delta(self, fields: Json) -> None:
        """Take a choice that has no delta. Some servers send a whole message instead, in one chunk or in pieces."""
        if fields.get("text") is not None and "delta" in self.fields:
            raise mixed_protocols("completions", "chat")
        if fields.get("message") and not _has_output(self.fields.get("delta")):
            message = view(fields["message"])
            text = message.get("content")
            if type(text) is str and text and self._whole_text is not None:
                self._whole_text = text if text.startswith(self._whole_text) else None
                if self._whole_text is not None:
                    self._whole = None
            if self._whole is None:
                self._whole, self._whole_at = Record(self.state, WHOLE_MESSAGE_RULES), self.state.position
            self._whole.merge(message)
        self.merge(fields)

    def has_output(self) -> bool:
        """Whether the model has said anything in this choice."""
        return _has_output(self.fields.get("delta")) or _has_output(self._whole)

    def has_finished(self, stream_is_complete: bool) -> bool:
        """Whether the model came to an end of its own, and was not cut off."""
        reason = self.fields.get("finish_reason")
        if reason == "stop" or reason == "tool_calls":
            return True
        return reason not in _CUT_OFF and failure_in(reason) is None if reason else stream_is_complete

    def entry(self, index: int, assembly: Assembly) -> Json:
        """The choice as the non-streamed response has it."""
        fields = self.as_dict(assembly, False)
        merged = fields.pop("delta", None)
        if self._whole is not None and not _has_output(self.fields.get("delta")):
            assembly.repair("a choice had a whole message and no delta; taken as the delta", self._whole_at)
            merged = (merged or {}) | self._whole.as_dict(assembly, False)
        message = {"role": "assistant", "content": None}
        if merged is not None:
            for key, value in merged.items():
                if filled(value):
                    message[key] = value
        entry = {"index": index, "message": message, "finish_reason": None}
        entry.update(fields)
        return entry


def _has_output(message: Record | None) -> bool:
    if message is None:
        return False
    return any([slot is not None and not slot.is_empty() for slot in map(message.fields.get, OUTPUT_FIELDS)])


class Choices(Keyed):
    """The `choices` of the chunks. One that has no index is choice 0."""

    def __init__(self, state: MergeState, make: Any = ChoiceState) -> None:
        Keyed.__init__(self, state, make, "choices")

    def add(self, fragment: Any) -> None:
        if type(fragment) is not list and not isinstance(fragment, (list, tuple)):
            raise UnstreamError(f"choices must be a list, got {type(fragment).__name__}")
        for entry in as_list(fragment):
            if entry is not None:
                fields = view(entry)
                choice: ChoiceState = self.at(fields.get("index"))
                if fields.get("delta") is None:
                    choice.add_without_delta(fields)
                else:
                    choice.merge(fields)

    def have_finish_reasons(self) -> bool:
        for choice in self.entries.values():
            if "finish_reason" not in choice.fields:
                return False
        return True

    def have_output(self) -> bool:
        return any([choice.has_output() for choice in self.entries.values()])

    def value(self, assembly: Assembly) -> Any:
        entries, stream_is_complete = [], assembly.finished
        for index in sorted(self.entries):
            choice: ChoiceState = self.entries[index]
            assembly.finished = choice.has_finished(stream_is_complete)
            entries.append(choice.entry(index, assembly))
        return entries

"""Lists of parts that have no usable index, in which a fragment continues the entry before it."""

from __future__ import annotations

from typing import Any

from .._plain import Json, plain, view
from . import rules as rule
from .assembly import Assembly
from .record import Record, Rules, Slot, as_list
from .state import MergeState
from .text import Text

#: The fields in which a part has its text.
_TEXT_KEYS = ("text", "summary", "thinking")


class Parts(Slot):
    """Neighbouring fragments of one type and index form one part, until a signature closes it."""

    def __init__(self, state: MergeState) -> None:
        self._state = state
        self._parts: list[Record] = []

    def add(self, fragment: Any) -> None:
        for entry in as_list(fragment):
            if not entry:
                continue
            fields = {"type": "text", "text": entry} if isinstance(entry, str) else view(entry)
            if not (self._parts and _continues(self._parts[-1].fields, fields)):
                self._state.count("parts")
                self._parts.append(Record(self._state, _PART_RULES))
            elif fields.get("signature"):
                fields = self._without_restated_text(fields)
            part = self._parts[-1]
            part.merge(fields)

    def _without_restated_text(self, fields: Json) -> Json:
        fields = dict(fields)
        for key in _TEXT_KEYS:
            text = self._parts[-1].fields.get(key)
            if fields.get(key) and isinstance(text, Text) and plain(fields[key]) == text.joined():
                self._state.note("a signature came with its whole text again; text kept once")
                del fields[key]
        return fields

    def is_empty(self) -> bool:
        return not self._parts

    def value(self, assembly: Assembly) -> Any:
        return [part.value(assembly) for part in self._parts]


def _continues(part: Json, fragment: Json) -> bool:
    if part.get("signature") or part.get("data") or fragment.get("data"):
        return False
    if part.get("id") and fragment.get("id") and part["id"] != fragment["id"]:
        return False
    if (fragment.get("type") and fragment["type"] != part.get("type")) or fragment.get("index") != part.get("index"):
        return False
    for key in _TEXT_KEYS:
        if key in part or fragment.get(key) is not None:
            return True
    return False


class Content(Text):
    """Text, until a fragment comes as a list. From then on it is a list of parts, with strings as text parts."""

    def __init__(self, state: MergeState) -> None:
        Text.__init__(self, state)
        self._parts: Parts | None = None

    def add(self, fragment: Any) -> None:
        if self._parts is not None:
            self._parts.add(fragment)
        elif type(fragment) is str or isinstance(fragment, (str, int, float)):
            Text.add(self, fragment)
        elif fragment:
            self._parts = Parts(self.state)
            self._parts.add(self.joined())
            self._parts.add(fragment)

    def is_empty(self) -> bool:
        return self._parts is None and Text.is_empty(self)

    def value(self, assembly: Assembly) -> Any:
        return Text.value(self, assembly) if self._parts is None else self._parts.value(assembly)


_PART_RULES: Rules = {
    **dict.fromkeys(_TEXT_KEYS, rule.into(Content)),
    "type": rule.first,
    "signature": rule.first,
    "*": rule.last,
}

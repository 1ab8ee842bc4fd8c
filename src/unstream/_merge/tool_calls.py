"""Tool calls in the form of chat completions: which call a fragment belongs to, and what the call ends up as."""

from __future__ import annotations

from typing import Any

from .._plain import Json, view
from . import rules as rule
from .arguments import Arguments, parse_object
from .assembly import Assembly
from .record import Record, Rules, Slot, as_id, as_index, as_list, filled, in_order, indexed
from .state import MergeState
from .text import Text, as_text

#: The rules for a fragment's other fields. `ToolCall` itself holds those that are dropped here.
OTHER_FIELD_RULES: Rules = {
    **dict.fromkeys(("index", "id", "type", "obfuscation"), rule.drop),
    "function": rule.nested({"name": rule.drop, "arguments": rule.drop, "*": rule.last}),
    "custom": rule.nested({"name": rule.drop, "input": rule.drop, "*": rule.last}),
    "*": rule.last,
}
_NO_FIELDS: Json = {}


class ToolCall(Slot):
    """One call. As a slot of its own it is the legacy `function_call`, which is just `{name, arguments}`."""

    def __init__(self, state: MergeState, index: int | None = None) -> None:
        self.state = state
        self.index = index
        self.id: Any = None
        self.type: Any = None
        #: The key under which the name and the arguments came: `function`, `custom`, or `None` until they do.
        self.member: str | None = None
        self.arguments = Arguments(state)
        self.other_fields: Record | None = None
        self._name_pieces: list[str] = []
        self._name_length = 0

    @property
    def name(self) -> str:
        if len(self._name_pieces) > 1:
            self._name_pieces = ["".join(self._name_pieces)]
        return self._name_pieces[0] if self._name_pieces else ""

    def has_name(self) -> bool:
        return self._name_length > 0

    def is_named(self, name: Any) -> bool:
        """Compares the lengths first, so that a name which comes in many pieces is not joined for each."""
        return type(name) is str and len(name) == self._name_length and name == self.name

    def add(self, fragment: Any) -> None:
        function = view(fragment)
        self.extend(function.get("name"), function.get("arguments"))

    def extend(self, name: Any, arguments: Any) -> None:
        if name is not None:
            self.extend_name(name)
        if arguments is not None:
            self.arguments.add(arguments)
        if self.arguments.positions is not None and not arguments:  # A call's header is on its timeline too.
            self.arguments.positions.append(self.state.position)

    def extend_name(self, piece: Any) -> None:
        if not piece:
            return
        if self.is_named(piece):
            self.state.note("a call's name was repeated; kept once")
        else:
            self._name_pieces.append(piece if type(piece) is str else as_text(piece, self.state))
            self._name_length += len(self._name_pieces[-1])

    def is_empty(self) -> bool:
        return not self.has_name() and self.arguments.is_empty()

    def value(self, assembly: Assembly) -> Any:
        """The `function` or `custom` member."""
        if self.member == "custom":
            return {"name": self.name, "input": Text.value(self.arguments, assembly)}
        return {"name": self.name, "arguments": self.arguments.value(assembly)}

    def entry(self, assembly: Assembly) -> Json:
        """The whole call, as the non-streamed response has it."""
        member = self.member or ("function" if self.type is None or self.type == "function" else None)
        if not self.type:
            assembly.repair(f"a call had no type; taken as {member}", self.arguments.opened)
        entry = {} if self.id is None else {"id": self.id}
        entry["type"] = self.type or member
        if member:
            entry[member] = self.value(assembly)
        if self.other_fields is not None:
            for key, value in self.other_fields.as_dict(assembly, True).items():
                if key == member:
                    entry[key].update(value if type(value) is dict else ())
                elif filled(value) or key == self.type:
                    entry[key] = value
        return entry


class ToolCalls(Slot):
    """The calls of one message."""

    def __init__(self, state: MergeState, rules: Rules = OTHER_FIELD_RULES) -> None:
        self._state = state
        self._rules = rules
        #: The calls in order of arrival.
        self.calls: list[ToolCall] = []
        #: The call that had the last fragment.
        self.latest: ToolCall | None = None
        #: For each call, the one that had the last fragment before it opened.
        self.previous: dict[ToolCall | None, ToolCall | None] = {}
        #: The call that had the last fragment with each index.
        self._by_index: dict[int | None, ToolCall] = {}
        #: The same for each `id`, and for each `(id, index)`.
        self._by_id: dict[Any, ToolCall] = {}

    def add(self, fragment: Any) -> None:
        for entry in as_list(fragment) if fragment else ():
            if entry is not None:
                self.place(view(entry))

    def seed(self, value: Any) -> None:
        for index, entry in indexed(value):
            self.place({**entry, "index": index})

    def place(self, fragment: Json) -> ToolCall:
        """Merge one fragment into its call, and return that call."""
        index = call_id = call_type = name = arguments = None
        member, has_other_fields = "function", False
        for key, value in fragment.items():
            if value is None:
                continue
            if key == "index":
                index = as_index(value)
            elif key == "function":
                for inner_key, inner in view(value or _NO_FIELDS).items():
                    if inner is None:
                        continue
                    if inner_key == "arguments":
                        arguments = inner
                    elif inner_key == "name":
                        name = inner
                    else:
                        has_other_fields = True
            elif key == "id":
                call_id = as_id(value)
            elif key == "type":
                call_type = as_id(value)
            else:
                has_other_fields = True
        if has_other_fields and not (name or arguments):
            custom = view(fragment.get("custom") or _NO_FIELDS)
            if custom.get("name") or custom.get("input"):
                member, name, arguments = "custom", custom.get("name"), custom.get("input")

        holder = self._by_index.get(index)
        call = self._candidate(index, call_id, name, holder)
        if call is None or (name and call.has_name() and self._starts_another(call, call_id, name, arguments)):
            self._state.count("tool calls")
            call = ToolCall(self._state, index)
            self.calls.append(call)
            self.previous[call] = self.latest
        self.latest = call
        if call is not holder and index is not None:
            self._by_index[index] = call
        if call_id is not None:
            self._identify(call, call_id, index)
        if call_type is not None and call.type is None:
            call.type = call_type or None
        if call.member is None and (name or arguments):
            call.member = member
        call.extend(name, arguments)
        if has_other_fields:
            if call.other_fields is None:
                call.other_fields = Record(self._state, self._rules)
            call.other_fields.merge(fragment)
        return call

    def _identify(self, call: ToolCall, call_id: Any, index: int | None) -> None:
        if call_id:
            self._by_id[call_id] = self._by_id[call_id, index] = call
        if not call.id:
            call.id = call_id
        elif call_id and call.id != call_id:
            self._state.note("a call's id changed between fragments; kept the first")

    def _candidate(self, index: int | None, call_id: Any, name: Any, holder: ToolCall | None) -> ToolCall | None:
        """The call that a fragment continues, unless it starts another. `holder` is the call that has its index."""
        if index is None:
            self._state.note("a tool-call fragment had no index; placed by its id and name")
            if call_id in self._by_id:
                return self._by_id[call_id]
            previous = self.previous.get(self.latest)
            if not (call_id or name) and previous is not None and previous.arguments.closing_object() is None:
                self._state.note("a fragment fitted two open calls; given to the one touched last")
            return self.latest
        call = self._by_id.get((call_id, index), holder) if call_id else holder
        if call is None and not name and call_id in self._by_id:
            self._state.note("a call's index changed between fragments; followed its id")
            return self._by_id[call_id]
        return call

    def _starts_another(self, call: ToolCall, call_id: Any, name: Any, arguments: Any) -> bool:
        """Whether a named fragment opens a new call in the place of the named `call`."""
        if call_id and call.id and call_id != call.id:
            another = True
        else:
            text = "" if arguments is None else as_text(arguments, self._state).strip()
            if call.is_named(name):
                whole = parse_object(text) if text.startswith("{") and text.endswith("}") else None
                another = bool(whole) and call.arguments.closing_object() not in (None, {}, whole)
            else:
                # A bare `{}` may be a placeholder that the rest of a split name follows.
                before = call.arguments.closing_object()
                another = bool(before) or (before is not None and bool(call_id or text.startswith("{")))
        if another and call.index is not None:
            self._state.note("a new call reused the index of another; kept apart")
        return another

    def is_empty(self) -> bool:
        return not self.calls

    def value(self, assembly: Assembly) -> Any:
        return [call.entry(assembly) for call in in_order(self.calls)]

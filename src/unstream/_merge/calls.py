"""Tool calls: which call a fragment belongs to, and the list that they end up as."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from .._plain import Json, plain, view
from .arguments import Arguments, parse_object
from .log import Log
from .record import Path, Record, Rules, Slot, as_list, drop, filled, indexed, label
from .rules import last, nested
from .text import as_text

#: Rules for what a fragment holds besides the identity and the arguments, which `Call` takes itself.
CALL = Rules({
    **dict.fromkeys(("index", "id", "type", "obfuscation"), drop),
    "function": nested(Rules({"name": drop, "arguments": drop, "*": last})),
    "custom": nested(Rules({"name": drop, "input": drop, "*": last})),
    "*": last,
})  # fmt: skip

#: A fragment with no other fields leaves nothing for those rules.
USUAL_IN_FRAGMENT = frozenset({"index", "id", "type", "function"})
USUAL_IN_FUNCTION = frozenset({"name", "arguments"})
_NOTHING: Json = {}
_INDEX = attrgetter("index")


class Call(Slot):
    """One call. `body` names the member that holds its name and text: `function`, `custom` or none yet."""

    __slots__ = ("arguments", "before", "body", "id", "index", "name", "rest", "type")

    def __init__(self, log: Log, index: int | None = None, before: Call | None = None) -> None:
        self.index = index
        self.before = before
        self.id: Any = None
        self.type: Any = None
        self.name = ""
        self.body: str | None = None
        self.arguments = Arguments(log)
        self.rest: Record | None = None

    def add(self, value: Any) -> None:
        """Merge a `{name, arguments}` fragment."""
        function = view(value)
        self.extend(function.get("name"), function.get("arguments"))

    def extend(self, name: Any, arguments: Any) -> None:
        log = self.arguments.log
        if name:
            if name == self.name:
                log.note("a call's name was repeated; kept once")
            else:
                self.name += name if type(name) is str else as_text(name, log)
        self.arguments.add("" if arguments is None else arguments)

    def value(self, finished: bool = False) -> Json:
        """The `{name, arguments}` member."""
        if self.body == "custom":
            return {"name": self.name, "input": self.arguments.value()}
        return {"name": self.name, "arguments": self.arguments.repaired(finished)}

    def entry(self, finished: bool) -> Json:
        """The whole call, in the non-streamed shape."""
        body = self.body or ("function" if self.type in (None, "function") else None)
        if not self.type:
            self.arguments.log.repairs.add(f"a call had no type; taken as {body}", self.arguments.opened)
        entry = {} if self.id is None else {"id": self.id}
        entry["type"] = self.type or body
        if body:
            entry[body] = self.value(finished)
        if self.rest is not None:
            for key, value in self.rest.value().items():
                if key == body and type(value) is dict:
                    entry[key].update(value)
                elif filled(value) or key == self.type:
                    entry[key] = value
        return entry

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        yield path, self.arguments


class Calls(Slot):
    """The calls of one message. An index is a label: it is never used as a position."""

    __slots__ = ("_by_id", "_log", "_rules", "arrived", "holders", "touched")

    def __init__(self, log: Log, rules: Rules = CALL) -> None:
        self._log = log
        self._rules = rules
        self.arrived: list[Call] = []
        #: The call that now holds each index.
        self.holders: dict[int | None, Call] = {}
        #: The newest call under each `id`, and under each `(id, index)`.
        self._by_id: dict[Any, Call] = {}
        self.touched: Call | None = None

    def add(self, value: Any) -> None:
        for fragment in as_list(value):
            if fragment is not None:
                self.place(view(fragment))

    def seed(self, value: Any) -> None:
        for index, entry in indexed(value):
            self.place({**entry, "index": index})

    def place(self, fragment: Json) -> Call:
        """Merge one fragment into its call, and return that call."""
        body, member = "function", view(fragment.get("function") or _NOTHING)
        name, arguments = member.get("name"), member.get("arguments")
        if not (name or arguments) and (custom := view(fragment.get("custom") or _NOTHING)):
            if custom.get("name") or custom.get("input"):
                body, member, name, arguments = "custom", custom, custom.get("name"), custom.get("input")
        index, call_id = fragment.get("index"), plain(fragment.get("id"))
        if index is not None:
            index = label(index)

        call = self._candidate(index, call_id, name)
        if call is None or (name and call.name and self._starts_another(call, call_id, name, arguments)):
            self._log.count("tool calls")
            call = Call(self._log, index, self.touched)
            self.arrived.append(call)
        self.touched = call
        if index is not None:
            self.holders[index] = call
        if call_id:
            self._by_id[call_id] = self._by_id[call_id, index] = call
            if call.id and call.id != call_id:
                self._log.note("a call's id changed between fragments; kept the first")
        if not call.id and call_id is not None:
            call.id = call_id
        call.type = call.type or plain(fragment.get("type")) or None
        if name or arguments:
            call.body = call.body or body
        call.extend(name, arguments)
        if not (USUAL_IN_FRAGMENT.issuperset(fragment) and USUAL_IN_FUNCTION.issuperset(member)):
            call.rest = call.rest or self._rules.record(self._log)
            call.rest.add(fragment)
        return call

    def _candidate(self, index: int | None, call_id: Any, name: Any) -> Call | None:
        if index is None:
            self._log.note("a tool-call fragment had no index; placed by its id and name")
            if call := self._by_id.get(call_id):
                return call
            if not (call_id or name) and self.touched and self.touched.before:
                if self.touched.before.arguments.closed() is None:
                    self._log.note("a fragment fitted two open calls; given to the one touched last")
            return self.touched
        call = self._by_id.get((call_id, index)) or self.holders.get(index)
        if call is None and not name and (call := self._by_id.get(call_id)):
            self._log.note("a call's index changed between fragments; followed its id")
        return call

    def _starts_another(self, call: Call, call_id: Any, name: Any, arguments: Any) -> bool:
        """Whether a named fragment opens a new call in the place of the named `call`."""
        if call_id and call.id and call_id != call.id:
            another = True
        else:
            text = "" if arguments is None else as_text(arguments, self._log).strip()
            if name != call.name and (call_id or text.startswith("{")):
                another = call.arguments.closed() is not None
            else:
                whole = parse_object(text) if text.startswith("{") and text.endswith("}") else None
                another = bool(whole) and call.arguments.closed() not in (None, {}, whole)
        if another and call.index is not None:
            self._log.note("a new call reused the index of another; kept apart")
        return another

    def ordered(self) -> list[Call]:
        """By index when every call has its own, otherwise by arrival."""
        return in_order(self.arrived)

    def value(self) -> list[Json]:
        return [call.entry(finished=True) for call in self.ordered()]

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        for position, call in enumerate(self.ordered()):
            yield from call.walk((*path, position))


def in_order(calls: list[Call]) -> list[Call]:
    indexes = set(map(_INDEX, calls))
    return calls if len(indexes) < len(calls) or None in indexes else sorted(calls, key=_INDEX)

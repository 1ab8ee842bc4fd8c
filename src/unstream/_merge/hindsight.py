"""What can be decided about chat tool calls only in hindsight: drifting indexes, and calls that were sent twice."""

from __future__ import annotations

from typing import Any

from .._plain import Json
from .assembly import Assembly
from .record import Record, in_order
from .rules import ALL_LAST
from .tool_calls import ToolCall, ToolCalls


class RepairedToolCalls(ToolCalls):
    """Tool calls whose value has these repairs."""

    def value(self, assembly: Assembly) -> Any:
        return list(final_calls(self, assembly).values())


def final_calls(tool_calls: ToolCalls, assembly: Assembly) -> dict[ToolCall, Json]:
    """The calls that the result has, in order, each with its entry. `tool_calls` stays as it is."""
    rejoined = _rejoin_strays(tool_calls, assembly)
    entries, seen = {}, set()
    for call in in_order(list(rejoined)):
        whole = rejoined[call]
        entry = whole.entry(assembly)
        if call.id and call.member == "function":
            identity = (call.id, call.name, entry["function"]["arguments"])
            if identity in seen:
                assembly.repair("a whole call was sent again at another index; kept once", call.arguments.opened)
                continue
            seen.add(identity)
        entries[call] = entry
    return entries


def _rejoin_strays(tool_calls: ToolCalls, assembly: Assembly) -> dict[ToolCall, ToolCall]:
    """A stray is a call that never got an id or a name. It belongs to the unfinished call before it.

    Returns the calls that remain. Each maps to itself, or to a copy of itself that has its strays too.
    """
    rejoined: dict[ToolCall, ToolCall] = {}
    owners: dict[ToolCall | None, ToolCall] = {}
    for call in tool_calls.calls:
        opened = call.arguments.opened
        if not (call.id or call.has_name()):
            owner, has_text = owners.get(tool_calls.previous[call]), not call.arguments.is_empty()
            if owner is not None and not (has_text and rejoined[owner].arguments.closing_object() is not None):
                if has_text or call.other_fields is not None:
                    assembly.repair("a call's index drifted; its fragments were rejoined", opened)
                    if rejoined[owner] is owner:
                        rejoined[owner] = _copy(owner, assembly)
                    _absorb(rejoined[owner], call, assembly)
                owners[call] = owner
                continue
            if not has_text and call.other_fields is None:
                continue
            assembly.repair("a call has neither id nor name; kept as sent", opened)
        elif not call.has_name():
            assembly.repair("a call has no name; kept as sent", opened)
        rejoined[call] = owners[call] = call
    return rejoined


def _copy(call: ToolCall, assembly: Assembly) -> ToolCall:
    copy = ToolCall(call.state, call.index)
    copy.id, copy.type, copy.member, copy.arguments.opened = call.id, call.type, call.member, call.arguments.opened
    copy.extend_name(call.name)
    _absorb(copy, call, assembly)
    return copy


def _absorb(owner: ToolCall, call: ToolCall, assembly: Assembly) -> None:
    if not call.arguments.is_empty():
        owner.arguments.pieces.append(call.arguments.joined())
    if owner.arguments.positions is not None:
        owner.arguments.positions.extend(call.arguments.positions)
    if call.other_fields is not None:
        if owner.other_fields is None:
            owner.other_fields = Record(owner.state, ALL_LAST)
        owner.other_fields.merge(call.other_fields.as_dict(assembly, True))

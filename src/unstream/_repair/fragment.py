"""One entry of a delta's `tool_calls`, taken apart."""

from __future__ import annotations

from typing import Any

from .._merge.record import as_id, filled
from .._merge.state import MergeState
from .._merge.text import as_text
from .._plain import Json, is_object, plain, view

#: The members of a fragment that hold a name, each with the key under which it holds the arguments.
ARGUMENTS_KEYS = {"function": "arguments", "custom": "input"}
_HEADER_KEYS = ("index", "id", "type")


class Fragment:
    """Reading a fragment raises if it is malformed, so that the merger is never left with half of one."""

    def __init__(self, source: Any, state: MergeState) -> None:
        #: The object that the server sent, and its fields.
        self.source = source
        self.fields = fields = view(source)
        body = view(fields.get("function") or {})
        name, piece = body.get("name"), body.get("arguments")
        if not (name or piece) and fields.get("custom"):
            body = view(fields["custom"])
            name, piece = body.get("name"), body.get("input") or piece
        self.type = as_id(fields.get("type"))
        self.name = as_id(name)
        #: The text that it adds to the arguments.
        self.piece: str = "" if piece is None or piece == [] else piece if type(piece) is str else as_text(piece, state)
        self.other_fields = other_fields(fields)
        #: Its place among the fragments of its choice, and the length of its call's arguments up to the end of `piece`.
        self.number = self.end = 0


def other_fields(fields: Json) -> Json:
    """A copy of all that a fragment or a whole call has besides its index, id, type, name and arguments."""
    others = {}
    for key, value in fields.items():
        if value is None or key in _HEADER_KEYS:
            continue
        if key in ARGUMENTS_KEYS and is_object(value):
            taken = ("name", ARGUMENTS_KEYS[key])
            value = {name: field for name, field in view(value).items() if name not in taken}
        copy = plain(value)
        if filled(copy):
            others[key] = copy
    return others


def arguments_of(entry: Json) -> str:
    """The arguments of a whole call, as the merger gives it."""
    for member, key in ARGUMENTS_KEYS.items():
        if type(entry.get(member)) is dict and key in entry[member]:
            return str(entry[member][key])
    return ""

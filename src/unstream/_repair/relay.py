"""What an accumulator has of one tool call. It concatenates all that it gets, so it must get each thing once."""

from __future__ import annotations

from typing import Any

from .._merge.text import Text
from .._merge.tool_calls import ToolCall
from .._plain import Json, is_object, view
from .chunks import is_null, required_strings
from .fragment import ARGUMENTS_KEYS, Fragment


class Relay:
    """Passes one of the merger's calls on to an accumulator, in which it has the index `position`."""

    def __init__(self, call: ToolCall, position: int, made_up_id: str | None = None) -> None:
        self.call = call
        self.position = position
        self._made_up_id = made_up_id
        #: Whether the accumulator has had a fragment. The next four fields are what it has had.
        self.is_open = False
        self.id: Any = None
        self._type: Any = None
        self.name = ""
        self.arguments = Text(call.state)

    @property
    def type(self) -> Any:
        return self.call.type or self.call.member or "function"

    def lacks_header(self) -> bool:
        """Whether the accumulator has yet to get the call's opening, or some of its name."""
        return not (self.is_open and self.call.is_named(self.name))

    def write(self, piece: str, other_fields: Json) -> Json:
        """The next fragment. It adds `piece` to the arguments, and has what is new of the id, the type and the name."""
        call, member = self.call, self.call.member or self.type
        written = {"index": self.position, **other_fields}
        if not self.id and (call_id := self._made_up_id or call.id):
            written["id"] = self.id = call_id
        if self._type != self.type:
            written["type"] = self._type = self.type
        if member in ARGUMENTS_KEYS:
            body = written[member] = {**written[member]} if type(written.get(member)) is dict else {}
            if self.lacks_header():
                body["name"], self.name = call.name[len(self.name) :], call.name
            body[ARGUMENTS_KEYS[member]] = piece
        self.is_open = True
        self.arguments.append(piece)
        return written

    def is_same(self, written: Json, fragment: Fragment) -> bool:
        """Whether an accumulator can take `fragment` as the server sent it, in place of what was `written` for it."""
        fields, member = fragment.fields, self.call.member or self.type
        if type(fields.get("index")) is not int or fields["index"] != self.position:
            return False
        if fields.get("id") != written.get("id") or fragment.type not in (self.type, written.get("type")):
            return False
        if is_null(fragment.source, "type"):  # The openai SDK's helpers would let that erase the type.
            return False
        if member not in ARGUMENTS_KEYS:
            return True
        # litellm takes any fragment that has `custom` for a custom call, even where that is empty.
        if not is_object(fields.get(member)) or (member == "function" and fields.get("custom") == {}):
            return False
        body, key = view(fields[member]), ARGUMENTS_KEYS[member]
        name = body.get("name")
        if name == "" and "name" not in written[member] and "name" in required_strings(fields[member]):
            name = None
        piece = "" if body.get(key) is None else body[key]
        return bool(name == written[member].get("name") and piece == written[member][key])

    def overwrite(self, arguments: str) -> None:
        """Record that the accumulator's arguments were set to these, which only a patched one allows."""
        self.arguments = Text(self.call.state)
        self.arguments.append(arguments)

    def rest_of(self, arguments: str) -> str | None:
        """What the accumulator lacks of these arguments, or `None` if it has something that is not in them."""
        relayed = self.arguments.joined()
        if not arguments.startswith(relayed):
            # The merger drops the white space around arguments that were resent. It does no harm in JSON.
            arguments, relayed = arguments.lstrip(), relayed.strip()
        return arguments[len(relayed) :] if arguments.startswith(relayed) else None

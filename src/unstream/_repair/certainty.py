"""How much of a call's arguments is certain to be the start of what the merger will make of them."""

from __future__ import annotations

import re

from .._merge.arguments import Arguments
from .._merge.tool_calls import ToolCall
from .._plain import HALF_CHARACTER, Json

_AFTER_CLOSING_BRACE = re.compile(r"(?<=\})")


class Certainty:
    """Follows the pieces of one call's arguments. They are certain unless one of the merger's repairs may apply:

    - `{}` may be a placeholder.
    - What follows a whole object may be that object again.
    - Pieces that each start with the one before may be cumulative. The first is certain either way.
    - Half of a surrogate pair will be joined with the other half.
    """

    def __init__(self, call: ToolCall) -> None:
        self._call = call
        #: The length of the arguments so far, and of their start that is certain.
        self.length = self.certain_length = 0
        #: The object with which the arguments start, once it is whole.
        self.first_object: Json | None = None
        #: Whether only the end of the choice can tell what the rest is.
        self.is_in_doubt = False
        self._may_be_cumulative = True
        #: The text up to the end of the first object. It is fed brace by brace, as that end may lie within a piece.
        self._start = Arguments(call.state)

    def add(self, piece: str) -> None:
        """Take the piece that the merger has just added to the call."""
        is_first = self.length == 0
        self.length += len(piece)
        if self.is_in_doubt or not piece:
            return
        if self._call.member == "custom":  # Its input is free text, which is never repaired.
            self._may_be_cumulative = False
        elif "}" in piece or self.first_object is not None:
            self._find_first_object(piece)
        else:
            self._start.append(piece)
        if not piece.isascii() and HALF_CHARACTER.search(piece):
            self.is_in_doubt = True
        if self._may_be_cumulative and not is_first:
            self._may_be_cumulative = self._call.arguments.is_cumulative()
        if not (self.is_in_doubt or self.first_object == {} or (self._may_be_cumulative and not is_first)):
            self.certain_length = self.length

    def add_if_usual(self, piece: str) -> bool:
        """Take a piece from the middle of the first object, which is certain. Returns `False` for any other."""
        if self._may_be_cumulative or self.is_in_doubt or self.first_object is not None or "}" in piece:
            return False
        if not piece.isascii() and HALF_CHARACTER.search(piece):
            return False
        self._start.append(piece)
        self.certain_length = self.length = self.length + len(piece)
        return True

    def trust(self) -> None:
        """Take all that has come as certain."""
        self.certain_length = self.length

    def _find_first_object(self, piece: str) -> None:
        for text in (piece,) if "}" not in piece[:-1] else _AFTER_CLOSING_BRACE.split(piece):
            if self.first_object is None:
                self._start.append(text)
                self.first_object = self._start.closing_object() if text.endswith("}") else None
            elif text.strip():
                self.is_in_doubt = True
                return

"""Strings that arrive in pieces."""

from __future__ import annotations

import binascii
import json
from typing import Any

from .._plain import plain
from .log import Log
from .record import Slot


class Text(Slot):
    """Concatenates. A piece costs one list append; the log has them joined into blocks now and then."""

    __slots__ = ("blocks", "log", "opened", "pieces")

    def __init__(self, log: Log) -> None:
        self.log = log
        self.opened = log.position
        self.pieces = log.register(self)
        self.blocks: list[str] = []

    def add(self, value: Any) -> None:
        if type(value) is str:
            self.pieces.append(value)
        elif value != [] and value != {}:
            self.pieces.append(as_text(value, self.log))

    def compact(self) -> None:
        self.blocks.append("".join(self.pieces))
        self.pieces.clear()

    def joined(self) -> str:
        """Exactly what was sent."""
        if self.pieces:
            self.compact()
        if len(self.blocks) != 1:
            self.blocks = ["".join(self.blocks)]
        return self.blocks[0]

    def value(self) -> Any:
        return self.mended(self.joined())

    def mended(self, text: str) -> str:
        """`text` with the halves of each split surrogate pair made one character."""
        if text.isascii():
            return text
        whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        if len(whole) == len(text):
            return text
        self.log.repairs.add("a character was split between fragments; rejoined", self.opened)
        return whole


def as_text(value: Any, log: Log) -> str:
    value = plain(value)
    if isinstance(value, str):
        return value
    log.note("a JSON value came where text belongs; serialised")
    return json.dumps(value, ensure_ascii=False)


class Base64(Text):
    """Base64 pieces. Padding in the middle means that each was encoded alone, so the bytes are joined."""

    __slots__ = ()

    def value(self) -> str:
        text = self.joined()
        if text.find("=", 0, -2) < 0:
            return text
        try:
            data = b"".join(binascii.a2b_base64(f"{piece}==") for piece in text.split("=") if piece)
        except ValueError:
            self.log.repairs.add("audio data is not base64; left as sent", self.opened)
            return text
        return binascii.b2a_base64(data, newline=False).decode()


class TextOrLabel(Text):
    """A string field that no rule knows: text, unless every piece is the same."""

    __slots__ = ("_only", "_repeats")

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._only: str | None = None
        self._repeats = 0

    def add(self, value: Any) -> None:
        if not value:
            return
        if self._repeats == 0:
            self._only = value
        elif value != self._only:
            self._only = None
        self._repeats += 1
        super().add(value)

    def value(self) -> Any:
        if self._repeats > 1 and isinstance(self._only, str):
            self.log.repairs.add("an unknown field had one value on every delta; kept once", self.opened)
            return self._only
        return super().value()

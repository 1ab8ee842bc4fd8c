"""Strings that arrive in pieces."""

from __future__ import annotations

import binascii
import json
from array import array
from typing import Any

from .._plain import plain
from .assembly import Assembly
from .record import Slot
from .state import MergeState

#: So many pieces are joined into one segment, which keeps a text's memory close to its length.
_PIECES_PER_SEGMENT = 512


class Text(Slot):
    """Concatenates its fragments. Each costs one list append."""

    def __init__(self, state: MergeState) -> None:
        self.state = state
        #: The chunk in which the text began.
        self.opened = state.position
        #: The chunks that fed the text, if the state keeps a timeline.
        self.positions: Any = array("I") if state.keeps_timeline else None
        self.segments: list[str] = []
        self.pieces: list[str] = []

    def add(self, fragment: Any) -> None:
        if type(fragment) is str:
            self.append(fragment)
        elif fragment != [] and fragment != {}:
            self.append(as_text(fragment, self.state))

    def append(self, piece: str) -> None:
        if piece:
            self.pieces.append(piece)
            if len(self.pieces) >= _PIECES_PER_SEGMENT:
                self.compact()
            if self.positions is not None:
                self.positions.append(self.state.position)

    def compact(self) -> None:
        self.segments.append("".join(self.pieces))
        self.pieces = []

    def is_empty(self) -> bool:
        return not (self.pieces or self.segments)

    def joined(self) -> str:
        """Exactly what was sent."""
        if self.pieces:
            self.compact()
        if len(self.segments) > 1:
            self.segments = ["".join(self.segments)]
        return self.segments[0] if self.segments else ""

    def value(self, assembly: Assembly) -> Any:
        return assembly.label(self.mended(self.joined(), assembly), self.positions)

    def mended(self, text: str, assembly: Assembly) -> str:
        """`text` with the two halves of each split surrogate pair made one character."""
        if text.isascii():
            return text
        whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        if len(whole) == len(text):
            return text
        assembly.repair("a character was split between fragments; rejoined", self.opened)
        return whole


def as_text(fragment: Any, state: MergeState) -> str:
    value = plain(fragment)
    if isinstance(value, str):
        return str(value)
    state.note("a JSON value came where text belongs; serialised")
    return json.dumps(value, ensure_ascii=False)


class SnapshotText(Text):
    """Text that is streamed between two snapshots of it, either of which may be blank."""

    def __init__(self, state: MergeState) -> None:
        Text.__init__(self, state)
        #: What the latest snapshot held. The pieces are those that came after it.
        self._start = ""

    def seed(self, value: Any) -> None:
        if isinstance(value, str):
            self._start = value

    def close(self, whole: Any) -> None:
        """Take the provider's word for the whole text, unless that would erase it."""
        if isinstance(whole, str) and whole and not (whole == "{}" and (self._start or not self.is_empty())):
            self._start, self.pieces, self.segments = whole, [], []

    def value(self, assembly: Assembly) -> Any:
        start, text = self._start, self.mended(self.joined(), assembly)
        # Some servers put the whole text in the opening snapshot, and then stream it too.
        if start and text and (start == "{}" or text.startswith(start) or start.startswith(text)):
            assembly.repair("deltas restated the text of their snapshot; kept once", self.opened)
            start = ""
        return assembly.label(start + text, self.positions)


class Base64(Text):
    """Bytes, in base64. A piece that ends in padding was encoded by itself, so its text cannot simply be joined."""

    def __init__(self, state: MergeState) -> None:
        Text.__init__(self, state)
        self._is_padded = self._has_inner_padding = False

    def append(self, piece: str) -> None:
        if piece:
            self._has_inner_padding = self._has_inner_padding or (self._is_padded and piece[0] != "=")
            self._is_padded = piece[-1] == "="
            Text.append(self, piece)

    def value(self, assembly: Assembly) -> Any:
        text = self.joined()
        if self._has_inner_padding:
            try:
                data = b"".join([binascii.a2b_base64(f"{piece}==") for piece in text.split("=") if piece])
                text = binascii.b2a_base64(data, newline=False).decode()
            except ValueError:
                assembly.repair("binary data is not base64; left as sent", self.opened)
        return assembly.label(text, self.positions)


class TextOrLabel(Text):
    """A string field that no rule knows. It is text, unless every piece is the same, as with a speaker's name."""

    def __init__(self, state: MergeState) -> None:
        Text.__init__(self, state)
        self._only: str | None = None
        self._count = 0

    def append(self, piece: str) -> None:
        if piece:
            if self._count == 0:
                self._only = piece
            elif piece != self._only:
                self._only = None
            self._count += 1
            Text.append(self, piece)

    def value(self, assembly: Assembly) -> Any:
        if self._count > 1 and self._only is not None:
            assembly.repair("an unknown field had one value on every delta; kept once", self.opened)
            return assembly.label(self._only, self.positions)
        return Text.value(self, assembly)

"""A tool call's arguments: concatenated, and repaired only where they cannot be right as sent."""

from __future__ import annotations

import json
import re
from typing import Any

from .._plain import Json
from .log import Log
from .text import Text, as_text

_STRUCTURE = re.compile(r'\\.?|["{}]', re.DOTALL)
_SEAM = re.compile(r"\}\s*\{")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def parse_object(text: str) -> Json | None:
    """The JSON object that `text` is, if it is one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if type(value) is dict else None


class Arguments(Text):
    """Keeps what the repairs need to know of the pieces, so that the pieces need not be kept."""

    __slots__ = ("_longest", "_scanner", "_size")

    def __init__(self, log: Log) -> None:
        Text.__init__(self, log)
        #: The latest piece, for as long as each piece has started with the one before it.
        self._longest: str | None = ""
        self._size = 0
        self._scanner: _Scanner | None = None

    def add(self, value: Any) -> None:
        if type(value) is str:
            self.pieces.append(value)
        elif value != []:
            self.pieces.append(as_text(value, self.log))

    def compact(self) -> None:
        for piece in self.pieces:
            if self._longest is None:
                break
            if piece:
                self._longest = piece if piece.startswith(self._longest) else None
        Text.compact(self)
        self._size += len(self.blocks[-1])

    def restates(self, piece: str) -> bool:
        """Whether the pieces so far are `restating`, or would be with this one."""
        return self._longest is not None and (self.restating or bool(self._longest and piece.startswith(self._longest)))

    @property
    def restating(self) -> bool:
        """Whether there are several pieces, and each has started with the one before it."""
        if self.pieces:
            self.compact()
        return self._longest is not None and len(self._longest) < self._size

    def closed(self) -> Json | None:
        """The object with which the text ends, if it ends with a whole one. Reads each character once."""
        if self.pieces:
            self.compact()
        if self._scanner is None:
            self._scanner = _Scanner()
        scanner = self._scanner
        if scanner.read < self._size:
            scanner.scan(self._tail(self._size - scanner.read))
            scanner.found = parse_object(self._tail(self._size - scanner.start)) if scanner.at_end else None
        return scanner.found

    def _tail(self, length: int) -> str:
        parts = []
        for block in reversed(self.blocks):
            if length <= 0:
                break
            parts.append(block[-length:])
            length -= len(block)
        return "".join(reversed(parts))

    def repaired(self, finished: bool) -> str:
        """The arguments. `finished` says that the model was not cut off."""
        text = self.joined()
        growing = self._longest if finished and self.restating else None
        seam = text.find("}", 0, -1) >= 0 and _SEAM.search(text)
        if (growing or seam) and parse_object(text) is None:
            if once := _said_once(text):
                self.log.repairs.add("arguments were resent or followed a {} placeholder; kept once", self.opened)
                text = once
            elif growing and parse_object(growing) is not None:
                self.log.repairs.add("each arguments fragment restated the one before; kept the last", self.opened)
                text = growing
            elif seam and self.closed() is not None:
                self.log.repairs.add("different arguments objects came for one call; left as sent", self.opened)
        return self.mended(text)


def _said_once(text: str) -> str | None:
    """The first real object, if `text` is back-to-back objects that are all equal once `{}` is set aside."""
    kept, kept_text, at = None, "{}", 0
    while True:
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        if at == len(text):
            return kept_text
        try:
            value, end = _DECODER.raw_decode(text, at)
            if type(value) is not dict or (value and kept and value != kept):
                return None
        except (ValueError, RecursionError):
            return None
        if value and not kept:
            kept, kept_text = value, text[at:end]
        at = end


class _Scanner:
    """Follows braces and strings through growing JSON text."""

    __slots__ = ("_depth", "_escaped", "_in_string", "at_end", "found", "read", "start")

    def __init__(self) -> None:
        self.read = self.start = self._depth = 0
        self._in_string = self._escaped = self.at_end = False
        self.found: Json | None = None

    def scan(self, text: str) -> None:
        skip, self._escaped = self._escaped, False
        for match in _STRUCTURE.finditer(text, skip):
            mark = match[0]
            if mark[0] == "\\":
                self._escaped = len(mark) == 1
            elif mark == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                if self._depth == 0:
                    self.start = self.read + match.start()
                self._depth += 1 if mark == "{" else -1
        self.read += len(text)
        if ending := text.rstrip():
            self.at_end = self._depth == 0 and not self._in_string and ending[-1] == "}"

"""A tool call's arguments. They are concatenated, and repaired only where they cannot be right as sent."""

from __future__ import annotations

import json
import re
from typing import Any

from .._errors import UnstreamError
from .._plain import Json, plain
from .assembly import Assembly
from .state import MergeState
from .text import Text, as_text

_STRUCTURE = re.compile(r'\\.?|["{}]', re.DOTALL)
_TWO_OBJECTS = re.compile(r"\}\s*\{")
_SPACE = re.compile(r"\s*")
#: Parses the JSON value that starts at a position, and returns it with its end.
_scan: Any = json.JSONDecoder().scan_once  # type: ignore[attr-defined]
#: What `parse_json` gives for text that is not JSON.
INVALID: Any = object()


def parse_json(text: str) -> Any:
    """The value that `text` spells, or `INVALID`."""
    text = text.strip()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, ValueError, RecursionError):
        return INVALID
    return value if end == len(text) else INVALID


def parse_object(text: str) -> Json | None:
    """The JSON object that `text` spells, if it spells one."""
    value = parse_json(text)
    return value if type(value) is dict else None


class Arguments(Text):
    """JSON text. It keeps what the repairs need to know about the pieces, so that the pieces need not be kept."""

    def __init__(self, state: MergeState) -> None:
        Text.__init__(self, state)
        #: The latest piece, for as long as each piece has started with the one before it.
        self._longest: str | None = ""
        #: The length of the segments.
        self._length = 0
        self._scanner: _Scanner | None = None

    def add(self, fragment: Any) -> None:
        if type(fragment) is str:
            self.append(fragment)
        elif fragment != []:
            self.append(as_text(fragment, self.state))

    def compact(self) -> None:
        for piece in self.pieces:
            if self._longest is None:
                break
            self._longest = piece if piece.startswith(self._longest) else None
        Text.compact(self)
        self._length += len(self.segments[-1])

    def is_cumulative(self) -> bool:
        """Whether there are several pieces, and each has started with the one before it."""
        if self.pieces:
            self.compact()
        return self._longest is not None and len(self._longest) < self._length

    def closing_object(self) -> Json | None:
        """The object with which the text ends, if it ends with a whole one. Each character is read only once."""
        if self.pieces:
            self.compact()
        if self._scanner is None:
            self._scanner = _Scanner()
        scanner = self._scanner
        if scanner.read < self._length:
            previous_end = scanner.end
            scanner.scan(self._tail(self._length - scanner.read))
            if scanner.end != previous_end:
                scanner.found = parse_object(self._tail(self._length - scanner.start)) if scanner.is_at_end else None
        return scanner.found if scanner.is_at_end else None

    def _tail(self, length: int) -> str:
        parts = []
        for segment in reversed(self.segments):
            if length <= 0:
                break
            parts.append(segment[-length:])
            length -= len(segment)
        return "".join(reversed(parts))

    def value(self, assembly: Assembly) -> Any:
        text = self.joined()
        if text and parse_json(text) is INVALID:
            text = self._repaired(text, assembly)
        return assembly.label(self.mended(text, assembly), self.positions)

    def _repaired(self, text: str, assembly: Assembly) -> str:
        """What the server meant by `text`, which is not JSON."""
        has_two_objects = _TWO_OBJECTS.search(text) is not None
        if has_two_objects and (once := _repeated_object(text)):
            assembly.repair("arguments were resent or followed a {} placeholder; kept once", self.opened)
            return once
        if assembly.finished and self.is_cumulative() and self._longest and parse_object(self._longest) is not None:
            assembly.repair("each arguments fragment restated the one before; kept the last", self.opened)
            return self._longest
        if has_two_objects and self.closing_object() is not None:
            assembly.repair("different arguments objects came for one call; left as sent", self.opened)
        elif assembly.finished and not text.isspace():
            assembly.repair(NOT_JSON, self.opened)
        return text


NOT_JSON = "a finished call's arguments are not valid JSON; left as sent"


class ToolInput(Arguments):
    """Arguments that the response holds as a parsed value. They stay text if they are not JSON."""

    def value(self, assembly: Assembly) -> Any:
        text = Arguments.value(self, assembly)
        if not text or text.isspace():
            return {}
        try:
            if (parsed := parse_json(text)) is not INVALID:
                return assembly.label(plain(parsed), self.positions)
        except UnstreamError:  # It is nested too deeply to be part of a result.
            pass
        if not assembly.finished:
            assembly.repair("a tool's input is not valid JSON; kept as text", self.opened)
        return text


def _repeated_object(text: str) -> str | None:
    """The first real object, if `text` is a row of objects that are all equal once `{}` is set aside."""
    kept, kept_text, at = None, "{}", 0
    while True:
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        if at == len(text):
            return kept_text
        try:
            value, end = _scan(text, at)
            if type(value) is not dict or (value and kept and value != kept):
                return None
        except (StopIteration, ValueError, RecursionError):
            return None
        if value and not kept:
            kept, kept_text = value, text[at:end]
        at = end


class _Scanner:
    """Follows braces and strings through growing JSON text, to find where its latest top-level object lies."""

    def __init__(self) -> None:
        self.read = self.start = self.end = self._depth = 0
        self._in_string = self._after_backslash = False
        #: Whether only white space follows the latest object.
        self.is_at_end = False
        self.found: Json | None = None

    def scan(self, text: str) -> None:
        skip, self._after_backslash = int(self._after_backslash), False
        for match in _STRUCTURE.finditer(text, skip):
            mark = match[0]
            if mark[0] == "\\":
                self._after_backslash = len(mark) == 1
            elif mark == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                if self._depth == 0:
                    self.start = self.read + match.start()
                self._depth += 1 if mark == "{" else -1
                if self._depth == 0:
                    self.end = self.read + match.end()
        if visible := len(text.rstrip()):
            self.is_at_end = self.end == self.read + visible
        self.read += len(text)

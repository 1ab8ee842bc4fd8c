"""Bare JSON: one chunk a line, indented chunks one after another, or an array of chunks."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from .._errors import MAX_EVENT_BYTES
from .framing import BOUNDARY, Framing, too_long, unreadable

_GAP = re.compile(r"[\s,\ufeff]*(?:(?:#|//|```).*\n[\s,]*)*")
_MARK = re.compile(r'"?\[DONE\]"?|\[|\]')
#: A parse that fails on this may only have met half of a literal or an escape.
_HALF_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")
_LONGEST_TOKEN = len(r"\ud83e\udd8a")
_decode = json.JSONDecoder().raw_decode


class Values(Framing):
    def __init__(self, line: int = 0) -> None:
        self.line = self._next_line = line + 1
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._pieces: list[str] = []
        self._size = 0
        #: An unfinished value is tried again only at twice its size, which keeps the cost linear.
        self._try_at = 0
        self._open_arrays = 0

    def feed(self, data: bytes) -> Iterator[Any]:
        try:
            text = self._decoder.decode(data)
        except UnicodeDecodeError as error:
            before = sum(piece.count("\n") for piece in self._pieces) + error.object.count(b"\n", 0, error.start)
            raise unreadable(self._next_line + before, error) from None
        self._pieces.append(text)
        self._size += len(text)
        if self._size > min(self._try_at, MAX_EVENT_BYTES):
            yield from self._read(last=False)
            if self._size > MAX_EVENT_BYTES:
                raise too_long(self._next_line)

    def close(self) -> Iterator[Any]:
        self._pieces.append("\n")
        yield from self._read(last=True)
        self.cut = bool(self._size or self._open_arrays)

    def _read(self, last: bool) -> Iterator[Any]:
        text, counted, at = "".join(self._pieces), 0, 0
        while True:
            at = _GAP.match(text, at).end()  # type: ignore[union-attr]
            self._next_line += text.count("\n", counted, at)
            counted = at
            if len(text) - at < (1 if last else _LONGEST_TOKEN):
                break
            self.line = self._next_line
            if text[at] != "{" and (mark := _MARK.match(text, at)):
                at = mark.end()
                self._open_arrays += (mark[0] == "[") - (mark[0] == "]")
                yield BOUNDARY
                continue
            if text[at] in "#/`" and not last and "\n" not in text[at:]:
                break
            try:
                chunk, at = _decode(text, at)
            except json.JSONDecodeError as error:
                if error.msg.startswith("Unterminated") or _HALF_TOKEN.fullmatch(text, error.pos):
                    break
                if not text.startswith("\n{", error.pos - 1):
                    self.line += text.count("\n", at, error.pos)
                raise unreadable(self.line, error) from None
            except (ValueError, RecursionError) as error:
                raise unreadable(self.line, error) from None
            yield chunk
        self._pieces = [text[at:]]
        self._size = len(text) - at
        self._try_at = 2 * self._size

"""Bare JSON: one chunk a line, indented chunks one after another, an array of chunks, or one whole response."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._errors import MAX_EVENT_BYTES
from .framing import Reader, decode_json_at, too_long, unreadable

#: What may stand between two values: space, a comma, a comment line, a Markdown fence or a stray `data:`.
_GAP = re.compile(r"[\s,\ufeff]+|(?:#|//|```).*\n|data:")
_BOUNDARY = re.compile(r'"?\[DONE\]"?|\[|\]')
#: A parse that fails on this may only have met half of a literal, a number or an escape.
_HALF_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")
#: Up to this size, an unfinished value is parsed again whenever it may have ended.
_SMALL = 4096
_NEWLINE = ord("\n")


class JsonReader(Reader):
    """Reads JSON values that follow one another."""

    def __init__(self, lines_before: int = 0) -> None:
        #: The input that is left: the text of an unfinished value, the line on which it starts, and the bytes since.
        self._text = ""
        self._line_number = lines_before + 1
        self._bytes = bytearray()
        self._open_arrays = 0

    def feed(self, data: bytes) -> Iterable[Any]:
        self._bytes += data
        waiting, arrived = len(self._text), len(self._bytes)
        if waiting < _SMALL and (_NEWLINE in data or data.endswith(b"}")):
            return self._read(at_end=False)
        # A large value is parsed again only when its size has doubled, which keeps the cost linear.
        if arrived > max(waiting, _SMALL) or waiting + arrived > MAX_EVENT_BYTES:
            return self._read(at_end=False)
        return ()

    def close(self) -> Iterator[Any]:
        yield from self._read(at_end=True)
        self.cut = bool(self._text or self._open_arrays)

    def _read(self, at_end: bool) -> Iterator[Any]:
        text = self._text + self._decode() + "\n" * at_end
        offset, size, number = 0, len(text), self._line_number
        while offset < size:
            self.position = number
            if text[offset] == "{":
                if size - offset < _SMALL and text[-1] != "}" and text.find("\n", offset) < 0 and not at_end:
                    break  # The rest is most likely half a line, and a parse that fails is slow.
                try:
                    chunk, end = decode_json_at(text, offset)
                except (ValueError, RecursionError) as error:
                    self._raise_unless_unfinished(error, text, offset)
                    break
                yield chunk
                if text[end : end + 1] == "\n":
                    end += 1
            elif gap := _GAP.match(text, offset):
                end = gap.end()
            elif size - offset < _SMALL and text.find("\n", offset) < 0 and text.find("{", offset) < 0:
                break  # This may be the start of `[DONE]` or of a comment.
            elif boundary := _BOUNDARY.match(text, offset):
                end = boundary.end()
                self._open_arrays += (boundary[0] == "[") - (boundary[0] == "]")
                yield from self.boundary
            elif text[offset] in "#/`" and text.find("\n", offset) < 0:
                break
            elif at_end and text.find("\n", offset) == size - 1 and text.find("{", offset) < 0:
                break  # The last line was cut.
            else:
                raise unreadable(number, ValueError("Expecting an object"))
            number += text.count("\n", offset, end)
            offset = end
        self._text, self._line_number = text[offset:], number
        if size - offset > MAX_EVENT_BYTES:
            raise too_long(number)

    def _decode(self) -> str:
        try:
            text, size = codecs.utf_8_decode(self._bytes)  # It leaves half a character at the end.
        except UnicodeDecodeError as error:
            lines_before = self._text.count("\n") + error.object.count(b"\n", 0, error.start)
            raise unreadable(self._line_number + lines_before, error) from None
        del self._bytes[:size]
        return text

    def _raise_unless_unfinished(self, error: Exception, text: str, start: int) -> None:
        number = self.position
        if isinstance(error, json.JSONDecodeError):
            if error.msg.startswith("Unterminated") or _HALF_TOKEN.fullmatch(text, error.pos):
                return
            if not text.startswith("\n{", error.pos - 1):  # Otherwise the fault is that the value before is not closed.
                number += text.count("\n", start, error.pos)
        raise unreadable(number, error) from None

"""The text around the values of a paste: prefixes, SSE fields, HTTP headers, the brackets of a list, and chatter."""

from __future__ import annotations

import re

from ..._errors import UnstreamError
from .events import EventQueue, json_or_text
from .printed import shape
from .recognise import CHUNK_FIELD, REQUEST_FIELD
from .skipped import Skipped

#: What stands between the values of a list.
PUNCTUATION = " \t,[]()\"'"

_SSE_FIELD = re.compile(r"(?<![A-Za-z_])(data|error):")
_EVENT_NAME = re.compile(r"(?<![A-Za-z_])event: ?([\w.-]+)\s*$")
_STATUS_LINE = re.compile(r"(?:< )?HTTP/[\d.]+ \d{3}\b")
_HEADER = re.compile(r"(?!data:|event:|error:)[\w-]+:")
#: Lines that a clean capture may have, and that are not reported: SSE fields without data, comments and fences.
_HARMLESS = re.compile(r":|(?:id|retry):|```[\w-]*$|(?:#|//) [^{(]*$")
_COMMENTED_OUT = re.compile(r"(?:#|//) ?(?:data:|\{)")
_HTML = re.compile(r"<(?:!doctype|html|head|body)", re.IGNORECASE)


def split_field(prefix: str) -> tuple[str, str | None]:
    """A prefix without the SSE field at its end, and the name of that field."""
    text = prefix.rstrip()
    field = _SSE_FIELD.search(text, max(len(text) - len("error:"), 0))
    return (text[: field.start()], field[1]) if field and field.end() == len(text) else (prefix, None)


def _closes_too_much(text: str) -> bool:
    return text.count("}") > text.count("{")


class Surroundings:
    """Reads all that is not a value, and remembers what stood before the latest chunk."""

    def __init__(self, events: EventQueue, skipped: Skipped) -> None:
        self._events = events
        self._skipped = skipped
        self.seen_chunk = False
        #: The prefix of the latest chunk that had one, less its SSE field.
        self.log_prefix = ""
        #: The line on which an HTML page starts, if one does.
        self.html_line: int | None = None
        #: The number of chunks in the list that is open, if one is.
        self.list_length = 0
        self._after_bracket = False
        self._in_headers = False

    def is_log_prefix(self, text: str) -> bool:
        """Whether this text is blank, or like the prefix of the latest chunk."""
        return not text.strip() or text == self.log_prefix or shape(text) == shape(self.log_prefix)

    def passes_over(self, line: str, number: int) -> bool:
        """Handles a line that need not be searched for values: a blank line, a comment or an HTTP header."""
        if not line or line.isspace():
            self._in_headers = False
            self._events.end_event()
            return True
        if line[0] in "#/" and _COMMENTED_OUT.match(line):
            self.skip(line, number)
            return True
        is_comment = line.startswith(": ") and not _closes_too_much(line)
        return is_comment or (self._in_headers and _HEADER.match(line) is not None)

    def read_line(self, line: str, number: int) -> None:
        """Reads a line in which no value starts."""
        text = line.strip()
        field = _SSE_FIELD.search(text)
        self._follow_list(text, number)
        if name := _EVENT_NAME.search(text):
            self._events.next_name = name[1]
        elif field and self.is_log_prefix(text[: field.start()]) and (field[1] == "data" or self._events.seen_sse):
            if data := text[field.end() :].strip():
                self._events.add(json_or_text(data), field[1], number)
        elif _STATUS_LINE.match(text):
            self._in_headers = True
            self._events.add_boundary(number)
        elif self.is_log_prefix(text):
            self._events.end_event()
        elif text.strip(PUNCTUATION):
            self._check_for_debris(text, number)
            if _HTML.match(text):
                self.html_line = self.html_line or number
            if not _HARMLESS.match(text):
                self.skip(text, number)

    def read_prefix(self, prefix: str, number: int) -> tuple[str, str | None]:
        """Reads the text before a value. Returns it as `split_field` does."""
        if prefix in ("", "data: "):
            return "", "data" if prefix else None
        log_prefix, field = split_field(prefix)
        if name := "event:" in log_prefix and _EVENT_NAME.search(log_prefix):  # The paste has lost its line breaks.
            self._events.next_name, log_prefix = name[1], log_prefix[: name.start()]
        if log_prefix:
            self._check_for_debris(log_prefix, number)
            self._follow_list(log_prefix, number)
        return log_prefix, field

    def read_suffix(self, line: str, start: int, number: int, after_chunk: bool) -> None:
        """Reads the text after the last value of a line."""
        suffix = line[start:]
        self._check_for_debris(suffix, number)
        if not after_chunk and _closes_too_much(suffix):
            self._check_for_debris(line, number)
        self._follow_list(suffix, number)
        if after_chunk and suffix.strip(PUNCTUATION):
            self._skipped.add_beside_chunk(number, suffix)

    def found_chunk(self, log_prefix: str, number: int) -> None:
        """Records that the value after this prefix was a chunk, or held one."""
        self.seen_chunk, self._in_headers = True, False
        self._skipped.end_range()
        if self._after_bracket or self.list_length:
            self._after_bracket = False
            self.list_length += 1
        if log_prefix.strip(PUNCTUATION):
            self._skipped.add_beside_chunk(number, log_prefix)
            self.log_prefix = log_prefix

    def skip(self, line: str, number: int) -> None:
        self._after_bracket = self._after_bracket and line.rstrip().endswith("[")
        self._skipped.add_lines(number, number, line)

    def _check_for_debris(self, text: str, number: int) -> None:
        """Text is the rest of a chunk if it has a chunk's fields, or if it closes JSON that it did not open."""
        is_end_of_json = self.seen_chunk and '":' in text and _closes_too_much(text)
        if CHUNK_FIELD.search(text) or (is_end_of_json and not REQUEST_FIELD.search(text)):
            self._events.add_debris(UnstreamError(f"line {number}: a part of a chunk, without its start"))

    def _follow_list(self, text: str, number: int) -> None:
        """Follows the brackets around a list of chunks. A list of several chunks is a response of its own."""
        if self.list_length and text.count("]") > text.count("["):
            if self.list_length > 1:
                self._events.add_boundary(number)
            self.list_length = 0
        self._after_bracket = text.rstrip().endswith("[") or (self._after_bracket and self.is_log_prefix(text))

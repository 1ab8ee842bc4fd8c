"""Goes through a paste value by value, and decides what is a chunk, what is chatter and what is broken."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._errors import MAX_EVENT_BYTES, UnstreamError
from ..framing import LineSplitter, Reader, html_page, too_long, unreadable
from .events import EventQueue
from .printed import STRING, VALUE_START, PrintedValue, json_on_one_line
from .python_repr import ShortenedError, as_wire, parse
from .quoted import QuotedBody, starts_a_body
from .recognise import CHUNK_FIELD, REQUEST_FIELD, ChunkFinder, is_request
from .skipped import Skipped
from .surroundings import PUNCTUATION, Surroundings, split_field

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
#: The option of curl or of PowerShell that comes before the body of a request.
_REQUEST_OPTION = re.compile(r" (?:-d|--data[\w-]{0,10}|--json|-Body)[ =]?\$?['\"]?$")
_STRING = re.compile(STRING)
_MAX_QUOTING = 2


class PasteReader(Reader):
    """Reads a paste. Text that the paste quotes, as a literal or in a log record, is read by an inner reader."""

    def __init__(self, outer: PasteReader | None = None) -> None:
        self.skipped: Skipped = outer.skipped if outer else Skipped()
        self._outer = outer
        self._quoting: int = outer._quoting + 1 if outer else 0
        self._splitter = LineSplitter()
        self._finder = ChunkFinder()
        self._events = EventQueue()
        self._around = Surroundings(self._events, self.skipped)
        self._line_number = 0
        #: Whether a value on this line was a chunk. It is None until the line has had a value.
        self._line_has_chunk: bool | None = None
        self._unfinished: PrintedValue | None = None
        self._quoted: QuotedBody | None = None

    def feed(self, data: bytes) -> Iterator[Any]:
        for line in self._splitter.split(data):
            self._read_line(line, "surrogatepass")
            if self._events.ready:
                yield from self._take_ready()
        if len(self._splitter.unfinished) > MAX_EVENT_BYTES:
            raise too_long(self._line_number + 1)

    def close(self) -> Iterator[Any]:
        self._read_line(bytes(self._splitter.unfinished), "ignore")  # A cut may leave half a character.
        if self._unfinished:
            self._abandon(self._unfinished)
        if self._quoted:
            self._events.add_all(self._quoted.reader.close(), self._line_number)
        self._events.end_event()
        yield from self._take_ready()
        if not (self._around.seen_chunk or self._outer):
            if self._around.html_line:
                raise html_page(self._around.html_line)
            if self._events.broken:
                raise self._events.broken
        self.cut = bool(self._events.broken or self._around.list_length or (self._quoted and self._quoted.reader.cut))

    def _take_ready(self) -> Iterator[Any]:
        for position, chunk in self._events.ready:
            self.position = position
            yield chunk
        self._events.ready.clear()

    def _read_line(self, data: bytes, errors: str) -> None:
        self._line_number = self._outer._line_number if self._outer else self._line_number + 1
        self._line_has_chunk = None
        try:
            line = data.decode("utf-8", errors).removeprefix("\ufeff")
        except UnicodeError as error:
            raise unreadable(self._line_number, error) from None
        if "\x1b" in line:
            line = _TERMINAL_CODE.sub("", line)
        if self._unfinished and self._continue(self._unfinished, line):
            return
        if not (self._around.passes_over(line, self._line_number) or (self._quoted and self._read_string_line(line))):
            self._read_values(line, 0)

    def _continue(self, value: PrintedValue, line: str) -> bool:
        """Gives a further line to a value. Returns False if the line shows that the value will never be closed."""
        rest = value.clean(line)
        if value.may_be_interrupted_by(rest) and (value.is_followed_by(rest) or self._ends_in_a_chunk(line)):
            self._abandon(value)
            return False
        if (end := value.scan(rest, 0)) is not None:
            self._unfinished = None
            self._line_has_chunk = self._read_printed(value, rest, end)
            self._read_values(rest, end)
        elif value.has_swallowed_another:
            self._abandon(value)
            if self._events.broken:
                raise self._events.broken
        return True

    def _abandon(self, value: PrintedValue) -> None:
        self._unfinished = None
        value.fault = "a bracket is not closed"
        self._read_printed(value, "", 0)

    def _ends_in_a_chunk(self, line: str) -> bool:
        """Whether a line ends in `[DONE]`, or its first value is a whole chunk that reaches to its end."""
        line = line.rstrip()
        if line.endswith("[DONE]"):
            return True
        start = VALUE_START.search(line) if line.endswith(("}", ")")) else None
        if start is None:
            return False
        value = PrintedValue(start.lastgroup, "", self._line_number)
        try:
            data = parse(value)[0] if value.scan(line, start.start()) == len(line) else None
        except (ValueError, RecursionError):
            return False
        return isinstance(data, dict) and self._finder.is_chunk(data)

    def _read_values(self, line: str, offset: int) -> None:
        """Reads a line from `offset` on."""
        number = self._line_number
        while start := VALUE_START.search(line, offset):
            kind, begin = start.lastgroup, start.start()
            if kind == "string" and line[begin] == "'" and _REQUEST_OPTION.search(line, offset, begin):
                kind, begin = "object", begin + 1  # These quotes are a shell's, which has other rules than Python.
            prefix = line[offset:begin]
            if kind == "done":
                is_chunk, offset = self._read_done(prefix), start.end()
            elif parsed := json_on_one_line(line, begin):
                is_chunk, offset = self._read_object(parsed[0], prefix, number, is_json=True), parsed[1]
            else:
                value = PrintedValue(kind, prefix, number)
                if (end := value.scan(line, begin)) is None:
                    self._unfinished = value
                    return
                is_chunk, offset = self._read_printed(value, line, end), end
            if is_chunk and self._line_has_chunk is False:
                self.skipped.add_beside_chunk(number, line[:begin])
            self._line_has_chunk = self._line_has_chunk or is_chunk
        if self._line_has_chunk is None:
            self._around.read_line(line, number)
        elif offset < len(line):
            self._around.read_suffix(line, offset, number, self._line_has_chunk)
        if self._line_has_chunk is False:
            self._around.skip(line, number)

    # Each method from here on reads one kind of value, and returns whether that was a chunk or held one.

    def _read_done(self, prefix: str) -> bool:
        log_prefix, field = split_field(prefix.removesuffix('"'))
        if not (field or self._around.is_log_prefix(log_prefix)):
            return False
        self._events.add_boundary(self._line_number)
        return True

    def _read_printed(self, value: PrintedValue, line: str, end: int) -> bool:
        """Reads a value whose extent is known. It ends at offset `end` of `line`."""
        is_chunk, ends_the_line = False, not line[end : end + 10].strip(PUNCTUATION)
        if not _REQUEST_OPTION.search(value.prefix):
            try:
                data, is_json = parse(value)
            except (ValueError, RecursionError) as error:
                self._report_if_chunk(value, error, ends_the_line)
            else:
                if isinstance(data, dict):
                    is_chunk = self._read_object(data, value.prefix, value.first_line, is_json)
                elif isinstance(data, (str, bytes)):
                    is_chunk = self._read_literal(data, value.prefix, ends_the_line)
        if not is_chunk and value.first_line < self._line_number:
            self.skipped.add_lines(value.first_line, self._line_number, value.prefix + value.text)
        return is_chunk

    def _read_object(self, data: dict[str, Any], prefix: str, number: int, is_json: bool) -> bool:
        log_prefix, field = self._around.read_prefix(prefix, number)
        chunk = data if is_json else self._as_wire(data, number)
        is_event = field and (self._events.next_name or self._around.is_log_prefix(log_prefix))
        if is_event and not is_request(chunk):
            self._events.add(chunk, field, number)
        elif self._finder.is_chunk(chunk):
            self._events.add(chunk, field if field == "data" else None, number)
        elif not self._read_record(data, number, is_json):
            return False
        self._around.found_chunk(log_prefix, number)
        return True

    def _read_record(self, record: dict[str, Any], number: int, is_json: bool) -> bool:
        """Reads an object that is no chunk but may hold some, as the record of a structured log does."""
        contents = list(self._finder.contents(record))
        for item in contents:
            if isinstance(item, str):
                self._read_quoted(item.removesuffix("\n") + "\n")
            else:
                self._events.add(item if is_json else self._as_wire(item, number), None, number)
            self.skipped.add_beside_chunk(number, "the other fields of its record")
        return bool(contents)

    def _read_literal(self, piece: str | bytes, prefix: str, ends_the_line: bool) -> bool:
        log_prefix, _ = self._around.read_prefix(prefix, self._line_number)
        if self._line_has_chunk is False and prefix.rstrip().endswith((",", "(")):
            return False  # It is one of several literals in chatter.
        in_place = self._around.is_log_prefix(log_prefix) or not log_prefix.strip(PUNCTUATION)
        # A piece from the middle of a body may hold anything, so only its place in the line gives it away.
        placed_like_a_piece = (in_place or ends_the_line) if self._quoted else (in_place and ends_the_line)
        if not (placed_like_a_piece or starts_a_body(piece)):
            return False
        self._read_quoted(piece)
        self._around.found_chunk(log_prefix, self._line_number)
        return True

    def _read_string_line(self, line: str) -> bool:
        """Reads a line that is one string after the usual prefix. A piece of a body may start with anything."""
        literal = line.split(None, len(self._around.log_prefix.split()))[-1].strip().removesuffix(",")
        prefix = line[: line.rindex(literal)]
        if not (_STRING.fullmatch(literal) and self._around.is_log_prefix(prefix)):
            return False
        value = PrintedValue("string", prefix, self._line_number)
        value.scan(literal, 0)
        return self._read_printed(value, "", 0)

    def _read_quoted(self, piece: str | bytes) -> None:
        if self._quoting == _MAX_QUOTING:
            raise UnstreamError(f"line {self._line_number}: the chunks are quoted more than {_MAX_QUOTING} times over")
        data = piece if isinstance(piece, bytes) else piece.encode("utf-8", "surrogatepass")
        self._quoted = self._quoted or QuotedBody(data, PasteReader(self))
        self._events.add_all(self._quoted.feed(data, self._line_number), self._line_number)

    def _as_wire(self, data: dict[str, Any], number: int) -> dict[str, Any]:
        shortened: list[str] = []
        try:
            chunk = as_wire(data, shortened)
        except ShortenedError as error:
            if self._finder.is_chunk(data):
                raise UnstreamError(f"line {number}: {error}") from None
            return {}
        for name in shortened:
            self.skipped.shortened.setdefault(name, number)
        return chunk

    def _report_if_chunk(self, value: PrintedValue, error: Exception, ends_the_line: bool) -> None:
        """A value that cannot be parsed is a broken chunk if it has a chunk's fields or stands where one should."""
        text, (log_prefix, field) = value.text, split_field(value.prefix)
        if not CHUNK_FIELD.search(text):
            in_place = ends_the_line and value.kind != "fields" and self._around.is_log_prefix(log_prefix.rstrip(",[ "))
            expected = field or value.fault or self._around.seen_chunk
            if not (in_place and expected) or REQUEST_FIELD.search(text):
                return
        if value.looks_like_json or isinstance(error, RecursionError):
            broken = unreadable(value.first_line + getattr(error, "lineno", 1) - 1, error)
        else:
            broken = UnstreamError(f"line {value.first_line}: neither JSON nor a printed Python object ({error})")
        if not value.fault:
            raise broken  # It has its end, so it was not cut.
        self._events.add_broken(broken)

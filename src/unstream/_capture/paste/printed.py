"""Where a printed value starts and ends. It is found by counting brackets and quotes."""

from __future__ import annotations

import re
from typing import Any

from ..._errors import MAX_EVENT_BYTES
from ..framing import decode_json_at, too_long

#: A string on one line, in either kind of quotes.
STRING = r"""'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"(?!"")[^"\\\n]*(?:\\.[^"\\\n]*)*\""""
_CLASS = r"[A-Z]\w*(?:\[[\w.]+\])?\("

#: The start of a value: JSON, a dict or a repr; the fields that `str` gives for a pydantic model; a literal; `[DONE]`.
VALUE_START = re.compile(
    rf"""
      (?P<object> \{{ (?=\s*(?:["'}}]|$)) | \b (?:{_CLASS}|namespace\() (?=\w+=|\s*$) )
    | (?P<fields> (?<![\w.,(-]) (?<!,\ ) [a-z_]\w*= (?=['<]|None\b|\[?{_CLASS}|\[\]) )  # id='c1' choices=[]
    | (?P<bytes>  \b b (?=['"]) )
    | (?P<string> ' (?=data:|event:|\{{") | " (?=(?:data:\ ?)?\{{\\"|data:\ \[DONE|event:) )
    | (?P<done>   \[DONE\] )
    """,
    re.VERBOSE,
)
_UP_TO_BRACKET = re.compile(rf"""(?:[^'"()\[\]{{}}]+|{STRING})*""")
_SIMPLE_VALUE = re.compile(rf"b?(?:{STRING})|<[^<>]*>|[\w.+-]*(?:\[[\w.]+\](?=\())?")
#: A further field whose value is a repr. In a log's own `key=value` pairs, it may as well be JSON or a bare word.
_NEXT_FIELD = re.compile(
    r""" [a-z_]\w*=(?:b?['"]|<|\[(?!\{")|\{['}]|[\w.]+[(\[]|(?:None|True|False|-?[\d.]+(?:e[+-]\d+)?)(?!\S))"""
)
_FIELD_NAME = re.compile(r"\w+=")
_TRIPLE_QUOTE_END = re.compile(r'"""(?!")')
_DIGITS = re.compile(r"\d+")
#: In place of indentation, rich draws lines and web pages have no-break spaces.
_ODD_INDENTATION = re.compile(r"^[ │\xa0]+")
#: google-genai closes bytes that it has shortened with a single quote, even if it opened them with a double one.
_MISQUOTED_BYTES = re.compile(r"""^(\s*\w+=b"[^"]*\.\.\.)'(?=,?$)""")
#: The first line of a value that is printed over several.
_OPENING_LINE = re.compile(rf"\{{$|\{{'|(?:\w+=)?{_CLASS}$")
_JSON_START = re.compile(r'\{\s*(?:["}]|$)')
#: A JSON parse that fails costs as much as all the text before it, so it is tried only this far into a line.
_NEAR_START = 1000
_MAX_MARGIN_WORDS = 30


def json_on_one_line(line: str, start: int) -> tuple[Any, int] | None:
    """The JSON object at `start` and its end, if it is whole. This is much faster than counting brackets."""
    if start > _NEAR_START or not line.startswith('{"', start):
        return None
    try:
        return decode_json_at(line, start)
    except (ValueError, RecursionError):
        return None


def shape(prefix: str) -> str:
    """What two prefixes of one log have in common: all but their numbers and their spacing."""
    return " ".join(_DIGITS.sub("0", prefix).split())


class PrintedValue:
    """The text of one value, collected line by line."""

    def __init__(self, kind: str | None, prefix: str, line_number: int) -> None:
        #: The name of the group of `VALUE_START` that found it.
        self.kind = kind
        #: The text between the previous value, or the start of the line, and this one.
        self.prefix = prefix
        self.first_line = line_number
        #: Why the value has no proper end, if it has none.
        self.fault: str | None = None
        self._parts: list[str] = []
        self._size = 0
        self._depth = 0
        self._in_triple_quotes = False
        self._margin: re.Pattern[str] | None = None
        self._ends_in_bracket = False
        self._has_indented_line = False
        self._has_opening_line = False

    @property
    def text(self) -> str:
        """The value as JSON or as a Python expression."""
        text = "".join(self._parts)
        return f"Fields({text})" if self.kind == "fields" else text

    def scan(self, line: str, offset: int) -> int | None:
        """Takes the value's part of a line. Returns where the value ends, or None if it goes on in the next line."""
        while True:
            start = offset
            if not self._depth:
                if self.kind == "fields" and (name := _FIELD_NAME.match(line, offset)):
                    offset = name.end()
                offset = _end_of(_SIMPLE_VALUE, line, offset)
            if self._depth or line.startswith(("(", "[", "{"), offset):
                offset = self._scan_brackets(line, offset)
            elif self.kind in ("bytes", "string") and offset <= start + 1:
                self.fault, offset = "a string is not closed", len(line)
            self._parts.append(line[start:offset])
            self._size += offset - start
            if self._size > MAX_EVENT_BYTES:
                raise too_long(self.first_line)
            if self._depth and not self.fault:
                self._parts.append("\n")
                self._ends_in_bracket = line.endswith(("}", ")")) if line else self._ends_in_bracket
                return None
            if self.fault or self.kind != "fields" or not _NEXT_FIELD.match(line, offset):
                return offset
            self._parts.append(",")
            offset += 1

    def _scan_brackets(self, line: str, offset: int) -> int:
        """Moves on until all brackets are closed or the line ends."""
        while True:
            if self._in_triple_quotes:
                if not (closing := _TRIPLE_QUOTE_END.search(line, offset)):
                    return len(line)
                self._in_triple_quotes, offset = False, closing.end()
            offset = _end_of(_UP_TO_BRACKET, line, offset)
            if offset == len(line):
                return offset
            if line.startswith('"""', offset):
                self._in_triple_quotes, offset = True, offset + 3
            elif line[offset] in "'\"":
                self.fault = "a string is not closed"
                return len(line)
            else:
                self._depth += 1 if line[offset] in "([{" else -1
                offset += 1
                if not self._depth:
                    return offset

    def clean(self, line: str) -> str:
        """A further line of the value without its margin, which is as much of the prefix as the second line repeats."""
        if self._margin is None:
            if not line.strip():
                return line
            self._margin = _margin(self.prefix, line, self._parts[0].endswith("("))
        if margin := self._margin.match(line):
            line = line[margin.end() :]
        if not self._in_triple_quotes:
            line = line if line.isascii() else _ODD_INDENTATION.sub(" ", line)
            line = _MISQUOTED_BYTES.sub(r'\1"', line) if "...'" in line else line
            if line.startswith((" ", "\t")):
                self._has_indented_line = True
            elif _OPENING_LINE.match(line):
                self._has_opening_line = True
        return line

    def may_be_interrupted_by(self, line: str) -> bool:
        """Whether a line could be the start of something else, since it is not indented and not inside a string."""
        return not self._in_triple_quotes and line[:1] not in " \t'\"}])"

    def is_followed_by(self, line: str) -> bool:
        """Whether such a line opens another value of several lines."""
        return self._ends_in_bracket and _OPENING_LINE.match(line) is not None

    @property
    def has_swallowed_another(self) -> bool:
        """Whether one of the further lines opens a value at the margin, although this value indents its insides."""
        return self._has_indented_line and self._has_opening_line

    @property
    def looks_like_json(self) -> bool:
        return self.kind == "object" and _JSON_START.match(self.text) is not None


def _end_of(pattern: re.Pattern[str], line: str, offset: int) -> int:
    match = pattern.match(line, offset)
    return match.end() if match else offset


def _margin(prefix: str, second_line: str, opens_with_class: bool) -> re.Pattern[str]:
    """A pattern for the leading words that a prefix shares with the line after it, such as `app-1  | `."""
    words, pattern, rest, shared = prefix.split(), "", second_line, 0
    for word in words[:_MAX_MARGIN_WORDS]:
        other = rest.split(None, 1)[0] if rest.strip() else ""
        if shape(word) != shape(other):
            break
        pattern += r"\s*" + r"\d+".join(map(re.escape, _DIGITS.split(word)))
        rest, shared = rest.lstrip().removeprefix(other), shared + 1
    spaces = len(prefix) - len(prefix.rstrip()) if shared == len(words) else min(shared, 1)
    if opens_with_class:
        # Such a repr indents its fields by at least two spaces. Any others may be text, within triple quotes.
        spaces = min(spaces, max(len(rest) - len(rest.lstrip()) - 2, 0))
    return re.compile(rf"{pattern}\s{{0,{spaces}}}")

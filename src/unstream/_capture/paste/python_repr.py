"""From a printed Python object to the JSON that it was made from. The text is parsed, and never evaluated."""

from __future__ import annotations

import ast
import base64
import json
import re
import warnings
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from .printed import STRING, PrintedValue

#: What must be rewritten before Python can parse a repr. Other strings are matched only to pass over them.
_NOT_PYTHON = re.compile(rf'"""(?P<raw>(?s:.*?))"""(?!")|{STRING}|<(?P<angled>[^<>\n]*)>')
_ENUM_MEMBER = re.compile(r"[\w.]+: (.+)")
_NAMES = {"inf": float("inf"), "nan": float("nan"), "UNSET": None, "NOT_GIVEN": None}
_UNSET_CLASSES = ("Unset", "NotGiven", "Omit")

#: google-genai adds these to each chunk. It does not matter that it prints them only in part.
_ADDED_BY_SDK = ("sdk_http_response", "automatic_function_calling_history", "parsed")
#: google-genai prints no more than this many bytes, of which the last three are dots.
_MAX_PRINTED_BYTES = 100


class ShortenedError(ValueError):
    """The printer left a part of the object out."""


def parse(value: PrintedValue) -> tuple[Any, bool]:
    """The data of a value, and whether it was JSON. Raises `ValueError` if it is neither JSON nor a repr."""
    if value.fault:
        raise ValueError(value.fault)
    if not value.looks_like_json:
        return _parse_repr(value.text), False
    try:
        return json.loads(value.text), True
    except ValueError:
        with suppress(ValueError):  # A code formatter writes Python's dicts with double quotes.
            return _parse_repr(value.text), False
        raise


def _parse_repr(text: str) -> Any:
    """Plain data, in which bytes are still bytes and `...` stands for a part that was not printed."""
    if "<" in text or '"""' in text:
        text = _NOT_PYTHON.sub(_as_python, text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # An unknown escape shows that Python did not write this text.
            return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, OverflowError, MemoryError) as error:
        raise ValueError(getattr(error, "msg", error)) from error


def _as_python(match: re.Match[str]) -> str:
    if match["raw"] is not None:  # google-genai prints text of several lines so, and escapes nothing else in it.
        return repr(match["raw"].replace('\\"\\"\\"', '"""'))
    if match["angled"] is None:
        return match[0]
    if member := _ENUM_MEMBER.fullmatch(match["angled"]):
        return member[1]
    return "None" if " at 0x" in match["angled"] else "..."


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=value) if not isinstance(value, complex):
            return value
        case ast.Call():
            return _object(node)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.Name(id=name) if name in _NAMES:
            return _NAMES[name]
        case ast.Attribute(value=ast.Name(id=enum), attr=member) if enum[0].isupper():
            return member
        case ast.Set(elts=[ast.Constant(value=value)]) if value is ...:
            return ...
    raise ValueError("it holds code or a name where a value should be")


def _object(call: ast.Call) -> Any:
    """An object's fields. A repr shows None for a field that was never sent, so those are left out."""
    name = _class_name(call)
    if name == "datetime":
        return _timestamp(call)
    if name in _UNSET_CLASSES:
        return None
    if len(call.args) == 1 and isinstance(call.args[0], ast.Constant) and not call.keywords and name[:1].isupper():
        return _value(call.args[0])  # A wrapper, such as AnyUrl('...').
    if call.args:
        raise ValueError("it holds code where a value should be")
    fields = ((keyword.arg or "", _value(keyword.value)) for keyword in call.keywords)
    return {key.removesuffix("_"): value for key, value in fields if value is not None}  # `schema_` is `schema`.


def _class_name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _timestamp(call: ast.Call) -> str:
    """RFC 3339. A zone is UTC unless it shows an offset in seconds, as `TzInfo(3600)` does."""
    moment = datetime(*map(_value, call.args))
    for keyword in call.keywords:
        if keyword.arg == "tzinfo":
            offset = re.search(r"(?:\(|seconds=)(-?\d+)\)", ast.unparse(keyword.value))
            moment = moment.replace(tzinfo=timezone(timedelta(seconds=int(offset[1]) if offset else 0)))
    return moment.isoformat().replace("+00:00", "Z")


def as_wire(chunk: dict[str, Any], shortened: list[str]) -> dict[str, Any]:
    """A printed chunk as JSON data. Leaves out bytes that were printed only in part, and names them in `shortened`."""
    return {key: None if key in _ADDED_BY_SDK else _as_json(value, shortened) for key, value in chunk.items()}


def _as_json(value: Any, shortened: list[str]) -> Any:
    if isinstance(value, dict):
        fields = {}
        for key, item in value.items():
            if isinstance(item, bytes) and len(item) == _MAX_PRINTED_BYTES and item.endswith(b"..."):
                shortened.append(key)
            else:
                fields[key] = _as_json(item, shortened)
        return fields
    if isinstance(value, list):
        return [_as_json(item, shortened) for item in value]
    if value is ...:
        raise ShortenedError("the chunk was printed only in part; print chunk.model_dump_json() in its place")
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value

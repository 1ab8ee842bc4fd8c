"""Values that every exporter can send.

Exporters work in batches, and lose a whole batch to one value that they cannot encode: half a character at the end of
a cut stream, a NaN, an integer of more than 64 bits, or a key that is no string.
"""

from __future__ import annotations

import json
import math
import sys
from typing import Any

from .._plain import HALF_CHARACTER, Json

#: JavaScript, in which the backends show a span, reads no larger integer exactly.
MAX_INTEGER = 2**53 - 1


def sendable(value: Any) -> Any:
    """`value` itself or, if it holds something odd, a copy in which that is text. Other objects are left alone."""
    return value if _is_sendable(value) else _repaired(value)


def sendable_text(text: str) -> str:
    """`text` with the replacement character for each half of a character."""
    return text if _is_utf8(text) else HALF_CHARACTER.sub("\ufffd", text)


def json_text(value: Any) -> str:
    """`value` as valid and compact JSON."""
    # Nearly every SDK has loaded pydantic, whose encoder is several times as fast as the standard one.
    if (pydantic_core := sys.modules.get("pydantic_core")) is not None:
        try:
            return str(pydantic_core.to_json(value, inf_nan_mode="strings", fallback=str), "utf-8")
        except (TypeError, ValueError):  # It refuses half a character.
            pass
    return json.dumps(sendable(value), ensure_ascii=False, separators=(",", ":"), default=str)


def _is_utf8(text: str) -> bool:
    if text.isascii():
        return True
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _is_sendable(value: Any) -> bool:
    if type(value) is str:
        return _is_utf8(value)
    if type(value) is dict:
        fields: Json = value
        for key, field in fields.items():
            if type(key) is not str or not _is_utf8(key) or not _is_sendable(field):
                return False
        return True
    if type(value) is list:
        entries: list[Any] = value
        for entry in entries:
            if not _is_sendable(entry):
                return False
        return True
    if type(value) is int or type(value) is float:
        return -MAX_INTEGER <= value <= MAX_INTEGER  # A NaN fails every comparison.
    return value is None or type(value) is bool


def _repaired(value: Any) -> Any:
    if isinstance(value, str):
        return sendable_text(value)
    if isinstance(value, dict):
        return {_repaired_key(key): _repaired(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_repaired(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, int) and abs(value) > MAX_INTEGER:
        # Python refuses to write thousands of decimal digits.
        return str(value) if value.bit_length() < 2000 else hex(value)
    return value


def _repaired_key(key: Any) -> str:
    repaired = _repaired(key)
    return repaired if isinstance(repaired, str) else json.dumps(repaired, default=str)

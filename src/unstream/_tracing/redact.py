"""Keeps credentials out of requests, addresses and error messages."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .._plain import Json, objects

REDACTED = "[redacted]"

#: What the user and the model said. It is recorded as it is.
_CONVERSATION = frozenset({"messages", "input", "prompt", "suffix", "system", "instructions", "tool_outputs"})
_SCHEMAS = frozenset({"parameters", "input_schema", "output_schema", "schema", "guided_json", "json_schema", "json"})
_SCHEMA_WORDS = ("type", "properties", "$ref", "$defs", "anyOf", "oneOf", "allOf")

_SECRET_NAME = re.compile(
    r"authori[sz]ation|authentication|secret|passw|credential|cookie|connection_?string|api_?key|access_?key"
    r"|(?:^|_)(?:auth|bearer|jwt)$|headers$|(?<!cache)_key$|(?<!bos_)(?<!eos_)(?<!pad_)(?<!stop_)token$|^extra_query$"
)
_ADDRESS_NAME = re.compile(r"(?:url|uri|endpoint|base)$")
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_IN_MESSAGE = re.compile(
    r"(?<=[Bb]earer )[\w.~+/=-]{8,}|(?<=Illegal header value ).*"
    r"|(?<=[?&])[\w-]*(?:key|token|secret|sig|signature|password)=[^&\s'\"]+"
)


def redact_request(request: Json) -> Json:
    """Blank out, in place, the credentials in a plain request."""
    for key, value in request.items():
        if key not in _CONVERSATION:
            request[key] = _redacted(key, value)
    for item in objects(request.get("input")):
        redact_tools(item)
    return request


def redact_tools(holder: Json) -> None:
    """The same for tool definitions elsewhere: a response repeats them, and an input item may load more."""
    if holder.get("tools"):
        holder["tools"] = _redacted("tools", holder["tools"])


def _redacted(key: Any, value: Any) -> Any:
    if not value or not isinstance(value, (str, dict, list)):
        return value
    kind = _kind_of(key)
    if kind == "secret":
        return REDACTED
    if isinstance(value, str):
        return public_url(value) if kind == "address" else value
    if isinstance(value, list):
        return [_redacted(key, item) for item in value]
    if key in _SCHEMAS and any(word in value for word in _SCHEMA_WORDS):
        return value
    return {name: _redacted(name, item) for name, item in value.items()}


@lru_cache(maxsize=1024)
def _kind_of(key: Any) -> str | None:
    name = str(key).lower().replace("-", "_")
    return "secret" if _SECRET_NAME.search(name) else "address" if _ADDRESS_NAME.search(name) else None


def public_url(url: str) -> str:
    """`url` without user, password and query."""
    return _USERINFO.sub("", url).partition("?")[0]


def redact_message(message: str, known: Iterable[Any]) -> str:
    """An error message without the call's own keys, or anything else that looks like one."""
    for secret in known:
        if isinstance(secret, str) and len(secret := secret.strip().removeprefix("Bearer ")) >= 8:
            message = message.replace(secret, REDACTED)
    return _IN_MESSAGE.sub(REDACTED, _USERINFO.sub("", message))


def secrets_in(settings: Any) -> list[Any]:
    """The values with a credential's name in a mapping of headers or arguments, and in its headers."""
    found = []
    for key, value in settings.items() if hasattr(settings, "items") else ():
        if _kind_of(key) == "secret":
            found += secrets_in(value) or [value]
    return found

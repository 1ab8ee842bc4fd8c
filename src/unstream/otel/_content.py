"""The messages and tool definitions of a span, which the conventions keep as JSON text."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from .._merge.arguments import parse_object
from .._plain import Json
from .._protocols.base import Protocol
from .._sinks.clean import json_text, sendable_text
from .._sinks.media import describe, replace_base64, size_in_bytes
from .._span import Span
from ._attributes import finish_reason

_DATA_URL = re.compile(r"data:([\w.+/-]{0,100})(?:;[\w.=-]{1,50}){0,4};base64,([A-Za-z0-9+/_-]+=*)")
_WORDS = ("text", "reasoning")


def content(span: Span, protocol: Protocol, outputs: list[Json], max_media_bytes: int | None) -> Json:
    """`outputs` are the protocol's output messages, which are changed in place."""
    for message in outputs:
        reason = finish_reason(span, message)
        del message["finish_reason"]
        if reason:
            message["finish_reason"] = protocol.finish_reasons.get(reason, reason)
    inputs, system = protocol.input_messages(span.input), protocol.system_parts(span.input)
    for message in (*inputs, *outputs, {"parts": system}):
        parts = message["parts"]
        for at, part in enumerate(parts):
            if part.get("type") not in _WORDS:
                parts[at] = _exported_part(part, max_media_bytes)
    attributes = {}
    for name, value in (
        ("gen_ai.system_instructions", system),
        ("gen_ai.input.messages", inputs),
        ("gen_ai.output.messages", outputs),
        ("gen_ai.tool.definitions", protocol.tools(span.input)),
    ):
        if value:
            attributes[name] = _without_large_data_urls(json_text(value), max_media_bytes)
    if span.chunks:
        attributes["unstream.chunks"] = sendable_text(span.chunks)
    return attributes


def _exported_part(part: Json, max_media_bytes: int | None) -> Any:
    kind = part.get("type")
    if kind == "tool_call":
        if type(arguments := part.get("arguments")) is str and (parsed := parse_object(arguments)) is not None:
            return part | {"arguments": parsed}
        return part
    if max_media_bytes is None:
        return part
    if kind == "blob" and isinstance(data := part.get("content"), str):
        if size_in_bytes(data) <= max_media_bytes:
            return part
        return {"type": "text", "content": describe(part.get("mime_type") or part.get("modality"), data)}
    if type(response := part.get("response")) is str:
        return part | {"response": _without_large_files_in_text(response, max_media_bytes)}
    return _without_large_files(part, max_media_bytes)


def _without_large_files(value: Any, max_bytes: int) -> Any:
    return replace_base64(value, lambda key, mime_type, data: {key: describe(mime_type, data)}, max_bytes)


def _without_large_files_in_text(response: str, max_bytes: int) -> str:
    """Chat takes a tool's result only as text, so a screenshot comes inside JSON."""
    if len(response) > max_bytes:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(response)
            if (smaller := _without_large_files(parsed, max_bytes)) != parsed:
                return json_text(smaller)
    return response


def _without_large_data_urls(text: str, max_bytes: int | None) -> str:
    """A `data:` URL says what it is, so it is found anywhere, even in the middle of a sentence."""
    if max_bytes is None or len(text) <= max_bytes:
        return text
    return _DATA_URL.sub(lambda url: describe(*url.groups()) if size_in_bytes(url[2]) > max_bytes else url[0], text)

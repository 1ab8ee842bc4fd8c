"""Input and output as JSON text.

Langfuse walks a structure twice in Python, once to upload its media and once to encode it, and stores text as it is.
So whatever holds no media is encoded here, which is several times faster. A mask must see the structure, and the sink
does not come here if one is set.
"""

from __future__ import annotations

import json
from typing import Any

from langfuse import LangfuseOtelSpanAttributes

from .._sinks.clean import MAX_INTEGER, json_text, sendable


def encoded(value: Any) -> Any:
    """JSON text, or the value itself if it is text already or Langfuse must look into it."""
    return json_text(value) if _is_ours_to_encode(value) else sendable(value)


def encoded_input(generation: Any, value: Any) -> Any:
    """The same for a conversation. Of a long one, Langfuse is given only the messages that hold media."""
    if _is_ours_to_encode(value):
        return json_text(value)
    key = next((key for key in ("messages", "input") if key in value), None) if type(value) is dict else None
    messages = value[key] if key else value
    if type(messages) is not list or (key and _needs_langfuse((value | {key: None},))):
        return sendable(value)
    with_media = [at for at, message in enumerate(messages) if _needs_langfuse((message,))]
    # Langfuse uploads their files, and records the messages with references to those.
    generation.update(input=sendable([messages[at] for at in with_media]))
    try:
        stored = json.loads(generation._otel_span.attributes[LangfuseOtelSpanAttributes.OBSERVATION_INPUT])
    except (KeyError, ValueError):  # The application limits the number or the length of attributes.
        return sendable(value)
    messages = messages.copy()
    for at, message in zip(with_media, stored, strict=True):
        messages[at] = message
    return json_text(value | {key: messages} if key else messages)


def _is_ours_to_encode(value: Any) -> bool:
    return type(value) in (dict, list) and not _needs_langfuse((value,))


def _needs_langfuse(values: Any) -> bool:
    """Whether there is media in a form that Langfuse knows, or an integer that it would send as text."""
    for value in values:
        kind = type(value)
        if kind is str:
            if value[:5] == "data:":
                return True
        elif kind is dict:
            if ("data" in value and type(value["data"]) is str) or _needs_langfuse(value.values()):
                return True
        elif kind is list:
            if _needs_langfuse(value):
                return True
        elif kind is int and abs(value) > MAX_INTEGER:
            return True
    return False

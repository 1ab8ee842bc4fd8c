"""The wrappers that SDKs and transports put around an event."""

from __future__ import annotations

import binascii
from typing import Any

from .._errors import UnstreamError
from .._merge.arguments import parse_object
from .._plain import Json, is_object, view


def unwrap(chunk: Json) -> Json | None:
    """The event inside `chunk`, or `None` if that is no wrapper."""
    inner = chunk.get("chunk")
    if inner is not None and is_object(inner):
        if chunk.get("type") == "chunk":  # An event of openai's `.stream()` helper.
            return view(inner)
        if (payload := view(inner).get("bytes")) is not None:  # An event of Bedrock's InvokeModel.
            return _decode(payload)
    data = chunk.get("data")
    if data is None or chunk.get("type") is not None:
        return None
    # A server-sent event as `{event, data}`, which is how mistralai and Assistants hand them out.
    event = view(data) if is_object(data) else None
    name = chunk.get("event")
    if name == "error" and not (event and (event.get("error") or event.get("type") == "error")):
        return {"error": data}
    return {} if event is None and name else event


def _decode(payload: Any) -> Json:
    """botocore hands the payload out as bytes, and the wire has it in base64."""
    try:
        event = parse_object(str(binascii.a2b_base64(payload) if isinstance(payload, str) else payload, "utf-8"))
    except (TypeError, ValueError):
        event = None
    if event is None:
        raise UnstreamError("the bytes of a chunk are not a JSON object")
    return event

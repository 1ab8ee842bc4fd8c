"""From any SDK's chunk to its wire fields."""

from __future__ import annotations

from typing import Any

from ._errors import UnstreamError
from ._plain import Json, is_object, view


def wire(chunk: Any) -> Json:
    """A shallow view of a chunk, out of the `{event, data}` frame that some SDKs put around it."""
    try:
        sent = chunk if type(chunk) is dict else view(chunk)
    except UnstreamError:
        hint = "; raw SSE goes to aggregate_sse()" if isinstance(chunk, (str, bytes)) else ""
        raise UnstreamError(f"a value of type {type(chunk).__name__} is not a chunk{hint}") from None
    if sent.get("choices") is not None:
        return sent
    if sent.get("type") == "chunk" and is_object(sent.get("chunk")):  # an event of openai's `.stream()` helper
        return view(sent["chunk"])
    data = sent.get("data")
    if data is None or sent.get("type") is not None:
        return sent
    return framed(sent.get("event"), data) if is_object(data) or sent.get("event") else sent


def framed(event: str | None, data: Any) -> Json:
    """The chunk that a named server-sent event stands for."""
    sent = view(data) if is_object(data) else {}
    if event == "error" and not sent.get("error") and sent.get("type") != "error":
        return {"error": data}
    return sent

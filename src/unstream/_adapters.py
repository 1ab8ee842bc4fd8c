"""From any SDK's chunk to its wire fields, as cheaply as its class allows."""

from __future__ import annotations

from typing import Any

from ._errors import UnstreamError
from ._plain import Json, is_literal, is_object, view


def wire(chunk: Any) -> Json:
    """A shallow view of a chunk, out of the `{event, data}` frame that some SDKs put around it."""
    try:
        sent = view(chunk)
    except UnstreamError:
        hint = "; raw SSE goes to aggregate_sse()" if isinstance(chunk, (str, bytes)) else ""
        raise UnstreamError(f"a value of type {type(chunk).__name__} is not a chunk{hint}") from None
    data = sent.get("data")
    if data is None or sent.get("choices") is not None or sent.get("type") is not None:
        return sent
    return framed(sent.get("event"), data) if is_object(data) or sent.get("event") else sent


def framed(event: str | None, data: Any) -> Json:
    """The chunk that a named server-sent event stands for."""
    sent = view(data) if is_object(data) else {}
    if event == "error" and not sent.get("error") and sent.get("type") != "error":
        return {"error": data}
    return sent


class Shape:
    """The usual fields of one kind of object in a chunk.

    The chat loop reads these by subscript. A class in `literal` is known to have them all in its
    `__dict__`, meaning what they say, so the loop uses that as it is and calls `read` for the rest.
    """

    __slots__ = ("_blank", "_judged", "literal")

    def __init__(self, *keys: str) -> None:
        self._blank: Json = dict.fromkeys(keys)
        self._judged: set[type[Any]] = set()
        self.literal: set[type[Any]] = set()

    def read(self, value: Any) -> Json:
        """The fields of `value`, with `None` for each usual one that it lacks."""
        kind = type(value)
        if kind is dict:
            return self._blank | value  # type: ignore[no-any-return]
        if value is None:
            return self._blank
        if kind not in self._judged:
            self._judge(kind)
        return self._blank | view(value)

    def unframed(self, chunk: Any) -> Json:
        """The fields of a whole chunk."""
        if type(chunk) not in self._judged:
            self._judge(type(chunk))
        return wire(chunk)

    def _judge(self, kind: type[Any]) -> None:
        self._judged.add(kind)
        # litellm's models, which act as dicts too, delete declared fields from their instances.
        if is_literal(kind) and not hasattr(kind, "get") and self._blank.keys() <= kind.model_fields.keys():
            self.literal.add(kind)

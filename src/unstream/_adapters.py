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
    if sent.get("type") == "chunk" and is_object(sent.get("chunk")):  # an event of openai's `.stream()` helper
        return view(sent["chunk"])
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
    """The usual fields of one kind of object in a chunk, which the chat loop reads by subscript.

    An instance of the class `literal` has all of these in its `__dict__`, meaning what they say, so the loop
    takes that as it is. Anything else goes through `read`, which also keeps `literal` up to date.
    """

    __slots__ = ("_blank", "_verdicts", "literal", "usual")

    def __init__(self, *keys: str) -> None:
        self.usual = frozenset(keys)
        self._blank: Json = dict.fromkeys(keys)
        self._verdicts: dict[type[Any], bool] = {}
        self.literal: type[Any] | None = None

    def read(self, value: Any) -> Json:
        """The fields of `value`, with `None` for each usual one that it lacks."""
        if type(value) is dict:
            return self._blank | value
        if type(value) is self.literal and value.__pydantic_extra__:
            return value.__dict__ | value.__pydantic_extra__  # type: ignore[no-any-return]
        if value is None:
            return self._blank
        self._judge(type(value))
        return self._blank | view(value)

    def unframed(self, chunk: Any) -> Json:
        """The fields of a whole chunk."""
        self._judge(type(chunk))
        return wire(chunk)

    def _judge(self, kind: type[Any]) -> None:
        verdict = self._verdicts.get(kind)
        if verdict is None:
            # litellm's models, which act as dicts too, delete declared fields from their instances.
            verdict = is_literal(kind) and not hasattr(kind, "get") and self.usual <= kind.model_fields.keys()
            self._verdicts[kind] = verdict
        if verdict:
            self.literal = kind

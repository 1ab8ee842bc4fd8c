"""Ollama's own API, `chat` and `generate`. Each chunk has the shape of the whole response.

    {"model": "m", "message": {"role": "assistant", "content": "Hel"}, "done": false}
    {"model": "m", "message": {"role": "assistant", "content": "lo"}, "done": false}
    {"model": "m", "message": {"role": "assistant", "content": ""}, "done": true, "done_reason": "stop"}

`generate` has its text under `response`, in place of a message.
"""

from __future__ import annotations

from typing import Any

from .._merge import rules as rule
from .._merge.assembly import Assembly
from .._merge.record import Record, Rules, as_list
from .._merge.state import MergeState
from .._plain import Json, dig, objects
from . import reading
from .accumulator import Accumulator
from .base import Protocol
from .chat import Chat
from .chat.messages import tool_call_part
from .usage import token_counts

MESSAGE_RULES: Rules = {
    "role":       rule.first,
    "content":    rule.concat,
    "thinking":   rule.concat,
    "tool_calls": rule.extend,  # Each call comes whole, and two equal calls are two calls.
    "images":     rule.extend,
    "*":          rule.last,
}  # fmt: skip

CHUNK_RULES: Rules = {
    "message":  rule.into(rule.records(MESSAGE_RULES)),
    "response": rule.concat,
    "thinking": rule.concat,
    "logprobs": rule.extend,
    "*":        rule.last,
}  # fmt: skip

_OPTION_NAMES = {"num_predict": "max_tokens"}
_COUNTS = ("prompt_eval_count", "eval_count")


class OllamaAccumulator(Accumulator):
    """Each chunk goes whole to one record."""

    def __init__(self, state: MergeState) -> None:
        Accumulator.__init__(self, state)
        self._response = Record(state, CHUNK_RULES)

    def add(self, event: Json) -> bool:
        if type(event.get("done")) is not bool or event.get("error"):
            return False
        self._response.merge(event)
        return True

    def is_complete(self) -> bool:
        return self._response.fields.get("done") is True

    def result(self, assembly: Assembly) -> Json:
        return self._response.as_dict(assembly, True)

    def is_followed_by(self, event: Json) -> bool:
        return self.is_complete() and "done" in event


class Ollama(Protocol):
    name = "ollama"
    accumulator = OllamaAccumulator
    input_keys = ("messages", "prompt", "suffix", "system", "images", "context")
    output_keys = ("message", "response", "thinking", "image", "logprobs", "context")

    def claims(self, event: Json) -> bool:
        has_output = any(event.get(key) is not None for key in ("message", "response", "image", "total"))
        return type(event.get("done")) is bool and has_output

    def input_messages(self, request: Json) -> list[Json]:
        turns = reading.turns(request.get("messages"))
        if not turns and (request.get("prompt") or request.get("images")):
            turns = [{"content": request.get("prompt"), "images": request.get("images")}]
        return [{"role": turn.get("role") or "user", "parts": _parts(turn)} for turn in turns]

    def system_parts(self, request: Json) -> list[Json]:
        return reading.content_parts(request.get("system"), {})

    def tools(self, request: Json) -> list[Json]:
        return Chat().tools(request)

    def settings(self, request: Json) -> Json:
        settings = reading.read_settings(request.get("options"), _OPTION_NAMES)
        return settings | {"output_type": "json"} if request.get("format") else settings

    def output_messages(self, response: Json) -> list[Json]:
        message = response.get("message")
        if type(message) is not dict:
            if response.get("response") is None and response.get("image") is None:
                return []
            images = [response["image"]] if response.get("image") else None
            message = {"content": response.get("response"), "thinking": response.get("thinking"), "images": images}
        reason = response.get("done_reason") or ("stop" if response.get("done") else None)
        return [reading.answer(_parts(message), reason)]

    def reported_usage(self, response: Json) -> Any:
        return {key: response[key] for key in _COUNTS if response.get(key) is not None} or None

    def usage(self, response: Json) -> Json | None:
        return token_counts(response.get("prompt_eval_count"), response.get("eval_count"))


def _parts(message: Json) -> list[Json]:
    if message.get("role") == "tool":
        return [reading.tool_result(message.get("tool_call_id"), message.get("content"))]
    images = as_list(message.get("images") or [])
    return [
        *reading.reasoning_part(message.get("thinking")),
        *reading.content_parts(message.get("content"), {}),
        *(reading.media_part("image", data=dig(each, "value") or each) for each in images),
        *map(tool_call_part, objects(message.get("tool_calls"))),
    ]

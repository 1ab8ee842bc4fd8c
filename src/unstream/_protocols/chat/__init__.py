"""Chat completions, as OpenAI defines them and most other servers copy them.

    {"id": "c1", "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Hel"}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"content": "lo"}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "a", "function": {...}}]}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    {"id": "c1", "choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}

Servers bend this protocol more than any other, so it is a package. This file and `messages.py` read requests and
responses, `rules.py` says how each field merges, `accumulator.py` and `choice.py` hold the state of a stream, and
`ending.py` finds where one response stops and the next begins.
"""

from __future__ import annotations

from ..._plain import Json, is_object, objects, view
from .. import reading
from ..base import Protocol
from .accumulator import ChatAccumulator
from .messages import message_parts


class Chat(Protocol):
    name = "chat"
    accumulator = ChatAccumulator
    input_keys = ("messages", "prompt", "suffix", "prediction")
    output_keys = ("choices",)
    tool_keys = ("tools", "functions")
    finish_reasons = {"tool_calls": "tool_call", "function_call": "tool_call", "model_length": "length"}

    def claims(self, event: Json) -> bool:
        if event.get("object") == "chat.completion.chunk":
            return True
        choice = first_choice(event)
        return choice.get("delta") is not None or choice.get("message") is not None

    def input_messages(self, request: Json) -> list[Json]:
        conversation = request.get("messages") or request.get("prompt")
        return reading.messages(conversation, message_parts)

    def tools(self, request: Json) -> list[Json]:
        legacy = [{"type": "function", "function": function} for function in objects(request.get("functions"))]
        return [_tool(tool) for tool in objects(request.get("tools")) + legacy]

    def output_messages(self, response: Json) -> list[Json]:
        return [
            reading.answer(message_parts(choice.get("message")), choice.get("finish_reason"))
            for choice in objects(response.get("choices"))
        ]


def first_choice(chunk: Json) -> Json:
    """The fields of a chunk's first choice, or none."""
    choices = chunk.get("choices")
    return view(choices[0]) if isinstance(choices, (list, tuple)) and choices and is_object(choices[0]) else {}


def _tool(tool: Json) -> Json:
    kind = tool.get("type") or "function"
    definition = tool.get(str(kind))
    return {"type": kind, "name": kind} | (definition if type(definition) is dict else tool)

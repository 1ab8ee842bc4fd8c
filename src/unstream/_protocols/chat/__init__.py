"""Chat completions, as OpenAI defines them and most other servers copy them.

    {"id": "c1", "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Hel"}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"content": "lo"}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "a", "function": {...}}]}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    {"id": "c1", "choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}

Servers bend this protocol more than any other, so it is a package. This file reads requests and responses,
`rules.py` says how each field merges, `accumulator.py` and `choice.py` hold the state of a stream, and `ending.py`
finds where one response stops and the next begins.
"""

from __future__ import annotations

from typing import Any

from ..._plain import Json, dig, is_object, objects, view
from .. import reading
from ..base import Protocol
from .accumulator import ChatAccumulator
from .rules import REASONING_FIELDS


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


def message_parts(message: Any) -> list[Json]:
    """The parts of one chat message, of a request or a response."""
    if type(message) is not dict:
        return []
    if message.get("role") in ("tool", "function"):
        return [reading.tool_result(message.get("tool_call_id"), message.get("content"))]
    parts = reading.content_parts(message.get("content") or dig(message, "audio", "transcript"), _BLOCKS)
    if len(message) == 2 and "role" in message and "content" in message:
        return parts
    parts[:0] = reading.reasoning_part(next(filter(None, map(message.get, REASONING_FIELDS)), None))
    parts += reading.content_parts(objects(message.get("images")), _BLOCKS)
    if audio := dig(message, "audio", "data"):
        parts.append(reading.media_part("audio", data=audio))
    if message.get("refusal"):
        parts += reading.refusal_part(message)
    parts += map(tool_call_part, objects(message.get("tool_calls")))
    if type(message.get("function_call")) is dict:
        parts.append(tool_call_part({"function": message["function_call"]}))
    for tool in objects(message.get("executed_tools")):
        parts.append(reading.server_tool_call(None, tool.get("type"), reading.without(tool, "index", "output")))
        if tool.get("output"):
            parts.append(reading.server_tool_result(None, tool.get("type"), {"output": tool["output"]}))
    return parts


def tool_call_part(call: Json) -> Json:
    if type(custom := call.get("custom")) is dict and not call.get("function"):
        # The input of a custom tool is free text that was never meant to be JSON.
        return reading.tool_call(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    function = call.get("function")
    return reading.tool_call(call.get("id"), dig(function, "name") or call.get("type"), dig(function, "arguments"))


def _tool(tool: Json) -> Json:
    kind = tool.get("type") or "function"
    definition = tool.get(str(kind))
    return {"type": kind, "name": kind} | (definition if type(definition) is dict else tool)


def _linked(modality: str, key: str) -> reading.BlockReader:
    """The reader of a block whose address is under `key`, either bare or as `{"url": ...}`."""
    return lambda block: [reading.media_part(modality, url=dig(block, key, "url") or block.get(key))]


def audio_part(block: Json) -> list[Json]:
    audio = block.get("input_audio")
    mime_type = f"audio/{audio_format}" if (audio_format := dig(audio, "format")) else None
    return [reading.media_part("audio", data=dig(audio, "data") or audio, mime_type=mime_type)]


def _file_part(block: Json) -> list[Json]:
    file = block.get("file") or block
    return [reading.media_part(None, data=dig(file, "file_data"), file_id=dig(file, "file_id"))]


_BLOCKS: dict[str, reading.BlockReader] = {
    "text": reading.text_part,
    "refusal": reading.refusal_part,
    "thinking": lambda block: reading.reasoning_part(block.get("thinking")),
    "image_url": _linked("image", "image_url"),
    "video_url": _linked("video", "video_url"),
    "audio_url": _linked("audio", "audio_url"),
    "document_url": _linked("document", "document_url"),
    "input_audio": audio_part,
    "file": _file_part,
}

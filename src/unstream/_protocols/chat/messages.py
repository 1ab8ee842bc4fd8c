"""The parts of a chat message."""

from __future__ import annotations

from typing import Any

from ..._plain import Json, dig, objects
from .. import reading
from ..reading import content_parts, tool_call
from .rules import REASONING_FIELDS

#: A message that has no other fields than these needs no search for the rarer ones.
_USUAL_FIELDS = frozenset({"role", "content", "tool_calls"})


def message_parts(message: Any) -> list[Json]:
    """The parts of one chat message, of a request or a response."""
    if type(message) is not dict:
        return []
    fields: Json = message
    role = fields.get("role")
    if role == "tool" or role == "function":
        return [reading.tool_result(fields.get("tool_call_id"), fields.get("content"))]
    parts = content_parts(fields.get("content"), _BLOCKS)
    calls = [tool_call_part(call) for call in objects(fields["tool_calls"])] if "tool_calls" in fields else []
    if _USUAL_FIELDS.issuperset(fields):
        return parts + calls if calls else parts
    thought = reading.reasoning_part(next(filter(None, map(fields.get, REASONING_FIELDS)), None))
    return thought + parts + _other_content(fields) + calls + _other_calls(fields)


def _other_content(message: Json) -> list[Json]:
    parts = [] if message.get("content") else content_parts(dig(message, "audio", "transcript"), _BLOCKS)
    parts += content_parts(objects(message.get("images")), _BLOCKS)
    if audio := dig(message, "audio", "data"):
        parts.append(reading.media_part("audio", data=audio))
    if message.get("refusal"):
        parts += reading.refusal_part(message)
    return parts


def _other_calls(message: Json) -> list[Json]:
    parts = []
    if type(message.get("function_call")) is dict:
        parts.append(tool_call_part({"function": message["function_call"]}))
    for tool in objects(message.get("executed_tools")):
        parts.append(reading.server_tool_call(None, tool.get("type"), reading.without(tool, "index", "output")))
        if tool.get("output"):
            parts.append(reading.server_tool_result(None, tool.get("type"), {"output": tool["output"]}))
    return parts


def tool_call_part(call: Json) -> Json:
    function = call.get("function")
    if not function and type(custom := call.get("custom")) is dict:
        # The input of a custom tool is free text that was never meant to be JSON.
        return tool_call(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    fields: Json = function if type(function) is dict else {}
    return tool_call(call.get("id"), fields.get("name") or call.get("type"), fields.get("arguments"))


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

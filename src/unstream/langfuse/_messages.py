"""Any protocol's reading as chat messages, which is the form that Langfuse's UI renders."""

from __future__ import annotations

import json
from typing import Any

from .._plain import Json
from .._protocols.base import Protocol
from .._sinks.clean import sendable
from .._sinks.media import UNKNOWN_TYPE, replace_base64

#: Below this size, a string that happens to be base64 is more likely a word or an id than a file.
_SMALLEST_FILE = 256


def conversation(protocol: Protocol, request: Json) -> Any:
    """A request's messages, together with its tools if it has any."""
    system = protocol.system_parts(request)
    messages = [chat_message("system", system)] if system else []
    for message in protocol.input_messages(request):
        other_parts = []
        for part in message["parts"]:
            if part.get("type") == "tool_call_response":
                result = with_data_urls(part.get("response"))
                messages.append({"role": "tool", "tool_call_id": part.get("id") or "", "content": result})
            else:
                other_parts.append(part)
        if other_parts:
            messages.append(chat_message(message["role"], other_parts))
    tools = [_chat_tool(tool) for tool in protocol.tools(request)]
    return {"tools": tools, "messages": messages} if tools else messages


def chat_message(role: Any, parts: list[Json]) -> Json:
    """Its content is a string if it is all text, and otherwise a list."""
    blocks = [_chat_block(part) for part in parts if part.get("type") not in ("tool_call", "reasoning")]
    all_text = all(block.get("type") == "text" and type(block.get("text")) is str for block in blocks)
    message = {"role": role, "content": ("".join(block["text"] for block in blocks) or None) if all_text else blocks}
    if calls := [_chat_call(part) for part in parts if part.get("type") == "tool_call"]:
        message["tool_calls"] = calls
    return message | thinking(parts)


def thinking(parts: list[Json]) -> Json:
    """The field in which the UI looks for reasoning, if there is any."""
    blocks = [{"type": "thinking", "content": part.get("content")} for part in parts if part.get("type") == "reasoning"]
    return {"thinking": blocks} if blocks else {}


def data_url(mime_type: Any, base64: Any) -> str:
    """Langfuse stores a `data:` URL as media, wherever it finds one."""
    return f"data:{mime_type or UNKNOWN_TYPE};base64,{base64}"


def with_data_urls(value: Any) -> Any:
    """Plain data, with a `url` in place of each file that is bare base64."""
    return replace_base64(value, lambda _, mime_type, data: {"url": data_url(mime_type, data)}, _SMALLEST_FILE)


def _chat_block(part: Json) -> Any:
    kind = part.get("type")
    if kind == "text":
        return {"type": "text", "text": part.get("content")}
    if kind not in ("blob", "uri"):
        return with_data_urls(part)
    url = data_url(part.get("mime_type"), part.get("content")) if kind == "blob" else part.get("uri")
    if part.get("modality") == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"file_data": url}}


def _chat_call(part: Json) -> Json:
    arguments = part.get("arguments")
    text = arguments if type(arguments) is str else json.dumps(sendable(arguments), ensure_ascii=False)
    function = {"name": part.get("name"), "arguments": text}
    return {"id": part.get("id") or "", "type": "function", "function": function}


def _chat_tool(tool: Json) -> Json:
    if tool.get("type") != "function":
        return tool
    return {"type": "function", "function": {key: value for key, value in tool.items() if key != "type"}}

"""Requests and responses in the shapes that Langfuse's own wrapper sends and its UI renders."""

from __future__ import annotations

import json
from typing import Any

from .._plain import Json, dig, encodable, objects
from .._protocols import PROTOCOLS
from .._protocols.chat import message_parts

_DEFAULTS = {"temperature": 1, "max_tokens": float("inf"), "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_PARAMETERS = (
    *_DEFAULTS,
    *("max_completion_tokens", "max_output_tokens", "seed", "service_tier", "reasoning_effort", "verbosity", "top_k"),
)
_RESPONSES_PARAMETERS = {
    "reasoning_effort": ("reasoning", "effort"),
    "reasoning_summary": ("reasoning", "summary"),
    "verbosity": ("text", "verbosity"),
}
#: Langfuse's server recognises OpenAI's two usage forms only when they hold nothing else.
_USAGE = frozenset(
    f"{side}_tokens{details}"
    for side in ("prompt", "completion", "input", "output", "total")
    for details in ("", "_details")
)
_BASIC_BLOCK = frozenset({"type", "text", "thinking", "id", "name", "input"})


def input_of(protocol: str, request: Json) -> Any:
    if protocol == "responses":
        return _responses_input(request)
    if protocol == "assistants":
        return request
    if "messages" not in request:
        return request.get("prompt", request.get("input"))
    messages = request["messages"]
    if type(messages) is list:
        system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        messages = system + [_with_playable_audio(message) for message in messages]
    tools = {key: request[key] for key in ("functions", "function_call", "tools") if request.get(key) is not None}
    return tools | {"messages": messages} if tools else messages


def _responses_input(request: Json) -> Any:
    prompt, instructions = request.get("input"), request.get("instructions")
    tools = {
        key: request[key] for key in ("tools", "tool_choice", "parallel_tool_calls") if request.get(key) is not None
    }
    if prompt is None:
        return ({} if instructions is None else {"instructions": instructions}) | tools or None
    if instructions is not None:
        turns = prompt if type(prompt) is list else [{"role": "user", "content": prompt}]
        prompt = [{"role": "system", "content": instructions}, *turns]
    return {"input": prompt} | tools if tools else prompt


def _with_playable_audio(message: Any) -> Any:
    content = message.get("content") if type(message) is dict else None
    for part in content if type(content) is list else ():
        if type(part) is dict and "input_audio" in part:
            return message | {"content": list(map(_playable_part, message["content"]))}
    return message


def _playable_part(part: Any) -> Any:
    return part | {"input_audio": _playable(audio)} if (audio := dig(part, "input_audio")) else part


def _playable(audio: Any) -> Any:
    """Langfuse stores a data URI as media."""
    data = dig(audio, "data")
    return audio | {"data": f"data:audio/{audio.get('format', 'wav')};base64,{data}"} if data else audio


def parameters_of(provider: str, protocol: str, request: Json) -> Json:
    if protocol == "embeddings":
        return {key: request[key] for key in ("dimensions",) if key in request}
    given = {key: request[key] for key in _PARAMETERS if request.get(key) is not None}
    if protocol == "responses":
        given |= {name: value for name, path in _RESPONSES_PARAMETERS.items() if (value := dig(request, *path))}
    if request.get("n") not in (None, 1):
        given["n"] = request["n"]
    parameters = _DEFAULTS | given if provider == "openai" else given  # the defaults are OpenAI's own
    if "max_completion_tokens" in given or "max_output_tokens" in given:
        parameters.pop("max_tokens", None)
    return parameters


def output_of(protocol: str, output: Json | None, streamed: bool) -> Any:
    """One message, or a list of them. Streamed plain text is a bare string, as Langfuse's wrapper sends it."""
    if not output:
        return None
    if protocol == "embeddings":
        return {key: output.get(key) for key in ("dimensions", "count")}
    if protocol == "responses":
        entries = output.get("output") or []
    elif protocol == "completions":
        entries = [encodable(choice.get("text") or "") for choice in objects(output.get("choices"))]
    elif protocol == "chat":
        messages = [choice.get("message") or {} for choice in objects(output.get("choices"))]
        if streamed and len(messages) == 1 and len(messages[0]) == 2 and type(messages[0].get("content")) is str:
            return encodable(messages[0]["content"])
        entries = list(map(_chat_message, messages))
    else:
        entries = [
            _as_chat_message(message["parts"]) | _detail(output)
            for message in PROTOCOLS[protocol].output_messages(output)
        ]
    return entries[0] if len(entries) == 1 else entries or None


def _chat_message(message: Json) -> Json:
    shown = {"content": None} | message | _thinking(message_parts(message))
    if type(message.get("content")) is list:
        shown["content"] = [part for part in message["content"] if dig(part, "type") != "thinking"]
    if calls := objects(message.get("tool_calls")):
        shown["tool_calls"] = [call | {"id": call.get("id") or ""} for call in calls]  # the UI needs a string
    if message.get("audio"):
        shown["audio"] = _playable(message["audio"])
    return shown


def _thinking(parts: list[Json]) -> Json:
    shown = [{"type": "thinking", "content": part["content"]} for part in parts if part.get("type") == "reasoning"]
    return {"thinking": shown} if shown else {}


def _as_chat_message(parts: list[Json]) -> Json:
    text = "".join(part["content"] for part in parts if part.get("type") == "text")
    calls = [_as_chat_call(part) for part in parts if part.get("type") == "tool_call"]
    return {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {}) | _thinking(parts)


def _as_chat_call(part: Json) -> Json:
    arguments = part["arguments"] if isinstance(part["arguments"], str) else json.dumps(part["arguments"])
    return {"id": part["id"] or "", "type": "function", "function": {"name": part["name"], "arguments": arguments}}


def _detail(output: Json) -> Json:
    """What a chat message has no place for: citations, signatures, the results of server tools, run steps."""
    blocks = objects(output.get("content"))
    if any(value for block in blocks for key, value in block.items() if key not in _BASIC_BLOCK):
        return {"blocks": blocks}
    return {"steps": output["steps"], "thread_messages": output.get("messages")} if output.get("steps") else {}


def metadata_of(protocol: str, output: Json | None) -> Json:
    if not output:
        return {}
    if protocol == "responses":
        return {
            key: value for key, value in output.items() if key not in ("created_at", "model", "output", "usage", "text")
        }
    reasons = [choice.get("finish_reason") for choice in objects(output.get("choices"))] or [output.get("stop_reason")]
    return {"finish_reason": reasons[0] if len(reasons) == 1 else reasons} if any(reasons) else {}


def usage_of(protocol: str, usage: Json) -> Json:
    if protocol == "embeddings":
        return {"input": usage.get("prompt_tokens")}
    return {
        key: {name: count for name, count in value.items() if count is not None} if type(value) is dict else value
        for key, value in usage.items()
        if key in _USAGE and value is not None
    }

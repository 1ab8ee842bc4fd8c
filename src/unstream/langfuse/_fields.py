"""Requests and responses in the shapes that Langfuse's own wrapper sends.

That wrapper knows OpenAI's protocols. Any other is shown through its reading, by `_messages.py`.
"""

from __future__ import annotations

from typing import Any

from .._plain import Json, dig, objects
from .._protocols import PROTOCOLS
from .._protocols.chat.messages import message_parts
from .._protocols.reading import without
from ._messages import chat_message, conversation, data_url, thinking, with_data_urls

#: The protocols whose requests Langfuse renders as they are, media included.
_RENDERED = ("chat", "completions", "responses", "embeddings", "anthropic")
#: Langfuse's wrapper records OpenAI's defaults for the parameters that a request leaves out.
_DEFAULTS = {"temperature": 1, "max_tokens": "Infinity", "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_PARAMETERS = frozenset({
    *_DEFAULTS,
    *("max_completion_tokens", "max_output_tokens", "seed", "service_tier", "reasoning_effort", "verbosity", "top_k"),
})  # fmt: skip
_RESPONSES_PARAMETERS = {
    "reasoning_effort": ("reasoning", "effort"),
    "reasoning_summary": ("reasoning", "summary"),
    "verbosity": ("text", "verbosity"),
}
#: The fields of an Anthropic block that a chat message has a place for.
_BASIC_BLOCK = frozenset({"type", "text", "thinking", "id", "name", "input"})


def input_of(protocol: str, request: Json) -> Any:
    if protocol not in _RENDERED:
        return conversation(PROTOCOLS[protocol], request)
    if protocol == "responses":
        return _responses_input(request)
    if "messages" not in request:
        return request.get("prompt", request.get("input"))
    messages = request["messages"]
    if type(messages) is list:
        system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        messages = system + [_with_playable_audio(message) for message in messages]
    tools = {key: request[key] for key in ("functions", "function_call", "tools") if request.get(key) is not None}
    return tools | {"messages": messages} if tools else messages


def _responses_input(request: Json) -> Any:
    prompt, instructions = _with_stored_images(request.get("input")), request.get("instructions")
    tools = {
        key: request[key] for key in ("tools", "tool_choice", "parallel_tool_calls") if request.get(key) is not None
    }
    if prompt is None:
        return ({} if instructions is None else {"instructions": instructions}) | tools or None
    if instructions is not None:
        turns = prompt if type(prompt) is list else [{"role": "user", "content": prompt}]
        prompt = [{"role": "system", "content": instructions}, *turns]
    return {"input": prompt} | tools if tools else prompt


def _with_stored_images(items: Any) -> Any:
    """A generated image is bare base64, which Langfuse would not know for media."""
    if type(items) is not list:
        return items
    return [with_data_urls(item) if dig(item, "type") == "image_generation_call" else item for item in items]


def _with_playable_audio(message: Any) -> Any:
    if type(message) is dict and type(content := message.get("content")) is list:
        for part in content:
            if type(part) is dict and "input_audio" in part:
                return message | {"content": [_playable_part(each) for each in content]}
    return message


def _playable_part(part: Any) -> Any:
    return part | {"input_audio": _playable(audio)} if (audio := dig(part, "input_audio")) else part


def _playable(audio: Any) -> Any:
    data = dig(audio, "data")
    return audio | {"data": data_url(f"audio/{audio.get('format', 'wav')}", data)} if data else audio


def parameters_of(provider: str, protocol: str, request: Json) -> Json:
    if protocol not in _RENDERED:
        return PROTOCOLS[protocol].settings(request)
    if protocol == "embeddings":
        return {key: request[key] for key in ("dimensions", "encoding_format") if key in request}
    given = {key: value for key, value in request.items() if key in _PARAMETERS and value is not None}
    if protocol == "responses":
        given |= {name: value for name, path in _RESPONSES_PARAMETERS.items() if (value := dig(request, *path))}
    if request.get("n") not in (None, 1):
        given["n"] = request["n"]
    parameters = _DEFAULTS | given if provider == "openai" else given
    if "max_completion_tokens" in given or "max_output_tokens" in given:
        parameters.pop("max_tokens", None)
    return parameters


def request_metadata(protocol: str, request: Json) -> Json:
    """What a request holds that is neither input nor a parameter."""
    if protocol not in _RENDERED:
        shown = PROTOCOLS[protocol].input_keys + PROTOCOLS[protocol].tool_keys
        return {"request": without(request, *shown)}
    if request.get("response_format"):
        return {"response_format": request["response_format"]}
    # The SDK has turned `text_format`, which is a class, into this schema.
    schema = request.get("text_format") or dig(request, "text", "format", "schema")
    return {"text_format": schema} if schema else {}


def output_of(protocol: str, output: Json | None, streamed: bool) -> Any:
    """One message, or a list of them. Streamed plain text is a bare string, as Langfuse's wrapper sends it."""
    if not output:
        return None
    if protocol == "embeddings":
        return {key: output.get(key) for key in ("dimensions", "count")}
    if protocol == "responses":
        entries = _with_stored_images(objects(output.get("output")))
    elif protocol == "completions":
        entries = [choice.get("text") or "" for choice in objects(output.get("choices"))]
    elif protocol == "chat":
        messages = objects([choice.get("message") or {} for choice in objects(output.get("choices"))])
        if streamed and len(messages) == 1 and len(messages[0]) == 2 and type(messages[0].get("content")) is str:
            return messages[0]["content"]
        entries = [_chat_output(message) for message in messages]
    else:
        entries = [
            chat_message("assistant", message["parts"]) | _beyond_chat(output)
            for message in PROTOCOLS[protocol].output_messages(output)
        ]
    return entries[0] if len(entries) == 1 else entries or None


def _chat_output(message: Json) -> Json:
    shown = {"content": None} | message
    if type(message.get("content")) is list:
        shown["content"] = [part for part in message["content"] if dig(part, "type") != "thinking"]
    if calls := objects(shown.get("tool_calls")):
        # The UI needs an id that is a string.
        shown["tool_calls"] = [call if call.get("id") else call | {"id": ""} for call in calls]
    if message.get("audio"):
        shown["audio"] = _playable(message["audio"])
    if message.keys() <= {"role", "content", "tool_calls"} and type(message.get("content")) is not list:
        return shown
    return shown | thinking(message_parts(message))


def _beyond_chat(output: Json) -> Json:
    """What a chat message has no place for: citations, signatures and the steps of a run."""
    blocks = objects(output.get("content"))
    if any(value for block in blocks for key, value in block.items() if key not in _BASIC_BLOCK):
        return {"blocks": blocks}
    return {"steps": output["steps"], "thread_messages": output.get("messages")} if output.get("steps") else {}


def response_metadata(protocol: str, output: Json | None) -> Json:
    if not output:
        return {}
    if protocol == "responses":
        return without(output, "created_at", "model", "output", "usage", "text")
    choices = objects(output.get("choices")) if protocol == "chat" else PROTOCOLS[protocol].output_messages(output)
    reasons = [choice.get("finish_reason") for choice in choices]
    metadata = {"finish_reason": reasons[0] if len(reasons) == 1 else reasons} if any(reasons) else {}
    if protocol not in _RENDERED:
        metadata["response"] = without(output, *PROTOCOLS[protocol].output_keys)
    return metadata

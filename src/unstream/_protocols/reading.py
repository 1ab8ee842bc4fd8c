"""The common form in which every protocol presents its messages and settings.

The form is that of OpenTelemetry's GenAI conventions. A message is `{"role", "parts"}`, and a part is one of:

    text, reasoning, refusal      content
    tool_call                     id, name, arguments (JSON text, or its value)
    tool_call_response            id, response
    server_tool_call              id, name, server_tool_call (a tool that the provider ran itself)
    server_tool_call_response     id, server_tool_call_response
    blob                          modality, mime_type, content (base64)
    uri                           modality, mime_type, uri
    file                          modality, mime_type, file_id

A block that the protocol does not know is passed on as it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from .._plain import Json, dig

#: Turns one block of a protocol into the parts that it stands for.
BlockReader = Callable[[Json], list[Json]]

#: Each numeric setting under its common name, by the names that it has in requests.
_NUMERIC_SETTINGS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "frequency_penalty": "frequency_penalty",
    "presence_penalty": "presence_penalty",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "seed": "seed",
    "random_seed": "seed",
    "n": "choice_count",
}
#: How the base64 of each kind of image begins, for protocols that send one without its type.
_IMAGE_SIGNATURES = {"iVBO": "image/png", "/9j/": "image/jpeg", "R0lG": "image/gif", "UklG": "image/webp"}


def read_settings(given: Any, aliases: Mapping[str, str] | None = None) -> Json:
    """The settings in an object that uses OpenAI's names, once its `aliases` are translated into those.

    The result may have `temperature`, `top_p`, `top_k`, `frequency_penalty`, `presence_penalty`, `max_tokens`, `seed`
    and `choice_count`, which are numbers; `stop_sequences`, a list; `output_type`, `text` or `json`; `service_tier`.
    """
    if type(given) is not dict:
        return {}
    if aliases:
        given = {aliases.get(key, key): value for key, value in given.items()}
    settings: Json = {}
    for key, value in given.items():
        if key in _NUMERIC_SETTINGS and (type(value) is int or (type(value) is float and math.isfinite(value))):
            settings[_NUMERIC_SETTINGS[key]] = value
    if stop := given.get("stop") or given.get("stop_sequences"):
        settings["stop_sequences"] = [
            each for each in (stop if type(stop) is list else [stop]) if isinstance(each, str)
        ]
    if output_type := dig(given.get("response_format"), "type"):
        settings["output_type"] = "text" if output_type == "text" else "json"
    if tier := text_or_none(given.get("service_tier")):
        settings["service_tier"] = tier
    return settings


def text_or_none(value: Any) -> str | None:
    return value if value and isinstance(value, str) else None


def answer(parts: list[Json], finish_reason: Any) -> Json:
    """An output message."""
    return {"role": "assistant", "parts": parts, "finish_reason": str(finish_reason) if finish_reason else None}


def turns(conversation: Any) -> list[Json]:
    """The entries of a conversation. A bare prompt is one turn of the user."""
    entries = conversation if type(conversation) is list else [conversation] if conversation else []
    return [entry if type(entry) is dict else {"role": "user", "content": entry} for entry in entries]


def messages(conversation: Any, parts_of: Callable[[Json], list[Json]]) -> list[Json]:
    """A message for each turn, with the parts that `parts_of` finds in it. A turn without a role is the user's."""
    return [{"role": turn.get("role") or "user", "parts": parts_of(turn)} for turn in turns(conversation)]


def content_parts(content: Any, readers: Mapping[str, BlockReader], other: BlockReader | None = None) -> list[Json]:
    """The parts of a string, or of a list of blocks. `readers` go by a block's `type`, and `other` reads the rest."""
    if type(content) is str or content is None:
        return [{"type": "text", "content": content}] if content else []
    parts: list[Json] = []
    for block in content if type(content) is list else (content,):
        if type(block) is dict:
            read = readers.get(str(block.get("type")), other)
            parts += read(block) if read else [block]
        elif block or block == 0:
            with suppress(ValueError):  # Python refuses to write an integer of thousands of digits.
                parts.append({"type": "text", "content": str(block)})
    return parts


def text_part(block: Json) -> list[Json]:
    text = block.get("text")
    return [{"type": "text", "content": text if type(text) is str else text_in(text)}]


def refusal_part(block: Json) -> list[Json]:
    return [{"type": "refusal", "content": block.get("refusal")}]


def reasoning_part(thought: Any) -> list[Json]:
    """A thought that has no text, such as an encrypted one, gives no part."""
    return [{"type": "reasoning", "content": text}] if thought and (text := text_in(thought)) else []


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def tool_result(call_id: Any, response: Any) -> Json:
    return {"type": "tool_call_response", "id": call_id, "response": response}


def server_tool_call(call_id: Any, name: Any, details: Json) -> Json:
    return {"type": "server_tool_call", "id": call_id, "name": name, "server_tool_call": {"type": name} | details}


def server_tool_result(call_id: Any, kind: Any, details: Json) -> Json:
    return {"type": "server_tool_call_response", "id": call_id, "server_tool_call_response": {"type": kind} | details}


def function_tool(name: Any, description: Any, parameters: Any) -> Json:
    """The definition of a function that the model may call."""
    given = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function"} | {key: value for key, value in given.items() if value is not None}


def media_part(
    modality: str | None, *, data: Any = None, url: Any = None, file_id: Any = None, mime_type: Any = None
) -> Json:
    """An image, a sound, a video or a document, given as base64, an address or the id of an upload.

    A `data:` URL is inline data too. Without a `modality`, the media type decides.
    """
    inline = data or url
    if isinstance(inline, str) and inline.startswith("data:") and (comma := inline.find(";base64,", 0, 256)) >= 0:
        data, mime_type = inline[comma + len(";base64,") :], inline[len("data:") : comma] or mime_type
    if modality == "image" and not mime_type and isinstance(data, str):
        mime_type = image_type(data)
    if modality is None:
        family = str(mime_type).partition("/")[0]
        modality = family if family in ("image", "audio", "video") else "document"
    kind, key, source = (
        ("blob", "content", data) if data else ("file", "file_id", file_id) if file_id else ("uri", "uri", url)
    )
    return {"type": kind, "modality": modality} | ({"mime_type": mime_type} if mime_type else {}) | {key: source}


def image_type(base64: str) -> str | None:
    """The media type that an image's first bytes show."""
    return _IMAGE_SIGNATURES.get(base64[:4])


def without(block: Json, *keys: str) -> Json:
    """The other fields of a block, less those that are null."""
    return {key: value for key, value in block.items() if key not in keys and value is not None}


def text_in(value: Any) -> str:
    """The text of a string, of a block or of a list of those."""
    if isinstance(value, str):
        return value
    if type(value) is list:
        return "\n\n".join(filter(None, map(text_in, value)))
    if type(value) is dict:
        return text_in(value.get("text") or value.get("thinking") or value.get("summary") or value.get("value"))
    return ""

"""A span as the attributes of the GenAI semantic conventions."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from .._merge.arguments import parse_object
from .._plain import Json, dig, encodable, objects
from .._protocols import PROTOCOLS
from .._span import Span

_REQUEST = {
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
    "n": "choice.count",
}
_USAGE = {
    "gen_ai.usage.input_tokens": ("prompt_tokens",),
    "gen_ai.usage.output_tokens": ("completion_tokens",),
    "gen_ai.usage.cache_read.input_tokens": ("prompt_tokens_details", "cached_tokens"),
    "gen_ai.usage.cache_write.input_tokens": ("prompt_tokens_details", "cache_write_tokens"),
    "gen_ai.usage.reasoning.output_tokens": ("completion_tokens_details", "reasoning_tokens"),
}
#: The conventions' own words for a finish reason, inside a message.
_REASONS = {
    **dict.fromkeys(("tool_calls", "function_call", "tool_use", "requires_action"), "tool_call"),
    **dict.fromkeys(("end_turn", "stop_sequence", "completed"), "stop"),
    **dict.fromkeys(("max_tokens", "max_output_tokens", "model_length"), "length"),
    "failed": "error",
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def identity(span: Span) -> Json:
    """What spans and metrics both carry."""
    attributes = _endpoint(span.provider, span.protocol, span.base_url).copy()
    if isinstance(model := span.input.get("model"), str):
        attributes["gen_ai.request.model"] = model
    return attributes


@lru_cache(maxsize=64)
def _endpoint(provider: str, protocol: str, base_url: str | None) -> Json:
    address = urlsplit(base_url or "")
    if provider == "openai" and (address.hostname or "").endswith(".azure.com"):
        provider = "azure.ai.openai"
    attributes: Json = {
        "gen_ai.operation.name": "text_completion" if protocol == "completions" else "chat",
        "gen_ai.provider.name": "mistral_ai" if provider == "mistral" else provider,
    }
    if address.hostname:
        attributes["server.address"] = address.hostname
        attributes["server.port"] = address.port or (80 if address.scheme == "http" else 443)
    return attributes


def settings(span: Span) -> Json:
    request = span.input
    attributes = {f"gen_ai.request.{_REQUEST[key]}": request[key] for key in _REQUEST.keys() & request.keys()}
    attributes = {key: value for key, value in attributes.items() if isinstance(value, (int, float))}
    if request.get("n") == 1:
        del attributes["gen_ai.request.choice.count"]
    if span.streamed:
        attributes["gen_ai.request.stream"] = True
    if stop := request.get("stop") or request.get("stop_sequences"):
        attributes["gen_ai.request.stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if kind := dig(request, "response_format", "type") or dig(request, "text", "format", "type"):
        attributes["gen_ai.output.type"] = "text" if kind == "text" else "json"
    return attributes


def answer(span: Span, messages: list[Json]) -> Json:
    attributes = {
        "unstream.status": span.status,
        "unstream.notes": span.notes,
        "gen_ai.response.id": dig(span.output, "id"),
        "gen_ai.response.finish_reasons": [_reason(span, message) for message in messages],
        "gen_ai.response.time_to_first_chunk": span.time_to_first_chunk,
    }
    return {key: value for key, value in attributes.items() if value}


def result(span: Span) -> Json:
    """What spans and metrics both gain at the end."""
    attributes = {}
    if model := dig(span.output, "model"):
        attributes["gen_ai.response.model"] = model
    if span.status == "error":
        kind = type(span.error)
        module = "" if kind.__module__ == "builtins" else f"{kind.__module__}."
        attributes["error.type"] = f"{module}{kind.__qualname__}" if span.error else "stream_error"
    return attributes


def usage(span: Span) -> Json:
    return {name: count for name, path in _USAGE.items() if type(count := dig(span.usage, *path)) is int}


def content(span: Span, messages: list[Json]) -> Json:
    for message in messages:
        reason = _reason(span, message)
        message["finish_reason"] = _REASONS.get(reason, reason)
    inputs = PROTOCOLS[span.protocol].input_messages(span.input)
    for message in inputs + messages:
        for part in message["parts"]:
            if part.get("type") == "tool_call" and type(part.get("arguments")) is str:
                parsed = parse_object(part["arguments"])
                part["arguments"] = part["arguments"] if parsed is None else parsed
    values = {
        "gen_ai.system_instructions": PROTOCOLS[span.protocol].system_parts(span.input),
        "gen_ai.input.messages": inputs,
        "gen_ai.output.messages": messages,
        "gen_ai.tool.definitions": [_definition(tool) for tool in objects(span.input.get("tools"))],
    }
    return {name: encodable(_encode(value)) for name, value in values.items() if value}


def _reason(span: Span, message: Json) -> str:
    return str(message["finish_reason"] or ("stop" if span.status == "ok" else "error"))


def _definition(tool: Json) -> Any:
    if type(tool.get("function")) is dict:
        return {"type": "function"} | tool["function"]
    if "input_schema" in tool:
        named = {key: tool[key] for key in ("name", "description") if key in tool}
        return {"type": "function"} | named | {"parameters": tool["input_schema"]}
    return {"name": tool.get("type")} | tool

"""A span as the attributes of the GenAI semantic conventions, apart from its content."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from .._plain import Json, dig
from .._protocols import PROTOCOLS
from .._protocols.base import Protocol
from .._protocols.usage import count
from .._sinks.clean import json_text, sendable_text
from .._sinks.common import platform_of
from .._span import Span

SCHEMA_URL = "https://opentelemetry.io/schemas/1.41.0"

#: The well-known providers whose name in the conventions is not litellm's.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "text-completion-openai": "openai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
#: The settings whose attribute is not `gen_ai.request.` and their name.
_SETTINGS = {"choice_count": "gen_ai.request.choice.count", "output_type": "gen_ai.output.type"}
_OPENAI_APIS = {"chat": "chat_completions", "responses": "responses"}
#: The attributes for the details of `Span.usage`. Backends differ on the name of cache writes, so those have two.
_USAGE_DETAILS = (
    ("cache_read.input_tokens", "prompt_tokens_details", "cached_tokens"),
    ("cache_write.input_tokens", "prompt_tokens_details", "cache_write_tokens"),
    ("cache_creation.input_tokens", "prompt_tokens_details", "cache_write_tokens"),
    ("reasoning.output_tokens", "completion_tokens_details", "reasoning_tokens"),
)
#: OpenInference's `using_session` and its kin put these in the context, under the names of the attributes.
_OPENINFERENCE_CONTEXT = ("user.id", "session.id", "tag.tags", "metadata")


def identity(span: Span, asked_for: str | None) -> Json:
    """What is called, and where, for spans and metrics. `asked_for` stands in if the body names no model."""
    attributes = _endpoint(platform_of(span) or span.provider, span.protocol, span.base_url)
    model = PROTOCOLS[span.protocol].request_model(span.input) or asked_for
    return attributes | {"gen_ai.request.model": sendable_text(model)} if model else attributes


@lru_cache(maxsize=64)
def _endpoint(platform: str, protocol: str, base_url: str | None) -> Json:
    provider = "gcp.vertex_ai" if platform.startswith("vertex_ai") else _PROVIDERS.get(platform, platform)
    attributes: Json = {
        "gen_ai.operation.name": PROTOCOLS[protocol].operation,
        "gen_ai.provider.name": sendable_text(provider),
    }
    address = urlsplit(base_url or "")
    if address.hostname:
        attributes["server.address"] = sendable_text(address.hostname)
        with suppress(ValueError):  # litellm takes any text as an address, and the span of that failure is wanted.
            attributes["server.port"] = address.port or (80 if address.scheme == "http" else 443)
    return attributes


def request(span: Span) -> Json:
    """The model's settings."""
    attributes: Json = {"gen_ai.request.stream": True} if span.streamed else {}
    for name, value in PROTOCOLS[span.protocol].settings(span.input).items():
        if name == "service_tier":
            if value != "auto":
                attributes[f"{_namespace(span)}.request.service_tier"] = value
        elif name != "choice_count" or value != 1:
            attributes[_SETTINGS.get(name) or f"gen_ai.request.{name}"] = value
    if span.provider == "openai" and span.protocol in _OPENAI_APIS:
        attributes["openai.api.type"] = _OPENAI_APIS[span.protocol]
    if span.protocol == "embeddings" and isinstance(encoding := span.input.get("encoding_format"), str):
        attributes["gen_ai.request.encoding_formats"] = [encoding]
    return attributes


def _namespace(span: Span) -> str:
    """The conventions keep a service tier under the name of the vendor whose API defines it."""
    return "openai" if span.protocol in ("chat", "completions", "responses") else span.provider


def application(span: Span, context: Json) -> Json:
    """Who made the call and why, from `unstream.context()` or else from OpenTelemetry's `context`."""
    attributes = {name: context[name] for name in _OPENINFERENCE_CONTEXT if name in context} if context else {}
    if span.user_id:
        attributes["user.id"] = span.user_id
    if span.session_id:
        attributes["session.id"] = span.session_id
    if span.tags:
        attributes["tag.tags"] = span.tags
    if span.metadata:
        attributes["metadata"] = json_text(span.metadata)
    return attributes


def result(span: Span, protocol: Protocol, response: Json) -> Json:
    """What spans and metrics both gain at the end."""
    attributes = {}
    if model := protocol.response_model(response):
        attributes["gen_ai.response.model"] = sendable_text(model)
    if span.status == "error":
        kind = type(span.error)
        module = "" if kind.__module__ == "builtins" else f"{kind.__module__}."
        attributes["error.type"] = f"{module}{kind.__qualname__}" if span.error else "stream_error"
    return attributes


def answer(span: Span, protocol: Protocol, response: Json, messages: list[Json]) -> Json:
    """How the call ended, and the ids by which it can be found again."""
    attributes = {
        "unstream.status": span.status,
        "unstream.notes": span.notes,
        "unstream.request_id": span.request_id,
        "gen_ai.response.id": protocol.response_id(response),
        "gen_ai.response.finish_reasons": [reason for message in messages if (reason := finish_reason(span, message))],
        "gen_ai.response.time_to_first_chunk": span.time_to_first_chunk,
        "gen_ai.conversation.id": protocol.conversation_id(span.input, response),
    }
    if tier := protocol.service_tier(response):
        attributes[f"{_namespace(span)}.response.service_tier"] = tier
    if isinstance(fingerprint := response.get("system_fingerprint"), str):
        attributes["openai.response.system_fingerprint"] = fingerprint
    if span.protocol == "embeddings":
        attributes["gen_ai.embeddings.dimension.count"] = count(response.get("dimensions"))
    return {name: value for name, value in attributes.items() if value}


def finish_reason(span: Span, message: Json) -> str | None:
    """The provider's reason, or `error` for a choice that a failure cut short. One that was left unread has none."""
    return message["finish_reason"] or ("error" if span.status == "error" else None)


def usage(span: Span, protocol: Protocol, response: Json, prefix: str) -> Json:
    """The token counts, and the cost if the server reported it."""
    counts: Any = span.usage or {}
    found = {"input_tokens": counts.get("prompt_tokens"), "output_tokens": counts.get("completion_tokens")}
    for name, details, key in _USAGE_DETAILS:
        if details in counts:
            found[name] = count(dig(counts, details, key))
    found["cost"] = protocol.cost(response)
    return {prefix + name: value for name, value in found.items() if value is not None}

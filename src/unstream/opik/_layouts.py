"""How each of Opik's own integrations lays out a call.

Each puts some keys of the request in `input`, some keys of the response in `output`, and all the rest in `metadata`.
A protocol that Opik has no integration for is split by its own `input_keys` and `output_keys`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from opik.llm_usage.litellm_provider_mapping import LITELLM_PROVIDER_MAPPING

from .._plain import Json, dig
from .._protocols import PROTOCOLS
from .._sinks.common import model_of, platform_of
from .._span import Span

Keys = tuple[str, ...]

#: For each protocol that Opik knows: the request's keys that are input, and the response's keys that are output.
_SPLITS: dict[str, tuple[Keys, Keys]] = {
    "chat": (("messages", "function_call", "prompt", "suffix"), ("choices",)),
    "responses": (("input", "instructions", "reasoning", "previous_response_id"), ("output", "reasoning")),
    "anthropic": (("messages", "system", "tools", "output_format"), ("content",)),
    "converse": (("messages", "system", "toolConfig", "guardrailConfig"), ("output",)),
    "ollama": (
        ("messages", "tools", "prompt", "suffix", "system", "images"),
        ("message", "response", "thinking", "image"),
    ),
}
_LITELLM_INPUT = ("tools", "tool_choice", "functions", "response_format", "stop")
_SUBJECTS = {"chat": "chat_completion", "completions": "completion", "assistants": "assistants_run"}
#: What Gemini's protocol holds under these keys is named by the application, and keeps its spelling.
_GEMINI_FREE_FORM = frozenset({
    *("args", "response", "properties", "labels", "partMetadata"),
    *("parametersJsonSchema", "responseJsonSchema"),
})  # fmt: skip


@dataclass
class Layout:
    """The fields of a span that differ between integrations. `usage` is the provider's own report."""

    name: str
    input: Json
    output: Json | None
    metadata: Json
    tags: list[str]
    model: str | None
    provider: str | None
    usage: Any


def layout_of(span: Span, method: str) -> Layout:
    """`method` is the path of the SDK method, or litellm's function name, where a drop-in saw it."""
    return _INTEGRATIONS.get(span.provider, _like_openai)(span, method)


def _split(span: Span, name: str, more_input_keys: Keys = ()) -> Layout:
    protocol = PROTOCOLS[span.protocol]
    input_keys, output_keys = _SPLITS.get(span.protocol) or (protocol.input_keys, protocol.output_keys)
    metadata, output = span.input.copy(), None
    inputs = {key: metadata.pop(key) for key in input_keys + more_input_keys if key in metadata}
    metadata["created_from"] = span.provider
    if span.output is not None:
        rest = span.output.copy()
        output = {key: rest.pop(key) for key in output_keys if key in rest}
        metadata.update(rest)
    usage = protocol.reported_usage(span.output or {})
    return Layout(name, inputs, output, metadata, [span.provider], model_of(span), span.provider, usage)


def _name(span: Span, method: str) -> str:
    verb = method.rpartition(".")[2]
    if span.protocol == "responses":
        return "responses_parse" if verb == "parse" else "responses_create"
    subject = _SUBJECTS.get(span.protocol, span.protocol)
    return f"{subject}_{'stream' if span.streamed else 'parse' if verb == 'parse' else 'create'}"


def _like_openai(span: Span, method: str) -> Layout:
    layout = _split(span, _name(span, method))
    layout.metadata.setdefault("type", f"{span.provider}_{span.protocol}")
    if span.provider == "openai":
        layout.provider = _host(span.base_url)
    elif span.provider != "mistral":
        layout.metadata["base_url"] = span.base_url
    return layout


@lru_cache(maxsize=64)
def _host(base_url: str | None) -> str | None:
    host = urlsplit(base_url or "").hostname
    return "openai" if host == "api.openai.com" else host


def _anthropic(span: Span, method: str) -> Layout:
    verb = method.rpartition(".")[2] or "create"
    layout = _split(span, f"anthropic_{'beta_' if method.startswith('beta.') else ''}messages_{verb}")
    layout.metadata["base_url"] = span.base_url
    if output_format := dig(span.input, "output_config", "format"):  # The SDK moves the argument there.
        layout.input["output_format"] = output_format
    if iterations := dig(layout.usage, "iterations"):
        layout.metadata["usage.iterations"] = iterations
    return layout


def _litellm(span: Span, method: str) -> Layout:
    usual_name = {"chat": "completion", "completions": "text_completion"}.get(span.protocol, span.protocol)
    layout = _split(span, method or usual_name, _LITELLM_INPUT)
    platform = platform_of(span)
    layout.provider = known.value if (known := LITELLM_PROVIDER_MAPPING.get(platform or "")) else platform
    return layout


def _ollama(span: Span, method: str) -> Layout:
    verb = "chat" if "messages" in span.input else "generate"
    layout = _split(span, f"{verb}_stream" if span.streamed else verb)
    layout.metadata["type"] = f"ollama_{verb}"
    return layout


def _bedrock(span: Span, method: str) -> Layout:
    invoked = "invoke_model" in method or span.protocol != "converse"
    layout = _split(span, f"bedrock_{'invoke_model' if invoked else 'converse'}{'_stream' if span.streamed else ''}")
    model_id = span.input.get("modelId") or span.input.get("model")
    if isinstance(model_id, str):  # Opik prices by Bedrock's id, and not by the name in the response.
        layout.model = model_id
    if invoked:
        body = {key: value for key, value in span.input.items() if key not in ("modelId", "model") or value != model_id}
        layout.input, layout.output = {"body": body, "modelId": model_id}, span.output and {"body": span.output}
        layout.metadata = {"created_from": "bedrock"}
        layout.tags.append("invoke_model")
    return layout


def _genai(span: Span, method: str) -> Layout:
    """Opik records the SDK's objects, whose fields are in snake_case, and whose settings are all in one `config`."""
    request, response = _in_snake_case(span.input), _in_snake_case(span.output or {})
    metadata = {"created_from": "genai", "model": request.pop("model", None)}
    contents, generation = request.pop("contents", None), request.pop("generation_config", None)
    config = request | (generation if type(generation) is dict else {})
    output = {"candidates": response.pop("candidates", None)} if span.output else None
    prefix, model = "async_" if method.startswith(("aio.", "async_")) else "", model_of(span)
    return Layout(
        name=f"{prefix}generate_content{'_stream' if span.streamed else ''}: {model}",
        input={"contents": contents} | ({"config": config} if config else {}),
        output=output,
        metadata=metadata | response,
        tags=["genai"],
        model=model,
        provider="google_vertexai" if span.platform == "vertex_ai" else "google_ai",
        usage=response.get("usage_metadata"),
    )


def _in_snake_case(value: Any) -> Any:
    if type(value) is list:
        return [_in_snake_case(item) for item in value]
    if type(value) is not dict:
        return value
    return {_snake_case(key): item if key in _GEMINI_FREE_FORM else _in_snake_case(item) for key, item in value.items()}


@lru_cache(maxsize=1024)
def _snake_case(key: Any) -> Any:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower() if isinstance(key, str) else key


_INTEGRATIONS = {"anthropic": _anthropic, "litellm": _litellm, "ollama": _ollama, "bedrock": _bedrock, "gemini": _genai}

"""A span in the fields, and under the names, that Opik's own integrations use."""

from __future__ import annotations

import sys
import traceback
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from opik.llm_usage.litellm_provider_mapping import LITELLM_PROVIDER_MAPPING

from .._plain import Json, dig, encodable
from .._sinks.common import outcome
from .._span import Span

#: For each protocol: the request's keys that are input, and the response's keys that are output.
_SPLIT = {
    "chat": (("messages", "function_call", "prompt", "suffix"), ("choices",)),
    "completions": (("prompt", "suffix"), ("choices",)),
    "responses": (("input", "instructions", "reasoning", "previous_response_id"), ("output", "reasoning")),
    "anthropic": (("messages", "system", "tools", "output_format"), ("content",)),
    "assistants": (("instructions", "additional_messages", "thread", "tool_outputs"), ("steps", "messages")),
}
_LITELLM_INPUT = ("tools", "tool_choice", "functions", "response_format", "stop")


def name_of(span: Span, method: str) -> str:
    """`method` is the path of the SDK method, or litellm's function name, where a drop-in saw it."""
    verb = method.rpartition(".")[2]
    if span.provider == "litellm":
        return verb or {"chat": "completion", "completions": "text_completion"}.get(span.protocol, span.protocol)
    if span.protocol == "anthropic":
        return f"anthropic_{'beta_' if method.startswith('beta.') else ''}messages_{verb or 'create'}"
    if span.protocol == "responses":
        return "responses_parse" if verb == "parse" else "responses_create"
    subject = {"chat": "chat_completion", "completions": "completion", "assistants": "assistants_run"}[span.protocol]
    return f"{subject}_{'stream' if span.streamed else 'parse' if verb == 'parse' else 'create'}"


def provider_of(span: Span) -> Any:
    if span.provider == "litellm":
        provider = _litellm_provider(span)
        return LITELLM_PROVIDER_MAPPING.get(provider or "", provider)
    return _host(span.base_url) if span.provider == "openai" else span.provider


@lru_cache(maxsize=64)
def _host(base_url: str | None) -> str | None:
    host = urlsplit(base_url or "").hostname
    return "openai" if host == "api.openai.com" else host


def shared_fields(span: Span) -> Json:
    """What a span, and the trace that it may be the root of, both get."""
    input_keys, output_keys = _SPLIT[span.protocol]
    # The SDKs refuse to send half a character, so a request that went through has none. litellm may not.
    metadata = span.input.copy() if span.output and span.provider != "litellm" else encodable(span.input)
    if span.provider == "litellm":
        input_keys += _LITELLM_INPUT
    inputs = {key: metadata.pop(key) for key in input_keys if key in metadata}
    metadata["created_from"] = span.provider
    if span.provider not in ("litellm", "anthropic"):
        metadata["type"] = f"{span.provider}_{span.protocol}"
    if span.provider in ("groq", "cerebras", "anthropic"):
        metadata["base_url"] = span.base_url
    output = None
    if span.output is not None:
        rest = encodable(span.output)
        output = {key: rest.pop(key) for key in output_keys if key in rest}
        metadata.update(rest)
    if span.first_chunk_time is not None:
        metadata["time_to_first_token"] = span.time_to_first_chunk
    if iterations := dig(span.output, "usage", "iterations"):
        metadata["usage.iterations"] = iterations
    metadata.update(outcome(span.status, span.notes))
    tags = [span.provider]
    if span.status != "ok":
        tags.append(f"unstream:{span.status}")
    if span.notes:
        tags.append("unstream:irregular")
    return {"input": inputs, "output": output, "metadata": metadata, "tags": tags, "error_info": _error_info(span)}


def _error_info(span: Span) -> Json | None:
    """Without the chain of causes, whose messages may quote a header."""
    if span.status != "error":
        return None
    kind = type(span.error).__name__ if span.error else "StreamError"
    frames = traceback.format_tb(span.error.__traceback__) if span.error else []
    message = encodable(span.status_message)
    return {"exception_type": kind, "message": message, "traceback": "".join([*frames, f"{kind}: {message}"])}


def _litellm_provider(span: Span) -> str | None:
    """From the model's name and litellm's price list alone: its own look-up can print, or use the network."""
    litellm, model = sys.modules["litellm"], str(span.input.get("model"))
    prefix = model.partition("/")[0]
    if provider := span.input.get("custom_llm_provider") or (prefix in litellm.provider_list and prefix):
        return str(provider)
    listed: str | None = dig(litellm.model_cost, model, "litellm_provider")
    return listed or dig(litellm.model_cost, str(span.model), "litellm_provider")


def cost_of(span: Span) -> float | None:
    """litellm's cost, for a model on its price list. For any other it might ask a server."""
    if span.provider != "litellm" or not span.usage:
        return None
    litellm, provider = sys.modules["litellm"], _litellm_provider(span)
    if provider in ("ollama", "ollama_chat", "huggingface"):
        return None
    asked = str(span.input.get("model"))
    for model in (f"{provider}/{span.model}", span.model, asked, asked.partition("/")[2]):
        if model in litellm.model_cost:
            with suppress(Exception):
                response = litellm.ModelResponse(model=model, usage=span.usage)
                tier = dig(span.output, "service_tier")
                return float(litellm.completion_cost(completion_response=response, model=model, service_tier=tier))
    return None

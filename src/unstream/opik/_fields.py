"""A span in the fields, and under the names, that Opik's own integrations use.

Each integration puts some keys of the request in `input`, some keys of the response in `output`, and all the rest in
`metadata`. A protocol that Opik has no integration for is split by its own `input_keys` and `output_keys`.
"""

from __future__ import annotations

import traceback
from functools import lru_cache
from urllib.parse import urlsplit

from opik.llm_usage.litellm_provider_mapping import LITELLM_PROVIDER_MAPPING

from .._plain import Json, dig
from .._protocols import PROTOCOLS
from .._sinks.common import call_metadata, platform_of
from .._span import Span

#: For each protocol that Opik knows: the request's keys that are input, and the response's keys that are output.
_SPLITS = {
    "chat": (("messages", "function_call", "prompt", "suffix"), ("choices",)),
    "responses": (("input", "instructions", "reasoning", "previous_response_id"), ("output", "reasoning")),
    "anthropic": (("messages", "system", "tools", "output_format"), ("content",)),
}
_LITELLM_INPUT = ("tools", "tool_choice", "functions", "response_format", "stop")
_SUBJECTS = {"chat": "chat_completion", "completions": "completion", "assistants": "assistants_run"}


def name_of(span: Span, method: str) -> str:
    """`method` is the path of the SDK method, or litellm's function name, where a drop-in saw it."""
    verb = method.rpartition(".")[2]
    if span.provider == "litellm":
        return verb or {"chat": "completion", "completions": "text_completion"}.get(span.protocol, span.protocol)
    if span.protocol == "anthropic":
        return f"anthropic_{'beta_' if method.startswith('beta.') else ''}messages_{verb or 'create'}"
    if span.protocol == "responses":
        return "responses_parse" if verb == "parse" else "responses_create"
    subject = _SUBJECTS.get(span.protocol, span.protocol)
    return f"{subject}_{'stream' if span.streamed else 'parse' if verb == 'parse' else 'create'}"


def provider_of(span: Span) -> str | None:
    """The name under which Opik looks for the model's price."""
    if span.provider == "openai":
        return _host(span.base_url)
    if span.provider not in ("litellm", "gemini"):
        return span.provider
    platform = platform_of(span) or ("gemini" if span.provider == "gemini" else None)
    known = LITELLM_PROVIDER_MAPPING.get(platform or "")
    return known.value if known else platform


@lru_cache(maxsize=64)
def _host(base_url: str | None) -> str | None:
    host = urlsplit(base_url or "").hostname
    return "openai" if host == "api.openai.com" else host


def shared_fields(span: Span) -> Json:
    """What a span, and the trace that it may be the root of, both get."""
    protocol = PROTOCOLS[span.protocol]
    input_keys, output_keys = _SPLITS.get(span.protocol) or (protocol.input_keys, protocol.output_keys)
    if span.provider == "litellm":
        input_keys += _LITELLM_INPUT
    metadata = span.input.copy()
    inputs = {key: metadata.pop(key) for key in input_keys if key in metadata}
    if output_format := dig(metadata, "output_config", "format"):  # anthropic's SDK moves the argument there.
        inputs["output_format"] = output_format
    metadata["created_from"] = span.provider
    if span.provider not in ("litellm", "anthropic"):
        metadata["type"] = f"{span.provider}_{span.protocol}"
    if span.provider in ("groq", "cerebras", "anthropic"):
        metadata["base_url"] = span.base_url
    metadata.update(span.deployment)
    output = None
    if span.output is not None:
        rest = span.output.copy()
        output = {key: rest.pop(key) for key in output_keys if key in rest}
        metadata.update(rest)
    if span.first_chunk_time is not None:
        metadata["time_to_first_token"] = span.time_to_first_chunk
    if iterations := dig(span.output, "usage", "iterations"):
        metadata["usage.iterations"] = iterations
    metadata.update(call_metadata(span))
    if span.user_id:
        metadata["user_id"] = span.user_id
    if span.session_id:
        metadata["session_id"] = span.session_id
    tags = [span.provider, *span.tags]
    if span.status != "ok":
        tags.append(f"unstream:{span.status}")
    if span.notes:
        tags.append("unstream:irregular")
    return {"input": inputs, "output": output, "metadata": metadata, "tags": tags, "error_info": _error_info(span)}


def _error_info(span: Span) -> Json | None:
    """The traceback leaves out the chain of causes, whose messages may quote a header."""
    if span.status != "error":
        return None
    kind, message = type(span.error).__name__ if span.error else "StreamError", span.status_message
    frames = traceback.format_tb(span.error.__traceback__) if span.error else []
    return {"exception_type": kind, "message": message, "traceback": "".join([*frames, f"{kind}: {message}"])}

"""Token counts and cost in the form that Opik's server stores and prices.

The server shows the three totals, but prices the keys under `original_usage.`, which it reads in the format of the
span's provider. Those keys are therefore written from `Span.usage`, over the ones that the provider reported. The
dict is flat, which Opik's client passes on without parsing it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._diagnostics import log_fault
from .._plain import Json, dig
from .._protocols import PROTOCOLS
from .._protocols.usage import reported_cost, under_responses_names
from .._sinks.common import base_model, platform_of
from .._span import Span

#: The server refuses a whole batch for one count that does not fit in a Java `int`.
_MAX_COUNT = 2**31 - 1
_TOTALS = ("completion_tokens", "prompt_tokens", "total_tokens")
_ANTHROPIC = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
#: For the providers that count the cache apart: their names for the other input, the output, reads and writes.
_CACHE_APART = {
    "anthropic": _ANTHROPIC,
    "anthropic_vertexai": _ANTHROPIC,
    "bedrock": ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
}


def usage_of(span: Span, provider: str | None, reported: Any) -> Json | None:
    """`reported` is the provider's own form, under the names that Opik's integration gives it."""
    if not (usage := span.usage):
        return None
    original = reported if type(reported) is dict else {}
    if provider in _CACHE_APART:
        original = original | _with_cache_apart(usage, _CACHE_APART[provider])
    elif span.protocol == "responses":
        original = original | under_responses_names(usage)
    elif "total_token_count" not in original:  # Gemini's own counts need no correction.
        original = original | usage
    counts = _flatten({key: usage.get(key) for key in _TOTALS}, "", {})
    return _flatten(original, "original_usage.", counts) or None


def _with_cache_apart(usage: Json, names: tuple[str, ...]) -> Json:
    prompt = usage.get("prompt_tokens")
    reads, writes = (dig(usage, "prompt_tokens_details", key) for key in ("cached_tokens", "cache_write_tokens"))
    reads, writes = (each if type(each) is int else None for each in (reads, writes))
    uncached = prompt and max(prompt - (reads or 0) - (writes or 0), 0)
    counts = zip(names, (uncached, usage.get("completion_tokens"), reads, writes), strict=True)
    return {name: count for name, count in counts if count is not None}


def _flatten(counts: Json, prefix: str, flat: Json) -> Json:
    for key, value in counts.items():
        if type(value) is int:
            if 0 <= value <= _MAX_COUNT:
                flat[f"{prefix}{key}"] = value
        elif type(value) is dict:
            _flatten(value, f"{prefix}{key}.", flat)
    return flat


def cost_of(span: Span, output: Json | None, cost_callback: Callable[[Json], Any] | None) -> float | None:
    """What the application's callback makes of the span's `output`, or the server's cost, or else litellm's."""
    if cost_callback is not None and output is not None:
        try:
            return reported_cost({"cost": None if (cost := cost_callback(output)) is None else float(cost)})
        except Exception:
            log_fault("cost_callback")
    cost = PROTOCOLS[span.protocol].cost(span.output or {})
    return _litellm_cost(span) if cost is None and span.provider == "litellm" and span.usage else cost


def _litellm_cost(span: Span) -> float | None:
    """Only for a model on litellm's price list. For any other, litellm might ask a server."""
    litellm, platform = sys.modules["litellm"], platform_of(span)
    if platform in ("ollama", "ollama_chat", "huggingface"):
        return None
    answered, asked = base_model(span.model), base_model(span.input.get("model"))
    for model in (f"{platform}/{answered}", answered, asked, asked.partition("/")[2]):
        if model in litellm.model_cost:
            with suppress(Exception):
                response = litellm.ModelResponse(model=model, usage=span.usage)
                tier = PROTOCOLS[span.protocol].service_tier(span.output or {})
                return float(litellm.completion_cost(completion_response=response, model=model, service_tier=tier))
    return None

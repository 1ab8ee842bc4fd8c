"""Opik's chunk aggregators, with their signature and return types. Like them, each gives `None` on failure."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .._diagnostics import log_fault
from .._plain import Json
from .._salvage import salvage
from .._sinks.clean import sendable

CHAT_MODULE = "opik.integrations.{}.chat_completion_chunks_aggregator"
CHAT_CLASSES = {
    **dict.fromkeys(("openai", "groq", "cerebras"), "ChatCompletionChunksAggregated"),
    "mistral": "MistralChatCompletionChunksAggregated",
}


def aggregate_openai(items: list[Any]) -> Any:
    """For `opik.integrations.openai.chat_completion_chunks_aggregator.aggregate`."""
    return _aggregate(items, lambda result: _chat("openai", result))


def aggregate_groq(items: list[Any]) -> Any:
    """For `opik.integrations.groq.chat_completion_chunks_aggregator.aggregate`."""
    return _aggregate(items, lambda result: _chat("groq", result))


def aggregate_cerebras(items: list[Any]) -> Any:
    """For `opik.integrations.cerebras.chat_completion_chunks_aggregator.aggregate`."""
    return _aggregate(items, lambda result: _chat("cerebras", result))


def aggregate_mistral(items: list[Any]) -> Any:
    """For `opik.integrations.mistral.chat_completion_chunks_aggregator.aggregate`."""
    return _aggregate(items, lambda result: _chat("mistral", result))


def aggregate_litellm(items: list[Any]) -> Any:
    """For `opik.integrations.litellm.completion_chunks_aggregator.aggregate`.

    Returns a dict, which Opik accepts too: a `ModelResponse` would make up a finish reason and call ids.
    """
    return _aggregate(items, dict)


def aggregate_responses(items: list[Any]) -> Any:
    """For `opik.integrations.openai.response_events_aggregator.aggregate`."""
    return _aggregate(items, lambda result: import_module("openai.types.responses").Response.construct(**result))


def _aggregate(items: list[Any], build: Callable[[Json], Any]) -> Any:
    try:
        result, outcome = salvage(items)
        return build(sendable(result | outcome)) if result else None
    except Exception:
        log_fault("aggregating chunks for Opik")
        return None


def _chat(vendor: str, result: Json) -> Any:
    kind = _open_class(vendor)
    return kind.model_construct(**dict.fromkeys(kind.model_fields) | result)


@cache
def _open_class(vendor: str) -> Any:
    """Opik's result class, which Opik checks for, made to keep the fields that it does not declare."""
    base = getattr(import_module(CHAT_MODULE.format(vendor)), CHAT_CLASSES[vendor])
    loose = {"__annotations__": dict.fromkeys(base.model_fields, Any), "model_config": {"extra": "allow"}}
    return type(base.__name__, (base,), {"__module__": __name__, **loose})

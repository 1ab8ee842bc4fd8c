"""Langfuse's chunk aggregators. Each returns `(model, output, usage, metadata, service_tier)`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._diagnostics import log_fault
from .._plain import Json
from .._protocols import PROTOCOLS
from .._salvage import salvage
from .._sinks.clean import sendable
from ._fields import output_of, response_metadata
from ._usage import usage_details

Extracted = tuple[str | None, Any, Any, Json | None, str | None]


class _Usage:
    """Langfuse reads the counts from `__dict__` and the cost as an attribute."""

    __slots__ = ("__dict__", "cost")

    def __init__(self, protocol: str, model: str | None, usage: Json, cost: float | None) -> None:
        self.__dict__.update(usage_details(protocol, model, usage))
        self.cost = cost


def extract_streamed_openai_response(resource: Any, chunks: Iterable[Any]) -> Extracted:
    """For `langfuse.openai._extract_streamed_openai_response`."""
    return _extract("completions" if getattr(resource, "type", None) == "completion" else "chat", chunks)


def extract_streamed_response_api_response(chunks: Iterable[Any]) -> Extracted:
    """For `langfuse.openai._extract_streamed_response_api_response`."""
    return _extract("responses", chunks)


def _extract(protocol: str, chunks: Iterable[Any]) -> Extracted:
    try:
        result, outcome = sendable(list(salvage(chunks)))
        reader = PROTOCOLS[protocol]
        model, counts = reader.response_model(result), reader.usage(result)
        usage = _Usage(protocol, model, counts, reader.cost(result)) if counts else None
        output, metadata = output_of(protocol, result, streamed=True), response_metadata(protocol, result) | outcome
        return model, output, usage, metadata or None, reader.service_tier(result)
    except Exception:
        log_fault("aggregating chunks for Langfuse")
        return None, None, None, None, None

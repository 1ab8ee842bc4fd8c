"""Langfuse's chunk aggregators. Each returns `(model, output, usage, metadata, service_tier)`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._diagnostics import log_fault
from .._plain import Json
from .._salvage import salvage
from ._fields import metadata_of, output_of, usage_of

Extracted = tuple[str | None, Any, Any, Json | None, str | None]


class _Usage:
    """Langfuse reads the counts from `__dict__` and the cost as an attribute."""

    __slots__ = ("__dict__", "cost")

    def __init__(self, protocol: str, usage: Json) -> None:
        self.__dict__.update(usage_of(protocol, usage))
        self.cost = usage.get("cost")


def extract_streamed_openai_response(resource: Any, chunks: Iterable[Any]) -> Extracted:
    """For `langfuse.openai._extract_streamed_openai_response`."""
    return _extract("completions" if getattr(resource, "type", None) == "completion" else "chat", chunks)


def extract_streamed_response_api_response(chunks: Iterable[Any]) -> Extracted:
    """For `langfuse.openai._extract_streamed_response_api_response`."""
    return _extract("responses", chunks)


def _extract(protocol: str, chunks: Iterable[Any]) -> Extracted:
    try:
        result, marks = salvage(chunks)
        usage = _Usage(protocol, result["usage"]) if result.get("usage") else None
        output, metadata = output_of(protocol, result, streamed=True), metadata_of(protocol, result) | marks
        return result.get("model") or None, output, usage, metadata or None, result.get("service_tier")
    except Exception:
        log_fault("aggregating chunks for Langfuse")
        return None, None, None, None, None

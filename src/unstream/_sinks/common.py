"""What the sinks of the backends have in common."""

from __future__ import annotations

from typing import Any

from .._plain import Json
from .._span import Span


def outcome(status: str | None, notes: list[str]) -> Json:
    """The metadata that keeps a cut, cancelled or repaired stream from looking like a clean one."""
    marks: Json = {"unstream_status": status} if status else {}
    if notes:
        marks["unstream_notes"] = notes
    return marks


def sdk_counts_tokens(span: Span, tracer_provider: Any) -> bool:
    """Whether the SDK sends a span of its own, with the token counts, to this provider (`None`: the global one)."""
    if span.sdk_tracer_provider is None:
        return False
    from opentelemetry.trace import get_tracer_provider

    return span.sdk_tracer_provider is (tracer_provider or get_tracer_provider())


def nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds * 1e9)

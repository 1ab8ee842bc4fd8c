"""The fields that a span shares with the trace that it may be the root of."""

from __future__ import annotations

import traceback
from typing import Any

from .._plain import Json
from .._sinks.common import call_metadata
from .._span import Span
from ._layouts import Layout


def shared_fields(span: Span, layout: Layout) -> Json:
    """The layout of Opik's own integration, with what we know besides."""
    metadata = layout.metadata | span.deployment | call_metadata(span)
    if layout.usage:
        metadata.setdefault("usage", layout.usage)
    if span.first_chunk_time is not None:
        metadata["time_to_first_token"] = span.time_to_first_chunk
    if span.user_id:
        metadata["user_id"] = span.user_id
    if span.session_id:
        metadata["session_id"] = span.session_id
    tags = [*layout.tags, *span.tags]
    if span.status != "ok":
        tags.append(f"unstream:{span.status}")
    if span.notes:
        tags.append("unstream:irregular")
    return {
        "name": span.name or layout.name,
        "input": layout.input,
        "output": layout.output,
        "metadata": metadata,
        "tags": tags,
        "error_info": _error_info(span),
    }


def with_arguments(fields: Json, arguments: Any) -> Json:
    """`fields` with the tags and metadata that `opik_args` gives to the span, or to the trace."""
    if type(arguments) is not dict:
        return fields
    tags = list(dict.fromkeys([*fields["tags"], *map(str, arguments.get("tags") or ())]))
    metadata = arguments.get("metadata")
    return fields | {
        "tags": tags,
        "metadata": _merged(fields["metadata"], metadata if isinstance(metadata, dict) else {}),
    }


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _error_info(span: Span) -> Json | None:
    """The traceback leaves out the chain of causes, whose messages may quote a header."""
    if span.status != "error":
        return None
    kind, message = type(span.error).__name__ if span.error else "StreamError", span.status_message
    frames = traceback.format_tb(span.error.__traceback__) if span.error else []
    return {"exception_type": kind, "message": message, "traceback": "".join([*frames, f"{kind}: {message}"])}

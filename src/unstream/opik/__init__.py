"""Opik: a sink, drop-ins for its `track_*` functions, and drop-ins for its chunk aggregators."""

from .._report import require

require("opik", "opik")

from ._aggregators import (
    aggregate_cerebras,
    aggregate_groq,
    aggregate_litellm,
    aggregate_mistral,
    aggregate_openai,
    aggregate_responses,
)
from ._sink import OpikSink
from ._track import (
    track_anthropic,
    track_cerebras,
    track_completion,
    track_groq,
    track_mistral,
    track_openai,
)

__all__ = [
    "OpikSink",
    "aggregate_cerebras",
    "aggregate_groq",
    "aggregate_litellm",
    "aggregate_mistral",
    "aggregate_openai",
    "aggregate_responses",
    "track_anthropic",
    "track_cerebras",
    "track_completion",
    "track_groq",
    "track_mistral",
    "track_openai",
]

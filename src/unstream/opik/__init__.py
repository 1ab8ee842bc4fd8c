"""Opik: a sink, drop-ins for its `track_*` functions, and drop-ins for its chunk aggregators."""

from .._diagnostics import require

require("opik", "opik")

from ._aggregators import (
    aggregate_cerebras,
    aggregate_groq,
    aggregate_litellm,
    aggregate_mistral,
    aggregate_openai,
    aggregate_responses,
)
from ._dropin import (
    track_anthropic,
    track_cerebras,
    track_completion,
    track_groq,
    track_mistral,
    track_openai,
)
from ._native_dropin import track_bedrock, track_genai, track_ollama
from ._sink import OpikSink

__all__ = [
    "OpikSink",
    "aggregate_cerebras",
    "aggregate_groq",
    "aggregate_litellm",
    "aggregate_mistral",
    "aggregate_openai",
    "aggregate_responses",
    "track_anthropic",
    "track_bedrock",
    "track_cerebras",
    "track_completion",
    "track_genai",
    "track_groq",
    "track_mistral",
    "track_ollama",
    "track_openai",
]

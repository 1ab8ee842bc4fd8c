"""Rebuild streamed LLM responses, and trace a streamed call as if it had not been streamed."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._aggregate import Aggregator, aggregate, aggregate_async, aggregate_sse
    from ._errors import UnstreamError
    from ._patch import Patch
    from ._patchers import patch_langfuse, patch_openai, patch_opik
    from ._sinks.console import ConsoleSink
    from ._sinks.memory import MemorySink
    from ._span import Sink, Span
    from ._track import (
        instrument,
        track_anthropic,
        track_cerebras,
        track_groq,
        track_litellm,
        track_mistral,
        track_openai,
        uninstrument,
    )

__version__ = "0.1.0"

__all__ = [
    "Aggregator",
    "ConsoleSink",
    "MemorySink",
    "Patch",
    "Sink",
    "Span",
    "UnstreamError",
    "aggregate",
    "aggregate_async",
    "aggregate_sse",
    "instrument",
    "patch_langfuse",
    "patch_openai",
    "patch_opik",
    "track_anthropic",
    "track_cerebras",
    "track_groq",
    "track_litellm",
    "track_mistral",
    "track_openai",
    "uninstrument",
]

# Each name is imported on first use, so that those who only merge never wait for tracing to load.
_HOMES = ("._errors", "._aggregate", "._span", "._sinks.memory", "._sinks.console", "._patch", "._patchers", "._track")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for module in _HOMES:
                if value := getattr(import_module(module, __name__), name, None):
                    globals()[name] = value
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

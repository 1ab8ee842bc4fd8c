"""Rebuild streamed LLM responses, and trace a streamed call as if it had not been streamed."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._aggregator import Aggregator, aggregate, aggregate_async
    from ._api import (
        instrument,
        patch_langfuse,
        patch_openai,
        patch_opik,
        track_anthropic,
        track_bedrock,
        track_cerebras,
        track_gemini,
        track_groq,
        track_litellm,
        track_mistral,
        track_ollama,
        track_openai,
        uninstrument,
    )
    from ._capture import aggregate_sse
    from ._controls.scope import context, suppress
    from ._errors import UnstreamError
    from ._patching import Patch
    from ._repair import repair
    from ._sinks.console import ConsoleSink
    from ._sinks.memory import MemorySink
    from ._span import Sink, Span

__version__ = "0.2.0"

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
    "context",
    "instrument",
    "patch_langfuse",
    "patch_openai",
    "patch_opik",
    "repair",
    "suppress",
    "track_anthropic",
    "track_bedrock",
    "track_cerebras",
    "track_gemini",
    "track_groq",
    "track_litellm",
    "track_mistral",
    "track_ollama",
    "track_openai",
    "uninstrument",
]

#: The module of each name that is not in `_api`. A name is imported on first use, so that those who only merge
#: never wait for tracing to load.
_HOMES = {
    "Aggregator": "._aggregator",
    "aggregate": "._aggregator",
    "aggregate_async": "._aggregator",
    "aggregate_sse": "._capture",
    "context": "._controls.scope",
    "suppress": "._controls.scope",
    "repair": "._repair",
    "UnstreamError": "._errors",
    "Patch": "._patching",
    "ConsoleSink": "._sinks.console",
    "MemorySink": "._sinks.memory",
    "Sink": "._span",
    "Span": "._span",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES.get(name, "._api"), __name__), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

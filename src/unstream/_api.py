"""The functions that turn tracing on, and those that patch other packages.

`sink` is one sink or several; with none, each call is summarised on stderr. `include_usage=True` asks
for token counts on chat streams whose caller did not, and hides the extra chunk that brings them.
"""

from __future__ import annotations

from typing import TypeVar

from ._diagnostics import require
from ._hooks import PROCESS, Sinks, make_options, track
from ._patching import Patch, apply_once
from ._vendors import ANTHROPIC, CEREBRAS, GROQ, LITELLM, MISTRAL, OPENAI

T = TypeVar("T")


def track_openai(client: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Trace an `OpenAI` or `AzureOpenAI` client, sync or async, and its copies. Returns `client`."""
    return track(OPENAI, client, make_options(sink, include_usage=include_usage))


def track_groq(client: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Trace a `Groq` or `AsyncGroq` client, and its copies. Returns `client`."""
    return track(GROQ, client, make_options(sink, include_usage=include_usage))


def track_cerebras(client: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Trace a `Cerebras` or `AsyncCerebras` client, and its copies. Returns `client`."""
    return track(CEREBRAS, client, make_options(sink, include_usage=include_usage))


def track_anthropic(client: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Trace any of anthropic's clients, sync or async, and its copies. Returns `client`."""
    return track(ANTHROPIC, client, make_options(sink, include_usage=include_usage))


def track_mistral(client: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Trace a `Mistral` client's `chat`, `agents`, `fim` and `responses`. Returns `client`."""
    return track(MISTRAL, client, make_options(sink, include_usage=include_usage))


def track_litellm(function: T, sink: Sinks = None, *, include_usage: bool = False) -> T:
    """Return a traced twin of `litellm.completion` or its kin. A `Router` is traced in place."""
    return track(LITELLM, function, make_options(sink, include_usage=include_usage))


def instrument(sink: Sinks = None, *, include_usage: bool = False) -> None:
    """Trace every client in the process, also of SDKs imported later. A second call replaces the settings."""
    PROCESS.start(make_options(sink, include_usage=include_usage))


def uninstrument() -> None:
    """Undo `instrument()`. Tracked clients stay traced, and open streams still end their spans."""
    PROCESS.stop()


def patch_openai() -> Patch:
    """Repair the openai SDK's own `.stream()` helpers and Assistants event handlers."""
    require("openai", "openai")
    from ._openai_repair import install

    return apply_once(install)


def patch_opik() -> Patch:
    """Keep Opik's own wrappers, and swap their chunk aggregators for ours."""
    from .opik._patch import install

    return apply_once(install)


def patch_langfuse() -> Patch:
    """Keep Langfuse's own wrapper, and swap its chunk aggregators for ours."""
    from .langfuse._patch import install

    return apply_once(install)

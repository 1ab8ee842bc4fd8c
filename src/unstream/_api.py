"""The functions that turn tracing on, and those that patch other packages.

`sink` is one sink or a list of them. By default, each call is summarised on stderr. `Controls` lists the keyword
arguments.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from . import _vendors
from ._diagnostics import require
from ._hooks import PROCESS, Sinks, make_options, track
from ._patching import Patch, apply_once

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._tracing.options import Controls

T = TypeVar("T")


def track_openai(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace an `OpenAI` or `AzureOpenAI` client, sync or async, and its copies. Returns `client`."""
    return track(_vendors.OPENAI, client, make_options(sink, **controls))


def track_groq(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace a `Groq` or `AsyncGroq` client, and its copies. Returns `client`."""
    return track(_vendors.GROQ, client, make_options(sink, **controls))


def track_cerebras(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace a `Cerebras` or `AsyncCerebras` client, and its copies. Returns `client`."""
    return track(_vendors.CEREBRAS, client, make_options(sink, **controls))


def track_anthropic(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace any of anthropic's clients, sync or async, and its copies. Returns `client`."""
    return track(_vendors.ANTHROPIC, client, make_options(sink, **controls))


def track_mistral(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace the model calls of a `Mistral` client, or of its twin for Azure or Google Cloud. Returns `client`."""
    return track(_vendors.MISTRAL, client, make_options(sink, **controls))


def track_gemini(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace a `google.genai.Client`, with its `aio` and `chats`. Returns `client`."""
    return track(_vendors.GEMINI, client, make_options(sink, **controls))


def track_bedrock(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace a `bedrock-runtime` client of boto3 or aiobotocore. Returns `client`."""
    return track(_vendors.BEDROCK, client, make_options(sink, **controls))


def track_ollama(client: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Trace an `ollama.Client` or `AsyncClient`. Returns `client`."""
    return track(_vendors.OLLAMA, client, make_options(sink, **controls))


def track_litellm(function: T, sink: Sinks = None, **controls: Unpack[Controls]) -> T:
    """Return a traced twin of `litellm.completion` or its kin. A `Router` is traced in place."""
    return track(_vendors.LITELLM, function, make_options(sink, **controls))


def instrument(sink: Sinks = None, **controls: Unpack[Controls]) -> None:
    """Trace every client in the process, also of SDKs imported later. A second call replaces the settings."""
    PROCESS.start(make_options(sink, **controls))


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

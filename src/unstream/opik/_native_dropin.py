"""Opik's `track_*` functions for google-genai, boto3 and ollama, with the keyword arguments of our own besides."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .._diagnostics import log_fault
from .._dropin import accept, methods
from .._hooks import make_options, track
from .._patching import override
from .._plain import Json
from .._vendors import BEDROCK, GEMINI, OLLAMA
from .._vendors.call_arguments import offering
from .._vendors.carrier import Take
from ._dropin import Provider, _remove_opiks_wrappers, _take, _Tracked
from ._sink import EXTRAS, OpikSink

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._tracing.options import Controls

T = TypeVar("T")

#: The methods that take `opik_args` and `opik_distributed_trace_headers`.
_GENAI_METHODS = tuple(
    f"{models}.{name}"
    for models in ("models", "aio.models")
    for name in ("generate_content", "generate_content_stream")
)
_BEDROCK_METHODS = ("converse", "converse_stream", "invoke_model", "invoke_model_with_response_stream")
_OLLAMA_METHODS = ("chat", "generate")


def track_genai(
    client: T,
    project_name: str | None = None,
    upload_videos: bool = True,
    cost_callback: Callable[[Any], float | None] | None = None,
    **controls: Unpack[Controls],
) -> T:
    """Trace a google-genai client into Opik. Video calls are traced by Opik's own integration.

    `cost_callback` gets the span's output, as it does in Opik, and returns the cost in US dollars.
    """

    def take(method: str, kwargs: Json) -> Json:
        return {EXTRAS: _take(method, kwargs)[EXTRAS] | {"cost_callback": cost_callback}}

    def extend(client: Any) -> None:
        _trace_videos(client, project_name, upload_videos)
        _offer_arguments(client, _GENAI_METHODS, take, client._api_client)

    return track(GEMINI, client, make_options(OpikSink(project_name), {EXTRAS: extend}, **controls))


def track_bedrock(client: T, project_name: str | None = None, **controls: Unpack[Controls]) -> T:
    """Trace a boto3 or aiobotocore client into Opik. `invoke_agent` is traced by Opik's own integration."""

    def extend(client: Any) -> None:
        if hasattr(client, "invoke_agent"):
            _trace_agents(client, project_name)
        for name in _BEDROCK_METHODS:
            _remove_opiks_wrappers(client, name)
        accept(client, _BEDROCK_METHODS, EXTRAS, _take, _Tracked)

    return track(BEDROCK, client, make_options(OpikSink(project_name), {EXTRAS: extend}, **controls))


def track_ollama(
    ollama_client: T, project_name: str | None = None, provider: Provider = None, **controls: Unpack[Controls]
) -> T:
    """Trace an ollama client's `chat` and `generate` into Opik."""

    def extend(client: Any) -> None:
        _offer_arguments(client, _OLLAMA_METHODS, _take, client)

    return track(OLLAMA, ollama_client, make_options(OpikSink(project_name, provider), {EXTRAS: extend}, **controls))


def _offer_arguments(client: Any, paths: tuple[str, ...], take: Take, hooked: Any) -> None:
    """Let the methods at `paths` take Opik's arguments, and pass them to the hook on `hooked`."""
    for path, owners, name in methods(client, paths):
        owner = owners[-1]
        _remove_opiks_wrappers(owner, name)
        override(owner, name, offering(getattr(owner, name), path, take, hooked), EXTRAS, _Tracked)
    client.opik_tracked = True


def _trace_videos(client: Any, project_name: str | None, upload_videos: bool) -> None:
    """Opik's integration wraps the methods that generate content too, so those are put back afterwards."""
    found = [(vars(owners[-1]), name) for _, owners, name in methods(client, _GENAI_METHODS)]
    kept = [attributes.pop(name, None) for attributes, name in found]
    try:
        from opik.integrations.genai import track_genai as native

        native(client, project_name=project_name, upload_videos=upload_videos)
    except Exception:
        log_fault("Opik's own tracing of video")
    for (attributes, name), method in zip(found, kept, strict=True):
        attributes.pop(name, None)
        if method is not None:
            attributes[name] = method


def _trace_agents(client: Any, project_name: str | None) -> None:
    try:
        from opik.integrations.bedrock import track_bedrock as native

        native(client, project_name=project_name)
    except Exception:
        log_fault("Opik's own tracing of agents")

"""Opik's `track_*` functions, with the same signatures and with the keyword arguments of our own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from opik import LLMProvider

from .._diagnostics import log_fault
from .._dropin import accept, methods
from .._hooks import make_options, track
from .._patching import Wrapped, has_wrapper
from .._plain import Json
from .._tracing.tracer import is_mock
from .._vendors import ANTHROPIC, CEREBRAS, GROQ, LITELLM, MISTRAL, OPENAI
from .._vendors.base import Vendor
from .._vendors.carrier import carrying
from ._sink import EXTRAS, OpikSink

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._tracing.options import Controls

T = TypeVar("T")
Provider = str | LLMProvider | None


def _each(resources: str, names: str) -> tuple[str, ...]:
    return tuple(f"{resource}.{name}" for resource in resources.split() for name in names.split())


#: The methods that take `opik_args` and `opik_distributed_trace_headers`.
_METHODS = {
    OPENAI: _each("chat.completions beta.chat.completions responses completions", "create parse stream"),
    GROQ: _each("chat.completions", "create"),
    CEREBRAS: _each("chat.completions completions", "create"),
    ANTHROPIC: _each("messages beta.messages", "create parse stream"),
    MISTRAL: _each("chat agents fim", "complete complete_async stream stream_async"),
}


class _Tracked(Wrapped):
    """Opik's decorators leave alone whatever carries this mark."""

    opik_tracked = True


def track_openai(
    openai_client: T, project_name: str | None = None, provider: Provider = None, **controls: Unpack[Controls]
) -> T:
    """Trace an openai client into Opik. Audio and video calls are traced by Opik's own integration."""
    return _track(OPENAI, openai_client, OpikSink(project_name, provider), controls)


def track_groq(
    groq_client: T, project_name: str | None = None, provider: Provider = None, **controls: Unpack[Controls]
) -> T:
    """Trace a groq client into Opik."""
    return _track(GROQ, groq_client, OpikSink(project_name, provider), controls)


def track_cerebras(
    cerebras_client: T, project_name: str | None = None, provider: Provider = None, **controls: Unpack[Controls]
) -> T:
    """Trace a cerebras client into Opik."""
    return _track(CEREBRAS, cerebras_client, OpikSink(project_name, provider), controls)


def track_mistral(
    mistral_client: T, project_name: str | None = None, provider: Provider = None, **controls: Unpack[Controls]
) -> T:
    """Trace a mistralai client into Opik."""
    return _track(MISTRAL, mistral_client, OpikSink(project_name, provider), controls)


def track_anthropic(anthropic_client: T, project_name: str | None = None, **controls: Unpack[Controls]) -> T:
    """Trace an anthropic client into Opik."""
    return _track(ANTHROPIC, anthropic_client, OpikSink(project_name), controls)


def track_completion(
    project_name: str | None = None, source: str | None = None, **controls: Unpack[Controls]
) -> Callable[[T], T]:
    """A decorator that traces `litellm.completion` or its kin into Opik."""
    options = make_options(OpikSink(project_name, source=source), **controls)

    def decorate(function: Any) -> Any:
        if is_mock(function):
            return function
        if getattr(function, "opik_tracked", False):
            function = function.__wrapped__
        traced = track(LITELLM, function, options)
        return _Tracked(traced, carrying(getattr(function, "__name__", ""), _take, in_headers=False))

    return decorate


def _track(vendor: Vendor, client: T, sink: OpikSink, controls: Controls) -> T:
    def extend(client: Any) -> None:
        for _, owners, name in methods(client, _METHODS[vendor]):
            _remove_opiks_wrappers(owners[-1], name)
        accept(client, _METHODS[vendor], EXTRAS, _take, _Tracked)
        if vendor is OPENAI:
            _trace_the_rest(client, sink)
        client.opik_tracked = True

    return track(vendor, client, make_options(sink, {EXTRAS: extend}, **controls))


def _remove_opiks_wrappers(resource: Any, name: str) -> None:
    """Opik's own wrapper may have come first. It may also be under our hook, which is then put on what it wraps."""
    method: Any = vars(resource).get(name)
    while getattr(method, "opik_tracked", False) and not has_wrapper(method, EXTRAS):
        if isinstance(method, Wrapped):
            method.__wrapped__ = method.__wrapped__.__wrapped__
        else:
            method = vars(resource)[name] = method.__wrapped__


def _trace_the_rest(client: Any, sink: OpikSink) -> None:
    try:
        from opik.integrations.openai import track_openai as native

        native(client, project_name=sink.project_name, provider=sink.provider)
    except Exception:
        log_fault("Opik's own tracing of audio and video")


def _take(method: str, kwargs: Json) -> Json:
    args, headers = kwargs.pop("opik_args", None), kwargs.pop("opik_distributed_trace_headers", None)
    if args or headers or method not in ("chat.completions.create", "responses.create", "messages.create"):
        return {EXTRAS: {"method": method, "args": args, "headers": headers}}
    return {}

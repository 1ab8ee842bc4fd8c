"""mistralai: the methods of the resources that call a model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from .._tracing.adapter import Adapter, Invocation
from .._tracing.http import see_http_request, see_response_headers
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import public_url
from .._tracing.tracer import current_recording
from .base import Hook, Vendor, tap_http_stream
from .carrier import unload

STREAM_ITERATOR = "generator"
#: The package of the resources in release 2 and later, and in release 1.
_RESOURCE_PACKAGES = ("mistralai.client", "mistralai")

_CHAT = ("complete", "complete_async", "stream", "stream_async")
#: The protocol and the methods of each resource. `parse` and `parse_stream` call these methods.
_RESOURCES = {
    "chat": ("chat", _CHAT),
    "agents": ("chat", _CHAT),
    "fim": ("chat", _CHAT),
    "responses": ("responses", ("create", "create_async")),
}
#: The arguments that are not part of the body.
_TRANSPORT = frozenset({"retries", "server_url", "timeout_ms", "http_headers"})
#: Marks a resource that tracking made before the application asked for it.
_MADE_EARLY = "_unstream_made_early"


class Mistral(Vendor):
    """Its client has no method that every call passes through, so each resource is hooked."""

    name = "mistral"
    package = "mistralai"

    def hook_client(self, client: Any, hook: Hook) -> None:
        for name in _RESOURCES:
            existed = name in vars(client)
            if (resource := getattr(client, name, None)) is not None:
                _hook_resource(resource, name, hook)
                if not existed:
                    vars(resource)[_MADE_EARLY] = True

    def modules(self) -> Iterable[str]:
        return [f"{package}.{name}" for package in _RESOURCE_PACKAGES for name in _RESOURCES]

    def hook_module(self, module: Any, hook: Hook) -> None:
        name = module.__name__.rpartition(".")[2]
        _hook_resource(getattr(module, name.title(), None), name, hook)


def _hook_resource(resource: Any, name: str, hook: Hook) -> None:
    protocol, methods = _RESOURCES[name]
    for method in methods:
        hook(resource, method, _MethodAdapter(protocol, always_streams=method.startswith("stream")))
    for method in ("do_request", "do_request_async"):
        hook(resource, method, _ResponseObserver())


class _MethodAdapter(Adapter):
    """Reads the calls of one method of a resource."""

    def __init__(self, protocol: str, always_streams: bool) -> None:
        self._protocol = protocol
        self._always_streams = always_streams

    def describe(self, call: Invocation) -> Request:
        resource, kwargs = call.target, call.kwargs
        backend_arguments = unload(kwargs)
        if vars(resource).pop(_MADE_EARLY, False):
            # Untraced, it would be made only now, with the settings that its client or a copy has been given since.
            resource.sdk_configuration = resource.parent_ref.sdk_configuration
        for key, value in kwargs.items():
            if isinstance(value, Iterator):  # The SDK would make the same list of it.
                kwargs[key] = list(value)
        settings = resource.sdk_configuration
        url = kwargs.get("server_url") or settings.get_server_details()[0]
        request = Request(
            Mistral.name,
            self._protocol,
            {key: value for key, value in kwargs.items() if key not in _TRANSPORT},
            streamed=self._always_streams or (self._protocol == "responses" and kwargs.get("stream") is True),
            base_url=public_url(url),
            backend_arguments=backend_arguments,
        )
        request.secrets.add(getattr(settings.security, "api_key", None) or os.environ.get("MISTRAL_API_KEY"))
        request.secrets.add_headers(kwargs.get("http_headers"))
        request.secrets.add_url(url)
        return request

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        if recording.span.streamed:
            tap_http_stream(recording, result, STREAM_ITERATOR, Mistral.package)
        else:
            recording.replied(result)
        return result

    def failed(self, call: Invocation, recording: Recording, error: BaseException) -> None:
        _see_response(recording, getattr(error, "raw_response", None))


class _ResponseObserver(Adapter):
    """Sees the HTTP response, which a parsed result does not lead back to."""

    def pass_through(self, call: Invocation, result: Any) -> Any:
        if (recording := current_recording()) is not None:
            _see_response(recording, result)
        return result


def _see_response(recording: Recording, response: Any) -> None:
    if response is not None:
        see_response_headers(recording, response.headers)
        see_http_request(recording, response.request)

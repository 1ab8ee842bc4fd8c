"""mistralai: the methods of the resources that call a model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from .._protocols.embeddings import summarise_embeddings
from .._tracing.adapter import Adapter, Invocation
from .._tracing.http import see_http_request, see_response_headers
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import public_url
from .._tracing.tracer import current_recording
from .base import Hook, Vendor, tap_http_stream, text_values
from .carrier import unload

STREAM_ITERATOR = "generator"
#: The package of each client's resources, and the platform that it calls. Release 1 has the last three.
_PLATFORMS = {
    "mistralai.client": None,
    "mistralai.azure.client": "azure_ai",
    "mistralai.gcp.client": "vertex_ai",
    "mistralai": None,
    "mistralai_azure": "azure_ai",
    "mistralai_gcp": "vertex_ai",
}

_CHAT = ("complete", "complete_async", "stream", "stream_async")
#: The protocol and the methods of each resource. `parse` and `parse_stream` call these methods.
_RESOURCES = {
    "chat": ("chat", _CHAT),
    "agents": ("chat", _CHAT),
    "fim": ("chat", _CHAT),
    "responses": ("responses", ("create", "create_async")),
    "embeddings": ("embeddings", ("create", "create_async")),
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
                if not existed and getattr(resource, "parent_ref", None) is not None:
                    vars(resource)[_MADE_EARLY] = True

    def modules(self) -> Iterable[str]:
        return [f"{package}.{name}" for package in _PLATFORMS for name in _RESOURCES]

    def hook_module(self, module: Any, hook: Hook) -> None:
        name = module.__name__.rpartition(".")[2]
        _hook_resource(getattr(module, name.title(), None), name, hook)

    def owns(self, client: Any) -> bool:
        return any(kind.__module__.partition(".")[0] in _PLATFORMS for kind in client.__class__.__mro__)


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
        body = {key: value for key, value in kwargs.items() if key not in _TRANSPORT}
        if "inputs" in body:  # The SDK sends the texts to embed under this name.
            body["input"] = body.pop("inputs")
        request = Request(
            Mistral.name,
            self._protocol,
            body,
            streamed=self._always_streams or (self._protocol == "responses" and kwargs.get("stream") is True),
            base_url=public_url(url),
            platform=_PLATFORMS.get(type(resource).__module__.rpartition(".")[0]),
            backend_arguments=backend_arguments,
            summarise=summarise_embeddings if self._protocol == "embeddings" else None,
        )
        if request.platform == "vertex_ai":
            request.deployment = _vertex_deployment(settings)
            request.secrets.add(getattr(getattr(resource, "parent_ref", None), "_fixed_access_token", None))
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


def _vertex_deployment(settings: Any) -> dict[str, str]:
    """In every release, the region and the project are kept by the SDK's hook that writes them into the path."""
    for hook in settings._hooks.before_request_hooks:
        if hasattr(hook, "project_id"):
            return text_values(region=hook.region, project_id=hook.project_id)
    return {}


def _see_response(recording: Recording, response: Any) -> None:
    if response is not None:
        see_response_headers(recording, response.headers)
        see_http_request(recording, response.request)

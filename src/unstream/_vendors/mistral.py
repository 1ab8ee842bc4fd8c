"""mistralai: the methods of the resources that call a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from .._plain import Json
from .._span import Sink
from .._tracing.call import Call
from .._tracing.redact import public_url, secrets_in
from .._tracing.taps import hook_close
from .._tracing.tracer import Request
from . import seams
from .base import Hook, Vendor, tap_or_give_up
from .carrier import CARRIER, unpack

_CHAT = ("complete", "complete_async", "stream", "stream_async")
#: For each resource: its protocol and its methods. `parse` and `parse_stream` call these.
RESOURCES = {
    "chat": ("chat", _CHAT),
    "agents": ("chat", _CHAT),
    "fim": ("chat", _CHAT),
    "responses": ("responses", ("create", "create_async")),
}
#: The arguments that are not part of the body.
_TRANSPORT = frozenset({"retries", "server_url", "timeout_ms", "http_headers"})


class Mistral(Vendor):
    name = "mistral"
    package = "mistralai"

    def hook_client(self, client: Any, hook: Hook) -> None:
        for name in RESOURCES:
            if (resource := getattr(client, name, None)) is not None:
                _hook_resource(resource, name, hook)

    def modules(self) -> Iterable[str]:
        return [f"{package}.{name}" for package in seams.MISTRAL_PACKAGES for name in RESOURCES]

    def hook_module(self, module: Any, hook: Hook) -> None:
        name = module.__name__.rpartition(".")[2]
        _hook_resource(getattr(module, name.title(), None), name, hook)


def _hook_resource(resource: Any, name: str, hook: Hook) -> None:
    protocol, methods = RESOURCES[name]
    for method in methods:
        hook(resource, method, partial(_Request, protocol, method))


class _Request(Request):
    provider = "mistral"

    def __init__(self, protocol: str, method: str, args: tuple[Any, ...], kwargs: Json, resource: Any) -> None:
        super().__init__(args, kwargs)
        self.context = unpack(kwargs.pop(CARRIER, None))
        self.protocol = protocol
        self.streamed = method.startswith("stream") or (protocol == "responses" and kwargs.get("stream") is True)
        self._resource = resource

    def prepare(self, sinks: Sequence[Sink], include_usage: bool) -> Sequence[Sink]:
        settings = self._resource.sdk_configuration
        self.base_url = public_url(self.kwargs.get("server_url") or settings.get_server_details()[0])
        for key, value in self.kwargs.items():
            if sinks and isinstance(value, Iterator):  # the SDK makes the same list of it
                self.kwargs[key] = list(value)
        return sinks

    def body(self) -> Json:
        return {key: value for key, value in self.kwargs.items() if key not in _TRANSPORT}

    def secrets(self) -> Callable[[], Iterable[Any]]:
        security, headers = self._resource.sdk_configuration.security, self.kwargs.get("http_headers")
        return lambda: [getattr(security, "api_key", None), *secrets_in(headers)]

    def adopt(self, call: Call, result: Any) -> Any:
        if not self.streamed:
            call.see_reply(result)
            call.drained()
        elif tap_or_give_up(call, result, seams.MISTRAL_ITERATOR, Mistral.package):
            hook_close(call, result.response)
        return result

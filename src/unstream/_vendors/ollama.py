"""ollama: every call passes through `_request(cls, method, path, json=, stream=)`."""

from __future__ import annotations

from typing import Any

from .._tracing.adapter import Adapter, Invocation
from .._tracing.options import Options
from .._tracing.request import Request
from .._tracing.secrets import public_url
from .base import Hook, Vendor
from .call_arguments import offered_to
from .lazy import LazyStream

_PATHS = ("/api/chat", "/api/generate")
#: Marks a client that has a hook of its own, so that the hook on its class leaves its streams alone.
_TRACKED = "_unstream_tracked"


class Ollama(Vendor):
    """`ollama.chat` and `ollama.generate` are methods of a hidden client, which the hook on the class sees too."""

    name = package = "ollama"

    def hook_client(self, client: Any, hook: Hook) -> None:
        hook(client, "_request", _RequestAdapter(on_class=False))
        vars(client)[_TRACKED] = True

    def hook_module(self, module: Any, hook: Hook) -> None:
        for client_class in (module.Client, module.AsyncClient):
            hook(client_class, "_request", _RequestAdapter(on_class=True))

    def owns(self, client: Any) -> bool:
        return super().owns(client) and hasattr(client, "chat")


class _RequestAdapter(Adapter):
    """Reads the calls of `_request`. A streamed call sends nothing yet, so its span starts later."""

    def __init__(self, on_class: bool) -> None:
        self._on_class = on_class

    def describe(self, call: Invocation) -> Request | None:
        return None if call.kwargs.get("stream") else _request_of(call)

    def pass_through(self, call: Invocation, result: Any) -> Any:
        if not call.kwargs.get("stream") or (self._on_class and _TRACKED in vars(call.target)):
            return result
        request = _request_of(call)
        return result if request is None else _Stream(call.options(), request).wrap(result)


def _request_of(call: Invocation) -> Request | None:
    if len(call.args) < 3 or call.args[2] not in _PATHS:
        return None
    http = call.target._client
    url = str(http.base_url)
    request = Request(
        Ollama.name,
        "ollama",
        call.kwargs["json"],
        streamed=bool(call.kwargs.get("stream")),
        base_url=public_url(url),
        platform="ollama",
        backend_arguments=offered_to(call.target),
    )
    request.secrets.add_headers(http.headers)
    request.secrets.add_headers(dict(http.params))
    request.secrets.add(getattr(http.auth, "_auth_header", None))
    request.secrets.add_url(url)
    return request


class _Stream(LazyStream):
    """The generator makes one request, at its first read, and its chunks are the response."""

    def __init__(self, options: Options, request: Request) -> None:
        super().__init__()
        self._unsent: tuple[Options, Request] | None = (options, request)

    def before_read(self) -> None:
        if self._unsent is not None:
            unsent, self._unsent = self._unsent, None
            self.start(*unsent)

    def see(self, chunk: Any) -> Any:
        recording = self._recording()
        return chunk if recording is None else recording.see(chunk)

    def stopped(self, error: BaseException) -> None:
        self._unsent = None
        super().stopped(error)

    def closed(self) -> None:
        self._unsent = None
        super().closed()

"""google-genai: one span for each HTTP request that generates content.

One `BaseApiClient` serves `models`, `aio` and `chats`. Its `_build_request` knows the path, and its `_request` and
`_async_request` get the body as it is sent and return the response as it came. So no span depends on the SDK's own
types. How a stream ends is known only further up, in `gemini_streams.py`.
"""

from __future__ import annotations

import json
import re
import sys
import weakref
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from .._patching import Patches, apply_once
from .._tracing.adapter import Adapter, Invocation
from .._tracing.async_tracer import tracer_for
from .._tracing.http import see_response_headers
from .._tracing.options import Options
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import public_url
from .._tracing.streams import tapped
from .base import Hook, Vendor, text_values
from .call_arguments import offered_to
from .gemini_streams import StreamAdapter, current_stream

_PATH = re.compile(r"(?:(?:publishers/google/)?models/)?(.+):(?:generateContent|streamGenerateContent)(?:\?.*)?")
#: The attributes in which the SDK's `HttpRequest` carries a `_Route`, and then a recording, from hook to hook.
_ROUTE, _RECORDING = "_unstream_route", "_unstream_recording"
#: Marks the `models` of a tracked client, by which its chats are known.
_TRACKED = "_unstream_tracked"

_MODELS_ADAPTER, _CHAT_ADAPTER = StreamAdapter(is_chat=False), StreamAdapter(is_chat=True)


class Gemini(Vendor):
    """The Gemini API and Vertex AI, through `google.genai.Client`."""

    name = "gemini"
    package = "google.genai"

    def hook_client(self, client: Any, hook: Hook) -> None:
        _hook_api_client(client._api_client, hook)
        for models in (client.models, client.aio.models):
            hook(models, "generate_content_stream", _MODELS_ADAPTER)
            vars(models)[_TRACKED] = True
        apply_once(_hook_tracked_chats)

    def modules(self) -> Iterable[str]:
        return [f"{self.package}.{name}" for name in ("_api_client", "models", "chats")]

    def hook_module(self, module: Any, hook: Hook) -> None:
        if module.__name__.endswith(".models"):
            for models in (module.Models, module.AsyncModels):
                hook(models, "generate_content_stream", _MODELS_ADAPTER)
        elif module.__name__.endswith(".chats"):
            for chat in (module.Chat, module.AsyncChat):
                hook(chat, "send_message_stream", _CHAT_ADAPTER)
        else:
            _hook_api_client(module.BaseApiClient, hook)

    def owns(self, client: Any) -> bool:
        return super().owns(client) and hasattr(client, "aio")


def _hook_api_client(api_client: Any, hook: Hook) -> None:
    hook(api_client, "_build_request", _RouteObserver())
    for method in ("_request", "_async_request"):
        hook(api_client, method, _RequestAdapter())


def _hook_tracked_chats(patches: Patches) -> None:
    """A client makes its chats without keeping anything to hook. So their classes are hooked, for its chats alone."""
    chats = sys.modules["google.genai.chats"]

    def if_tracked(trace: Any, send: Any, chat: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        is_tracked = _TRACKED in getattr(getattr(chat, "_modules", None), "__dict__", ())
        return trace(send, chat, args, kwargs) if is_tracked else send(*args, **kwargs)

    for chat_class in (chats.Chat, chats.AsyncChat):
        trace = tracer_for(chat_class.send_message_stream, _CHAT_ADAPTER, lambda: Options({}), on_class=True).trace
        patches.wrap(chat_class, "send_message_stream", partial(if_tracked, trace))


class _Route(NamedTuple):
    """What the built request no longer tells: behind a gateway, its address may lack the path."""

    model: str
    base_url: str


def _argument(call: Invocation, position: int, name: str) -> Any:
    return call.args[position] if len(call.args) > position else call.kwargs.get(name)


class _RouteObserver(Adapter):
    """Marks the requests that generate content, as `_build_request` returns them."""

    def pass_through(self, call: Invocation, result: Any) -> Any:
        if match := _PATH.fullmatch(_argument(call, 1, "path")):
            own_url = getattr(_argument(call, 3, "http_options"), "base_url", None)
            vars(result)[_ROUTE] = _Route(match[1], own_url or call.target._http_options.base_url)
        return result


class _RequestAdapter(Adapter):
    """Reads the calls of `_request` and `_async_request`."""

    def describe(self, call: Invocation) -> Request | None:
        http_request = _argument(call, 0, "http_request")
        route = vars(http_request).pop(_ROUTE, None)  # The first hook takes it, and records for all.
        if route is None:
            return None
        request = _request_of(call.target, http_request, route, streamed=bool(_argument(call, 2, "stream")))
        stream = current_stream.get() if request.streamed else None
        if stream is None:
            return request
        request.backend_arguments = dict(stream.backend_arguments)
        if (earlier := stream.recording) is not None:  # The SDK has left that response, and asks again.
            earlier.exhausted()
        if not stream.is_read_elsewhere():
            return request
        # The span belongs in the context of the stream's maker. The stream sees the error if this request fails.
        if (recording := stream.start(call.options(), request)) is not None:
            vars(http_request)[_RECORDING] = recording
            self.prepare(call, recording)
        return None

    def prepare(self, call: Invocation, recording: Recording) -> None:
        recording.flush = partial(_see_exchange, recording, _argument(call, 0, "http_request").headers)
        if recording.span.streamed and (stream := current_stream.get()) is not None:
            stream.follow(recording)

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        if recording.span.streamed:
            _tap_response(recording, result)
            recording.watch(result)
            if (stream := current_stream.get()) is not None:  # Its generator is watched instead, if it has one.
                stream.follow(recording)
        else:
            see_response_headers(recording, result.headers)
            _see_reply(recording, result.response_stream[0] if result.response_stream else "")
        return result

    def pass_through(self, call: Invocation, result: Any) -> Any:
        if (recording := vars(_argument(call, 0, "http_request")).pop(_RECORDING, None)) is not None:
            _tap_response(recording, result)
        return result


def _request_of(api_client: Any, http_request: Any, route: _Route, streamed: bool) -> Request:
    request = Request(
        Gemini.name,
        "gemini",
        {"model": route.model, **http_request.data},
        streamed,
        base_url=public_url(route.base_url),
        platform="vertex_ai" if api_client.vertexai else "gemini",
        backend_arguments=offered_to(api_client),
    )
    if api_client.vertexai:
        request.deployment = text_values(region=api_client.location, project_id=api_client.project)
    request.secrets.add(api_client.api_key)
    request.secrets.add_headers(http_request.headers)
    request.secrets.add_url(route.base_url)
    return request


def _see_exchange(recording: Recording, sent_headers: dict[str, str]) -> None:
    """Vertex's token joins the headers only as the request leaves."""
    recording.secrets.add_headers(sent_headers)
    response = getattr(recording.span.error, "response", None)
    if headers := getattr(response, "headers", None):
        see_response_headers(recording, headers)


def _see_reply(recording: Recording, text: str) -> None:
    try:
        reply = json.loads(text or "{}")
    except ValueError as error:  # The SDK is about to raise the same, above this hook.
        recording.unreadable(text)
        recording.raised(error)
    else:
        recording.replied(reply)


def _tap_response(recording: Recording, response: Any) -> None:
    """The SDK calls one of these two methods, once, to get the JSON of the chunks."""
    see_response_headers(recording, response.headers)
    names = ("segments", "async_segments")
    reference = weakref.ref(response)  # A cycle would keep the connection of a dropped stream open.

    def tapped_segments(name: str) -> Any:
        response: Any = reference()
        for each in names:
            delattr(response, each)
        return tapped(recording, getattr(response, name)())

    for name in names:
        setattr(response, name, partial(tapped_segments, name))

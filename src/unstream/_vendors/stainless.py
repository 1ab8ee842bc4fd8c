"""openai, groq, cerebras and anthropic, which share one generated client. Every call passes through its `request`."""

from __future__ import annotations

import inspect
import json
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from .._diagnostics import warn_missing
from .._plain import Json, has_unread, is_object, plain, view
from .._protocols.embeddings import summarise_embeddings
from .._tracing.adapter import Adapter, Invocation
from .._tracing.body import see_body
from .._tracing.filters import Hide
from .._tracing.http import ResponseTap, see_http_request, see_response_headers
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import Secrets, public_url
from .._tracing.tracer import current_recording
from .base import UNTRACED, Hook, Vendor, asking_for_usage, tap_http_stream, text_values
from .carrier import CARRIER, unload

# The private names that may be missing without an exception to say so. The others are read where they are needed.
REQUEST = "request"  # It is called as request(cast_to, options, stream=, stream_cls=).
REQUEST_OPTIONS = ("method", "url", "headers", "params", "json_data", "extra_json", "post_parser")
STREAM_ITERATOR = "_iterator"

CHAT_ROUTES = {"POST (.*/)?chat/completions": "chat", "POST (.*/)?completions": "completions"}

_RAW_RESPONSE_HEADER = "X-Stainless-Raw-Response"
#: A word in the name of a client class, and the platform that such a client calls.
_PLATFORMS = {
    "Azure": "azure",
    "Foundry": "azure_ai",
    "Bedrock": "bedrock",
    "Vertex": "vertex_ai",
}


class Stainless(Vendor):
    """`routes` maps a pattern for `METHOD url` to a protocol, and the first match counts."""

    copy_methods = ("copy", "with_options")

    def __init__(self, name: str, package: str, routes: Mapping[str, str]) -> None:
        self.name = name
        self.package = package
        self._adapter = _RequestAdapter(name, package, routes)

    def hook_client(self, client: Any, hook: Hook) -> None:
        hook(client, REQUEST, self._adapter)
        for name in ("_process_response", "_make_status_error_from_response"):
            hook(client, name, _RESPONSE_OBSERVER)

    def hook_module(self, module: Any, hook: Hook) -> None:
        base_module = getattr(module, "_base_client", None)
        bases = [getattr(base_module, name, None) for name in ("SyncAPIClient", "AsyncAPIClient")]
        for base in bases:
            self.hook_client(base, hook)
        if all(hasattr(base, REQUEST) for base in bases):
            hook(module._models.FinalRequestOptions, "construct", _BypassGuard(bases, hook, self._adapter))


class _RequestAdapter(Adapter):
    """Reads the calls of `request`."""

    def __init__(self, provider: str, package: str, routes: Mapping[str, str]) -> None:
        self._provider = provider
        self._package = package
        self._routes = [(re.compile(pattern), protocol) for pattern, protocol in routes.items()]
        self._protocol_of = lru_cache(maxsize=64)(self._match_route)

    def _match_route(self, method: str, url: str) -> str | None:
        line = f"{method.upper()} {url.partition('?')[0]}"
        return next((protocol for pattern, protocol in self._routes if pattern.fullmatch(line)), None)

    def describe(self, call: Invocation) -> Request | None:
        client, options = call.target, _options_of(call)
        for name in REQUEST_OPTIONS:
            if not hasattr(options, name):
                warn_missing(self._package, f"request option {name}", UNTRACED)
                return None
        backend_arguments = {}
        if options.headers and CARRIER in options.headers:
            options.headers = dict(options.headers)
            backend_arguments = unload(options.headers)
        streamed = bool(call.kwargs.get("stream"))
        protocol = self._protocol_of(options.method, str(options.url))
        if protocol is None or (options.method == "get" and not streamed):
            return None
        request = Request(
            self._provider,
            protocol,
            _body_of(options),
            streamed,
            base_url=_public_address(client.base_url),
            platform=platform_of_client(client.__class__),
            backend_arguments=backend_arguments,
            sdk_tracer_provider=_sdk_tracer_provider(client, options),
            secrets=_secrets_of(client, options),
            summarise=summarise_embeddings if protocol == "embeddings" else None,
            # litellm calls no other SDK than openai's, and always asks it for the raw response.
            may_be_relayed=self._provider == "openai" and _raw_mode(options) is not None,
        )
        if request.platform is not None:
            settings = vars(client)
            request.deployment = text_values(
                **{key: settings.get(key) for key in ("aws_region", "region", "project_id")}
            )
        return request

    def prepare(self, call: Invocation, recording: Recording) -> None:
        options, span = _options_of(call), recording.span
        if not span.streamed:
            _see_reply_before_parsing(options, recording)
        elif (
            self._provider == "openai"
            and span.protocol in ("chat", "completions")
            and call.options().include_usage
            and _raw_mode(options) != "stream"  # The extra chunk cannot be hidden among raw lines.
            and (stream_options := asking_for_usage(_body_of(options)))
        ):
            options.extra_json = {**(options.extra_json or {}), "stream_options": stream_options}
            span.input["stream_options"] = plain(stream_options)
            recording.chunk_filter = Hide(_is_usage_alone)

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        if (response := getattr(result, "http_response", None)) is not None:
            _attach_raw(recording, result, response)
        elif recording.span.streamed:
            tap_http_stream(recording, result, STREAM_ITERATOR, self._package)
        else:
            if isinstance(result, str):  # The SDK returns the text of a body that is not JSON.
                see_body(recording, result.encode(errors="replace"))
            elif recording.span.output is None:
                recording.see_reply(result)
            recording.exhausted()
        return result

    def failed(self, call: Invocation, recording: Recording, error: BaseException) -> None:
        if hasattr(request := getattr(error, "request", None), "headers"):
            see_sent_request(recording, request)
        recording.secrets.add_settings(vars(call.target))  # A key that comes from a function is there only now.


class _ResponseObserver(Adapter):
    """Sees the HTTP response before the SDK makes a result or an exception of it.

    A parsed result does not lead back to the response, and openai strips the credentials from an exception's request.
    """

    def describe(self, call: Invocation) -> None:
        if (recording := current_recording()) is not None:
            response = call.kwargs["response"] if "response" in call.kwargs else call.args[0]
            see_response_headers(recording, response.headers)
            see_sent_request(recording, response.request)


_RESPONSE_OBSERVER = _ResponseObserver()


class _BypassGuard(Adapter):
    """Keeps the process-wide hook in the path of every request.

    Other tracers copy the base class's `request` into a client class, wrapped or, when they are removed, bare. The
    hook on the base class is then passed by. A request's options are built just before `request` is looked up, so
    this is the last moment to hook such a copy.
    """

    def __init__(self, bases: list[Any], hook: Hook, adapter: Adapter) -> None:
        self._bases = bases
        self._hook = hook
        self._adapter = adapter

    def describe(self, call: Invocation) -> None:
        for client_class in self._classes_with_a_copy():
            self._hook(client_class, REQUEST, self._adapter)

    def _classes_with_a_copy(self) -> Iterator[type]:
        for base in self._bases:
            for client_class in base.__subclasses__():
                method = vars(client_class).get(REQUEST)
                if method is not None and inspect.unwrap(method) is inspect.unwrap(vars(base)[REQUEST]):
                    yield client_class


def see_sent_request(recording: Recording, request: Any) -> None:
    """Learn from the last HTTP request that the SDK made for a call."""
    see_http_request(recording, request)
    if (retries := request.headers.get("x-stainless-retry-count", "0")) != "0" and retries.isdigit():
        recording.note(f"the SDK made {int(retries) + 1} attempts, and the span's times include them all")
    span = recording.span
    # anthropic leaves generators and files in the body unread, so only the wire shows what they held.
    if span.provider == "anthropic" and has_unread(span.input):
        sent = json.loads(request.content)
        unread = [key for key, value in span.input.items() if key in sent and has_unread(value)]
        recording.amend_input({key: sent[key] for key in unread})


def _options_of(call: Invocation) -> Any:
    return call.args[1] if len(call.args) > 1 else call.kwargs.get("options")


def _raw_mode(options: Any) -> Any:
    """`"stream"` under `with_streaming_response`, another string under `with_raw_response`, and otherwise `None`."""
    return options.headers.get(_RAW_RESPONSE_HEADER) if options.headers else None


def _body_of(options: Any) -> Json:
    if options.method == "get":
        return {"response_id": options.url.partition("?")[0].rpartition("/")[2], "stream": True}
    body = view(options.json_data) if is_object(options.json_data) else {}
    return {**body, **options.extra_json} if options.extra_json else body


def _secrets_of(client: Any, options: Any) -> Secrets:
    secrets = Secrets()
    secrets.add_settings(vars(client))
    if options.headers or options.params:
        secrets.add_headers(options.headers)
        secrets.add_headers(options.params)
    return secrets


_latest_address: tuple[Any, str] = (None, "")


def _public_address(base_url: Any) -> str:
    """Turning httpx's URL into text is slow, and so is hashing it. So the latest one is remembered by identity."""
    global _latest_address
    latest = _latest_address
    if latest[0] is not base_url:
        latest = _latest_address = (base_url, public_url(str(base_url)))
    return latest[1]


@lru_cache(maxsize=64)
def platform_of_client(client_class: type) -> str | None:
    names = [kind.__name__ for kind in client_class.__mro__ if kind.__module__.startswith(("openai.", "anthropic."))]
    return next((platform for word, platform in _PLATFORMS.items() if any(word in name for name in names)), None)


def _sdk_tracer_provider(client: Any, options: Any) -> Any:
    """anthropic can send an OpenTelemetry span of its own."""
    if getattr(client, "_tracer", None) is None or not getattr(options, "span_name", None):
        return None
    return client._open_telemetry.get("tracer_provider") or sys.modules["opentelemetry.trace"].get_tracer_provider()


def _see_reply_before_parsing(options: Any, recording: Recording) -> None:
    """`parse()` validates inside `request`, so the reply is taken before that can fail."""
    parser = options.post_parser
    if parser and recording.span.protocol != "embeddings":

        def parse(reply: Any) -> Any:
            if not recording.ended and recording.span.output is None and not isinstance(reply, str):
                recording.see_reply(reply)
            return parser(reply)

        options.post_parser = parse


def _attach_raw(recording: Recording, raw: Any, response: Any) -> None:
    """The application may read the bytes of a raw response, or have the SDK parse them."""
    if response.is_closed and not recording.span.streamed:
        see_body(recording, response.content)
        recording.exhausted()
        return
    response_tap = ResponseTap(recording, response)
    if recording.span.streamed:
        parser = raw._options.post_parser

        def parse(stream: Any) -> Any:
            if not recording.ended and not response_tap.is_parsed and hasattr(stream, STREAM_ITERATOR):
                response_tap.tap_stream(stream, STREAM_ITERATOR)
            return parser(stream) if parser else stream

        raw._options.post_parser = parse


def _is_usage_alone(chunk: Any) -> bool:
    return not getattr(chunk, "choices", True) and getattr(chunk, "usage", None) is not None

"""openai, groq, cerebras and anthropic: every call passes through the client's `request`."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from .._diagnostics import warn_missing
from .._plain import Json, Unread, is_object, view
from .._protocols.embeddings import summarise_embeddings
from .._span import Sink
from .._tracing.call import Call
from .._tracing.redact import public_url, redact_request, secrets_in
from .._tracing.taps import BodyTap, Hide, hook_close
from .._tracing.tracer import Request
from . import seams
from .base import UNTRACED, Hook, Vendor, asking_for_usage, tap_or_give_up
from .carrier import CARRIER, unpack


class Stainless(Vendor):
    """`routes` maps a pattern for the end of `METHOD url` to a protocol; the first match counts."""

    def __init__(self, name: str, package: str, routes: Mapping[str, str], takes_stream_options: bool = False) -> None:
        self.name = name
        self.package = package
        self.takes_stream_options = takes_stream_options
        self._routes = [(re.compile(pattern), protocol) for pattern, protocol in routes.items()]
        self._address: tuple[Any, str] = (None, "")

    def address(self, base_url: Any) -> str:
        latest = self._address
        if latest[0] is not base_url:
            latest = self._address = (base_url, public_url(str(base_url)))
        return latest[1]

    def protocol(self, method: str, url: str) -> str | None:
        line = f"{method.upper()} {url.partition('?')[0]}"
        for pattern, protocol in self._routes:
            if pattern.fullmatch(line):
                return protocol
        return None

    def hook_client(self, client: Any, hook: Hook) -> None:
        hook(client, seams.REQUEST, partial(_Request, self))

    def modules(self) -> Iterable[str]:
        return [self.package]

    def hook_module(self, module: Any, hook: Hook) -> None:
        for name in seams.CLIENT_CLASSES:
            self.hook_client(getattr(getattr(module, seams.CLIENT_MODULE, None), name, None), hook)


class _Request(Request):
    def __init__(self, vendor: Stainless, args: tuple[Any, ...], kwargs: dict[str, Any], client: Any) -> None:
        super().__init__(args, kwargs)
        self.provider = vendor.name
        self._vendor = vendor
        self._client = client
        self._options: Any = args[1] if len(args) > 1 else kwargs.get("options")
        self._hide: Hide = None

    def prepare(self, sinks: Sequence[Sink], include_usage: bool) -> Sequence[Sink]:
        options = self._options
        if missing := [name for name in seams.OPTIONS if not hasattr(options, name)]:
            warn_missing(self._vendor.package, f"request option {missing[0]}", UNTRACED)
            return ()
        headers = options.headers or {}
        if CARRIER in headers:
            self.context = unpack(headers[CARRIER])
            options.headers = {name: value for name, value in headers.items() if name != CARRIER}
        self.streamed = bool(self.kwargs.get("stream"))
        protocol = self._vendor.protocol(options.method, str(options.url)) if sinks else None
        if protocol is None or (options.method == "get" and not self.streamed):
            return ()
        self.protocol = protocol
        if protocol == "embeddings":
            sinks = [sink for sink in sinks if getattr(sink, "traces_embeddings", False)]
        self.base_url = self._vendor.address(self._client.base_url)
        if getattr(self._client, seams.OWN_TRACER, None) is not None and getattr(options, "span_name", None):
            given = getattr(self._client, seams.OWN_TRACER_SETTINGS).get("tracer_provider")
            self.sdk_tracer_provider = given or sys.modules["opentelemetry.trace"].get_tracer_provider()
        # The extra chunk cannot be hidden from an application that may read the raw lines.
        if include_usage and self.streamed and headers.get(seams.RAW_RESPONSE_HEADER) != "stream":
            self._ask_for_usage()
        return sinks

    def _ask_for_usage(self) -> None:
        if self._vendor.takes_stream_options and self.protocol in ("chat", "completions"):
            if stream_options := asking_for_usage(self.body()):
                self._options.extra_json = {**(self._options.extra_json or {}), "stream_options": stream_options}
                self._hide = _is_usage_alone

    def body(self) -> Json:
        body, extra = self._options.json_data, self._options.extra_json
        if self._options.method == "get":
            return {"response_id": self._options.url.partition("?")[0].rpartition("/")[2], "stream": True}
        body = body if is_object(body) else {}
        return {**body, **extra} if extra else view(body)

    def secrets(self) -> Callable[[], Iterable[Any]]:
        client, headers = self._client, self._options.headers
        return lambda: [*secrets_in(vars(client)), *secrets_in(headers), getattr(client, "api_key", None)]

    def sending(self, call: Call) -> None:
        """`parse()` validates inside `request`, so the reply is taken before it can fail."""
        parser = self._options.post_parser
        if parser and not self.streamed and self.protocol != "embeddings":

            def parse(reply: Any) -> Any:
                if call.span.status is None and call.span.output is None:
                    call.see_reply(reply)
                return parser(reply)

            self._options.post_parser = parse

    def adopt(self, call: Call, result: Any) -> Any:
        if (response := getattr(result, "http_response", None)) is not None:
            self._complete_input(call, response)
            self._adopt_raw(call, result, response)
        elif self.streamed:
            self._complete_input(call, getattr(result, "response", None))
            if tap_or_give_up(call, result, seams.STREAM_ITERATOR, self._vendor.package, self._hide):
                hook_close(call, result.response)
        else:
            if call.span.output is None:
                self._see_reply(call, result)
            call.drained()
        return result

    def _see_reply(self, call: Call, reply: Any) -> None:
        if self.protocol == "embeddings":
            reply = summarise_embeddings(reply)
        call.see_reply(reply)

    def _adopt_raw(self, call: Call, raw: Any, response: Any) -> None:
        if response.is_closed and not self.streamed:
            self._see_reply(call, response.json())
            call.drained()
            return
        hook_close(call, response)
        body = BodyTap(call, response)
        if self.streamed:
            options, package, hide = getattr(raw, seams.RAW_RESPONSE_OPTIONS), self._vendor.package, self._hide
            parser = options.post_parser

            def parse(stream: Any) -> Any:
                if body.active and hasattr(stream, seams.STREAM_ITERATOR) and call.span.status is None:
                    body.active = not tap_or_give_up(call, stream, seams.STREAM_ITERATOR, package, hide)
                return parser(stream) if parser else stream

            options.post_parser = parse

    def failed(self, call: Call, error: BaseException) -> None:
        self._complete_input(call, error)

    def _complete_input(self, call: Call, holder: Any) -> None:
        """anthropic leaves generators and files in the body unread; what they held is on the wire."""
        if Unread.made and (request := getattr(holder, "request", None)) is not None:
            if unread := [key for key, value in call.span.input.items() if _has_unread(value)]:
                sent = redact_request(json.loads(request.content))
                call.span.input.update({key: sent[key] for key in unread if key in sent})


def _has_unread(value: Any) -> bool:
    if type(value) is dict:
        return any(map(_has_unread, value.values()))
    return any(map(_has_unread, value)) if type(value) is list else type(value) is Unread


def _is_usage_alone(chunk: Any) -> bool:
    return not getattr(chunk, "choices", True) and getattr(chunk, "usage", None) is not None

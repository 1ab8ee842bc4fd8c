"""litellm: functions, or a Router's methods, and the streams that they return."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .._plain import Json, view
from .._span import Sink
from .._tracing.call import Call
from .._tracing.redact import public_url, secrets_in
from .._tracing.taps import Hide
from .._tracing.tracer import Request
from .base import Hook, MakeRequest, Vendor, asking_for_usage
from .carrier import CARRIER, unpack
from .litellm_stream import TracedStream

FUNCTIONS = {
    "completion": "chat",
    "acompletion": "chat",
    "text_completion": "completions",
    "atext_completion": "completions",
    "responses": "responses",
    "aresponses": "responses",
}

#: litellm takes settings and the secrets of every cloud in one set of arguments, so only these are recorded.
RECORDED = frozenset({
    "model", "messages", "input", "prompt", "suffix", "instructions", "system", "previous_response_id", "conversation",
    "tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "max_tool_calls", "web_search_options",
    "response_format", "text", "text_format", "modalities", "audio", "prediction", "include", "truncation",
    "background", "store", "stream", "stream_options", "n", "best_of", "echo", "stop", "seed",
    "temperature", "top_p", "top_k", "min_p", "logit_bias", "logprobs", "top_logprobs",
    "max_tokens", "max_completion_tokens", "max_output_tokens",
    "presence_penalty", "frequency_penalty", "repetition_penalty",
    "reasoning", "reasoning_effort", "thinking", "verbosity", "service_tier", "safety_settings", "context_management",
    "output_config", "user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention",
    "extra_body", "custom_llm_provider", "api_version",
})  # fmt: skip


class LiteLLM(Vendor):
    name = package = "litellm"

    def hook_client(self, client: Any, hook: Hook) -> None:
        for name in FUNCTIONS:
            if (function := getattr(client, name, None)) is not None:
                hook(client, name, requests_of(function, name))

    def modules(self) -> Iterable[str]:
        return [self.package]

    def hook_module(self, module: Any, hook: Hook) -> None:
        self.hook_client(module, hook)


def requests_of(function: Callable[..., Any], name: str) -> MakeRequest:
    positional: list[str] = []
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return partial(_Request, FUNCTIONS.get(name, "chat"), positional or ["model", "messages"])


class _Request(Request):
    provider = "litellm"

    def __init__(self, protocol: str, positional: list[str], args: tuple[Any, ...], kwargs: Json, _: Any) -> None:
        super().__init__(args, kwargs)
        self.context = unpack(kwargs.pop(CARRIER, None))
        self.protocol = protocol
        self._named = dict(zip(positional, args, strict=False)) | kwargs
        self._hide: Hide = None

    def prepare(self, sinks: Sequence[Sink], include_usage: bool) -> Sequence[Sink]:
        self.streamed = bool(self._named.get("stream"))
        if base_url := self._named.get("api_base") or self._named.get("base_url"):
            self.base_url = public_url(str(base_url))
        if sinks and include_usage and self.streamed and self.protocol != "responses":
            if stream_options := asking_for_usage(self._named):
                self.kwargs["stream_options"] = self._named["stream_options"] = stream_options
                self._hide = _is_usage_alone
        return sinks

    def body(self) -> Json:
        body = {key: value for key, value in self._named.items() if key in RECORDED}
        if isinstance(metadata := self._named.get("metadata"), dict):  # a Router nests whole deployments in it
            body["metadata"] = {key: value for key, value in metadata.items() if isinstance(value, (str, int, float))}
        return body

    def secrets(self) -> Callable[[], Iterable[Any]]:
        return partial(secrets_in, self._named)

    def adopt(self, call: Call, result: Any) -> Any:
        if inspect.isawaitable(result):
            return self._adopt_later(call, result)
        call.expect(stream=hasattr(result, "__next__") or hasattr(result, "__anext__"))
        if call.span.streamed:
            return TracedStream(call, result, self._hide)
        call.see_reply(result)
        call.drained()
        return result

    async def _adopt_later(self, call: Call, pending: Any) -> Any:
        try:
            result = await pending
        except BaseException as error:
            call.raised(error)
            raise
        return self.adopt(call, result)


def _is_usage_alone(chunk: Any) -> bool:
    if getattr(chunk, "usage", None) is None:
        return False
    choices = [view(choice) for choice in chunk.choices]
    return not any(c.get("finish_reason") or c.get("text") or any(view(c.get("delta") or {}).values()) for c in choices)

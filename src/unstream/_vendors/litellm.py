"""litellm: functions, or a Router's methods, and the streams that they return."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import wrapt

from .._plain import Json, plain, view
from .._span import Sink
from .._tracing.call import Call
from .._tracing.secrets import public_url, secrets_in
from .._tracing.taps import Hide, next_async, tap
from .._tracing.tracer import Request
from . import seams
from .base import CONTEXT, Hook, MakeRequest, Vendor, asking_for_usage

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
        self.context = kwargs.pop(CONTEXT, {})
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
            call.at_end.append(partial(_correct, call, _provider_stream(result)))
            return _Stream(call, result, self._hide)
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


class _Stream(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """litellm's streams do their work in `__next__` and `__anext__`, so they cannot be tapped in place."""

    def __init__(self, call: Call, stream: Any, hide: Hide) -> None:
        super().__init__(stream)
        self._self_reading = (call, stream, call.see, hide)
        self._self_chunks = tap(*self._self_reading)
        call.watch(self)

    def __iter__(self) -> _Stream:
        return self

    def __next__(self) -> Any:
        chunks = self._self_chunks
        return next(chunks if chunks.gi_frame is not None else self.__wrapped__)  # type: ignore[attr-defined]

    def __aiter__(self) -> _Stream:
        return self

    def __anext__(self) -> Any:
        return next_async(*self._self_reading)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        if name not in ("close", "aclose"):
            return member

        def close(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
            self._self_reading[0].closed()
            return wrapped(*args, **kwargs)

        return wrapt.FunctionWrapper(member, close)


def _provider_stream(stream: Any) -> Any:
    """The litellm stream that reads from the provider, inside those of a Router or a text completion."""
    own = getattr(stream, "__dict__", {})
    for name in seams.LITELLM_ROUTER_GENERATORS:
        if frame := getattr(own.get(name), "gi_frame", None) or getattr(own.get(name), "ag_frame", None):
            return _provider_stream(frame.f_locals.get(seams.LITELLM_ROUTER_INNER))
    if seams.LITELLM_FINISHED in own:
        return stream
    return _provider_stream(own[seams.LITELLM_INNER]) if seams.LITELLM_INNER in own else None


def _correct(call: Call, stream: Any, output: Json) -> None:
    """litellm makes up a finish reason and token counts where none came, and holds real counts back."""
    if not (output.get("choices") and getattr(stream, seams.LITELLM_FINISHED, False)):
        return
    chunks = getattr(stream, seams.LITELLM_CHUNKS, ())
    reports = (usage for chunk in reversed(chunks) if (usage := getattr(chunk, "usage", None)))
    reported = next(reports, None)
    if reported is not None and not output.get("usage"):
        output["usage"] = plain((getattr(stream, seams.LITELLM_HIDDEN, None) or {}).get("usage") or reported)
    elif reported is None and output.get("usage"):
        call.span.notes.append("the provider reported no usage; the token counts are litellm's estimate")
    call.complete = any(getattr(stream, name, True) for name in seams.LITELLM_FINISH_REASONS)
    if not call.complete:
        for choice in output["choices"]:
            choice["finish_reason"] = None
        call.span.notes.append("the provider sent no finish reason; the one that litellm made up was left out")
        call.complete = reported is not None and next(reports, None) is None


def _is_usage_alone(chunk: Any) -> bool:
    if getattr(chunk, "usage", None) is None:
        return False
    choices = [view(choice) for choice in chunk.choices]
    return not any(c.get("finish_reason") or c.get("text") or any(view(c.get("delta") or {}).values()) for c in choices)

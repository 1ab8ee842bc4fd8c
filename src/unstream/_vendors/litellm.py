"""litellm: its functions, and a Router's methods of the same names."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._plain import Json, plain, view
from .._tracing.adapter import Adapter, Invocation
from .._tracing.filters import Hide
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import Secrets, public_url
from .base import Hook, Vendor, asking_for_usage, text_values
from .carrier import unload
from .litellm_source import see_origin
from .litellm_stream import traced_stream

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
    """Its client is the module itself, a Router or a single function."""

    name = package = "litellm"

    def hook_client(self, client: Any, hook: Hook) -> None:
        for name, protocol in FUNCTIONS.items():
            if (function := getattr(client, name, None)) is not None:
                hook(client, name, _FunctionAdapter(function, protocol))

    def hook_module(self, module: Any, hook: Hook) -> None:
        self.hook_client(module, hook)

    def function_adapter(self, function: Callable[..., Any]) -> Adapter:
        return _FunctionAdapter(function, FUNCTIONS.get(getattr(function, "__name__", ""), "chat"))


class _FunctionAdapter(Adapter):
    """Reads the calls of one function."""

    def __init__(self, function: Callable[..., Any], protocol: str) -> None:
        self._protocol = protocol
        self._router = getattr(function, "__self__", None)
        positional: list[str] = []
        with suppress(TypeError, ValueError):
            parameters = inspect.signature(function).parameters.values()
            positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        self._positional = positional or ["model", "messages"]

    def _arguments(self, call: Invocation) -> Json:
        return dict(zip(self._positional, call.args, strict=False)) | call.kwargs

    def describe(self, call: Invocation) -> Request:
        backend_arguments = unload(call.kwargs)
        arguments = self._arguments(call)
        body = {key: value for key, value in arguments.items() if key in RECORDED}
        if isinstance(metadata := arguments.get("metadata"), dict):  # A Router nests whole deployments in it.
            body["metadata"] = {key: value for key, value in metadata.items() if isinstance(value, (str, int, float))}
        base_url = arguments.get("api_base") or arguments.get("base_url")
        return Request(
            LiteLLM.name,
            self._protocol,
            body,
            streamed=bool(arguments.get("stream")),
            base_url=public_url(str(base_url)) if base_url else None,
            platform=_platform_asked_for(arguments),
            deployment=text_values(
                aws_region=arguments.get("aws_region_name"),
                region=arguments.get("vertex_location"),
                project_id=arguments.get("vertex_project"),
            ),
            backend_arguments=backend_arguments,
            secrets=_secrets_of(arguments, self._router or call.target),
            relays=True,
            may_be_relayed=True,
        )

    def prepare(self, call: Invocation, recording: Recording) -> None:
        if recording.span.streamed and self._protocol != "responses" and call.options().include_usage:
            if stream_options := asking_for_usage(self._arguments(call)):
                call.kwargs["stream_options"] = stream_options
                recording.span.input["stream_options"] = plain(stream_options)
                recording.chunk_filter = Hide(_is_usage_alone)

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        if inspect.isawaitable(result):  # A plain function returns this when it is given `acompletion=True`.
            attaching = self._attach_later(call, recording, result)
            recording.watch(attaching)
            return attaching
        see_origin(recording, result)
        # litellm also decides by other settings than `stream`, so only the result tells.
        recording.span.streamed = hasattr(result, "__next__") or hasattr(result, "__anext__")
        if recording.span.streamed:
            return traced_stream(recording, result)
        recording.replied(result)
        return result

    async def _attach_later(self, call: Invocation, recording: Recording, pending: Any) -> Any:
        try:
            result = await pending
        except BaseException as error:
            recording.raised(error)
            raise
        return self.attach(call, recording, result)

    def failed(self, call: Invocation, recording: Recording, error: BaseException) -> None:
        see_origin(recording, error)


def _platform_asked_for(arguments: Json) -> str | None:
    """The provider that the arguments name. litellm's own lookup is not used, as it can print and use the network."""
    if isinstance(provider := arguments.get("custom_llm_provider"), str):
        return provider
    prefix, slash, _ = str(arguments.get("model")).partition("/")
    return prefix if slash and prefix in getattr(sys.modules.get("litellm"), "provider_list", ()) else None


def _secrets_of(arguments: Json, router: Any) -> Secrets:
    """litellm takes a key from the arguments, a client among them, a Router, its own globals or the environment."""
    secrets = Secrets()
    secrets.add_environment()
    deployments = [*(getattr(router, "model_list", None) or ()), *(arguments.get("model_list") or ())]
    places = [arguments, getattr(router, "default_litellm_params", None), *(arguments.get("fallbacks") or ())]
    places += [deployment.get("litellm_params") for deployment in deployments]
    places += [getattr(holder, "__dict__", None) for holder in (arguments.get("client"), sys.modules.get("litellm"))]
    for settings in places:
        if isinstance(settings, dict):
            secrets.add_settings(settings)
            if url := settings.get("api_base") or settings.get("base_url"):
                secrets.add_url(str(url))
            if isinstance(extra_body := settings.get("extra_body"), dict):
                secrets.add_settings(extra_body)
    for session in ("client_session", "aclient_session"):
        secrets.add_headers(getattr(getattr(sys.modules.get("litellm"), session, None), "headers", None))
    return secrets


def _is_usage_alone(chunk: Any) -> bool:
    if getattr(chunk, "usage", None) is None:
        return False
    choices = [view(choice) for choice in chunk.choices]
    return not any(c.get("finish_reason") or c.get("text") or any(view(c.get("delta") or {}).values()) for c in choices)

"""litellm: its functions, and a Router's methods of the same names."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from .._plain import Json, plain, view
from .._protocols.embeddings import summarise_embeddings
from .._tracing.adapter import Adapter, Invocation
from .._tracing.filters import Hide
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import Secrets, public_url
from .._tracing.tracer import Sending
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
    "compact_responses": "responses",
    "acompact_responses": "responses",
    "embedding": "embeddings",
    "aembedding": "embeddings",
    # These call the functions above by names that they bound before any hook was in place.
    "completion_with_retries": "chat",
    "acompletion_with_retries": "chat",
    "responses_with_retries": "responses",
    "aresponses_with_retries": "responses",
}
#: The Messages API, under its names in litellm, in a Router and in `litellm.anthropic.messages`.
_MESSAGES = dict.fromkeys(("anthropic_messages", "aanthropic_messages", "anthropic_messages_handler"), "anthropic")
_MESSAGES_INTERFACE = "litellm.anthropic_interface.messages"
#: The functions to hook in the modules that litellm imports on demand. No release has all of these modules.
_MODULE_FUNCTIONS = {
    _MESSAGES_INTERFACE: dict.fromkeys(("_async_anthropic_messages", "_sync_anthropic_messages"), "anthropic"),
    "litellm.messages": _MESSAGES,
    "litellm.messages.dispatch": _MESSAGES,
}
#: A Router binds litellm's async functions when it is made, perhaps before `instrument()`. They do their work by
#: calling these, which are therefore also hooked in the module that defines them.
_WORKERS = ("responses", "anthropic_messages_handler")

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
    "stop_sequences", "container", "mcp_servers", "output_format", "cache_control", "dimensions", "encoding_format",
    "extra_body", "custom_llm_provider", "api_version",
})  # fmt: skip


class LiteLLM(Vendor):
    """Its client is the module itself, a Router or a single function."""

    name = package = "litellm"

    def hook_client(self, client: Any, hook: Hook) -> None:
        _hook_functions(client, FUNCTIONS | _MESSAGES, hook)

    def modules(self) -> Iterable[str]:
        return [self.package, *_MODULE_FUNCTIONS]

    def hook_module(self, module: Any, hook: Hook) -> None:
        protocols = _MODULE_FUNCTIONS.get(module.__name__)
        if protocols is None:  # Asking litellm itself for the Messages API would import it.
            protocols = FUNCTIONS | {name: protocol for name, protocol in _MESSAGES.items() if name in vars(module)}
        _hook_functions(module, protocols, hook)
        for name in protocols.keys() & _WORKERS:
            if (function := getattr(module, name, None)) is not None:
                _hook_functions(sys.modules.get(inspect.unwrap(function).__module__), {name: protocols[name]}, hook)

    def function_adapter(self, function: Callable[..., Any]) -> Adapter:
        return _FunctionAdapter(function, _protocol_of(function))


def _hook_functions(owner: Any, protocols: dict[str, str], hook: Hook) -> None:
    for name, protocol in protocols.items():
        if (function := getattr(owner, name, None)) is not None:
            hook(owner, name, _FunctionAdapter(function, protocol))


def _protocol_of(function: Callable[..., Any]) -> str:
    if getattr(function, "__module__", None) == _MESSAGES_INTERFACE:
        return "anthropic"
    name = getattr(function, "__name__", "")
    if name in ("async_wrapper", "sync_wrapper"):  # Older Routers do not name the methods that they generate.
        name = inspect.getclosurevars(inspect.unwrap(function)).nonlocals.get("call_type", "")
    return (FUNCTIONS | _MESSAGES).get(name, "chat")


class _FunctionAdapter(Adapter):
    """Reads the calls of one function."""

    def __init__(self, function: Callable[..., Any], protocol: str) -> None:
        self._protocol = protocol
        self._router = getattr(function, "__self__", None)
        positional: list[str] = []
        with suppress(TypeError, ValueError):
            parameters = inspect.signature(function).parameters.values()
            positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        self._positional = positional or ["model", "input" if protocol == "embeddings" else "messages"]

    def _arguments(self, call: Invocation) -> Json:
        return dict(zip(self._positional, call.args, strict=False)) | call.kwargs

    def describe(self, call: Invocation) -> Request:
        backend_arguments = unload(call.kwargs)
        arguments = self._arguments(call)
        body = {key: value for key, value in arguments.items() if key in RECORDED and value is not None}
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
            summarise=_SUMMARIES.get(self._protocol),
            relays=True,
            may_be_relayed=True,
        )

    def prepare(self, call: Invocation, recording: Recording) -> None:
        if recording.span.streamed and self._protocol in ("chat", "completions") and call.options().include_usage:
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
            with Sending(recording, recording.sinks):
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


def _without_hidden_params(message: Any) -> Json:
    """A message is a dict, in which litellm may keep its own notes on the call."""
    return {key: value for key, value in view(message).items() if key != "_hidden_params"}


_SUMMARIES = {"embeddings": summarise_embeddings, "anthropic": _without_hidden_params}


def _is_usage_alone(chunk: Any) -> bool:
    if getattr(chunk, "usage", None) is None:
        return False
    choices = [view(choice) for choice in chunk.choices]
    return not any(c.get("finish_reason") or c.get("text") or any(view(c.get("delta") or {}).values()) for c in choices)

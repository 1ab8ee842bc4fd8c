"""`patch_opik()`: where Opik's integrations look up their aggregators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from .._diagnostics import warn_missing
from .._patching import Patches
from . import _aggregators


class Integration(NamedTuple):
    """An integration's SDK, its aggregator module, and the decorator class that passes the aggregator on."""

    sdk: str
    aggregator: str
    decorator: str
    replacement: Callable[[list[Any]], Any]


_CHAT = "chat_completion_chunks_aggregator"
_INTEGRATIONS = (
    Integration(
        "openai",
        f"openai.{_CHAT}",
        "openai.openai_chat_completions_decorator.OpenaiChatCompletionsTrackDecorator",
        _aggregators.aggregate_openai,
    ),
    Integration(
        "openai",
        "openai.response_events_aggregator",
        "openai.openai_responses_decorator.OpenaiResponsesTrackDecorator",
        _aggregators.aggregate_responses,
    ),
    Integration(
        "groq",
        f"groq.{_CHAT}",
        "groq.groq_chat_completions_decorator.GroqChatCompletionsTrackDecorator",
        _aggregators.aggregate_groq,
    ),
    Integration(
        "cerebras",
        f"cerebras.{_CHAT}",
        "cerebras.cerebras_chat_completions_decorator.CerebrasChatCompletionsTrackDecorator",
        _aggregators.aggregate_cerebras,
    ),
    Integration(
        "mistralai",
        f"mistral.{_CHAT}",
        "mistral.mistral_decorator.MistralTrackDecorator",
        _aggregators.aggregate_mistral,
    ),
    Integration(
        "litellm",
        "litellm.completion_chunks_aggregator",
        "litellm.litellm_completion_decorator.LiteLLMCompletionTrackDecorator",
        _aggregators.aggregate_litellm,
    ),
)


def install(patches: Patches) -> None:
    """Replace the aggregator of each integration whose SDK is installed."""
    for integration in _INTEGRATIONS:
        if find_spec(integration.sdk) is not None:
            _install(patches, integration)


def _install(patches: Patches, integration: Integration) -> None:
    module, _, name = integration.decorator.rpartition(".")
    try:
        aggregator = import_module(f"opik.integrations.{integration.aggregator}")
    except ImportError as error:
        if (error.name or "opik").startswith("opik"):
            warn_missing("opik", integration.aggregator, "that integration is left alone", once=False)
        # Any other failure means that it cannot load with this version of the SDK, so nobody is using it.
        return
    if not hasattr(aggregator, "aggregate"):
        warn_missing("opik", f"{integration.aggregator}.aggregate", "that integration is left alone", once=False)
        return
    patches.replace(aggregator, "aggregate", integration.replacement)
    # A client keeps the aggregator that it was tracked with, but hands it to this method on every call.
    try:
        patches.wrap(
            getattr(import_module(f"opik.integrations.{module}"), name), "_streams_handler", partial(_swap, integration)
        )
    except (ImportError, AttributeError):
        warn_missing(
            "opik", f"{name}._streams_handler", "clients tracked before patch_opik() stay as they are", once=False
        )


def _swap(integration: Integration, wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call `_streams_handler(output, capture_output, generations_aggregator)` with our aggregator."""
    if len(args) == 3:
        return wrapped(*args[:2], integration.replacement, **kwargs)
    return wrapped(*args, **kwargs | {"generations_aggregator": integration.replacement})

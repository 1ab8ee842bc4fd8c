"""`patch_opik()`: where Opik's integrations look up their aggregators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from .._diagnostics import warn_missing
from .._patching import Patches
from . import _aggregators as ours


class Seam(NamedTuple):
    """An integration's SDK, its aggregator module, and the decorator class that passes the aggregator on."""

    sdk: str
    aggregator: str
    decorator: str
    replacement: Callable[[list[Any]], Any]


_CHAT = "chat_completion_chunks_aggregator"
SEAMS = (
    Seam(
        "openai",
        f"openai.{_CHAT}",
        "openai.openai_chat_completions_decorator.OpenaiChatCompletionsTrackDecorator",
        ours.aggregate_openai,
    ),
    Seam(
        "openai",
        "openai.response_events_aggregator",
        "openai.openai_responses_decorator.OpenaiResponsesTrackDecorator",
        ours.aggregate_responses,
    ),
    Seam(
        "groq",
        f"groq.{_CHAT}",
        "groq.groq_chat_completions_decorator.GroqChatCompletionsTrackDecorator",
        ours.aggregate_groq,
    ),
    Seam(
        "cerebras",
        f"cerebras.{_CHAT}",
        "cerebras.cerebras_chat_completions_decorator.CerebrasChatCompletionsTrackDecorator",
        ours.aggregate_cerebras,
    ),
    Seam("mistralai", f"mistral.{_CHAT}", "mistral.mistral_decorator.MistralTrackDecorator", ours.aggregate_mistral),
    Seam(
        "litellm",
        "litellm.completion_chunks_aggregator",
        "litellm.litellm_completion_decorator.LiteLLMCompletionTrackDecorator",
        ours.aggregate_litellm,
    ),
)


def install(patches: Patches) -> None:
    for seam in SEAMS:
        if find_spec(seam.sdk) is not None:
            _install(patches, seam)


def _install(patches: Patches, seam: Seam) -> None:
    module, _, name = seam.decorator.rpartition(".")
    try:
        aggregator = import_module(f"opik.integrations.{seam.aggregator}")
    except ImportError as error:
        if (error.name or "opik").startswith("opik"):
            warn_missing("opik", seam.aggregator, "that integration is left alone", once=False)
        return  # otherwise Opik's integration cannot load with this version of the SDK, so nobody is using it
    if not hasattr(aggregator, "aggregate"):
        warn_missing("opik", f"{seam.aggregator}.aggregate", "that integration is left alone", once=False)
        return
    patches.replace(aggregator, "aggregate", seam.replacement)
    # A client keeps the aggregator that it was tracked with, but hands it to this method on every call.
    try:
        patches.wrap(
            getattr(import_module(f"opik.integrations.{module}"), name), "_streams_handler", partial(_swap, seam)
        )
    except (ImportError, AttributeError):
        warn_missing(
            "opik", f"{name}._streams_handler", "clients tracked before patch_opik() stay as they are", once=False
        )


def _swap(seam: Seam, wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if len(args) == 3:
        return wrapped(*args[:2], seam.replacement, **kwargs)
    return wrapped(*args, **kwargs | {"generations_aggregator": seam.replacement})

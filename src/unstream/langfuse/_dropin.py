"""The drop-in for `from langfuse.openai import OpenAI`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeVar

from .._dropin import accept
from .._hooks import make_options, track
from .._plain import Json, is_object, plain
from .._vendors import OPENAI
from . import _native
from ._sink import EXTRAS, LangfuseSink

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._tracing.options import Controls

T = TypeVar("T")

_METHODS = (
    *("chat.completions.create", "chat.completions.parse", "beta.chat.completions.create"),
    *("beta.chat.completions.parse", "responses.create", "responses.parse", "completions.create", "embeddings.create"),
)
_ARGUMENTS = frozenset(
    {"name", "metadata", "langfuse_prompt", "langfuse_public_key", "trace_id", "parent_observation_id"}
)


def track_openai(client: T, **controls: Unpack[Controls]) -> T:
    """Trace an openai client into Langfuse. Its methods then take Langfuse's extra keyword arguments."""
    options = make_options(LangfuseSink(), {EXTRAS: _accept_arguments}, **controls)
    return track(OPENAI, client, options)


def _accept_arguments(client: Any) -> None:
    accept(client, _METHODS, EXTRAS, _take)


def _take(method: str, kwargs: Json) -> Json:
    extras = {key: kwargs[key] for key in _ARGUMENTS.intersection(kwargs)}
    if not extras:
        return {}
    metadata = extras.get("metadata")
    if is_object(metadata):
        extras["metadata"] = dict(metadata) if type(metadata) is dict else plain(metadata)
    if _native.MODULE not in sys.modules:  # otherwise Langfuse's wrapper, which is called next, removes them
        for key in extras:
            del kwargs[key]
        if kwargs.get("store") and is_object(metadata):  # OpenAI takes `metadata` too, for what it stores
            kwargs["metadata"] = extras["metadata"]
    return {EXTRAS: extras}

"""`patch_langfuse()`: where Langfuse's wrapper looks up its aggregators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import wrapt

from .._diagnostics import warn_missing
from .._patching import Patches
from ._aggregators import Extracted, extract_streamed_openai_response, extract_streamed_response_api_response
from ._native import MODULE

#: For each of the wrapper's aggregators: our function, and arguments that stand for an empty stream.
_AGGREGATORS: dict[str, tuple[Callable[..., Extracted], tuple[Any, ...]]] = {
    "_extract_streamed_openai_response": (extract_streamed_openai_response, (SimpleNamespace(type="chat"), [])),
    "_extract_streamed_response_api_response": (extract_streamed_response_api_response, ([],)),
}


def install(patches: Patches) -> None:
    """Importing the module would turn on tracing for every client, so this waits until the application has."""
    wrapt.register_post_import_hook(partial(_install, patches), MODULE)


def _install(patches: Patches, module: Any) -> None:
    for name, (replacement, empty) in _AGGREGATORS.items() if patches.active else ():
        try:
            length = len(getattr(module, name)(*empty))
        except Exception:
            length = 0
        if length in (4, 5):  # In Langfuse 4.0 the result has no service tier.
            patches.replace(module, name, partial(_with_length, length, replacement))
        else:
            warn_missing("langfuse", f"{name} in the form that we know", "that aggregator is left alone", once=False)


def _with_length(length: int, extract: Callable[..., Extracted], *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    return extract(*args, **kwargs)[:length]

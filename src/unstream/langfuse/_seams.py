"""`patch_langfuse()`: where Langfuse's wrapper looks up its aggregators."""

from __future__ import annotations

from functools import partial
from typing import Any

import wrapt

from .._patch import Patches
from .._report import warn_missing
from ._aggregators import extract_streamed_openai_response, extract_streamed_response_api_response
from ._native import MODULE

SEAMS: dict[str, Any] = {
    "_extract_streamed_openai_response": extract_streamed_openai_response,
    "_extract_streamed_response_api_response": extract_streamed_response_api_response,
}


def install(patches: Patches) -> None:
    """Importing the module would turn on tracing for every client, so this waits until the application has."""
    wrapt.register_post_import_hook(partial(_install, patches), MODULE)


def _install(patches: Patches, module: Any) -> None:
    for name, replacement in SEAMS.items() if patches.active else ():
        if hasattr(module, name):
            patches.replace(module, name, replacement)
        else:
            warn_missing("langfuse", f"{MODULE}.{name}", "that aggregator is left alone", once=False)

"""`patch_openai()`: the SDK uses each `index` as a list position, so it is shown streams where that is true.

The merger decides which call a fragment belongs to, and a `Relay` writes the fragment that the SDK gets. Unlike
`repair()`, the chat patch holds nothing back, because it can correct the SDK's snapshot afterwards.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .._diagnostics import warn_missing
from .._patching import Patches
from . import assistants, chat

_CHAT = "openai.lib.streaming.chat._completions"
_CHAT_SEAMS = (
    "ChatCompletionStreamState.handle_chunk",
    "ChatCompletionStreamState.get_final_completion",
    "ChatCompletionStreamState._get_choice_state",
    "ChoiceEventState._add_tool_done_event",
    "_is_valid_chat_completion_chunk_weak",
)
_ASSISTANTS = "openai.lib.streaming._assistants"
_ASSISTANTS_SEAMS = ("AssistantEventHandler._init", "AsyncAssistantEventHandler._init")


def install(patches: Patches) -> None:
    if module := _with_seams(_CHAT, _CHAT_SEAMS, "chat"):
        patches.wrap(module.ChatCompletionStreamState, "handle_chunk", chat.handle_chunk)
        patches.wrap(module.ChatCompletionStreamState, "get_final_completion", chat.get_final_completion)
        patches.put(module, "_is_valid_chat_completion_chunk_weak", chat.is_chunk)
    if module := _with_seams(_ASSISTANTS, _ASSISTANTS_SEAMS, "Assistants"):
        patches.wrap(module.AssistantEventHandler, "_init", assistants.init)
        patches.wrap(module.AsyncAssistantEventHandler, "_init", assistants.init)


def _with_seams(name: str, seams: tuple[str, ...], helpers: str) -> Any:
    """The module, if it has all these names."""
    try:
        module = import_module(name)
    except ImportError:
        module = None
    for seam in seams:
        found: Any = module
        for step in seam.split("."):
            found = getattr(found, step, None)
        if found is None:
            warn_missing("openai", seam, f"the {helpers} helpers are left alone", once=False)
            return None
    return module

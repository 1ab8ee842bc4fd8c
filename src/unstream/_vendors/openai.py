"""openai: the generated client that `stainless.py` hooks, and what only this SDK has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import openai_socket
from .base import Hook
from .stainless import CHAT_ROUTES, Stainless

_ROUTES = CHAT_ROUTES | {
    "POST (.*/)?responses(/compact)?|GET (.*/)?responses/[^/]+": "responses",
    "POST (.*/)?threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?": "assistants",
    "POST (.*/)?embeddings": "embeddings",
}


class OpenAI(Stainless):
    """The openai SDK, with its Azure clients and its Responses WebSocket."""

    def __init__(self) -> None:
        super().__init__("openai", "openai", _ROUTES)

    def hook_client(self, client: Any, hook: Hook) -> None:
        super().hook_client(client, hook)
        if self.owns(client):  # For the whole process, the clients' base classes come here too.
            openai_socket.hook_client(client, hook)

    def modules(self) -> Iterable[str]:
        return [*super().modules(), *openai_socket.MODULES]

    def hook_module(self, module: Any, hook: Hook) -> None:
        if module.__name__ in openai_socket.MODULES:
            openai_socket.hook_module(module, hook)
        else:
            super().hook_module(module, hook)

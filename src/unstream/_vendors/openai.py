"""openai: the generated client that `stainless.py` hooks, and what only this SDK has."""

from __future__ import annotations

from .stainless import CHAT_ROUTES, Stainless

_ROUTES = CHAT_ROUTES | {
    "POST (.*/)?responses|GET (.*/)?responses/[^/]+": "responses",
    "POST (.*/)?threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?": "assistants",
    "POST (.*/)?embeddings": "embeddings",
}


class OpenAI(Stainless):
    """The openai SDK, with its Azure clients."""

    def __init__(self) -> None:
        super().__init__("openai", "openai", _ROUTES)

"""The protocols. Each is one file, or a package for chat, and one line in this table."""

from __future__ import annotations

from .._plain import Json
from .anthropic import Anthropic
from .assistants import Assistants
from .base import Protocol
from .bedrock_text import BedrockText
from .chat import Chat
from .completions import Completions
from .converse import Converse
from .embeddings import Embeddings
from .gemini import Gemini
from .ollama import Ollama
from .responses import Responses

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        Chat(),
        BedrockText(),  # It comes before `Completions`, which would claim one of its families.
        Completions(),
        Responses(),
        Anthropic(),
        Assistants(),
        Gemini(),
        Converse(),
        Ollama(),
        Embeddings(),
    )
}


def recognise(event: Json) -> Protocol | None:
    """The protocol of an event, or `None` for one that several protocols could send, such as an error."""
    for protocol in PROTOCOLS.values():
        if protocol.claims(event):
            return protocol
    return None

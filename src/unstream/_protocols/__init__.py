"""The protocols. Each is one file, or a package for chat, and one line in this table."""

from __future__ import annotations

from .._plain import Json
from .anthropic import Anthropic
from .assistants import Assistants
from .base import Protocol
from .chat import Chat
from .completions import Completions
from .embeddings import Embeddings
from .responses import Responses

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        Chat(),
        Completions(),
        Responses(),
        Anthropic(),
        Assistants(),
        Embeddings(),
    )
}


def recognise(event: Json) -> Protocol | None:
    """The protocol of an event, or `None` for one that several protocols could send, such as an error."""
    for protocol in PROTOCOLS.values():
        if protocol.claims(event):
            return protocol
    return None

"""The stream protocols, and how a chunk is recognised."""

from __future__ import annotations

from .._plain import Json
from .assistants import Assistants
from .base import Protocol
from .chat import Chat
from .completions import Completions
from .messages import Messages
from .responses import Responses

PROTOCOLS: tuple[type[Protocol], ...] = (Chat, Completions, Responses, Messages, Assistants)


def recognise(sent: Json) -> type[Protocol] | None:
    """The protocol of a chunk, or `None` for one that several could send, such as an error or a ping."""
    for protocol in PROTOCOLS:
        if protocol.claims(sent):
            return protocol
    return None

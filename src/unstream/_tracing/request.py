"""What a vendor says about a call before it leaves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._plain import Json
from .secrets import Secrets


@dataclass(slots=True)
class Request:
    """A plain description of one model call. The fields without a comment are those of `Span`."""

    provider: str
    protocol: str
    #: The arguments to record. They may be the application's own objects, since the recording copies them.
    body: Mapping[str, Any]
    streamed: bool
    base_url: str | None = None
    platform: str | None = None
    deployment: dict[str, str] = field(default_factory=dict)
    backend_arguments: dict[str, Json] = field(default_factory=dict)
    sdk_tracer_provider: Any = None
    #: The credentials that the client and the arguments hold. Those in `body` are found without help.
    secrets: Secrets = field(default_factory=Secrets)
    #: Shortens a response that is not worth recording whole. It must not refer to the client.
    summarise: Callable[[Any], Json] | None = None
    #: Whether the SDK passes this call on to another SDK, as litellm does.
    relays: bool = False
    #: Whether such an SDK could have made this call. Inside a relaying call, it is then not recorded again.
    may_be_relayed: bool = False

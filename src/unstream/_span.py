"""The record of one call, and the contract of those who receive it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Status = Literal["ok", "error", "cancelled", "abandoned"]

#: The key in `Span.context` that is set when the SDK emits a span of its own: to the tracer provider that
#: it was given, or to `None` for the global one.
SDK_TRACER_PROVIDER = "sdk_tracer_provider"


@dataclass(eq=False)
class Span:
    """One model call. A sink gets the same object in `start`, with the request, and in `end`, filled in."""

    #: The SDK: `openai`, `groq`, `cerebras`, `mistral`, `anthropic` or `litellm`.
    provider: str
    #: `chat`, `completions`, `responses`, `anthropic` or `assistants`.
    protocol: str
    #: The model that answered or, until one has, the model asked for.
    model: str | None
    #: The request as it was sent, without credentials.
    input: dict[str, Any]
    streamed: bool
    base_url: str | None
    #: Times are seconds since the epoch.
    start_time: float
    first_chunk_time: float | None = None
    last_chunk_time: float | None = None
    end_time: float | None = None
    chunk_count: int = 0
    #: The merged response: partial if cut short, `None` if nothing arrived.
    output: dict[str, Any] | None = None
    #: Token counts under the names of chat completions, whatever the protocol.
    usage: dict[str, Any] | None = None
    #: `None` until the span ends.
    status: Status | None = None
    error: BaseException | None = None
    #: Why the status is not `ok`, without credentials.
    status_message: str | None = None
    notes: list[str] = field(default_factory=list)
    #: Room for sinks, each under a key of its own, from `start` to `end`. Emptied afterwards.
    context: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def duration(self) -> float | None:
        """Seconds from the request to the end."""
        return None if self.end_time is None else self.end_time - self.start_time

    @property
    def time_to_first_chunk(self) -> float | None:
        """Seconds from the request to the first chunk."""
        return None if self.first_chunk_time is None else self.first_chunk_time - self.start_time

    def _repr_html_(self) -> str:
        from ._display.card import card

        return card(self)


class Sink(Protocol):
    """Receives spans. An exception from either method is logged and goes no further."""

    def start(self, span: Span, /) -> object:
        """Runs in the caller's context, before the request leaves."""

    def end(self, span: Span, /) -> object:
        """Runs exactly once, on whichever thread ends the call."""

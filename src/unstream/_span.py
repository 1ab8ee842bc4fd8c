"""The record of one call, and the contract of those who receive it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Status = Literal["ok", "error", "cancelled", "abandoned"]


@dataclass(eq=False)
class Span:
    """One model call. A sink gets the same object in `start`, with the request, and in `end`, filled in."""

    #: The SDK: `openai`, `groq`, `cerebras`, `mistral`, `anthropic`, `litellm`, `gemini`, `bedrock` or `ollama`.
    provider: str
    #: The name of the protocol in which `input` and `output` are written, such as `chat` or `responses`.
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
    #: The SDK's exception, untouched. It may quote a credential, so it is left out of the span's `repr`.
    error: BaseException | None = field(default=None, repr=False)
    #: Why the status is not `ok`, without credentials.
    status_message: str | None = None
    notes: list[str] = field(default_factory=list)
    #: Room for sinks, each under a key of its own, from `start` to `end`. Emptied afterwards.
    context: dict[Any, Any] = field(default_factory=dict, repr=False)
    #: The provider's id for the HTTP request, where the SDK exposes it.
    request_id: str | None = None
    #: With `keep_chunks=True`, the chunks of a call that is not `ok` or has notes, as JSON Lines.
    chunks: str | None = field(default=None, repr=False)
    #: These five come from the `unstream.context()` blocks in which the call started.
    name: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    tags: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    #: Who serves the model, where the client says so, under litellm's names: `azure`, `bedrock`, `vertex_ai`...
    platform: str | None = None
    #: What the client says about the place of the model: `aws_region`, or Vertex's `region` and `project_id`.
    deployment: dict[str, str] = field(default_factory=dict)
    #: The extra arguments that a backend's drop-in took from the call, under that backend's name.
    backend_arguments: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    #: The OpenTelemetry tracer provider to which the SDK sends a span of its own for this call, if it does.
    sdk_tracer_provider: Any = field(default=None, repr=False)

    @property
    def duration(self) -> float | None:
        """Seconds from the request to the end."""
        return None if self.end_time is None else self.end_time - self.start_time

    @property
    def time_to_first_chunk(self) -> float | None:
        """Seconds from the request to the first chunk."""
        return None if self.first_chunk_time is None else self.first_chunk_time - self.start_time

    def _repr_html_(self) -> str:
        from ._sinks.card import card

        return card(self)


class Sink(Protocol):
    """Receives spans. An exception from either method is logged and goes no further.

    A sink may also have two attributes that decide which calls it gets:

    - `destination`, any value that says where it writes. Of two sinks with equal destinations, only the one that
      was given later gets a call. It is read for each call. Without it, a sink is its own destination.
    - `traces_embeddings`, which is true if it also wants embedding calls.

    A sink never gets the model calls that it makes itself, inside `start` or `end`.
    """

    def start(self, span: Span, /) -> object:
        """Runs in the caller's context, before the request leaves."""

    def end(self, span: Span, /) -> object:
        """Runs exactly once, on whichever thread ends the call."""

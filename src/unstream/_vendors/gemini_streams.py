"""The generators that google-genai hands to the application, and how an HTTP request finds the one that made it.

One generator may make several requests: each turn of function calling is one, and so is each continuation. A
chat's generator reads those of `generate_content_stream`.
"""

from __future__ import annotations

from contextlib import suppress
from contextvars import Context, ContextVar, Token, copy_context
from typing import Any

from .._plain import Json
from .._tracing.adapter import Adapter, Invocation
from .._tracing.options import Options
from .._tracing.recording import Recording
from .._tracing.request import Request
from .call_arguments import offered, offered_to
from .lazy import LazyStream


class GeminiStream(LazyStream):
    """One generator. It is the current stream while its method runs, and during each read."""

    def __init__(self, enclosing: GeminiStream | None, is_chat: bool, backend_arguments: Json) -> None:
        super().__init__()
        #: The stream in whose read this one was made: by its chat, or by a tool that the SDK runs between chunks.
        self.enclosing = enclosing
        self.is_chat = is_chat
        self.backend_arguments = backend_arguments
        self.is_made = False
        self.is_reading = False
        is_for_chat = enclosing is not None and enclosing.is_chat and enclosing.recording is None
        self._chat = enclosing if is_for_chat and not is_chat else None

    def is_read_elsewhere(self) -> bool:
        """Whether the code that is running reads the stream in another context than the one in which it was made."""
        if self._chat is not None:
            return self._chat.is_read_elsewhere()
        return self.is_reading and _identities(copy_context()) != _identities(self._context)

    def start(self, options: Options, request: Request) -> Recording | None:
        if self._chat is None:
            return super().start(options, request)
        if (recording := self._chat.start(options, request)) is not None:
            self.follow(recording)
        return recording

    def follow(self, recording: Recording) -> None:
        super().follow(recording)
        if self._chat is not None:  # What counts as dropped is the generator that the application holds.
            self._chat.follow(recording)

    def before_read(self) -> Token[GeminiStream | None]:
        self.is_reading = True
        return current_stream.set(self)

    def after_read(self, token: Token[GeminiStream | None]) -> None:
        self.is_reading = False
        with suppress(ValueError):  # A collected coroutine is closed in some other context.
            current_stream.reset(token)


current_stream: ContextVar[GeminiStream | None] = ContextVar("unstream_gemini_stream", default=None)


def _identities(context: Context) -> dict[Any, int]:
    """What a context holds, in a form that can be compared without running the application's `__eq__`."""
    return {variable: id(value) for variable, value in context.items() if variable not in (current_stream, offered)}


class StreamAdapter(Adapter):
    """Wraps the result of `generate_content_stream` or of a chat's `send_message_stream`. It records nothing."""

    def __init__(self, is_chat: bool) -> None:
        self._is_chat = is_chat

    def describe(self, call: Invocation) -> None:
        enclosing = current_stream.get()
        if enclosing is not None and not enclosing.is_reading:  # A second hook on this call, or a call that raised.
            enclosing = enclosing.enclosing
        arguments = {} if self._is_chat else offered_to(call.target._api_client)
        current_stream.set(GeminiStream(enclosing, self._is_chat, arguments))

    def pass_through(self, call: Invocation, result: Any) -> Any:
        stream = current_stream.get()
        if stream is None or stream.is_made:  # A hook further in has wrapped the result.
            return result
        current_stream.set(stream.enclosing)
        stream.is_made, stream.enclosing = True, None
        return stream.wrap(result)

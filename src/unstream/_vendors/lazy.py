"""Streams that are bare generators and send their request only at the first read, as Gemini's and Ollama's do.

A generator has nothing to tap in place, so the application gets one of ours around it. The span starts when the
request leaves, but in the context in which the stream was made. A stream that is never read has no span.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Generator
from contextvars import Context, copy_context
from inspect import isasyncgen, isgenerator
from typing import Any

from .._diagnostics import log_fault
from .._tracing.options import Options
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.stand_in import StandIn
from .._tracing.tracer import start_recording


def _nothing() -> None:
    """Stands for a weak reference that has not been set."""


class LazyStream:
    """Follows one such generator, and ends the open recording as the generator ends.

    A subclass starts the recordings, one after another if the generator makes several requests.
    """

    def __init__(self) -> None:
        self._context = Context()
        #: What the application holds, and the latest recording. Neither is kept alive from here.
        self._wrapper: Callable[[], Any] = _nothing
        self._recording: Callable[[], Recording | None] = _nothing

    def wrap(self, generator: Any) -> Any:
        """What the application gets in place of `generator`."""
        wrapper: Any
        if isgenerator(generator):
            wrapper = _delegate(_Reads(self, generator))
            wrapper.__name__, wrapper.__qualname__ = generator.__name__, generator.__qualname__
        elif isasyncgen(generator):
            wrapper = _AsyncReads(self, generator)
        else:  # A mock, or another tracer's object.
            return generator
        self._context, self._wrapper = copy_context(), weakref.ref(wrapper)
        if (recording := self.recording) is not None:
            self.follow(recording)
        return wrapper

    @property
    def recording(self) -> Recording | None:
        """The recording that is open."""
        recording = self._recording()
        return None if recording is None or recording.ended else recording

    def start(self, options: Options, request: Request) -> Recording | None:
        """Start a span in the context in which the stream was made."""
        try:
            recording = self._context.copy().run(start_recording, options, request)
        except Exception:
            log_fault("starting a span")
            return None
        if recording is not None:
            self.follow(recording)
        return recording

    def follow(self, recording: Recording) -> None:
        self._recording = weakref.ref(recording)
        if (wrapper := self._wrapper()) is not None:
            recording.watch(wrapper)

    def before_read(self) -> Any:
        """Runs before the SDK's generator is advanced. `after_read` gets the result."""

    def after_read(self, token: Any) -> None:
        """Runs after each read, however it went."""

    def see(self, chunk: Any) -> Any:
        return chunk

    def stopped(self, error: BaseException) -> None:
        """The generator has raised `error`, which may be its ordinary end."""
        if (recording := self.recording) is None:
            return
        if isinstance(error, (StopIteration, StopAsyncIteration)):
            recording.exhausted()
        else:
            recording.raised(error)

    def closed(self) -> None:
        # Python also closes a generator that was dropped, but only after it has cleared the weak references.
        if self._wrapper() is not None and (recording := self.recording) is not None:
            recording.closed()


def _delegate(reads: Any) -> Generator[Any, Any, Any]:
    """A true generator, which passes each `next`, `send`, `throw` and `close` on to `reads`."""
    return (yield from reads)


class _Reads:
    """Advances a sync generator on behalf of a `LazyStream`."""

    def __init__(self, stream: LazyStream, generator: Any) -> None:
        self._stream = stream
        self._generator = generator

    def __iter__(self) -> _Reads:
        return self

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any) -> Any:
        stream = self._stream
        token = stream.before_read()
        try:
            chunk = self._generator.send(value)
        except BaseException as error:
            stream.stopped(error)
            raise
        finally:
            stream.after_read(token)
        return stream.see(chunk)

    def throw(self, *exception: Any) -> Any:
        try:
            return self._stream.see(self._generator.throw(*exception))
        except BaseException as error:
            self._stream.stopped(error)
            raise

    def close(self) -> None:
        self._stream.closed()
        self._generator.close()


class _AsyncReads(StandIn):
    """The async twin of `_Reads`, which the application gets directly.

    A true async generator around the SDK's would not do: at its shutdown, the event loop closes both at once.
    """

    def __init__(self, stream: LazyStream, generator: Any) -> None:
        self._original = generator
        self._stream = stream
        self._is_started = False

    def __aiter__(self) -> _AsyncReads:
        return self

    def __anext__(self) -> Any:
        return self.asend(None)

    async def asend(self, value: Any) -> Any:
        stream, generator = self._stream, self._original
        # Python refuses a second reader, and a value for a generator that has not started. The stream goes on.
        if generator.ag_running or not (value is None or self._is_started):
            return await generator.asend(value)
        self._is_started = True
        token = stream.before_read()
        try:
            chunk = await generator.asend(value)
        except BaseException as error:
            stream.stopped(error)
            raise
        finally:
            stream.after_read(token)
        return stream.see(chunk)

    async def athrow(self, *exception: Any) -> Any:
        try:
            return self._stream.see(await self._original.athrow(*exception))
        except BaseException as error:
            if not self._original.ag_running:
                self._stream.stopped(error)
            raise

    async def aclose(self) -> None:
        if not self._original.ag_running:
            self._stream.closed()
        await self._original.aclose()

"""The stand-in for a litellm stream, which works in `__next__` and `__anext__` and so cannot be tapped in place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from .._patching import Wrapped
from .._plain import Json
from .._tracing.body import BodyTap
from .._tracing.recording import Recording
from .._tracing.stand_in import StandIn
from .._tracing.streams import tapped
from .._tracing.taps import AsyncTap, tap
from .._tracing.tracer import Sending
from .litellm_source import Evidence, MessagesEvidence, provider_stream, router_variables, see_origin

_PROTOCOL_NAMES = ("__iter__", "__next__", "__aiter__", "__anext__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def traced_stream(recording: Recording, stream: Any) -> Any:
    """What the application gets in place of `stream`. It has exactly the protocols that `stream` has."""
    names = frozenset(name for name in _PROTOCOL_NAMES if hasattr(type(stream), name))
    reader = (_MessagesReader if recording.span.protocol == "anthropic" else _Reader)(recording, stream)
    traced = _class_with(names)(recording, stream, *reader.taps())
    recording.watch(traced)
    return traced


class _Reader:
    """Reads from litellm's stream, and looks behind it after each read."""

    def __init__(self, recording: Recording, stream: Any) -> None:
        self._recording = recording
        self._stream = stream
        self._is_routed = router_variables(stream) is not None
        self._follow(provider_stream(stream))

    def taps(self) -> tuple[Iterator[Any], Any]:
        """The sync and the async iterator through which the stream is read."""
        return tapped(self._recording, iter(self.read, object())), tapped(self._recording, self)

    def _follow(self, source: Any) -> None:
        self._source = source
        self._evidence = Evidence(self._recording, source)
        self._recording.correct = self._evidence.correct

    def read(self) -> Any:
        chunk = None
        try:
            with self._relaying():
                chunk = next(self._stream)
            return chunk
        finally:
            self._look(chunk)

    async def __anext__(self) -> Any:
        chunk = None
        try:
            with self._relaying():
                chunk = await self._stream.__anext__()
            return chunk
        finally:
            self._look(chunk)

    def _relaying(self) -> AbstractContextManager[None]:
        """A Router calls its fallback during a read, and that is part of the call being recorded."""
        return Sending(None, self._recording.sinks) if self._is_routed else nullcontext()

    def _look(self, chunk: Any) -> None:
        recording = self._recording
        if recording.ended:
            return
        try:
            if self._is_routed and chunk is not None and (source := provider_stream(self._stream)) is not self._source:
                self._follow(source)
                self._evidence.take_envelope(chunk)
                see_origin(recording, source)
                recording.note("a deployment failed in mid-stream, and the Router's fallback answered")
            self._evidence.update(self._source)
        except Exception as error:
            recording.fault("reading litellm's stream", error)


class _MessagesReader:
    """Reads from a stream of the Messages API, which yields events, or server-sent events cut at any byte.

    litellm may call another of its functions during any read, and that is part of the call being recorded.
    """

    def __init__(self, recording: Recording, stream: Any) -> None:
        self._recording = recording
        self._stream = stream
        self._body = BodyTap(recording)
        self._evidence = MessagesEvidence(recording)
        recording.flush, recording.correct = self._body.flush, self._evidence.correct

    def taps(self) -> tuple[Iterator[Any], Any]:
        return tap(self._recording, iter(self.read, object()), self._see), AsyncTap(self._recording, self, self._see)

    def read(self) -> Any:
        with Sending(None, self._recording.sinks):
            return next(self._stream)

    async def __anext__(self) -> Any:
        with Sending(None, self._recording.sinks):
            return await self._stream.__anext__()

    def _see(self, item: Any) -> Any:
        if isinstance(item, (bytes, str)):
            self._body.see(item if isinstance(item, bytes) else item.encode(errors="replace"))
        else:
            self._recording.see(item)
        try:
            self._evidence.update(self._stream)
        except Exception as error:
            self._recording.fault("reading litellm's stream", error)
        return item


class _TracedStream(StandIn):
    """What every stand-in has. Its own attributes are in slots, and all others are those of the stream."""

    __slots__ = ("_async_chunks", "_chunks", "_original", "_recording")
    _recording: Recording
    _chunks: Iterator[Any]
    _async_chunks: Any

    def __init__(self, recording: Recording, stream: Any, chunks: Iterator[Any], async_chunks: Any) -> None:
        self._original = stream
        self._recording = recording
        self._chunks = chunks
        self._async_chunks = async_chunks

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        return self._original.__dict__

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._original, name)
        if name not in ("close", "aclose"):
            return member

        def close(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
            self._recording.closed()
            return wrapped(*args, **kwargs)

        return Wrapped(member, close)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _TracedStream.__slots__:
            object.__setattr__(self, name, value)
        else:
            setattr(self._original, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._original, name)

    def __dir__(self) -> list[str]:
        return dir(self._original)


class _Protocols(_TracedStream):
    """The special methods, of which a stand-in gets those that its stream has."""

    def __iter__(self) -> Any:
        iter(self._original)
        return self

    def __next__(self) -> Any:
        for chunk in self._chunks:
            return chunk
        if self._recording.span.error is None:
            raise StopIteration
        return next(self._original)  # The tap stops at an exception, but litellm's stream can be read on.

    def __aiter__(self) -> Any:
        self._original.__aiter__()
        return self

    def __anext__(self) -> Any:
        return self._async_chunks.__anext__()

    def __enter__(self) -> Any:
        self._original.__enter__()
        return self

    def __exit__(self, *exception: object) -> Any:
        self._recording.closed()
        return self._original.__exit__(*exception)

    async def __aenter__(self) -> Any:
        await self._original.__aenter__()
        return self

    async def __aexit__(self, *exception: object) -> Any:
        self._recording.closed()
        return await self._original.__aexit__(*exception)


@cache
def _class_with(names: frozenset[str]) -> Any:
    return type("TracedStream", (_TracedStream,), {name: vars(_Protocols)[name] for name in names} | {"__slots__": ()})

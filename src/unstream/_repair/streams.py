"""`repair(stream)`: a stream that is read through a `ChatRepair`."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from inspect import isawaitable
from typing import Any, Generic, TypeVar, overload

from .._errors import UnstreamError
from .._plain import is_object
from .chat import ChatRepair

Chunk = TypeVar("Chunk")


class _Repaired:
    """What sync and async streams share. An attribute that is not defined here, such as `response`, is the stream's."""

    def __init__(self, stream: Any, repair: Any) -> None:
        self._stream = stream
        self._repair = repair
        self._ready: deque[Any] = deque()
        #: The end of the stream or its exception, which waits until the chunks before it have been read.
        self._ending: Exception | None = None
        self._iterator: Any = None
        self._async_iterator: Any = None

    @property
    def notes(self) -> list[str]:
        """The ids that were made up so far, and the input that passed as sent because it could not be merged."""
        return list(self._repair.notes)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._stream, name)

    def _end(self, ending: Exception) -> None:
        self._ready.extend(self._repair.flush())
        self._ending = ending

    def _raise_ending(self) -> None:
        assert self._ending is not None
        try:
            raise self._ending
        finally:
            self._ending = None

    def _discard(self) -> None:
        """A closed stream gives nothing more, not even what was held."""
        self._repair.flush()
        self._ready.clear()
        self._ending = None


class RepairedStream(_Repaired, Generic[Chunk]):
    """An iterator and a context manager. Closing it closes the stream."""

    def __iter__(self) -> Iterator[Chunk]:
        return self

    def __next__(self) -> Chunk:
        while not self._ready:
            if self._ending is not None:
                self._raise_ending()
            if self._iterator is None:
                self._iterator = iter(self._stream)
            try:
                chunk = next(self._iterator)
            except Exception as ending:
                self._end(ending)
            else:
                ready = self._repair.push(chunk)
                if len(ready) == 1:
                    return ready[0]  # type: ignore[no-any-return]
                self._ready.extend(ready)
        return self._ready.popleft()  # type: ignore[no-any-return]

    def close(self) -> None:
        self._discard()
        if hasattr(self._stream, "close"):
            self._stream.close()
        elif hasattr(self._stream, "__exit__"):
            self._stream.__exit__(None, None, None)

    def __enter__(self) -> RepairedStream[Chunk]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncRepairedStream(_Repaired, Generic[Chunk]):
    """An async iterator and an async context manager. Closing it closes the stream."""

    def __aiter__(self) -> AsyncIterator[Chunk]:
        return self

    async def __anext__(self) -> Chunk:
        while not self._ready:
            if self._ending is not None:
                self._raise_ending()
            if self._async_iterator is None:
                self._async_iterator = aiter(self._stream)
            try:
                chunk = await anext(self._async_iterator)
            except Exception as ending:
                self._end(ending)
            else:
                ready = self._repair.push(chunk)
                if len(ready) == 1:
                    return ready[0]  # type: ignore[no-any-return]
                self._ready.extend(ready)
        return self._ready.popleft()  # type: ignore[no-any-return]

    async def aclose(self) -> None:
        self._discard()
        if close := getattr(self._stream, "aclose", None) or getattr(self._stream, "close", None):
            if isawaitable(closing := close()):
                await closing
        elif hasattr(self._stream, "__aexit__"):
            await self._stream.__aexit__(None, None, None)

    close = aclose

    async def __aenter__(self) -> AsyncRepairedStream[Chunk]:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


class _TwoWayStream(RepairedStream[Chunk], AsyncRepairedStream[Chunk]):  # type: ignore[misc]
    """For a stream that can be read in either way, as litellm's can."""


@overload
def repair(stream: AsyncIterable[Chunk]) -> AsyncRepairedStream[Chunk]: ...
@overload
def repair(stream: Iterable[Chunk]) -> RepairedStream[Chunk]: ...
def repair(stream: Any) -> Any:
    """The chat chunks of `stream`, with tool calls in a form that any accumulator merges rightly.

    `stream` is a sync or async iterable of any SDK's chunks, or of their JSON as dicts. The result is of the same
    kind, and has the list `notes`. Events of other protocols pass untouched.
    """
    is_iterable = isinstance(stream, (Iterable, AsyncIterable))
    if not is_iterable or isinstance(stream, (str, bytes, bytearray)) or is_object(stream):
        hint = "; await it first" if isawaitable(stream) else ""
        raise UnstreamError(f"expected a stream of chunks, got one {type(stream).__name__}{hint}")
    return read_through(stream, ChatRepair())


def read_through(stream: Any, repair: Any) -> Any:
    """A sync or async stream of what `repair` makes of `stream`. It has `push` and `flush`, as `ChatRepair` does."""
    if not isinstance(stream, AsyncIterable):
        return RepairedStream(stream, repair)
    return (_TwoWayStream if isinstance(stream, Iterable) else AsyncRepairedStream)(stream, repair)

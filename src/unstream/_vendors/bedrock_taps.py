"""Reads along while the application reads one of botocore's or aiobotocore's responses.

The application keeps the SDK's own objects. Until the call ends, methods of ours stand in front of some of theirs.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from .._diagnostics import warn_missing
from .._tracing.recording import Recording
from .._tracing.taps import AsyncTap, tap

_CLOSERS = ("close", "aclose", "release")
_READERS = ("read", "aread", "read1", "readinto", "readinto1", "readline", "readlines")


class _Shadow:
    """Stands in front of one method of one object. `around` gets the method, and then its arguments."""

    def __init__(self, target: Any, name: str, around: Callable[..., Any]) -> None:
        self._target, self._name = target, name
        self._earlier = vars(target).get(name)
        self._function = partial(around, getattr(target, name))
        vars(self._function)["shadow"] = self  # The object keeps this alive, and the recording does not.
        setattr(target, name, self._function)

    def remove(self) -> None:
        if getattr(self._target, self._name) is self._function:
            delattr(self._target, self._name)
            if self._earlier is not None:
                setattr(self._target, self._name, self._earlier)
        vars(self._function).clear()


class _Tap:
    """Passes the calls of some methods through `_before`, `_after` and the recording's endings."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._shadows: list[weakref.ref[_Shadow]] = []
        #: Whether a read is under way. The reads and closes that the SDK makes within it are its own affair.
        self._is_reading = False
        recording.flush = self._flush

    def shadow(self, target: Any, name: str, around: Callable[..., Any]) -> None:
        if hasattr(target, name):
            self._shadows.append(weakref.ref(_Shadow(target, name, around)))

    def shadow_reader(self, target: Any, name: str, see: Callable[..., None]) -> None:
        """`see` gets the result of each outermost read, and then its arguments."""
        is_async = iscoroutinefunction(getattr(target, name, None))
        self.shadow(target, name, partial(self._read_async if is_async else self._read, see))

    def shadow_closers(self, target: Any) -> None:
        for name in _CLOSERS:
            self.shadow(target, name, self._close)

    def _read(self, see: Callable[..., None], read: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self._is_reading:
            return read(*args, **kwargs)
        self._is_reading = True
        try:
            result = read(*args, **kwargs)
        except BaseException as error:
            self._recording.raised(error)
            raise
        finally:
            self._is_reading = False
        self._see(see, result, *args, *kwargs.values())
        return result

    async def _read_async(self, see: Callable[..., None], read: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._is_reading:
            return await read(*args, **kwargs)
        self._is_reading = True
        try:
            result = await read(*args, **kwargs)
        except BaseException as error:
            self._recording.raised(error)
            raise
        finally:
            self._is_reading = False
        self._see(see, result, *args, *kwargs.values())
        return result

    def _see(self, see: Callable[..., None], *values: Any) -> None:
        try:
            if not self._recording.ended:
                see(*values)
        except Exception as error:
            self._recording.fault("reading the response", error)

    def _close(self, close: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_reading:
            self._recording.closed()
        return close(*args, **kwargs)

    def _flush(self) -> None:
        while self._shadows:
            if (shadow := self._shadows.pop()()) is not None:
                shadow.remove()


def tap_events(recording: Recording, stream: Any, see: Callable[[Any], Any]) -> None:
    """Tap an `EventStream`. Its raw frames show how the body ends, and `_parse_event` raises the errors in it."""
    if not (hasattr(stream, "_event_generator") and hasattr(stream, "_parse_event")):
        if type(stream).__name__.endswith("EventStream"):  # A test's stub may be anything.
            warn_missing("botocore", "EventStream._event_generator", "the spans of such streams have no output")
        recording.lost()
        return
    frames = stream._event_generator
    frames = stream._event_generator = (AsyncTap if hasattr(frames, "__anext__") else tap)(recording, frames, _same)
    recording.watch(frames)
    event_tap = _Tap(recording)
    # An event of a type that botocore does not know is parsed as an empty one.
    event_tap.shadow_reader(stream, "_parse_event", lambda event, _: event and see(event))
    event_tap.shadow_closers(stream)


def _same(frame: Any) -> Any:
    return frame


def tap_body(recording: Recording, body: Any, length: str | None, see_body: Callable[[bytearray], None]) -> None:
    """Tap a `StreamingBody`, and the HTTP response inside it, which `with body as raw` and `readlines` read."""
    if not hasattr(body, "read"):  # A test's stub may be anything.
        recording.lost()
        return
    # Older releases of aiobotocore make the body a proxy of the HTTP response.
    raw = getattr(body, "_raw_stream", None) or getattr(body, "__wrapped__", None)
    body_tap = _BodyTap(recording, int(length) if length else None, see_body)
    for target in (body, raw):
        body_tap.shadow_readers(target)
        body_tap.shadow_closers(target)
    recording.watch(body)


class _BodyTap(_Tap):
    """Gathers the bytes that the application reads, and ends the call with the last of them."""

    def __init__(self, recording: Recording, length: int | None, see_body: Callable[[bytearray], None]) -> None:
        super().__init__(recording)
        self._length = length
        self._see_body = see_body
        self._bytes = bytearray()

    def shadow_readers(self, target: Any) -> None:
        for name in _READERS:
            self.shadow_reader(target, name, partial(self._see_read, name))
        self.shadow(target, "read_chunked", self._read_chunked)

    def _see_read(self, name: str, result: Any, asked: Any = None, *_: Any) -> None:
        """`asked` is the read's first argument: the most bytes to return, or the buffer to fill."""
        if name.startswith("readinto"):
            buffer = memoryview(asked)
            whole = buffer.cast("B") if buffer.c_contiguous and buffer.nbytes else buffer
            piece, asked = whole[:result].tobytes(), buffer.nbytes
        else:
            piece = b"".join(result) if name == "readlines" else result or b""
        self._bytes += piece
        reads_all = name in ("read", "aread", "readlines") and (asked is None or asked < 0)
        if reads_all or (not piece and asked != 0) or len(self._bytes) == self._length:
            self._recording.exhausted()

    def _read_chunked(self, read_chunked: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        """urllib3 iterates over a body without a length by this generator, which passes `read` by."""
        pieces: Iterator[bytes] = read_chunked(*args, **kwargs)
        see = partial(self._see_read, "read1")
        while piece := self._read(see, partial(next, pieces, b"")):
            yield piece

    def _flush(self) -> None:
        super()._flush()
        body, self._bytes = self._bytes, bytearray()
        if body:
            self._see_body(body)

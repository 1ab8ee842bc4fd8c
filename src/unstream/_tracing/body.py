"""Reads a response from its bytes, where the SDK does not turn them into chunks."""

from __future__ import annotations

import json
import re
from typing import Any

from .._capture.body import BodyReader
from .._errors import MAX_EVENT_BYTES, UnstreamError
from .recording import Recording

SKIPPED_BODY = "the SDK made no chunks of the body, so the response was read from its bytes"

#: An error that the SDKs' readers of server-sent events skip: a field named `error`, or JSON outside any field.
_SKIPPED_ERROR = re.compile(rb'^(?:error:|\{\s*"error"\s*:)', re.MULTILINE)


def see_body(recording: Recording, body: bytes | bytearray) -> None:
    """Take the whole body of the answer to a request that was not streamed."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        if _merge(recording, body):
            recording.note("the server answered with a stream, although none was asked for")
        else:
            recording.unreadable(body.decode(errors="replace"))
    else:
        recording.see_reply(reply)


class BodyTap:
    """Reads along while the application reads the bytes. Give each piece to `see`; the recording calls `flush`."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._reader = BodyReader() if recording.span.streamed else None
        self._whole = bytearray()

    def see(self, piece: bytes) -> bytes:
        self._recording.reading_thread = 0
        if not self._recording.span.streamed:
            self._whole += piece
        elif not self._recording.ended:
            self._read(piece)
        return piece

    def flush(self) -> None:
        if self._whole:
            see_body(self._recording, self._whole)
            self._whole = bytearray()
        self._read(None)

    def _read(self, piece: bytes | None) -> None:
        if self._reader is None:
            return
        try:
            for chunk in self._reader.close() if piece is None else self._reader.feed(piece):
                self._recording.see(chunk)
        except UnstreamError as error:
            self._reader = None
            self._recording.note(f"the rest of the body was not read: {error}")
        except Exception as error:
            self._reader = None
            self._recording.fault("reading the body", error)


class SkippedBytes:
    """Keeps the bytes that have come since the SDK last made a chunk, because it skips what it does not expect.

    That may be a whole JSON body in place of a stream, or an error that is not in a `data` field.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._pieces: list[bytes] = []
        self._size = 0
        self._chunk_time: float | None = None

    def see(self, piece: bytes) -> bytes:
        chunk_time = self._recording.last_chunk_time
        if chunk_time is not self._chunk_time or self._size > MAX_EVENT_BYTES:
            # The latest piece is kept, since what followed the last chunk may have begun in it.
            self._chunk_time, self._size = chunk_time, 0
            del self._pieces[:-1]
        self._pieces.append(piece)
        self._size += len(piece)
        return piece

    def flush(self) -> None:
        recording, skipped = self._recording, b"".join(self._pieces)
        self._pieces.clear()
        if recording.span.error is not None:
            return
        if recording.aggregator is None:
            if _merge(recording, skipped):
                recording.note(SKIPPED_BODY)
        elif b"error" in skipped and (found := _SKIPPED_ERROR.search(skipped)):
            for chunk in _chunks_in(skipped[found.start() :])[:1]:
                recording.see(chunk)


def _merge(recording: Recording, body: bytes | bytearray) -> bool:
    """Merge the chunks in a body, and say whether there were any."""
    chunks = _chunks_in(body)
    for chunk in chunks:
        recording.see(chunk)
    return bool(chunks)


def _chunks_in(body: bytes | bytearray) -> list[Any]:
    """The chunks up to the first thing that is none."""
    reader = BodyReader()
    chunks: list[Any] = []
    try:
        chunks.extend(reader.feed(bytes(body)))
        chunks.extend(reader.close())
    except UnstreamError:
        pass
    return chunks

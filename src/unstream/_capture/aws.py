"""AWS's binary event stream (`application/vnd.amazon.eventstream`), in which Bedrock answers.

A frame holds its total length, the length of its headers, a checksum of those two, the headers, a JSON payload and a
checksum of all that. The lengths and the CRC-32 checksums are big-endian numbers of four bytes.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from .._errors import MAX_EVENT_BYTES, UnstreamError
from .framing import Reader

_PRELUDE = struct.Struct(">III")
_CHECKSUM_SIZE = 4
#: The size of a header's value, by its type: true, false, byte, short, integer, long, timestamp and UUID.
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
#: Bytes and strings state their own size, in two bytes.
_SIZED_TYPES = (6, 7)


def starts_a_frame(head: bytes) -> bool:
    """Whether a body that starts so is binary. A frame opens with the high bytes of two lengths, and text does not."""
    return head[:1] in (b"\0", b"\1")


class AwsReader(Reader):
    """Reads each frame as `{event type: payload}`, as boto3 does, or as an in-band error."""

    unit = "frame"

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._frames_read = 0

    def feed(self, data: bytes) -> Iterator[Any]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _PRELUDE.size:
            self.position = self._frames_read + 1
            size, headers_size, checksum = _PRELUDE.unpack_from(buffer)
            if zlib.crc32(buffer[:8]) != checksum:
                raise self._error("the checksum of its lengths is wrong; this is no AWS event stream, or a damaged one")
            if size > MAX_EVENT_BYTES:
                raise self._error(f"it is larger than the limit of {MAX_EVENT_BYTES // 2**20} MiB")
            headers_end, payload_end = _PRELUDE.size + headers_size, size - _CHECKSUM_SIZE
            if headers_end > payload_end:
                raise self._error("its headers are longer than the frame")
            if len(buffer) < size:
                return
            frame = bytes(buffer[:payload_end])
            if zlib.crc32(frame) != int.from_bytes(buffer[payload_end:size], "big"):
                raise self._error("its checksum is wrong, so the stream is damaged")
            del buffer[:size]
            self._frames_read += 1
            try:
                chunk = _chunk_of_frame(_read_headers(frame[_PRELUDE.size : headers_end]), frame[headers_end:])
            except (LookupError, ValueError, RecursionError) as error:
                raise self._error("its headers or its JSON payload cannot be read") from error
            yield chunk

    def close(self) -> tuple[()]:
        self.cut = bool(self._buffer)
        return ()

    def _error(self, cause: str) -> UnstreamError:
        return UnstreamError(f"frame {self.position}: {cause}")


def _read_headers(data: bytes) -> dict[bytes, bytes]:
    headers, offset = {}, 0
    while offset < len(data):
        name_end = offset + 1 + data[offset]
        name, value_type, start = data[offset + 1 : name_end], data[name_end], name_end + 1
        if value_type in _SIZED_TYPES:
            size, start = data[start] << 8 | data[start + 1], start + 2
        else:
            size = _FIXED_SIZES[value_type]
        offset = start + size
        headers[name] = data[start:offset]
    return headers


def _chunk_of_frame(headers: dict[bytes, bytes], payload: bytes) -> dict[str, Any]:
    message_type = headers.get(b":message-type")
    if message_type == b"error":
        code, message = headers.get(b":error-code", b"error"), headers.get(b":error-message", b"")
        return {"error": {"type": code.decode(), "message": message.decode(errors="replace")}}
    if message_type == b"exception":
        return {"error": {"type": headers.get(b":exception-type", b"exception").decode(), **_details(payload)}}
    return {headers[b":event-type"].decode(): _without_padding(json.loads(payload.decode() or "{}"))}


def _details(payload: bytes) -> dict[str, Any]:
    """The fields of an exception. A payload that is not a JSON object is its message."""
    text = payload.decode(errors="replace")
    try:
        details = _without_padding(json.loads(text))
    except ValueError:
        details = None
    return details if isinstance(details, dict) else {"message": text}


def _without_padding(payload: Any) -> Any:
    """Bedrock adds a field `p` of random length, so that the size of a frame does not give its text away."""
    if isinstance(payload, dict):
        payload.pop("p", None)
    return payload

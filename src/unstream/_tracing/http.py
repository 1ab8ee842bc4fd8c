"""What tracing learns from an httpx response: its headers, its bytes and when it is closed."""

from __future__ import annotations

import weakref
from _thread import get_ident
from collections.abc import Mapping
from typing import Any

from .body import BodyTap, SkippedBytes
from .recording import Recording
from .shadows import Shadows
from .streams import tap_in_place
from .taps import AsyncPeek, AsyncTap, peek, tap

#: The headers in which providers name a request, in order of preference.
_REQUEST_ID_HEADERS = ("x-request-id", "request-id", "x-amzn-requestid", "apim-request-id", "mistral-correlation-id")


def see_response_headers(recording: Recording, headers: Mapping[str, str]) -> None:
    """Take the provider's id for the request. Unless `headers` ignores case, its names are in lower case."""
    for name in _REQUEST_ID_HEADERS:
        if type(request_id := headers.get(name)) is str:
            recording.span.request_id = request_id
            return


def see_http_request(recording: Recording, request: Any) -> None:
    """The request as it left holds the credentials, by whichever route they were given."""
    recording.secrets.add_headers(request.headers)
    if request.url.query or request.url.userinfo:
        recording.secrets.add_url(str(request.url))


class ResponseTap:
    """Follows a response whose body is still to be read, by giving it methods of ours until the call ends.

    The SDKs' helpers close the response without telling the stream, so this is where a close is seen. The
    application may read the raw bytes, until `tap_stream` says that the SDK parses them.
    """

    def __init__(self, recording: Recording, response: Any) -> None:
        self._recording = recording
        self._body: BodyTap | SkippedBytes | None = None
        #: The async generator that a tap reads from. It is held weakly, because the recording holds this object.
        self._source: weakref.ref[Any] | None = None
        shadows = Shadows(self, response)
        self._shadows = weakref.ref(shadows)
        recording.flush = self._flush
        recording.watch(response)

    @property
    def is_parsed(self) -> bool:
        return type(self._body) is SkippedBytes

    def tap_stream(self, stream: Any, attribute: str) -> None:
        """Take the chunks from the SDK's stream, whose iterator is in `attribute`."""
        self._follow(getattr(stream, attribute))
        self._body = SkippedBytes(self._recording)
        tap_in_place(self._recording, stream, attribute)

    def tap_bytes(self, pieces: Any) -> Any:
        body, asynchronous = self._body, hasattr(pieces, "__anext__")
        if type(body) is SkippedBytes:
            return (AsyncPeek if asynchronous else peek)(pieces, body.see)
        body = self._body = body or BodyTap(self._recording)
        self._follow(pieces)
        return (AsyncTap if asynchronous else tap)(self._recording, pieces, body.see)

    def closing(self) -> None:
        """An SDK also closes the response inside a read, before it raises or stops. That read knows the ending."""
        if self._recording.reading_thread == get_ident():
            return
        source: Any = self._source and self._source()
        # An async generator that is in a read but awaits nothing is executing, so this close comes from within it.
        if not (getattr(source, "ag_running", False) and source.ag_await is None):
            self._recording.closed()

    def _follow(self, source: Any) -> None:
        if hasattr(source, "ag_running"):
            self._source = weakref.ref(source)

    def _flush(self) -> None:
        if (shadows := self._shadows()) is not None:
            shadows.remove()
        if self._body is not None:
            self._body.flush()

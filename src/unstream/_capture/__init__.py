"""From bytes to chunks, without I/O.

`sse.py`, `json_values.py` and `aws.py` each read one framing strictly, and `body.py` picks one for an HTTP body.
`paste/` reads what people copy from terminals and logs, and only the command uses it. `split.py` merges the chunks of
any reader into responses.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._errors import UnstreamError
from .source import Source
from .split import read_responses


def aggregate_sse(body: bytes | str | Iterable[bytes]) -> dict[str, Any]:
    """`aggregate` for a raw response body, whole or in pieces that may be split anywhere."""
    if isinstance(body, (bytes, bytearray, memoryview, str)):
        source = Source([body])
    elif isinstance(body, Iterable):
        source = Source(body)
    else:
        raise UnstreamError(f"expected bytes or an iterable of bytes, got {type(body).__name__}")
    first = next(read_responses(*source.as_body()))
    if first.next_at is not None:
        raise UnstreamError(f"{first.next_at}: a second response starts here; pass one at a time")
    return first.aggregator.finish()

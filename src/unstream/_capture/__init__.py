"""Raw bytes to chunks, without I/O: response bodies, and captures as people save them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._errors import UnstreamError
from .split import read_responses


def aggregate_sse(body: bytes | str | Iterable[bytes]) -> dict[str, Any]:
    """`aggregate` for a raw response body, whole or in pieces that may be split anywhere."""
    responses = read_responses([body] if isinstance(body, (bytes, bytearray, memoryview, str)) else body)
    first = next(responses)
    if first.next_at is not None:
        raise UnstreamError(f"line {first.next_at}: a second response starts here; pass one at a time")
    return first.aggregator.finish()

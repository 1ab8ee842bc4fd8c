"""Merging for a backend's own wrapper, which hands over all chunks at the end and must see no exception."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._aggregator import Aggregator
from ._errors import UnstreamError
from ._plain import Json
from ._sinks.common import outcome


def salvage(chunks: Iterable[Any]) -> tuple[Json, Json]:
    """All that can be merged, and the metadata that says how the stream went."""
    aggregator, chunks = Aggregator(), iter(chunks)
    while True:
        try:
            aggregator.extend(chunks)
            break
        except UnstreamError:
            continue  # the bad chunk is noted; go on with the next
    if not aggregator.chunk_count:
        return {}, {}
    result = aggregator.finish()
    status = None if aggregator.complete else "error" if aggregator.error else "incomplete"
    return result, outcome(status, aggregator.notes)

"""Merging for a backend's own wrapper, which hands over all chunks at the end and must see no exception."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._errors import UnstreamError
from ._merger import Merger
from ._plain import Json
from ._sinks.shared import outcome


def salvage(chunks: Iterable[Any]) -> tuple[Json, Json]:
    """All that can be merged, and the metadata that says how the stream went."""
    merger, chunks = Merger(), iter(chunks)
    while True:
        try:
            merger.feed(chunks)
            break
        except UnstreamError:
            continue  # the bad chunk is noted; go on with the next
    if not merger.log.position:
        return {}, {}
    result = merger.final()
    status = None if merger.complete else "error" if merger.error else "incomplete"
    return result, outcome(status, merger.notes)

"""Splits the chunks of a capture into its responses, and merges each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .._aggregator import Aggregator
from .._errors import UnstreamError
from .framing import BOUNDARY, Reader


@dataclass
class Response:
    """One response of a capture."""

    aggregator: Aggregator
    #: Whether the capture stops in the middle of one of its chunks.
    cut: bool = False
    #: Where the next response starts, such as "line 7", if one does.
    next_at: str | None = None


def read_responses(
    reader: Reader, blocks: Iterable[bytes], new_aggregator: Callable[[], Aggregator] = Aggregator
) -> Iterator[Response]:
    """Each response in turn, and at least one. Only the response at hand is held in memory."""
    aggregator, after_boundary = new_aggregator(), False
    for chunk in chain.from_iterable(_results(reader, blocks)):
        if chunk is BOUNDARY:
            after_boundary = bool(aggregator.chunk_count)
            continue
        if type(chunk) is dict and aggregator.is_followed_by(chunk, after_boundary):
            yield Response(aggregator, next_at=f"{reader.unit} {reader.position}")
            aggregator, after_boundary = new_aggregator(), False
        try:
            aggregator.add(chunk)
        except UnstreamError as error:
            raise UnstreamError(f"{reader.unit} {reader.position}, {error}") from None
    if not aggregator.chunk_count:
        raise UnstreamError(f"no chunks: the input holds no whole chunk, from {reader.unit} 1 to its end")
    yield Response(aggregator, cut=reader.cut)


def _results(reader: Reader, blocks: Iterable[bytes]) -> Iterator[Iterable[Any]]:
    yield from map(reader.feed, blocks)
    yield reader.close()

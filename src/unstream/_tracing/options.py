"""What the user asked for, and which sink counts when two write to one backend."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypedDict

from .._controls.mask import Mask
from .._span import Sink

_serial_numbers = count()


class Controls(TypedDict, total=False):
    """The keyword arguments of every `track_*` function and of `instrument`."""

    #: Ask for token counts on chat streams whose caller did not, and hide the extra chunk that brings them.
    include_usage: bool
    #: Hand the application chat streams whose tool calls any accumulator merges rightly.
    repair: bool
    #: Is given each whole text of the conversation, and returns what the sinks get in its place.
    mask: Mask | None
    #: Put the chunks on the span of a call that is not `ok` or has notes.
    keep_chunks: bool


@dataclass(frozen=True)
class Options:
    """The arguments of a `track_*` function or of `instrument`."""

    #: Each sink is under a serial number, which tells which of two sinks was given later.
    sinks: Mapping[int, Sink]
    include_usage: bool = False
    repair: bool = False
    keep_chunks: bool = False
    #: A call that is tracked with one mask and instrumented with another gets both.
    masks: tuple[Mask, ...] = ()
    #: What a backend's drop-in does to the client and to every copy of it, under the backend's name.
    extensions: Mapping[str, Callable[[Any], None]] = field(default_factory=dict)

    def joined(self, other: Options) -> Options:
        """The options of a call to which both apply."""
        return Options(
            sinks=latest({**self.sinks, **other.sinks}),
            include_usage=self.include_usage or other.include_usage,
            repair=self.repair or other.repair,
            keep_chunks=self.keep_chunks or other.keep_chunks,
            masks=(*self.masks, *(mask for mask in other.masks if mask not in self.masks)),
            extensions={**self.extensions, **other.extensions},
        )


def numbered(sinks: Iterable[Sink]) -> dict[int, Sink]:
    return {next(_serial_numbers): sink for sink in sinks}


def destination(sink: Sink) -> Any:
    """Where a sink writes. It may change, as when a global provider is set, so it is never kept."""
    return getattr(sink, "destination", None) or id(sink)


def latest(sinks: Mapping[int, Sink]) -> Mapping[int, Sink]:
    """Of the sinks with one destination, only the one that was given last."""
    if len(sinks) < 2:
        return sinks
    numbers = sorted(sinks)
    places = [destination(sinks[number]) for number in numbers]
    return {number: sinks[number] for at, number in enumerate(numbers) if places[at] not in places[at + 1 :]}

"""What all parts of one merge share: the position in the stream, the notes and the limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._errors import MAX_ENTRIES, UnstreamError
from .._plain import plain

if TYPE_CHECKING:
    from .text import Text

#: Text pieces are joined into blocks after this many chunks, which keeps memory close to the text's size.
_COMPACT_EVERY = 1024
_MAX_NOTES = 50
_POSITIONS_SHOWN = 5


class Notes(dict[str, list[int]]):
    """Each distinct note once, with the first few chunks that gave cause for it."""

    __slots__ = ()

    def add(self, message: str, position: int) -> None:
        positions = self.get(message)
        if positions is None:
            if len(self) < _MAX_NOTES:
                self[message] = [position]
        elif len(positions) <= _POSITIONS_SHOWN and position not in positions:
            positions.append(position)

    def lines(self) -> list[str]:
        return [f"{_where(positions)}: {message}" for message, positions in self.items()]


def _where(positions: list[int]) -> str:
    if len(positions) == 1:
        return f"chunk {positions[0]}"
    more = " and later" if len(positions) > _POSITIONS_SHOWN else ""
    return f"chunks {', '.join(map(str, positions[:_POSITIONS_SHOWN]))}{more}"


class Log:
    """The shared state of one stream."""

    def __init__(self) -> None:
        self.position = 0
        self.compact_at = _COMPACT_EVERY
        self.notes = Notes()
        #: Notes on what the latest snapshot repaired. A later chunk can make a repair needless.
        self.repairs = Notes()
        #: How a snapshot takes a kept value. The last snapshot of a stream needs no copy.
        self.copy: Callable[[Any], Any] = plain
        self.texts: list[Text] = []
        self._counts: dict[str, int] = {}

    def note(self, message: str) -> None:
        self.notes.add(message, self.position)

    def count(self, what: str) -> None:
        """Account for one more choice, call or block."""
        count = self._counts[what] = self._counts.get(what, 0) + 1
        if count > MAX_ENTRIES:
            raise UnstreamError(f"more than the limit of {MAX_ENTRIES:,} {what}")

    def register(self, text: Text) -> list[str]:
        """Take charge of compacting `text`, and return the list for its pieces."""
        self.texts.append(text)
        return []

    def compact(self) -> None:
        self.compact_at = self.position + _COMPACT_EVERY
        for text in self.texts:
            if text.pieces:
                text.compact()

    def refusal(self, cause: Exception) -> UnstreamError:
        """The error for the current chunk, which is also noted."""
        reason = str(cause) if isinstance(cause, UnstreamError) else f"malformed ({cause})"
        self.note(f"not merged: {reason}")
        return UnstreamError(f"chunk {self.position}: {reason}")

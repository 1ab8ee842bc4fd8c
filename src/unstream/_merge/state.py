"""What all slots of one stream share."""

from __future__ import annotations

from typing import Any

from .._errors import MAX_ENTRIES, UnstreamError

_MAX_NOTES = 50
_POSITIONS_SHOWN = 5

#: Each distinct note, with the first few chunks that gave cause for it.
Notes = dict[str, list[int]]


class MergeState:
    """Where the stream is, and what has gone wrong in it so far."""

    def __init__(self, keeps_timeline: bool = False) -> None:
        #: The number of the current chunk, counted from 1.
        self.position = 0
        self.notes: Notes = {}
        #: The first error that the provider sent within the stream.
        self.error: Any = None
        self._error_is_detailed = False
        #: The chunks that brought the first report of token usage and the latest one, or 0.
        self.first_usage_at = self.usage_at = 0
        #: Why a field of the current chunk could not be merged. The aggregator raises it after the other fields.
        self.refusal: Exception | None = None
        #: Whether each text remembers the chunks that fed it, for `--explain`.
        self.keeps_timeline = keeps_timeline
        self._counts: dict[str, int] = {}

    def note(self, message: str) -> None:
        """Tell the user that the current chunk was irregular. `message` must not quote the model."""
        add_note(self.notes, message, self.position)

    def fail(self, error: Any, is_detailed: bool = True) -> None:
        """Record an error that the provider sent. The first one counts, unless it was only a name without details."""
        if self.error is None:
            self.note("the provider sent an error")
        if self.error is None or (is_detailed and not self._error_is_detailed):
            self.error, self._error_is_detailed = error, is_detailed

    def refuse(self, what: str, cause: Exception) -> None:
        """Record that `what`, a part of the current chunk, was skipped because of `cause`."""
        self.note(f"skipped {what}: {reason_for(cause)}")
        if self.refusal is None:
            self.refusal = cause

    def count(self, what: str, change: int = 1) -> None:
        """Account for one more choice, call or block, within the limit."""
        count = self._counts[what] = self._counts.get(what, 0) + change
        if count > MAX_ENTRIES:
            raise UnstreamError(f"more than the limit of {MAX_ENTRIES:,} {what}")


def reason_for(cause: Exception) -> str:
    return str(cause) if isinstance(cause, UnstreamError) else f"malformed ({type(cause).__name__})"


def add_note(notes: Notes, message: str, position: int) -> None:
    positions = notes.get(message)
    if positions is None:
        if len(notes) < _MAX_NOTES:
            notes[message] = [position]
    elif len(positions) <= _POSITIONS_SHOWN and position not in positions:
        positions.append(position)


def note_lines(notes: Notes) -> list[str]:
    return [f"{_chunks(positions)}: {message}" for message, positions in notes.items()]


def _chunks(positions: list[int]) -> str:
    if len(positions) == 1:
        return f"chunk {positions[0]}"
    more = " and later" if len(positions) > _POSITIONS_SHOWN else ""
    return f"chunks {', '.join(map(str, positions[:_POSITIONS_SHOWN]))}{more}"

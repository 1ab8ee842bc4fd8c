"""The report of what a paste held beside its chunks."""

from __future__ import annotations

import re
from dataclasses import dataclass

_MAX_RANGES = 10
_MAX_SHOWN = 50
#: A word this long may be an API key, which must not be copied into a report.
_LONG_WORD = re.compile(r"[\w-]{20,}")


@dataclass
class _Lines:
    """Some lines of the paste, with the text of the first."""

    first: int
    last: int
    sample: str
    count: int = 1


class Skipped:
    """Collects what was skipped, in bounded memory."""

    def __init__(self) -> None:
        self._ranges: list[_Lines] = []
        self._range_is_open = False
        self._further_lines = 0
        self._beside_chunks: _Lines | None = None
        #: For each field that an SDK printed only in part, the first line on which it did.
        self.shortened: dict[str, int] = {}

    def add_lines(self, first: int, last: int, text: str) -> None:
        """Records lines that hold no chunk."""
        if self._range_is_open:
            self._ranges[-1].last = last
        elif len(self._ranges) < _MAX_RANGES:
            self._ranges.append(_Lines(first, last, _sample(text)))
            self._range_is_open = True
        else:
            self._further_lines += last - first + 1

    def add_beside_chunk(self, line: int, text: str) -> None:
        """Records a prefix, or text that follows a chunk on its line."""
        if self._beside_chunks is None:
            self._beside_chunks = _Lines(line, line, _sample(text))
        elif self._beside_chunks.last != line:
            self._beside_chunks.last = line
            self._beside_chunks.count += 1

    def end_range(self) -> None:
        self._range_is_open = False

    def notes(self) -> list[str]:
        notes = [
            f"skipped line {lines.first}: {lines.sample}"
            if lines.first == lines.last
            else f"skipped lines {lines.first}-{lines.last}, starting with: {lines.sample}"
            for lines in self._ranges
        ]
        if self._further_lines:
            notes.append(f"skipped {_count_lines(self._further_lines)} more without a chunk")
        if lines := self._beside_chunks:
            where = f"{_count_lines(lines.count)}, first on line {lines.first}"
            notes.append(f"skipped the text beside the chunks on {where}: {lines.sample}")
        notes += [f"skipped {name}, which line {line} shows only in part" for name, line in self.shortened.items()]
        return notes


def _count_lines(count: int) -> str:
    return "1 line" if count == 1 else f"{count:,} lines"


def _sample(text: str) -> str:
    text = _LONG_WORD.sub("...", text.strip().partition("\n")[0])
    return text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "..."

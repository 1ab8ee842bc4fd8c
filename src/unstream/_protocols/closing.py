"""Tells a closing usage report, which marks the end of a chat stream, from a running one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._merge.log import Log
from .._plain import view

_OUTPUT = ("content", "tool_calls", "function_call", "refusal", "reasoning", "reasoning_content")


def has_output(choices: Sequence[Any]) -> bool:
    """Whether these choices of one chunk bring anything that the model said."""
    for choice in map(view, filter(None, choices)):
        delta = view(choice.get("delta") or {})
        if choice.get("text") or any(map(delta.get, _OUTPUT)):
            return True
    return False


class ClosingUsage:
    """A report closes the stream if it has a chunk to itself, or is the first and follows output.

    More output opens the stream again.
    """

    __slots__ = ("_reported", "seen")

    def __init__(self) -> None:
        self.seen = self._reported = False

    def see(self, reported: bool, choices: Sequence[Any], log: Log) -> None:
        if self.seen and has_output(choices):
            self.seen = False
        if reported and not choices:
            self.seen = log.position > 1
        elif reported and not self._reported:
            self.seen = any(any(text.pieces) or any(text.blocks) for text in log.texts)
        self._reported |= reported

"""A sink for tests and notebooks."""

from __future__ import annotations

from .._span import Span


class MemorySink:
    """Keeps finished spans in `spans`, in the order in which they ended."""

    def __init__(self) -> None:
        self.spans: list[Span] = []

    def start(self, span: Span) -> None:
        """Nothing is kept until the span ends."""

    def end(self, span: Span) -> None:
        self.spans.append(span)

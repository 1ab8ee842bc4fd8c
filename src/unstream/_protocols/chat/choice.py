"""One choice of a chat completion."""

from __future__ import annotations

from collections.abc import Iterator

from ..._merge.calls import Call, Calls
from ..._merge.log import Log
from ..._merge.record import Path, Record, Rules, Slot
from ..._merge.runs import Content
from ..._merge.settle import settle, sources
from ..._plain import Json
from .rules import CHOICE, MESSAGE

_CUT_OFF = ("length", "content_filter", "error")


class Message(Record):
    """What the deltas of one choice build."""

    __slots__ = ("calls", "content")

    def __init__(self, log: Log) -> None:
        Record.__init__(self, log, MESSAGE)
        self.content = Content(log)
        self.calls = Calls(log)

    @property
    def is_blank(self) -> bool:
        return not (self.fields or self.calls.arrived or self.content.pieces or self.content.blocks)


class Choice(Record):
    """The choice's own fields, and its message."""

    __slots__ = ("message",)

    def __init__(self, log: Log, rules: Rules = CHOICE) -> None:
        Record.__init__(self, log, rules)
        self.message = Message(log)

    def finished(self, stream_ended: bool) -> bool:
        """Whether the model came to an end of its own."""
        reason = self.fields.get("finish_reason")
        return reason not in _CUT_OFF if reason else stream_ended

    def entry(self, index: int, stream_ended: bool) -> Json:
        """The choice in the non-streamed shape."""
        merged = self.message
        message = {"role": "assistant", "content": merged.content.value() or None, **merged.filled()}
        if "function_call" in message:
            legacy: Call = merged.fields["function_call"]
            message["function_call"] = legacy.value(self.finished(stream_ended))
        if merged.calls.arrived and (calls := settle(merged.calls, self.finished(stream_ended))):
            message["tool_calls"] = list(calls.values())
        return {"index": index, "message": message, "finish_reason": None, **self.filled()}

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        yield from super().walk(path)
        yield from self.message.walk((*path, "message"))
        yield from self.message.content.walk((*path, "message", "content"))
        for position, source in sources(self.message.calls):
            yield from source.walk((*path, "message", "tool_calls", position))

"""One choice of a chat completion."""

from __future__ import annotations

from collections.abc import Iterator

from .._merge.calls import Call, Calls
from .._merge.log import Log
from .._merge.record import Path, Record, Rules, Slot
from .._merge.rules import filled
from .._merge.runs import Content
from .._merge.settle import Settled, settle
from .._plain import Json
from .chat_rules import CHOICE, MESSAGE

_CUT_OFF = ("length", "content_filter", "error")


class Choice(Record):
    """The choice's own fields, and the message that its deltas build."""

    __slots__ = ("calls", "content", "message")

    def __init__(self, log: Log, rules: Rules = CHOICE) -> None:
        Record.__init__(self, log, rules)
        self.message = Record(log, MESSAGE)
        self.content = Content(log)
        self.calls = Calls(log)

    @property
    def is_blank(self) -> bool:
        return not (self.message.fields or self.calls.arrived or self.content.pieces or self.content.blocks)

    def finished(self, stream_ended: bool) -> bool:
        """Whether the model came to an end of its own."""
        reason = self.fields.get("finish_reason")
        return reason not in _CUT_OFF if reason else stream_ended

    def settled_calls(self, stream_ended: bool) -> list[Settled]:
        return settle(self.calls, self.finished(stream_ended)) if self.calls.arrived else []

    def entry(self, index: int, stream_ended: bool) -> Json:
        """The choice in the non-streamed shape."""
        message = {"role": "assistant", "content": self.content.value() or None}
        for key, value in self.message.value().items():
            if filled(value):
                message[key] = value
        if "function_call" in message:
            legacy: Call = self.message.fields["function_call"]
            message["function_call"] = legacy.value(self.finished(stream_ended))
        if calls := self.settled_calls(stream_ended):
            message["tool_calls"] = [call.entry for call in calls]
        return {"index": index, "message": message, **self.own_fields()}

    def own_fields(self) -> Json:
        own = {key: value for key, value in self.value().items() if filled(value)}
        own.setdefault("finish_reason", None)
        return own

    def walk(self, path: Path) -> Iterator[tuple[Path, Slot]]:
        yield from super().walk(path)
        yield from self.message.walk((*path, "message"))
        yield from self.content.walk((*path, "message", "content"))
        for position, call in enumerate(self.settled_calls(stream_ended=True)):
            for source in call.sources:
                yield from source.walk((*path, "message", "tool_calls", position))

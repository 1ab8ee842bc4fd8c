"""What a protocol is: the rules that turn one family of stream events into one response."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from .._adapters import wire
from .._errors import UnstreamError
from .._merge.log import Log
from .._merge.record import Path, Record, Rules, Slot
from .._plain import Json, plain

#: What merging raises when a field has a type that makes no sense in its place.
MALFORMED = (UnstreamError, TypeError, AttributeError, KeyError)


def error_in(sent: Json) -> Any:
    """The in-band error that a chunk carries or is."""
    if error := sent.get("error"):
        return plain(error)
    flat = isinstance(sent.get("message"), str) and sent.get("code") is not None and not sent.get("choices")
    if flat or sent.get("type") in ("error", "response.error") or sent.get("object") == "error":
        return {key: value for key, value in plain(sent).items() if value is not None}
    return None


class Accumulator:
    """The merge of one stream. Subclasses give `add` (or `feed`), `result` and `ended`."""

    name: ClassVar[str]
    rules: ClassVar[Rules]

    def __init__(self, log: Log, recognise: Callable[[Json], type[Accumulator] | None]) -> None:
        self.log = log
        self.root = Record(log, self.rules)
        self.error: Any = None
        self._recognise = recognise

    @staticmethod
    def claims(sent: Json) -> bool:
        """Whether this chunk can only belong to this protocol."""
        raise NotImplementedError

    def feed(self, chunks: Iterable[Any]) -> None:
        log = self.log
        for chunk in chunks:
            log.position += 1
            if log.position >= log.compact_at:
                log.compact()
            try:
                self.add(wire(chunk))
            except MALFORMED as error:
                raise log.refusal(error) from None

    def add(self, sent: Json) -> None:
        raise NotImplementedError

    def result(self) -> Json:
        raise NotImplementedError

    @property
    def ended(self) -> bool:
        """Whether the provider has marked the end."""
        raise NotImplementedError

    def is_followed_by(self, sent: Json) -> bool:
        """Whether `sent` opens another response of this protocol."""
        raise NotImplementedError

    def walk(self) -> Iterator[tuple[Path, Slot]]:
        """The innermost slots, each with its place in the result."""
        return self.root.walk(())

    def fail(self, error: Any) -> None:
        if self.error is None:
            self.error = error
            self.log.note("the provider sent an error")

    def refuse_foreign(self, sent: Json) -> None:
        other = self._recognise(sent)
        if other is not None and other is not type(self):
            raise UnstreamError(f"a chunk of the {other.name} protocol in a stream of the {self.name} protocol")

    def add_unknown(self, sent: Json) -> None:
        """Deal with an event for which the protocol has no rule."""
        self.refuse_foreign(sent)
        if (error := error_in(sent)) is not None:
            self.fail(error)
        elif sent and sent.get("type") not in ("ping", "keepalive"):
            self.log.note("an event of an unknown type; skipped")

    def with_error(self, result: Json) -> Json:
        if self.error is not None and not result.get("error"):
            result["error"] = self.log.copy(self.error)
        return result

"""Whether a usage report has closed a stream that has no finish reason, which tells its end from a cut."""

from __future__ import annotations

from contextlib import suppress

from .._errors import MALFORMED
from .._merge.state import MergeState
from .._plain import Json
from .._protocols.chat.accumulator import ChatAccumulator


class Ending:
    """Asks the merger, but gives it only the chunks that can matter, and only once they do.

    The answer matters only to a held call. It depends on the stream's first usage report, on the latest chunk with a
    fragment, and on the chunks after that.
    """

    def __init__(self) -> None:
        self.has_usage = False
        self._accumulator: ChatAccumulator | None = None
        #: The chunks that the merger has not had yet, in order, each under the reason for which it is kept.
        self._deferred: dict[str, Json] = {}

    def add(self, chunk: Json, has_fragments: bool, is_holding: bool) -> None:
        if chunk.get("usage") and not self.has_usage:
            self.has_usage = True
            self._deferred["usage"] = chunk
        elif is_holding and has_fragments:
            self._deferred.pop("fragments", None)
            self._deferred["fragments"] = chunk
        elif is_holding:
            self._deferred["later"] = chunk
            self._merge_deferred()

    def is_closed(self) -> bool:
        return self._merge_deferred().is_complete()

    def _merge_deferred(self) -> ChatAccumulator:
        if self._accumulator is None:
            self._accumulator = ChatAccumulator(MergeState())
            # This stands for the choice that has no finish reason, whose own chunks the merger may never get.
            self._accumulator.state.position += 1
            self._accumulator.add({"choices": [{"index": -1, "delta": {}}]})
        accumulator, deferred, self._deferred = self._accumulator, self._deferred, {}
        for chunk in deferred.values():
            accumulator.state.position += 1
            with suppress(*MALFORMED):
                if not accumulator.add(chunk):
                    accumulator.add_unknown(chunk)
        return accumulator

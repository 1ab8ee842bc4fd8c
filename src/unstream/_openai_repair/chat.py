"""`ChatCompletionStreamState`, which both chat `.stream()` helpers use."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat.chat_completion_chunk import Choice, ChoiceDelta

from .._merge.record import as_index
from .._merge.state import MergeState
from .._repair.relay import Relay
from .calls import wire_index
from .choice import ChoiceRepair

_REPAIR = "_unstream_repair"
_DELTA_EVENT = "tool_calls.function.arguments.delta"


def handle_chunk(wrapped: Any, sdk_state: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    repair = vars(sdk_state).get(_REPAIR)
    if repair is None:
        repair = vars(sdk_state)[_REPAIR] = _StreamRepair(sdk_state, wrapped)
        if type(sdk_state) is ChatCompletionStreamState:  # Later chunks need not pass through the wrapper.
            vars(sdk_state)["handle_chunk"] = repair.add
    return repair.add(*args, **kwargs)


def get_final_completion(wrapped: Any, sdk_state: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if repair := vars(sdk_state).get(_REPAIR):
        repair.settle()
    return wrapped(*args, **kwargs)


def is_chunk(chunk: Any) -> bool:
    """The SDK skips whatever lacks the right `object`, to pass over Azure's filter reports."""
    if chunk.object == "chat.completion.chunk" or chunk.usage:
        return True
    return any(choice.delta is not None or choice.finish_reason for choice in chunk.choices or ())


class _StreamRepair:
    """Choices and calls get positions in order of arrival. Between chunks the snapshot shows them sorted."""

    def __init__(self, sdk_state: Any, handle_chunk: Callable[[Any], Any]) -> None:
        self._sdk_state = sdk_state
        self._handle_chunk = handle_chunk
        self._state = MergeState()
        self._repairs: dict[int, ChoiceRepair] = {}
        self._snapshot: Any = None
        #: A chunk of this stream, whose envelope `settle` borrows.
        self._sample: Any = None
        #: Whether the SDK's snapshot is right as it stands, with nothing to rearrange.
        self._is_untouched = False

    def add(self, chunk: Any, is_complete: bool | None = None) -> list[Any]:
        if not self._is_untouched:
            self._withdraw()
        choices, deltas, finishing = [], [], []
        for choice in filter(None, chunk.choices or ()):
            repair = self._repair_of(chunk, choice)
            translated, pieces = repair.translate(choice, is_complete)
            choices.append(translated)
            deltas.append(pieces)
            if choice.finish_reason:
                finishing.append(repair)
        is_same = chunk.choices is not None and [*map(id, choices)] == [*map(id, chunk.choices)]
        try:
            events = self._accumulate(chunk if is_same else chunk.model_copy(update={"choices": choices}))
            for repair in finishing:
                repair.calls.add_done_events(events, self._snapshot.choices[repair.position])
        finally:  # A length error carries the snapshot too.
            self._present()
        return events if is_same and self._is_untouched else _as_sent(events, chunk, deltas)

    def settle(self) -> None:
        """Without a finish reason, the end is known only when the final completion is asked for."""
        unfinished = [each for each in self._repairs.values() if each.calls.merged.calls and not each.calls.is_finished]
        if choices := [Choice.construct(index=repair.index, delta={}) for repair in unfinished]:
            chunk = self._sample.model_copy(update={"choices": choices, "usage": None})
            self.add(chunk, is_complete=self._snapshot.usage is not None)

    def _repair_of(self, chunk: Any, choice: Any) -> ChoiceRepair:
        index = as_index(choice.index or 0)
        if index not in self._repairs:
            self._state.count("choices")
            position, self._sample = len(self._repairs), chunk
            opening = choice if choice.index == position else choice.model_copy(update={"index": position})
            self._repairs[index] = ChoiceRepair(
                self._state, index, position, self._sdk_state._get_choice_state(opening)
            )
            # The SDK takes the first entry of a choice as it comes. It counts late logprobs twice, and drops an entry
            # that the same chunk has before it. So in those cases it gets an empty entry first.
            choices = [each for each in chunk.choices if each is not None]
            has_late_logprobs = self._snapshot is not None and any(each.logprobs for each in choices)
            if has_late_logprobs or len({each.index for each in choices}) < len(choices):
                empty = {"delta": ChoiceDelta.construct(), "logprobs": None, "finish_reason": None}
                self._accumulate(chunk.model_copy(update={"choices": [opening.model_copy(update=empty)]}))
        return self._repairs[index]

    def _accumulate(self, chunk: Any) -> list[Any]:
        before = self._snapshot
        usage, fingerprint = (before.usage, before.system_fingerprint) if before is not None else (None, None)
        try:
            return list(self._handle_chunk(chunk))
        finally:
            snapshot = self._snapshot = self._sdk_state.current_completion_snapshot
            # The SDK overwrites these two with each chunk's, even where the chunk has none.
            if usage is not None and snapshot.usage is None:
                snapshot.usage = usage
            if fingerprint is not None and snapshot.system_fingerprint is None:
                snapshot.system_fingerprint = fingerprint

    def _present(self) -> None:
        if self._snapshot is not None:
            for repair, snapshot in zip(self._repairs.values(), self._snapshot.choices, strict=False):
                repair.present(snapshot)
            self._is_untouched = all(repair.is_untouched for repair in self._repairs.values())
            if not self._is_untouched:
                self._snapshot.choices.sort(key=lambda choice: choice.index)

    def _withdraw(self) -> None:
        if self._snapshot is not None:
            for repair in self._repairs.values():
                repair.withdraw()
            self._snapshot.choices.sort(key=lambda choice: choice.index)


def _as_sent(events: list[Any], chunk: Any, deltas: list[list[tuple[Relay, str]]]) -> list[Any]:
    """The SDK's events with the server's chunk and indexes, and with a `delta` event for each of its fragments.

    `deltas` has the fragments of each choice. The SDK has fired a run of events for each, with one event a call.
    """
    of_functions = ([(relay, piece) for relay, piece in pieces if relay.type == "function"] for pieces in deltas)
    result, choices = [], filter(None, of_functions)
    for kind, group in groupby(events, key=lambda event: event.type):
        run = list(group)
        if kind == "chunk":
            run[0].chunk = chunk
        if kind != _DELTA_EVENT:
            result += run
        while kind == _DELTA_EVENT and run:
            pieces = next(choices)
            count = len({relay for relay, _ in pieces})
            by_position, run = {event.index: event for event in run[:count]}, run[count:]
            for relay, piece in pieces:
                changes = {"index": wire_index(relay), "arguments_delta": piece}
                result.append(by_position[relay.position].model_copy(update=changes))
    return result

"""`ChatCompletionStreamState`, which both chat `.stream()` helpers use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat.chat_completion_chunk import Choice, ChoiceDelta

from .._merge.record import as_index
from .._merge.state import MergeState
from .choice import ChoiceRepair
from .told import Told

_REPAIR = "_unstream_repair"


def handle_chunk(wrapped: Any, state: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    repair = vars(state).get(_REPAIR)
    if repair is None:
        repair = vars(state)[_REPAIR] = _StreamRepair(state, wrapped)
        if type(state) is ChatCompletionStreamState:  # later chunks need not pass through the wrapper
            vars(state)["handle_chunk"] = repair.add
    return repair.add(*args, **kwargs)


def get_final_completion(wrapped: Any, state: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if repair := vars(state).get(_REPAIR):
        repair.settle()
    return wrapped(*args, **kwargs)


def is_chunk(chunk: Any) -> bool:
    """The SDK skips whatever lacks the right `object`, to pass over Azure's filter reports."""
    if chunk.object == "chat.completion.chunk" or chunk.usage:
        return True
    return any(part.delta is not None or part.finish_reason for part in chunk.choices or ())


class _StreamRepair:
    """Choices and calls get positions in order of arrival. Between chunks the snapshot shows them sorted."""

    def __init__(self, state: Any, handle: Callable[[Any], Any]) -> None:
        self._state = state
        self._handle = handle
        self._log = MergeState()
        self._choices: dict[int, ChoiceRepair] = {}
        self._snapshot: Any = None
        #: A chunk of this stream, whose envelope `settle` borrows.
        self._sample: Any = None
        #: Whether the SDK's snapshot is right as it stands, with nothing to rearrange.
        self._in_order = False

    def add(self, chunk: Any, settle: bool = False) -> list[Any]:
        sent = chunk.choices
        self._withdraw()
        parts: list[Any] = []
        calls: list[Told] = []
        finishing = []
        for part in filter(None, sent or ()):
            choice = self._choice(chunk, part)
            translated, told = choice.translate(part, settle)
            parts.append(translated)
            calls += told
            if part.finish_reason:
                finishing.append(choice)
        as_sent = sent is not None and [*map(id, parts)] == [*map(id, sent)]
        try:
            events = self._tell(chunk if as_sent else chunk.model_copy(update={"choices": parts}))
            for choice in finishing:
                choice.offer_all_done(events, self._snapshot.choices[choice.position])
        finally:  # a length error carries the snapshot too
            self._present()
        if as_sent and self._in_order:
            return events
        indexes = (told.wire_index for told in calls if told.kind == "function")
        for event in events:
            if event.type == "chunk":
                if not as_sent:
                    event.chunk = chunk
            elif event.type == "tool_calls.function.arguments.delta" and (index := next(indexes)) != event.index:
                event.index = index
        return events

    def settle(self) -> None:
        """Without a finish reason, the end is known only when the final completion is asked for."""
        parts = []
        for choice in self._choices.values():
            if choice.calls.calls and not choice.finished:
                choice.stream_ended = self._snapshot.usage is not None
                parts.append(Choice.construct(index=choice.index, delta={}))
        if parts:
            self.add(self._sample.model_copy(update={"choices": parts, "usage": None}), settle=True)

    def _choice(self, chunk: Any, part: Any) -> ChoiceRepair:
        index = as_index(part.index or 0)
        choice = self._choices.get(index)
        if choice is None:
            self._log.count("choices")
            choice = self._choices[index] = ChoiceRepair(self._log, index, len(self._choices))
            opening = part if part.index == choice.position else part.model_copy(update={"index": choice.position})
            choice.gate_done_events(self._state._get_choice_state(opening))
            self._sample = chunk
            # The SDK takes a choice's first part as it comes: twice over for late logprobs, and in place of
            # another part of the same chunk. So it hears of such a choice from an empty part first.
            parts = [each for each in chunk.choices if each is not None]
            late_logprobs = self._snapshot is not None and any(each.logprobs for each in parts)
            if late_logprobs or len({each.index for each in parts}) < len(parts):
                empty = {"delta": ChoiceDelta.construct(), "logprobs": None, "finish_reason": None}
                self._tell(chunk.model_copy(update={"choices": [opening.model_copy(update=empty)]}))
        return choice

    def _tell(self, chunk: Any) -> list[Any]:
        before = self._snapshot
        usage, fingerprint = (before.usage, before.system_fingerprint) if before is not None else (None, None)
        try:
            return list(self._handle(chunk))
        finally:
            snapshot = self._snapshot = self._state.current_completion_snapshot
            # The SDK overwrites these two with each chunk's, even where the chunk has none.
            if usage is not None and snapshot.usage is None:
                snapshot.usage = usage
            if fingerprint is not None and snapshot.system_fingerprint is None:
                snapshot.system_fingerprint = fingerprint

    def _present(self) -> None:
        if self._snapshot is not None:
            for choice, snapshot in zip(self._choices.values(), self._snapshot.choices, strict=False):
                choice.present(snapshot)
            self._in_order = all(choice.in_order for choice in self._choices.values())
            if not self._in_order:
                self._snapshot.choices.sort(key=lambda entry: entry.index)

    def _withdraw(self) -> None:
        if self._snapshot is not None and not self._in_order:
            for choice in self._choices.values():
                choice.withdraw()
            self._snapshot.choices.sort(key=lambda entry: entry.index)

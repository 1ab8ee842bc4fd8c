"""The merge of one stream of chat chunks."""

from __future__ import annotations

from typing import Any

from ..._merge import rules as rule
from ..._merge.assembly import Assembly
from ..._merge.record import Record, Rules, filled
from ..._merge.state import MergeState
from ..._plain import Json, plain
from ..accumulator import Accumulator
from .choice import Choices
from .ending import Openings, has_output
from .rules import CHUNK_RULES

_RULES: Rules = CHUNK_RULES | {"choices": rule.into(Choices)}
_USUAL_FIELDS = ("choices", "id", "object", "model", "usage", "error")


class ChatAccumulator(Accumulator):
    """A chunk goes whole to one record, whose rules lead on to its choices and their deltas.

    A stream is complete when each choice has a finish reason. Some servers send none, so a closing usage report
    counts too. That is one in a chunk without choices, or the first one if it follows output and brings none.
    """

    def __init__(self, state: MergeState, rules: Rules = _RULES, object_name: str = "chat.completion") -> None:
        Accumulator.__init__(self, state)
        self._root = Record(state, rules)
        self._object_name = object_name
        self._is_closed_by_usage = False
        self._openings: Openings | None = None

    def add(self, event: Json) -> bool:
        has_choices = bool(event.get("choices"))
        if not has_choices and event.get("object") != "chat.completion.chunk":
            return False
        self._merge(event, has_choices)
        return True

    def add_unknown(self, event: Json) -> None:
        if event.get("type") is not None and not event.get("usage"):
            Accumulator.add_unknown(self, event)
            return
        if not [key for key in _USUAL_FIELDS if event.get(key) is not None]:
            self.state.note("a chunk had none of the usual fields; its own were kept")
        self._merge(event, False)

    def _merge(self, chunk: Json, has_choices: bool) -> None:
        state = self.state
        self._root.merge(chunk if has_choices else chunk | {"choices": None})
        if state.usage_at == state.position and not has_choices:
            self._is_closed_by_usage = state.position > 1
        elif state.first_usage_at == state.position:
            choices = self._choices()
            follows_output = choices is not None and choices.have_output()
            self._is_closed_by_usage = follows_output and not has_output(chunk["choices"])
        elif self._is_closed_by_usage and has_choices and has_output(chunk["choices"]):
            self._is_closed_by_usage = False

    def _choices(self) -> Choices | None:
        return self._root.fields.get("choices")

    def is_complete(self) -> bool:
        choices = self._choices()
        if choices is None or not choices.entries:
            return False
        return self._is_closed_by_usage or choices.have_finish_reasons()

    def result(self, assembly: Assembly) -> Json:
        assembly.finished = self.is_complete()
        result: Json = {"object": self._object_name}
        result.update(self._root.as_dict(assembly, True))
        # These two come last, where readers look for them.
        result["choices"] = result.pop("choices", [])
        if usage := _take_usage(result):
            result["usage"] = usage
        return result

    def is_followed_by(self, event: Json) -> bool:
        if self._openings is None:
            self._openings = Openings()
        is_over = self.state.error is not None or self._is_closed_by_usage
        return self._openings.opens_another(event, self._choices() or Choices(self.state), is_over)


def _take_usage(result: Json) -> Any:
    """Remove the usage from wherever the server put it, and return it."""
    usage = result.pop("usage", None) or None
    if type(extension := result.get("x_groq")) is dict:
        if extension.get("usage") and usage in (None, extension["usage"]):
            usage = extension.pop("usage")
        if extension.get("usage_breakdown") and "usage_breakdown" not in result:
            result["usage_breakdown"] = extension.pop("usage_breakdown")
        if not filled(extension):
            del result["x_groq"]
    if usage is None and (reporters := [choice for choice in result["choices"] if "usage" in choice]):
        return reporters[0].pop("usage") if len(reporters) == 1 else plain(reporters[-1]["usage"])
    return usage

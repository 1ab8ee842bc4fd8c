"""Where a chat stream ends and the next begins, which the protocol itself does not always mark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._merge.log import Log
from ..._merge.record import Record
from ..._plain import Json, view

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

    seen = _reported = False

    def see(self, reported: bool, choices: Sequence[Any], log: Log) -> None:
        if self.seen and has_output(choices):
            self.seen = False
        if reported and not choices:
            self.seen = log.position > 1
        elif reported and not self._reported:
            self.seen = any(any(text.pieces) or any(text.blocks) for text in log.texts)
        self._reported |= reported


class Openings:
    """Finds the first chunk of the next response in a capture without `[DONE]`.

    Some servers change the id on every chunk and others repeat the role, so neither alone is enough.
    """

    _id: Any = None
    _id_is_stable = _had_role = False

    def opens_another(self, sent: Json, choices: Mapping[int, Record], over: bool) -> bool:
        """`over` says that the response so far has ended as a whole, by an error or a closing report."""
        if not (parts := sent.get("choices")):
            return False
        part, chunk_id = parts[0], sent.get("id")
        role = bool((part.get("delta") or {}).get("role"))
        old_id, stable, had_role = self._id, self._id_is_stable, self._had_role
        self._id, self._id_is_stable, self._had_role = chunk_id, chunk_id == old_id, role
        new_id = bool(chunk_id and old_id and chunk_id != old_id)
        if not (new_id or role) or (choice := choices.get(part.get("index") or 0)) is None:
            return False
        opening, output = role and not part.get("finish_reason"), has_output(parts)
        if over or choice.fields.get("finish_reason"):
            if output:
                return new_id or opening
            return opening and not sent.get("usage") and (new_id or not had_role)
        return new_id and stable and opening and not (sent.get("usage") and had_role) and not (output and had_role)

"""Where a chat stream ends and the next one begins, which the protocol does not always mark."""

from __future__ import annotations

from typing import Any

from ..._merge.record import as_list
from ..._plain import Json, view
from .choice import OUTPUT_FIELDS, Choices


def has_output(choices: Any) -> bool:
    """Whether the choices of one chunk bring anything that the model said."""
    for choice in map(view, filter(None, as_list(choices))):
        delta = view(choice.get("delta") or {})
        if choice.get("text") or any(map(delta.get, OUTPUT_FIELDS)):
            return True
    return False


class Openings:
    """Finds the first chunk of the next response in a capture that has no `[DONE]`.

    A response opens with a new id and a role. But some servers change the id on every chunk, and others repeat the
    role, so each of the two counts only where the chunks before have not done the same.
    """

    def __init__(self) -> None:
        self._id: Any = None
        self._id_was_steady = self._had_role = False

    def opens_another(self, chunk: Json, so_far: Choices, is_over: bool) -> bool:
        """`is_over` says that the response so far has ended as a whole, by an error or a closing usage report."""
        if not (choices := chunk.get("choices")):
            return False
        first, chunk_id = choices[0], chunk.get("id")
        has_role = bool((first.get("delta") or first.get("message") or {}).get("role"))
        has_new_id = bool(chunk_id and self._id and chunk_id != self._id)
        id_was_steady, had_role = self._id_was_steady, self._had_role
        self._id, self._id_was_steady, self._had_role = chunk_id, chunk_id == self._id, has_role

        choice = so_far.entries.get(first.get("index") or 0)
        if choice is None or not (has_new_id or has_role):
            return False
        has_ended = is_over or "finish_reason" in choice.fields
        if first.get("delta") is None and first.get("message"):  # This is a whole response, or a copy of the last.
            return has_ended and (has_new_id or "delta" not in choice.fields)
        looks_first = has_role and not first.get("finish_reason")
        if has_ended and has_output(choices):
            return has_new_id or looks_first
        if has_ended:  # An empty chunk after the end is more often a usage report than an opening.
            return looks_first and not chunk.get("usage") and (has_new_id or not had_role)
        role_is_only_repeated = had_role and bool(chunk.get("usage") or has_output(choices))
        return has_new_id and id_was_steady and looks_first and not role_is_only_repeated

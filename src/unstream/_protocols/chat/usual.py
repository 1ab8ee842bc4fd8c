"""The usual chat chunk, which repeats the one before but for a piece of text, and what it takes to know one."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any, get_args

from ..._merge.calls import USUAL_IN_FRAGMENT, USUAL_IN_FUNCTION
from ..._plain import Json, is_literal, plain

#: The usual fields of the objects in a chunk, all absent.
CHOICE: Json = dict.fromkeys(("index", "delta", "finish_reason", "logprobs"))
DELTA: Json = dict.fromkeys(("content", "tool_calls"))
FRAGMENT: Json = dict.fromkeys(USUAL_IN_FRAGMENT)
FUNCTION: Json = dict.fromkeys(USUAL_IN_FUNCTION)
#: OpenAI sends this on every chunk, and older releases of its SDK do not declare it.
PADDING = frozenset({"obfuscation"})

_NOTHING = object()


class LastEnvelope:
    """The keys of the envelope that was merged last, and a copy of the values whose change would matter."""

    __slots__ = ("bare", "keys", "model", "pick", "values")

    def __init__(self) -> None:
        self.keys: frozenset[str] = frozenset()
        #: The chunk's class, if its objects can be read straight from their `__dict__`.
        self.model: Any = None
        #: The same, unless the chunk had more than padding beside the fields of its class.
        self.bare: Any = None
        self.pick: Callable[[Json], Any] = len
        self.values: Any = _NOTHING

    def is_repeated_by(self, sent: Json) -> bool:
        return sent.keys() == self.keys and self.pick(sent) == self.values

    def remember(self, sent: Json, unwatched: frozenset[str]) -> None:
        """Take note of an envelope that has been merged, and that need not be merged again."""
        self.keys = frozenset(sent)
        self.bare, self.pick = _reading(self.model, self.keys, unwatched)
        self.values = self.pick(plain(sent | {"choices": None}))

    def forget(self, kind: Any) -> None:
        """Another envelope is being merged, from a chunk of this class."""
        self.model, self.bare = kind if _has_usual_layout(kind) else None, None
        self.values = _NOTHING


@lru_cache(maxsize=256)
def _reading(model: Any, keys: frozenset[str], unwatched: frozenset[str]) -> tuple[Any, Callable[[Json], Any]]:
    bare = model if model and keys - PADDING == model.model_fields.keys() - PADDING else None
    watched = keys - unwatched
    return bare, itemgetter(*watched) if watched else len


@lru_cache(maxsize=256)
def _has_usual_layout(kind: Any) -> bool:
    fields = _fields_of(kind)
    for step, usual in (("choices", CHOICE), ("delta", DELTA), ("tool_calls", FRAGMENT), ("function", FUNCTION)):
        models = _models_in(fields[step].annotation) if step in fields else []
        fields = _fields_of(models[0]) if len(models) == 1 else {}
        # The loop notices further fields of a choice or a delta, but not those of a fragment.
        if not (fields.keys() >= usual.keys() if usual in (CHOICE, DELTA) else fields.keys() == usual.keys()):
            return False
    return True


def _fields_of(kind: Any) -> Json:
    # litellm's models, which act as dicts too, delete declared fields from their instances.
    return kind.model_fields if is_literal(kind) and not hasattr(kind, "get") else {}


def _models_in(annotation: Any) -> list[Any]:
    if inner := get_args(annotation):
        return [model for each in inner for model in _models_in(each)]
    return [annotation] if hasattr(annotation, "model_fields") else []

"""Reading and copying the chat chunks of any SDK. A copy has the type of its original, which stays as it is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._plain import Json, is_object, view

#: The fields that every chunk of a stream repeats, and the padding that some servers add.
_ENVELOPE = ("id", "object", "created", "model", "system_fingerprint", "service_tier", "obfuscation", "p")
#: The fields of a delta that can wait. Any other may be text or reasoning, under whatever name the server gives it.
_NOT_TEXT = ("role", "tool_calls", "obfuscation")
_BLANKS: tuple[Any, ...] = (None, "", [], {})


def body_of(chunk: Any) -> Any:
    """The object that has the `choices`. mistralai hands it out as the `data` of an event."""
    fields = view(chunk)
    return fields["data"] if "choices" not in fields and is_object(fields.get("data")) else chunk


def has_text(delta: Json) -> bool:
    for key, value in delta.items():
        if value and key not in _NOT_TEXT:
            return True
    return False


def is_blank(chunk: Any) -> bool:
    """Whether a chunk has only its envelope and at most one choice, in which there is nothing but the index."""
    body = view(body_of(chunk))
    if len(body["choices"]) > 1:
        return False
    choice = view(body["choices"][0]) if body["choices"] else {}
    return not (_has_more(body, (*_ENVELOPE, "choices")) or _has_more(choice, ("index", "delta")) or _has_delta(choice))


def _has_more(fields: Json, known: tuple[str, ...]) -> bool:
    return any([value not in _BLANKS for key, value in fields.items() if key not in known])


def _has_delta(choice: Json) -> bool:
    return is_object(choice.get("delta")) and _has_more(view(choice["delta"]), ())


def with_tool_calls(chunk: Any, tool_calls: dict[int, list[Any]]) -> Any:
    """A copy of `chunk` in which the choices at these places have these lists, or none in place of an empty one."""
    choices = list(view(body_of(chunk))["choices"])
    for place, fragments in tool_calls.items():
        delta = view(choices[place])["delta"]
        kept = tuple(key for key in view(delta) if key != "tool_calls")
        delta = _only(delta, kept, {"tool_calls": fragments} if fragments else {})
        choices[place] = changed(choices[place], {"delta": delta})
    return with_fields(chunk, {"choices": choices})


def with_only_delta(chunk: Any, choice: Any, fields: Json) -> Any:
    """A new chunk for `choice` of `chunk`, whose delta has `fields`."""
    delta = _only(view(choice).get("delta") or {}, (), fields)
    return bare(chunk, {"choices": [_only(choice, ("index",), {"delta": delta, "finish_reason": None})]})


def split_off_deltas(chunk: Any) -> tuple[list[Any], Any]:
    """A new chunk for each delta of `chunk` that has anything, and a copy of `chunk` in which those are empty."""
    deltas, choices = [], []
    for choice in view(body_of(chunk))["choices"]:
        if is_object(choice) and _has_delta(view(choice)):
            delta = view(choice)["delta"]
            given = {key: value for key, value in view(delta).items() if value is not None}
            deltas.append(with_only_delta(chunk, choice, given))
            choice = changed(choice, {"delta": _only(delta, (), {})})
        choices.append(choice)
    return deltas, with_fields(chunk, {"choices": choices})


def with_fields(chunk: Any, changes: Json) -> Any:
    """A copy of `chunk` with `changes`."""
    return _with_body(chunk, changed(body_of(chunk), changes))


def bare(chunk: Any, fields: Json) -> Any:
    """A new chunk with the envelope of `chunk`, and `fields`. It has nothing else, so that no usage counts twice."""
    return _with_body(chunk, _only(body_of(chunk), _ENVELOPE, fields))


def _with_body(chunk: Any, body: Any) -> Any:
    return body if body_of(chunk) is chunk else changed(chunk, {"data": body})


def changed(original: Any, changes: Json) -> Any:
    """A shallow copy of a mapping or a model, with `changes`."""
    if isinstance(original, Mapping):
        return {**original, **changes}
    return (original.model_copy if hasattr(original, "model_copy") else original.copy)(update=changes)


def _only(original: Any, kept: tuple[str, ...], changes: Json) -> Any:
    """A copy that has only the fields `kept`, and `changes`. A model has `None` for the others."""
    if isinstance(original, Mapping):
        return {key: value for key, value in original.items() if key in kept} | changes
    cleared = {key: None for key, value in view(original).items() if key not in kept and value is not None}
    return changed(original, cleared | changes)


def typed_like(sample: Any, fields: Json) -> Any:
    """`fields` as an object of the type of `sample`. It is not validated, as most SDKs do not validate a chunk."""
    if isinstance(sample, Mapping) or not is_object(sample):
        return fields
    members = view(sample)
    typed = {key: typed_like(members.get(key), value) for key, value in fields.items() if type(value) is dict}
    return type(sample).model_construct(**dict.fromkeys(required_strings(sample), "") | fields | typed)


def required_strings(model: Any) -> list[str]:
    """The fields that must be `""` where they have nothing. mistralai's type for a function demands a name so."""
    declared = getattr(type(model), "model_fields", {})
    return [key for key, field in declared.items() if field.annotation is str and field.is_required()]


def requires(model: Any, key: str) -> bool:
    """Whether `model` is of a type that demands the field `key`."""
    field = getattr(type(model), "model_fields", {}).get(key)
    return field is not None and bool(field.is_required())


def is_null(model: Any, key: str) -> bool:
    """Whether the server sent null for this field of a model, as opposed to leaving it out."""
    return (
        type(model) is not dict and key in getattr(model, "__pydantic_fields_set__", ()) and getattr(model, key) is None
    )

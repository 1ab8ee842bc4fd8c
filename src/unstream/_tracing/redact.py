"""The one step that a span passes on its way to the sinks, at its start and at its end.

Credentials are found in two ways. Outside the conversation, a value goes if its name means a credential. And
anywhere at all, a value goes if it is one of the call's own secrets. The user's mask comes after that, so that it
cannot make a credential unrecognisable.
"""

from __future__ import annotations

from typing import Any

from .._controls.kept_chunks import CUT_NOTE, KeptChunks
from .._controls.mask import Masker
from .._diagnostics import log_fault
from .._errors import MAX_DEPTH, UnstreamError
from .._plain import Json, objects
from .._protocols import PROTOCOLS
from .._protocols.accumulator import error_in
from .._span import Span
from .credential_names import Meaning, looks_like_a_key, meaning_of
from .secrets import REDACTED, Secrets, url_without_credentials

#: The keywords under which a JSON schema lists names of its own choice, and those that mark a schema.
_SCHEMA_MAPS = frozenset({"properties", "patternProperties", "$defs", "definitions"})
_SCHEMA_KEYWORDS = frozenset({"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "description", "default"})


def redact_started(span: Span, secrets: Secrets) -> None:
    """If this raises, no sink gets the span."""
    redact_request(span.input, span.protocol, secrets)
    if span.backend_arguments:
        span.backend_arguments = {
            backend: {name: _redacted_argument(name, value, span, secrets) for name, value in arguments.items()}
            for backend, arguments in span.backend_arguments.items()
        }
    if span.metadata:
        span.metadata = _by_name(None, span.metadata, secrets)
    _redact_known_in_request(span, secrets)


def _redacted_argument(name: str, value: Any, span: Span, secrets: Secrets) -> Any:
    """A backend's argument is the application's own data and no copy, so it may even contain itself."""
    try:
        return _by_name(None, value, secrets)
    except UnstreamError as error:
        span.notes.append(f"the backend's argument {name} was left out: {error}")
        return None


def redact_ended(span: Span, secrets: Secrets, masker: Masker | None) -> None:
    """This never raises. If it fails, the span goes out without its content."""
    try:
        if span.output:
            protocol = PROTOCOLS[span.protocol]
            _redact_names(span.output, protocol.output_keys, protocol.tool_keys, secrets)
            if span.output.get("error"):
                span.output["error"] = _redact_error(span.output["error"], secrets)
        if span.status_message is not None:
            span.status_message = secrets.redact_message(span.status_message)
        if span.notes:
            span.notes = _redact_error(span.notes, secrets)
        _redact_known_in_request(span, secrets)
        answer = [span.output, span.usage, span.model, span.request_id]
        span.output, span.usage, span.model, span.request_id = secrets.redact_data(answer)
        if masker is not None:
            masker.mask_ending(span)
    except Exception:
        span.input, span.backend_arguments, span.metadata = {}, {}, {}
        span.output = span.usage = span.model = span.request_id = span.chunks = None
        span.status_message = span.status_message and REDACTED
        span.notes = ["the content was left out, because redacting it failed"]
        log_fault("redacting the span")


def attach_chunks(span: Span, kept: KeptChunks, secrets: Secrets) -> None:
    """Put the kept chunks on a span that has yet to be redacted, without their credentials."""
    protocol, output = PROTOCOLS[span.protocol], span.output or {}
    said = [output.get(key) for key in protocol.output_keys]
    if secrets.redact_data(said) is not said:  # In the chunks, it may lie in pieces that no search would find.
        span.notes.append("the chunks were not kept, because the response quotes a credential")
        return

    def redacted(chunk: Json) -> Any:
        # A delta holds only conversation. Other events may repeat the request's settings, here or one level down.
        for body in (chunk, chunk.get("response")):
            if type(body) is dict and not body.keys().isdisjoint((*protocol.output_keys, *protocol.tool_keys)):
                _redact_names(body, protocol.output_keys, protocol.tool_keys, secrets)
            if type(body) is dict and error_in(body):
                body.update(_redact_error(body, secrets))
        return secrets.redact_data(chunk)

    if span.error is not None and output.get("error"):
        kept.add({"error": output["error"]})  # The SDK raised it in place of a chunk.
    span.chunks = kept.text(redacted)
    if kept.is_cut:
        span.notes.append(CUT_NOTE)


def redact_request(request: Json, protocol_name: str, secrets: Secrets) -> None:
    """Blank out, in place, what has a credential's name in a plain request, and add it to `secrets`."""
    protocol = PROTOCOLS[protocol_name]
    _redact_names(request, protocol.input_keys, protocol.tool_keys, secrets)


def _redact_known_in_request(span: Span, secrets: Secrets) -> None:
    """A prompt may be long, so it is searched a second time only if the call has shown more keys since the first."""
    if secrets.has_new_keys():
        span.input, span.model, span.base_url = secrets.redact_data([span.input, span.model, span.base_url])
    if span.backend_arguments:
        span.backend_arguments = secrets.redact_data(span.backend_arguments)
    if span.metadata:
        span.metadata = secrets.redact_data(span.metadata)


def _redact_error(error: Any, secrets: Secrets) -> Any:
    if type(error) is dict:
        return {_redact_error(key, secrets): _redact_error(value, secrets) for key, value in error.items()}
    if type(error) is list:
        return [_redact_error(item, secrets) for item in error]
    return secrets.redact_message(error) if isinstance(error, str) else error


def _redact_names(body: Json, conversation: tuple[str, ...], tool_keys: tuple[str, ...], secrets: Secrets) -> None:
    for key, value in body.items():
        if key not in conversation:
            if (redacted := _by_name(key, value, secrets)) is not value:
                body[key] = redacted
            continue
        for item in objects(value):  # An item of the conversation may load more tools, with their credentials.
            for tool_key in tool_keys:
                if tool_key in item:
                    item[tool_key] = _by_name(tool_key, item[tool_key], secrets)


def _by_name(name: Any, value: Any, secrets: Secrets, depth: int = 0) -> Any:
    """A copy of `value`, which is found under `name`, without what its names mark as credentials."""
    if not isinstance(value, (str, dict, list, tuple)) or not value:
        return value
    meaning = meaning_of(name)
    if meaning is not Meaning.ORDINARY:
        if meaning is Meaning.HEADERS and isinstance(value, dict):
            secrets.add_headers(value)
            return REDACTED
        if meaning is Meaning.CREDENTIAL or (isinstance(value, str) and looks_like_a_key(value)):
            secrets.add(value)
            return REDACTED
    if isinstance(value, str):
        if "://" not in value[:24] or " " in value:
            return value
        secrets.add_url(value)
        return url_without_credentials(value)
    if depth > MAX_DEPTH:  # Compiled code has no limit on recursion of its own.
        raise UnstreamError(f"nested more than {MAX_DEPTH} deep")
    if not isinstance(value, dict):
        return [_by_name(name, item, secrets, depth + 1) for item in value]
    if name in _SCHEMA_MAPS and all(map(_is_schema, value.values())):
        return value
    return {key: _by_name(key, item, secrets, depth + 1) for key, item in value.items()}


def _is_schema(value: Any) -> bool:
    if type(value) is dict:
        return not value or not _SCHEMA_KEYWORDS.isdisjoint(value) or not _SCHEMA_MAPS.isdisjoint(value)
    return type(value) is bool

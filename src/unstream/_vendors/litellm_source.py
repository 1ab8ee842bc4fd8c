"""What the provider really sent, behind a litellm stream.

litellm rebuilds every chunk. It makes up a finish reason and token counts where none came, holds real ones back, and
lets a Router change the deployment in mid-stream. This module reads litellm's private state to undo that.
"""

from __future__ import annotations

from contextlib import suppress
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from .._plain import Json, objects, plain
from .._repair import ChatRepair
from .._tracing.body import SKIPPED_BODY
from .._tracing.http import see_response_headers
from .._tracing.recording import Recording
from .._tracing.request import Request
from .base import tap_http_stream
from .stainless import STREAM_ITERATOR, see_sent_request

#: The attributes of litellm's stream: what it reads from, what it has read, and whether it has sent its last chunk.
_INNER = "completion_stream"
_CHUNKS = "chunks"
_FINISHED = "sent_last_chunk"
_FINISH_REASONS = ("received_finish_reason", "intermittent_finish_reason")
_FINAL_PARAMETERS = "_last_returned_hidden_params"
#: The attributes in which a Router's stream has its generator, and that generator's variables for its two sources.
_ROUTER_GENERATORS = ("_sync_generator", "_async_generator")
_ROUTER_FIRST = "model_response"
_ROUTER_FALLBACK = "fallback_response"
#: The attributes that lead from a stream of the Messages API towards the chat stream that litellm translates.
_TRANSLATED = ("_source_iterator", "_anthropic_wrapper", _INNER, "_stream")

_MADE_UP_ENDING = "the provider sent no finish reason; the one that litellm made up was left out"


def see_origin(recording: Recording, result: Any) -> None:
    """Take the provider's name and its id for the request from a response, a stream or an exception."""
    hidden = (result.get("_hidden_params") if type(result) is dict else getattr(result, "_hidden_params", None)) or {}
    platform = (
        getattr(result, "custom_llm_provider", None)
        or hidden.get("custom_llm_provider")
        or getattr(result, "llm_provider", None)
    )
    if platform and isinstance(platform, str):
        recording.span.platform = getattr(platform, "value", platform)
    headers = hidden.get("additional_headers") or getattr(result, "litellm_response_headers", None)
    headers = headers or getattr(getattr(result, "response", None), "headers", None) or {}
    see_response_headers(recording, {name.lower().removeprefix("llm_provider-"): headers[name] for name in headers})


def router_variables(stream: Any) -> Any:
    """The variables of the generator behind a Router's stream, or `None` for any other stream or a finished one."""
    attributes = getattr(stream, "__dict__", {})
    for name in _ROUTER_GENERATORS:
        generator = attributes.get(name)
        if frame := getattr(generator, "gi_frame", None) or getattr(generator, "ag_frame", None):
            return frame.f_locals
    return None


def provider_stream(stream: Any) -> Any:
    """The litellm stream that now reads from the provider, inside those of a Router or a text completion."""
    if (variables := router_variables(stream)) is not None:
        return provider_stream(variables.get(_ROUTER_FALLBACK) or variables.get(_ROUTER_FIRST))
    attributes = getattr(stream, "__dict__", {})
    if _FINISHED in attributes:
        return stream
    return provider_stream(attributes[_INNER]) if _INNER in attributes else None


def _translated_stream(stream: Any) -> Any:
    """The chat stream behind a stream of the Messages API, which may be the generator of a translator's method."""
    if frame := getattr(stream, "gi_frame", None) or getattr(stream, "ag_frame", None):
        stream = frame.f_locals.get("self")
    attributes = getattr(stream, "__dict__", {})
    if _FINISHED in attributes:
        return stream
    return next((_translated_stream(attributes[name]) for name in _TRANSLATED if name in attributes), None)


def _has_provider(source: Any) -> bool:
    """A generator is litellm's own making, as for `mock_response`, so there is no provider to compare with."""
    return not isinstance(getattr(source, _INNER, None), (GeneratorType, AsyncGeneratorType))


def _has_finish_reason(source: Any) -> bool:
    return any(getattr(source, name, True) for name in _FINISH_REASONS)


class MessagesEvidence:
    """Whether litellm made up the end of a message that it translated from a chat stream. It refers to no stream."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._is_made_up = False

    def update(self, stream: Any) -> None:
        source = _translated_stream(stream)
        if getattr(source, _FINISHED, False) and _has_provider(source):
            self._is_made_up = not _has_finish_reason(source)

    def correct(self, output: Json) -> bool | None:
        if not (self._is_made_up and output.get("stop_reason")):
            return None
        output["stop_reason"] = None
        self._recording.note(_MADE_UP_ENDING)
        return False


class Evidence:
    """What is known of the provider's own stream. The recording holds this, so it refers to no stream."""

    def __init__(self, recording: Recording, source: Any) -> None:
        self._recording = recording
        inner: Any = getattr(source, _INNER, None)
        self._has_provider = _has_provider(source)
        #: Where litellm reads through an openai client, a recording of that client's chunks, for no sink.
        self._original: Recording | None = None
        #: The `id` and `model` of a fallback's chunks, which replace those of the deployment that failed.
        self._envelope: Json = {}
        #: Whether the provider sent a finish reason. This is `None` until litellm has sent its last chunk.
        self._finished: bool | None = None
        self._usage: Any = None
        if hasattr(inner, "response") and hasattr(inner, STREAM_ITERATOR):
            with suppress(AttributeError, RuntimeError):  # A response that a test has built may have no request.
                see_sent_request(recording, inner.response.request)
            if not getattr(source, _CHUNKS, True):  # Otherwise a Router has read ahead, and the start is gone.
                span = recording.span
                self._original = Recording(Request(span.provider, span.protocol, {}, streamed=True), ())
                if recording.repair is not None:  # litellm drops some fragments, so the repair must come before it.
                    self._original.repair = ChatRepair()
                tap_http_stream(self._original, inner, STREAM_ITERATOR, "openai")

    def take_envelope(self, chunk: Any) -> None:
        self._envelope = {key: value for key in ("id", "model") if (value := getattr(chunk, key, None))}

    def update(self, source: Any) -> None:
        """Look at litellm's stream after a read. It may be gone by the time that the span ends."""
        if self._has_provider and getattr(source, _FINISHED, False):
            self._finished = _has_finish_reason(source)
            reports = [usage for chunk in getattr(source, _CHUNKS, ()) if (usage := getattr(chunk, "usage", None))]
            # Some providers report in parts, which litellm adds up at the end.
            total = (getattr(source, _FINAL_PARAMETERS, None) or {}).get("usage")
            self._usage = plain(total or reports[-1]) if reports else None

    def correct(self, output: Json) -> bool | None:
        """Make the merged output say what the provider sent, and return whether that was complete."""
        note, original, usage = self._recording.note, self._original, self._usage
        output.update(self._envelope)
        choices = objects(output.get("choices"))
        if original is not None:
            original.closed()
            sent = original.span.output or {}
            if SKIPPED_BODY in original.span.notes:
                note(SKIPPED_BODY)
                output.clear()
                output.update(sent)
                return original.span.status == "ok"
            if "error" in sent and original.span.error is None:
                output.setdefault("error", sent["error"])
            _restore(choices, sent, original.repair is not None)
            for each in original.span.notes if original.repair is not None else ():
                note(each)
            usage = sent.get("usage")
        if not choices or self._finished is None:
            return None
        if usage and not output.get("usage"):
            output["usage"] = usage
        elif not usage and output.get("usage"):
            note("the provider reported no usage; the token counts are litellm's estimate")
        if not self._finished:
            for choice in choices:
                choice["finish_reason"] = None
            note(_MADE_UP_ENDING)
        return self._finished if original is None else original.span.status == "ok"


def _restore(choices: list[Json], original: Json, was_repaired: bool) -> None:
    """Put back what litellm drops from a stream: refusals, their logprobs and each choice's own finish reason.

    If litellm was given a repaired stream, the tool calls are put back too, as the server sent them.
    """
    originals = {choice["index"]: choice for choice in objects(original.get("choices"))}
    for choice in choices:
        sent = originals.get(choice["index"], {})
        if sent.get("finish_reason") and (len(originals) > 1 or not choice["finish_reason"]):
            choice["finish_reason"] = sent["finish_reason"]
        if sent.get("logprobs"):
            choice["logprobs"] = sent["logprobs"]
        for key in ("refusal", "tool_calls") if was_repaired else ("refusal",):
            if "message" in choice and sent.get("message", {}).get(key):
                choice["message"][key] = sent["message"][key]

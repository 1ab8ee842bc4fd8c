"""litellm's streams, which rewrite what the provider sent before anyone can see it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from types import AsyncGeneratorType, GeneratorType
from typing import Any

import wrapt

from .._plain import Json, objects, plain
from .._tracing.call import Call
from .._tracing.taps import Hide, next_async, tap, tap_stream
from . import seams


class TracedStream(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A proxy, because these streams do their work in `__next__` and `__anext__` and cannot be tapped in place."""

    def __init__(self, call: Call, stream: Any, hide: Hide) -> None:
        super().__init__(stream)
        self._self_reading = (call, stream, call.see, hide)
        self._self_chunks = tap(*self._self_reading)
        call.watch(self)
        source = _provider_stream(stream)
        # A generator is litellm's own making, as for `mock_response`: there is no provider to compare with.
        if not isinstance(getattr(source, seams.LITELLM_INNER, None), (GeneratorType, AsyncGeneratorType)):
            call.at_end.append(partial(_correct, call, source, _listen_to_sdk(call, source)))

    def __iter__(self) -> TracedStream:
        return self

    def __next__(self) -> Any:
        chunks = self._self_chunks
        return next(chunks if chunks.gi_frame is not None else self.__wrapped__)  # type: ignore[attr-defined]

    def __aiter__(self) -> TracedStream:
        return self

    __anext__ = next_async

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        if name not in ("close", "aclose"):
            return member

        def close(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
            self._self_reading[0].closed()
            return wrapped(*args, **kwargs)

        return wrapt.FunctionWrapper(member, close)


def _provider_stream(stream: Any) -> Any:
    """The litellm stream that reads from the provider, inside those of a Router or a text completion."""
    own = getattr(stream, "__dict__", {})
    for name in seams.LITELLM_ROUTER_GENERATORS:
        if frame := getattr(own.get(name), "gi_frame", None) or getattr(own.get(name), "ag_frame", None):
            return _provider_stream(frame.f_locals.get(seams.LITELLM_ROUTER_INNER))
    if seams.LITELLM_FINISHED in own:
        return stream
    return _provider_stream(own[seams.LITELLM_INNER]) if seams.LITELLM_INNER in own else None


def _listen_to_sdk(call: Call, source: Any) -> Call | None:
    """Where litellm reads through an openai client, a recording of the provider's own chunks, for no sink."""
    inner = getattr(source, seams.LITELLM_INNER, None)
    if not (hasattr(inner, "response") and hasattr(inner, seams.STREAM_ITERATOR)):
        return None
    if getattr(source, seams.LITELLM_CHUNKS, True):  # a Router has read ahead, so the recording would lack the start
        return None
    original = Call(replace(call.span, notes=[], context={}), (), tuple)
    tap_stream(original, inner, seams.STREAM_ITERATOR)
    return original


def _correct(call: Call, source: Any, original: Call | None, output: Json) -> None:
    """litellm makes up a finish reason and token counts where none came, and holds real ones back."""
    choices, sent = objects(output.get("choices")), None
    if original is not None:
        original.closed()
        _restore(choices, sent := original.span.output or {})
    if not (choices and getattr(source, seams.LITELLM_FINISHED, False)):
        return
    reports = [usage for chunk in getattr(source, seams.LITELLM_CHUNKS, ()) if (usage := getattr(chunk, "usage", None))]
    if sent is not None:
        reported = sent.get("usage")
    else:  # some providers report in parts, which litellm adds up at the end
        reported = reports and ((getattr(source, seams.LITELLM_HIDDEN, None) or {}).get("usage") or reports[-1])
    if reported and not output.get("usage"):
        output["usage"] = plain(reported)
    elif not reported and output.get("usage"):
        call.span.notes.append("the provider reported no usage; the token counts are litellm's estimate")
    finished = any(getattr(source, name, True) for name in seams.LITELLM_FINISH_REASONS)
    if not finished:
        for choice in choices:
            choice["finish_reason"] = None
        call.span.notes.append("the provider sent no finish reason; the one that litellm made up was left out")
    call.complete = finished if original is None else original.span.status == "ok"


def _restore(choices: list[Json], original: Json) -> None:
    """Put back what litellm drops from a stream: refusals, their logprobs and each choice's own finish reason."""
    sent = {choice["index"]: choice for choice in objects(original.get("choices"))}
    for choice in choices:
        own = sent.get(choice["index"], {})
        if own.get("finish_reason") and (len(sent) > 1 or not choice["finish_reason"]):
            choice["finish_reason"] = own["finish_reason"]
        if own.get("logprobs"):
            choice["logprobs"] = own["logprobs"]
        if "message" in choice and own.get("message", {}).get("refusal"):
            choice["message"]["refusal"] = own["message"]["refusal"]

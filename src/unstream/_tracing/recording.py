"""The recording of one call: what arrives is merged, and the first ending completes the span."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from time import time
from typing import Any

from .._controls.kept_chunks import KeptChunks
from .._controls.mask import Masker
from .._controls.scope import Scope
from .._diagnostics import log_fault
from .._errors import UnstreamError
from .._plain import Json, plain
from .._protocols import PROTOCOLS
from .._repair import ChatRepair
from .._span import Sink, Span
from . import open_calls
from .ending import Ending, status_of
from .feed import Feed
from .filters import ChunkFilter
from .options import Options
from .redact import attach_chunks, redact_ended, redact_request, redact_started
from .request import Request

#: The sinks whose `start` or `end` led to the code that is running. They do not get the calls that it makes.
running_sinks: ContextVar[tuple[Sink, ...]] = ContextVar("unstream_running_sinks", default=())


class Recording(Feed):
    """One span in the making. It refers to the stream only weakly, so that tracing never keeps that alive."""

    def __init__(
        self, request: Request, sinks: Sequence[Sink], options: Options | None = None, scope: Scope | None = None
    ) -> None:
        Feed.__init__(self)
        self.span = _new_span(request)
        self.secrets = request.secrets
        #: These two change what the application gets, in this order. They are set before the stream is tapped.
        self.repair: ChatRepair | None = None
        self.chunk_filter: ChunkFilter | None = None
        #: Runs first at the end, to hand over what a reader of the raw body still holds.
        self.flush: Callable[[], None] | None = None
        #: Runs on the merged output, for an SDK whose chunks mislead. It returns whether the provider marked the
        #: end, or `None` to leave that to the chunks.
        self.correct: Callable[[Json], bool | None] | None = None
        self._summarise = request.summarise
        self.sinks = sinks
        self._watch: weakref.ref[Any] | None = None
        self._has_whole_reply = False
        self._masker = Masker(options.masks) if options is not None and options.masks and sinks else None
        if options is not None and options.keep_chunks and sinks and self._masker is None:
            self.kept_chunks = KeptChunks()
        if scope is not None:
            scope.describe(self.span)
        redact_started(self.span, self.secrets)
        if self._masker is not None:
            self._masker.mask_request(self.span.input, self.span.protocol)
        try:
            self._deliver("start")
        except BaseException as interrupt:
            open_calls.enter(self, self._end_at_exit)
            self.raised(interrupt)
            raise
        open_calls.enter(self, self._end_at_exit)

    def amend_input(self, fields: Json) -> None:
        """Record these plain fields of the request, which became known only after the span had started."""
        redact_request(fields, self.span.protocol, self.secrets)
        fields = self.secrets.redact_data(fields)
        if self._masker is not None:
            self._masker.mask_request(fields, self.span.protocol)
        self.span.input.update(fields)

    def see_reply(self, reply: Any) -> None:
        """Take a response that was not streamed."""
        try:
            output = plain(self._summarise(reply) if self._summarise else reply)
        except Exception as error:
            self.fault("reading the response", error)
        else:
            self.span.output = output if type(output) is dict else {"output": output}
        self._has_whole_reply = True

    def unreadable(self, text: str) -> None:
        """Take a body that is neither JSON nor a stream, such as a gateway's page or the start of a cut body."""
        self.span.output = {"output": text}
        self.note("the body that arrived is not JSON")

    def note(self, note: str) -> None:
        if not self.ended and note not in self.span.notes:
            self.span.notes.append(note)

    def fault(self, what: str, error: Exception) -> None:
        """Report the exception being handled, which is tracing's own, once for each call."""
        note = f"{what} failed: {error if isinstance(error, UnstreamError) else type(error).__name__}"
        if note not in self.span.notes:
            self.note(note)
            log_fault(what, self.secrets.redact_message)

    def watch(self, holder: Any) -> None:
        """End the call as dropped when `holder`, in place of any earlier one, is collected."""
        self._watch = weakref.ref(holder, self._dropped)

    # The endings. Only the first one counts.

    def replied(self, reply: Any) -> None:
        self.see_reply(reply)
        self.exhausted()

    def exhausted(self) -> None:
        if open_calls.claim(self):
            self._end(Ending.EXHAUSTED)

    def raised(self, error: BaseException) -> None:
        if isinstance(error, GeneratorExit):  # A coroutine that was waiting for the SDK has been collected.
            self._dropped()
        elif open_calls.claim(self):
            self.span.error = error
            self._end(Ending.RAISED)

    def closed(self) -> None:
        if open_calls.claim(self):
            self._end(Ending.CLOSED)

    def lost(self) -> None:
        """The call goes on, but tracing cannot follow it."""
        if open_calls.claim(self):
            self._end(Ending.LOST)

    def _dropped(self, _: object = None) -> None:
        if open_calls.claim(self):
            open_calls.deliver_from_finalizer(lambda: self._end(Ending.DROPPED))

    def _end_at_exit(self) -> None:
        if open_calls.claim(self):
            self._end(Ending.DROPPED)

    def _end(self, ending: Ending) -> None:
        span = self.span
        try:
            if self.flush is not None:
                self._attempt("reading the body", self.flush)
            span.first_chunk_time, span.last_chunk_time = self.first_chunk_time, self.last_chunk_time
            span.end_time = (span.last_chunk_time or span.start_time) if ending is Ending.DROPPED else time()
            self._conclude(ending)
        except Exception as error:
            self.fault("building the span", error)
        finally:
            self.ended = True
            self.aggregator = self.flush = self.correct = self._watch = None
            if span.status is None:
                span.status, span.status_message = "error" if span.error else "abandoned", Ending.LOST.value
            if self.sinks:  # A recording without sinks is read by its maker, who redacts what it takes.
                if self.kept_chunks is not None and (span.status != "ok" or span.notes):
                    self._attempt("keeping the chunks", attach_chunks, span, self.kept_chunks, self.secrets)
                redact_ended(span, self.secrets, self._masker)
            self.kept_chunks = None
            self._deliver("end")
            self.sinks = ()
            span.context.clear()

    def _conclude(self, ending: Ending) -> None:
        span, aggregator = self.span, self.aggregator
        provider_error = None
        if aggregator is None:
            complete = self._has_whole_reply or (ending is Ending.EXHAUSTED and not span.streamed)
        else:
            span.chunk_count = aggregator.chunk_count
            span.output = self._attempt("merging the chunks", aggregator.finish) or None
            span.notes[:0] = aggregator.notes
            span.protocol = aggregator.protocol or span.protocol
            provider_error = aggregator.error
            complete = aggregator.complete and (ending is Ending.EXHAUSTED or self._has_every_choice())
        output = {} if span.output is None else span.output
        if self.correct is not None:
            verdict = self._attempt("correcting the response", self.correct, output)
            complete = complete if verdict is None else verdict
            span.output = output or None
        if aggregator is not None and output and type(body := getattr(span.error, "body", None)) is dict:
            output.setdefault("error", plain(body.get("error") or body))  # The SDK raised it in place of a chunk.
        if self.repair is not None:
            span.notes += self.repair.notes
        protocol = PROTOCOLS[span.protocol]
        provider_error = provider_error or (protocol.error(output) if aggregator is None else output.get("error"))
        span.status, span.status_message = status_of(ending, span.error, provider_error, complete)
        span.model = protocol.response_model(output) or span.model
        span.usage = protocol.usage(output)

    def _has_every_choice(self) -> bool:
        """A stream that is left early may have finished its first choice before a second one began."""
        protocol = PROTOCOLS[self.span.protocol]
        asked = protocol.settings(self.span.input).get("choice_count") or 1
        return asked == 1 or len(protocol.output_messages(self.span.output or {})) >= asked

    def _attempt(self, what: str, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except Exception as error:
            self.fault(what, error)
            return None

    def _deliver(self, method: str) -> None:
        outer = running_sinks.get()
        for sink in self.sinks:
            token = running_sinks.set((*outer, sink))
            try:
                getattr(sink, method)(self.span)
            except Exception:
                log_fault(f"{type(sink).__name__}.{method}", self.secrets.redact_message)
            finally:
                running_sinks.reset(token)


def _new_span(request: Request) -> Span:
    start, notes, protocol = time(), [], PROTOCOLS[request.protocol]
    try:
        body = plain(request.body)
    except UnstreamError as error:
        body = {key: value for key, value in request.body.items() if isinstance(value, (str, int, float))}
        notes.append(f"only the simple values of the request were recorded: {error}")
    return Span(
        provider=request.provider,
        protocol=request.protocol,
        model=protocol.request_model(body),
        input=body,
        streamed=request.streamed,
        base_url=request.base_url,
        start_time=start,
        notes=notes,
        platform=request.platform,
        deployment=request.deployment,
        backend_arguments=request.backend_arguments,
        sdk_tracer_provider=request.sdk_tracer_provider,
    )

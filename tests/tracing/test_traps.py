"""Exit, fork, finalizers and closes from elsewhere."""

import asyncio
import contextlib
import gc
import os
import threading
import time

import pytest

import unstream
from unstream._tracing import open_calls
from unstream._vendors import stainless

from ..support import sdks, wire
from ..support.collector import collect
from ..support.process import run_python
from ..support.sdks import OPENAI
from ..support.server import HOLD, sse

START = [*wire.streamed(wire.TEXT)[:2], HOLD]
PRINTER = """
import os, sys, unstream
from tests.support import sdks
class Printer:
    def start(self, span): pass
    def end(self, span): print(span.status, sdk.text_of(span.output), flush=True)
sdk = next(each for each in sdks.ALL if each.name == sys.argv[2])
stream = sdk.create(sdk.track(sdk.client(sys.argv[1]), Printer()))
while not sdk.piece_in(next(stream)): pass
"""


def wait_for(condition):
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


@sdks.each()
def test_open_at_exit(server, sdk):
    url = server.play([*sdk.events(sdk.text)[:5], HOLD]).url
    assert run_python(PRINTER, url, sdk.name).stdout == "abandoned It i\n"


def test_exit_comes_before_a_backend_that_was_set_up_later(server):
    program = """
        import sys, weakref, unstream
        from opentelemetry.sdk.trace import TracerProvider, export
        from tests.support.sdks import OPENAI
        from unstream.otel import OTelSink
        weakref.finalize(OPENAI, int)
        earlier = OPENAI.create(OPENAI.track(OPENAI.client(sys.argv[1]), unstream.MemorySink()))
        provider = TracerProvider()
        exporter = export.ConsoleSpanExporter(formatter=lambda span: span.attributes["unstream.status"])
        provider.add_span_processor(export.BatchSpanProcessor(exporter))
        stream = OPENAI.create(OPENAI.track(OPENAI.client(sys.argv[1]), OTelSink(tracer_provider=provider)))
    """
    assert run_python(program, server.play(START).url).stdout == "abandoned"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_repeat_the_parents_span(server):
    program = PRINTER + "if os.fork(): os.wait()"
    assert run_python(program, server.play(START).url, "openai").stdout == "abandoned It i\n"


def test_a_finalizer_on_a_thread_that_holds_the_sinks_lock(server):
    lock = threading.Lock()

    class Locking(unstream.MemorySink):
        def end(self, span):
            assert lock.acquire(timeout=5), "deadlock"
            super().end(span)
            lock.release()

    sink = Locking()
    client = OPENAI.track(OPENAI.client(server.play(START).url), sink)
    streams = [OPENAI.create(client) for _ in range(3)]
    with lock:
        streams.clear()
        gc.collect()
    assert wait_for(lambda: [span.status for span in sink.spans] == ["abandoned"] * 3)


def test_an_abandoned_span_ends_at_its_last_chunk(server, sink):
    stream = OPENAI.create(OPENAI.track(OPENAI.client(server.play(START).url), sink))
    next(stream)
    read_at = time.time()
    del stream
    collect()
    assert sink.spans[0].end_time <= read_at


def test_reading_after_close(server, sink):
    url, texts = server.play([sse(wire.streamed(wire.TEXT)[:4]), HOLD]).url, []
    for client in (OPENAI.client(url), OPENAI.track(OPENAI.client(url), sink)):
        stream = OPENAI.create(client)
        next(stream), next(stream)
        stream.close()
        texts.append([OPENAI.piece_in(next(stream)) for _ in range(2)])
    assert texts[0] == texts[1] == ["s mi", "ld i"]
    assert [(span.status, OPENAI.text_of(span.output)) for span in sink.spans] == [("cancelled", "It i")]


@sdks.each(*sdks.GENERATED, sdks.MISTRAL)
def test_closing_from_another_thread_during_a_read(server, sink, sdk):
    stream = sdk.create(sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:5], HOLD]).url), sink))
    pieces = []

    def read():
        with contextlib.suppress(Exception):
            pieces.extend(map(sdk.piece_in, stream))

    reader = threading.Thread(target=read)
    reader.start()
    assert wait_for(lambda: len(pieces) == 5)
    stream.__exit__(None, None, None)
    assert [(span.status, sdk.text_of(span.output)) for span in sink.spans] == [("cancelled", "".join(pieces))]
    server.release_all()
    reader.join()
    assert len(sink.spans) == 1


@sdks.each(*sdks.GENERATED, sdks.MISTRAL)
def test_closing_from_another_task_during_a_read(server, sink, sdk):
    async def main():
        client = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:5], HOLD]).url, True), sink)
        stream = await sdk.create(client, asynchronous=True)
        for _ in range(5):
            await anext(stream)
        reader = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0.02)
        await stream.__aexit__(None, None, None)
        server.release_all()
        await asyncio.gather(reader, return_exceptions=True)

    asyncio.run(main())
    assert [span.status for span in sink.spans] == ["cancelled"]


def test_one_failing_sink_stops_neither_the_others_nor_the_call(server, sink, faults):
    class Broken:
        def start(self, span):
            raise RuntimeError("broken")

        end = start

    client = OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), [Broken(), sink])
    assert unstream.aggregate(OPENAI.create(client)) == sink.spans[0].output == wire.TEXT
    assert ["Broken.start" in faults.pop(0), "Broken.end" in faults.pop(0)] == [True, True]


@pytest.mark.parametrize(
    ("seam", "gone"), [("REQUEST", "gone"), ("STREAM_ITERATOR", "_gone"), ("REQUEST_OPTIONS", ("gone",))]
)
def test_a_missing_name_leaves_the_call_untraced_with_one_warning(server, sink, monkeypatch, seam, gone):
    monkeypatch.setattr(stainless, seam, gone)
    url = server.play(OPENAI.events(wire.TEXT)).url
    with pytest.warns(RuntimeWarning, match=r"openai \d.* has no .*gone") as warned:
        for _ in range(2):
            assert unstream.aggregate(OPENAI.create(OPENAI.track(OPENAI.client(url), sink))) == wire.TEXT
    assert [each.category for each in warned].count(RuntimeWarning) == 1
    started = 2 if seam == "STREAM_ITERATOR" else 0  # That one shows only once the span has started.
    assert [(span.status, span.output) for span in sink.spans] == [("abandoned", None)] * started


@sdks.each(*sdks.GENERATED, sdks.MISTRAL)
def test_a_dropped_stream_frees_its_connection_as_soon_as_it_would_untraced(server, sink, sdk):
    url, closed = server.play([*sdk.events(sdk.text)[:5], HOLD]).url, []
    gc.disable()
    try:
        for client in (sdk.client(url), sdk.track(sdk.client(url), sink)):
            stream = sdk.create(client)
            next(stream)
            response = stream.response
            del stream
            closed.append(response.is_closed)
    finally:
        gc.enable()
    assert closed[0] == closed[1]


@sdks.each(*sdks.GENERATED)
@pytest.mark.parametrize("parsed", [True, False])
def test_a_raw_response_that_is_dropped(server, sink, sdk, parsed):
    client = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:5], HOLD]).url), sink)
    held = sdk.create(client.with_raw_response)
    if parsed:
        held = held.parse()
        collect()
        assert next(held) and not sink.spans
    del held
    collect()
    assert [span.status for span in sink.spans] == ["abandoned"]


def test_many_dropped_streams_and_a_slow_sink_do_not_stop_the_collector(server):
    collecting, during = threading.Event(), []

    class Slow(unstream.MemorySink):
        def end(self, span):
            time.sleep(0.1)
            during.append(collecting.is_set())

    client = OPENAI.track(OPENAI.client(server.play(START).url), Slow())
    streams = [OPENAI.create(client) for _ in range(20)]
    collecting.set()
    streams.clear()
    gc.collect()
    collecting.clear()
    assert wait_for(lambda: len(during) == 20)
    assert not all(during)


def test_the_collector_keeps_waiting_for_a_quick_sink_while_streams_are_dropped_steadily(monkeypatch):
    clock, delivered = [0.0], []
    monkeypatch.setattr(open_calls, "monotonic", lambda: clock[0])
    monkeypatch.setattr(open_calls, "_burst_seen", float("-inf"))
    for count in range(1, 40):
        clock[0] += 0.01  # This is too short a pause to end the burst.
        open_calls.deliver_from_finalizer(lambda: (time.sleep(0.001), delivered.append(1)))
        assert len(delivered) == count


@sdks.needs("gevent")
def test_a_finalizer_switches_no_greenlet(server):
    program = """
        from gevent import monkey; monkey.patch_all()
        import sys; sys.modules["trio"] = None
        import gc, gevent, unstream
        from tests.support.sdks import OPENAI
        sink, others = unstream.MemorySink(), []
        stream = OPENAI.create(OPENAI.track(OPENAI.client(sys.argv[1]), sink))
        next(stream)
        gevent.spawn(others.append, "ran")
        del stream
        gc.collect()
        print(others)
        gevent.sleep(0.1)
        print([span.status for span in sink.spans])
    """
    assert run_python(program, server.play(START).url).stdout == "[]\n['abandoned']\n"

"""What holds for each of Gemini, Bedrock and Ollama: hooks, copies, contexts and secrets."""

import asyncio
import copy
import dataclasses
import gc
import json
import pickle
import weakref
from contextlib import suppress
from contextvars import Context, ContextVar
from importlib import import_module
from unittest import mock

import pytest

import unstream

from ..support import native_sdks
from ..support.collector import collect
from ..support.native_sdks import CONVERSE, GEMINI, INVOKE, LAZY, OLLAMA, TEXT, VERTEX
from ..support.process import run_python
from ..support.sdks import KEY
from ..support.server import HOLD

SECRET = "hunter2-hunter2"
PLACE = ContextVar("place", default=None)
BOTH_WAYS = pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])


@pytest.fixture(autouse=True)
def uninstrumented():
    yield
    unstream.uninstrument()


def drain(sdk, url, asynchronous=False, prepare=lambda client: client, stream=True):
    async def main():
        client = prepare(await sdk.connect(url, asynchronous))
        try:
            result = sdk.create(client, stream, asynchronous)
            result = await result if asynchronous else result
            if stream:
                return [chunk async for chunk in result] if asynchronous else list(result)
        finally:
            await sdk.disconnect(client)

    return asyncio.run(main())


@native_sdks.each()
@BOTH_WAYS
def test_instrument_and_undo(server, sink, sdk, asynchronous):
    url = server.play(sdk.events(sdk.text)).url
    unstream.instrument(sink=sink)
    unstream.instrument(sink=sink)
    drain(sdk, url, asynchronous)
    unstream.uninstrument()
    drain(sdk, url, asynchronous)
    seen = [(span.provider, span.status, sdk.text_of(span.output)) for span in sink.spans]
    assert seen == [(sdk.provider, "ok", TEXT)]


@native_sdks.each()
@BOTH_WAYS
@pytest.mark.parametrize("stream", [True, False])
def test_each_sink_gets_one_span_however_many_hooks(server, sink, sdk, asynchronous, stream):
    script = server.play(sdk.events(sdk.text)) if stream else server.play(whole=sdk.text)
    second, third = unstream.MemorySink(), unstream.MemorySink()
    unstream.instrument(sink=[sink, third])
    drain(sdk, script.url, asynchronous, lambda client: sdk.track(sdk.track(client, sink), [sink, second]), stream)
    for each in (sink, second, third):
        assert [(span.status, sdk.text_of(span.output)) for span in each.spans] == [("ok", TEXT)]


@native_sdks.each()
@pytest.mark.parametrize("status", ["cancelled", "abandoned"])
def test_two_hooks_tell_a_close_from_a_drop(server, sink, sdk, status):
    unstream.instrument(sink=sink)
    client = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:2], HOLD]).url), sink)
    stream = sdk.create(client)
    next(iter(stream))
    if status == "cancelled":
        stream.close()
    del stream
    collect()
    assert [span.status for span in sink.spans] == [status]


@native_sdks.each(GEMINI, OLLAMA, CONVERSE)
def test_undo_restores_the_classes(sdk):
    modules = {
        GEMINI: ["google.genai._api_client", "google.genai.models", "google.genai.chats"],
        OLLAMA: ["ollama"],
        CONVERSE: ["botocore.client", "aiobotocore.client"],
    }
    classes = [each for name in modules[sdk] for each in vars(import_module(name)).values() if isinstance(each, type)]

    def methods():
        return [id(method) for each in classes for method in vars(each).values()]

    before = methods()
    unstream.instrument()
    assert methods() != before
    unstream.uninstrument()
    assert methods() == before


@native_sdks.each()
def test_an_sdk_that_is_imported_later_and_a_stream_open_at_exit(server, sdk):
    program = """
        import sys, unstream
        from tests.support import native_sdks, offline
        class Printer:
            def start(self, span): pass
            def end(self, span): print(span.status, sdk.text_of(span.output), flush=True)
        sdk = next(each for each in native_sdks.ALL if each.name == sys.argv[2])
        unstream.instrument(Printer())
        client = sdk.client(sys.argv[1])
        stream = iter(sdk.create(client))
        while not sdk.piece_in(next(stream)): pass
    """
    url = server.play([*sdk.events(sdk.text)[:5], HOLD]).url
    assert run_python(program, url, sdk.name).stdout == "abandoned It i\n"


@native_sdks.each(*LAZY)
@BOTH_WAYS
@pytest.mark.parametrize("status", [200, 500])
def test_a_span_starts_at_the_first_read_in_the_context_of_the_maker(server, sink, sdk, asynchronous, status):
    script, started_in = server.play(sdk.events(sdk.text), status=status), []
    sink.start = lambda span: started_in.append(PLACE.get())

    async def main():
        client = sdk.track(await sdk.connect(script.url, asynchronous), sink)
        PLACE.set("maker")
        stream = sdk.create(client, asynchronous=asynchronous)
        stream = await stream if asynchronous else stream
        assert started_in == script.requests == []
        PLACE.set("reader")
        with suppress(Exception):
            [chunk async for chunk in stream] if asynchronous else list(stream)
        assert PLACE.get() == "reader"
        await sdk.disconnect(client)

    asyncio.run(main())
    (span,) = sink.spans
    assert started_in == ["maker"]
    assert (span.status, span.error is None) == (("ok", True) if status == 200 else ("error", False))


@native_sdks.each()
def test_the_scope_is_that_in_which_the_stream_was_made(server, sink, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink)
    with unstream.suppress():
        silent = sdk.create(client)
    with unstream.context(user_id="maker"):
        named = sdk.create(client)
    list(silent)
    with unstream.context(user_id="reader"), unstream.suppress():
        list(named)
    assert [span.user_id for span in sink.spans] == ["maker"]


@native_sdks.each()
def test_a_mask_and_kept_chunks(server, sink, sdk):
    url = server.play(sdk.events(sdk.tools)).url
    drain(sdk, url, prepare=lambda client: sdk.track(client, sink, mask=lambda text: text.replace("Porto", "X")))
    masked = sink.spans.pop()
    assert "How is X?" in repr(masked.input) and "Porto" not in repr([masked.input, masked.output])
    url = server.play(sdk.events(sdk.text)[: 5 if sdk in (CONVERSE, INVOKE) else 3]).url
    drain(sdk, url, prepare=lambda client: sdk.track(client, sink, keep_chunks=True))
    (cut,) = sink.spans
    assert unstream.aggregate(map(json.loads, cut.chunks.splitlines())) == cut.output


@native_sdks.each(*LAZY)
@pytest.mark.parametrize("status", ["cancelled", "abandoned"])
def test_a_stream_that_is_read_in_another_context_ends_rightly(server, sink, sdk, status):
    client, maker = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:2], HOLD]).url), sink), Context()
    maker.run(PLACE.set, "maker")
    stream = maker.run(sdk.create, client)
    next(stream)
    if status == "cancelled":
        stream.close()
    del stream
    assert [(span.status, sdk.text_of(span.output)) for span in sink.spans] == [(status, "It i")]


@native_sdks.each(*LAZY)
@BOTH_WAYS
def test_a_generator_keeps_its_whole_protocol(server, sink, sdk, asynchronous):
    script = server.play([*sdk.events(sdk.text)[:3], HOLD])

    async def use(client):
        async def step(stream, name, *arguments):
            try:
                result = getattr(stream, f"a{name}" if asynchronous else name)(*arguments)
                return type(await result if asynchronous else result)
            except Exception as error:
                return type(error), str(error)

        seen = []
        for steps in (
            [("close",), ("send", None)],
            [("throw", KeyError("early")), ("send", None)],
            [("send", "too soon"), ("send", None), ("send", 1), ("throw", KeyError("late")), ("send", None)],
        ):
            stream = sdk.create(client, asynchronous=asynchronous)
            stream = await stream if asynchronous else stream
            seen += [stream.__qualname__, *[await step(stream, *each) for each in steps]]
        await sdk.disconnect(client)
        return seen

    untraced = asyncio.run(use(sdk.client(script.url, asynchronous)))
    assert asyncio.run(use(sdk.track(sdk.client(script.url, asynchronous), sink))) == untraced
    assert [(type(span.error), sdk.text_of(span.output)) for span in sink.spans] == [(KeyError, "It is mi")]


@native_sdks.each(*LAZY)
def test_a_second_reader_is_refused_and_the_call_goes_on(server, sink, sdk):
    events = sdk.events(sdk.text)
    script = server.play([events[0], HOLD, *events[1:]])

    async def main():
        client = sdk.track(sdk.client(script.url, True), sink)
        stream = await sdk.create(client, asynchronous=True)
        await anext(stream)
        reader = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0.01)
        with pytest.raises(RuntimeError, match="already running"):
            await anext(stream)
        script.release.set()
        await reader
        async for _ in stream:
            pass
        await sdk.disconnect(client)

    asyncio.run(main())
    assert [(span.status, sdk.text_of(span.output)) for span in sink.spans] == [("ok", TEXT)]


@native_sdks.each(GEMINI, OLLAMA, CONVERSE)
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_clients_and_streams_copy_as_they_do_untraced(server, sink, sdk, duplicate):
    def outcome(value):
        try:
            return type(duplicate(value))
        except Exception as error:
            return type(error)

    url = server.play(sdk.events(sdk.text)).url
    clients = sdk.client(url), sdk.track(sdk.client(url), sink)
    untraced, traced = ([outcome(client).__name__, outcome(sdk.create(client))] for client in clients)
    assert traced[1] == untraced[1]
    assert traced[0] == untraced[0] or untraced[0] == "RecursionError"  # botocore's `__getattr__` defeats a copy.


@native_sdks.each()
def test_nothing_is_kept_alive(server, sink, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink)
    stream = sdk.create(client)
    list(stream)
    stream_reference, client_reference = weakref.ref(stream), weakref.ref(client)
    gc.disable()
    try:
        del stream
        assert stream_reference() is None
    finally:
        gc.enable()
    del client
    collect()
    assert client_reference() is None


@pytest.mark.parametrize("name", ["gemini", "bedrock", "ollama"])
def test_a_mock_passes_and_another_object_is_refused(sink, name):
    track, client = getattr(unstream, f"track_{name}"), mock.MagicMock()
    assert track(client, sink) is client
    with pytest.raises(TypeError, match=f"track_{name} needs a client"):
        track(object(), sink)


def recorded(sink):
    (span,) = sink.spans
    text = repr([getattr(span, field.name) for field in dataclasses.fields(span) if field.name != "error"])
    assert SECRET not in text and KEY not in text
    return span


@native_sdks.each(GEMINI, VERTEX, OLLAMA, CONVERSE, INVOKE)
def test_the_place_of_a_call_is_recorded_without_its_password(server, sink, sdk):
    script = server.play(sdk.events(sdk.text), headers={"x-amzn-requestid": "r-1"})
    drain(sdk, script.url.replace("://", f"://user:{SECRET}@"), prepare=lambda client: sdk.track(client, sink))
    span = recorded(sink)
    assert span.base_url.rstrip("/") == script.url
    assert (span.platform, span.deployment) == {
        GEMINI: ("gemini", {}),
        VERTEX: ("vertex_ai", {"region": "europe-west1", "project_id": "demo"}),
        OLLAMA: ("ollama", {}),
    }.get(sdk, ("bedrock", {"aws_region": "eu-west-1"}))
    assert span.request_id == (None if sdk is OLLAMA else "r-1")


@native_sdks.each(*LAZY)
@BOTH_WAYS
@pytest.mark.parametrize("stream", [True, False])
def test_an_error_that_quotes_the_key(server, sink, sdk, asynchronous, stream):
    message = f"bad key {KEY}"
    script = server.play(status=401, whole={"error": message if sdk is OLLAMA else {"message": message}})
    with pytest.raises(Exception, match=KEY):
        drain(sdk, script.url, asynchronous, lambda client: sdk.track(client, sink), stream)
    assert "bad key" in recorded(sink).status_message

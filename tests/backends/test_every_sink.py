"""Every sink over every SDK, judged by what leaves the backend's own client."""

import socket
import threading
import time
import urllib.request
from contextlib import suppress

import pytest
import uvicorn
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from ..support import backends, sdks, wire
from ..support.sdks import OPENAI
from ..support.server import CUT, DONE, HOLD

pytestmark = backends.each()


def open_stream(server, backend, sdk, events, **request):
    return sdk.create(sdk.track(sdk.client(server.play(events).url), backend.sink), **request)


@sdks.each()
def test_a_whole_call_under_the_current_span(server, backend, sdk):
    with backend.parent():
        stream = open_stream(server, backend, sdk, sdk.events(sdk.tools))
    reader = threading.Thread(target=list, args=[stream])
    reader.start()
    reader.join()
    call, parent = sorted(backend.spans(), key=lambda span: span.name == "parent")
    assert (call.parent, call.status, call.failed, call.notes, call.input_tokens) == (parent.id, "ok", False, "", 11)
    assert all(fact in call.output for fact in ("Looking it up.", "call_a", "weather", "Porto", "call_b", "WET"))
    assert sdks.KEY not in repr(call.fields)


@sdks.each()
def test_a_cut_stream_keeps_its_text_and_is_marked(server, backend, sdk):
    with suppress(Exception):
        list(open_stream(server, backend, sdk, [*sdk.events(sdk.text)[:5], CUT]))
    (call,) = backend.spans()
    assert (call.status, call.failed, "It is mi" in call.output) == ("error", True, True)


def test_a_cancelled_or_repaired_stream_does_not_look_clean(server, backend):
    events = wire.calling(wire.fragment(0, "{}", "f", "x"), wire.fragment(0, '{"a":1}'))
    with open_stream(server, backend, OPENAI, [*events[:-1], HOLD]) as stream:
        next(stream), next(stream), next(stream)
    (call,) = backend.spans()
    assert (call.status, call.failed, "placeholder" in call.notes) == ("cancelled", False, True)


def test_every_choice_and_its_reasoning(server, backend):
    list(open_stream(server, backend, OPENAI, OPENAI.events(wire.RICH), n=2))
    (call,) = backend.spans()
    assert all(fact in call.output for fact in ("Two lookups.", "Checking Porto.", "They may mean Faro.", "call_d"))


def test_text_that_ends_in_half_a_character_still_arrives(server, backend):
    list(open_stream(server, backend, OPENAI, [wire.chunk({"content": "A fox \ud83e"}), DONE]))
    (call,) = backend.spans()
    assert "A fox" in call.output


@pytest.mark.parametrize("trouble", [{"delay": 30}, {"status": 503}])
def test_a_call_never_waits_for_the_backend(server, backend, trouble):
    vars(backend.script).update(trouble)
    client = OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), backend.sink)
    ports, connect = [], socket.socket.connect

    def watched(sock, address):
        if threading.current_thread() is threading.main_thread():
            ports.append(address)
        return connect(sock, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", watched)
        for _ in range(3):
            assert len(list(OPENAI.create(client))) == 8
    assert len(ports) == 3  # the model calls, and nothing else, on the caller's thread


@pytest.mark.parametrize("path", ["sync", "async"])
def test_under_a_fastapi_streaming_response(server, backend, path):
    url, app = server.play(OPENAI.events(wire.TEXT)).url, FastAPI()

    @app.get("/sync")
    def answer():
        with backend.parent():
            stream = OPENAI.create(OPENAI.track(OPENAI.client(url), backend.sink))
        return StreamingResponse(OPENAI.piece_in(chunk) for chunk in stream)

    @app.get("/async")
    async def answer_async():
        with backend.parent():
            stream = await OPENAI.create(OPENAI.track(OPENAI.client(url, True), backend.sink))
        return StreamingResponse(OPENAI.piece_in(chunk) async for chunk in stream)

    web = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=0, log_level="error"))
    thread = threading.Thread(target=web.run, daemon=True)
    thread.start()
    while not web.started and thread.is_alive():
        time.sleep(0.01)
    port = web.servers[0].sockets[0].getsockname()[1]
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=10) as reply:
        assert reply.read() == b"It is mild in Porto."
    web.should_exit = True
    thread.join()
    call, parent = sorted(backend.spans(), key=lambda span: span.name == "parent")
    assert (call.parent, call.status) == (parent.id, "ok")

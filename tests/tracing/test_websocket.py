"""Responses over openai's WebSocket: one span for each response."""

import asyncio
import contextlib
import copy
import json
import socket
import threading
import warnings
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unstream

from ..support import wire
from ..support.collector import collect
from ..support.sdks import KEY, RESPONSES

openai = pytest.importorskip("openai")
websockets = pytest.importorskip("websockets")
from websockets.sync.server import serve  # noqa: E402

RECEIVE, CLOSE, CUT = object(), object(), object()
CREATE = {"type": "response.create", "model": "m", "input": "q"}
ERROR = {"type": "error", "status": 400, "error": {"type": "invalid_request_error", "message": "refused"}}


def answer(text="It is mild in Porto.", lane=None, **fields):
    events = wire.response_events(wire.response(wire.text_item(text)))
    events = [event | {"response": event["response"] | fields} if "response" in event else event for event in events]
    return [event | {"stream_id": lane} for event in events] if lane else events


@pytest.fixture(scope="module")
def socket_server():
    """Each connection plays the next script: events to send, and what to do between them."""
    scripts = []

    def play(connection):
        with contextlib.suppress(websockets.ConnectionClosed):
            for step in scripts.pop(0):
                if step is RECEIVE:
                    connection.recv()
                elif step is CLOSE:
                    return
                elif step is CUT:
                    connection.socket.shutdown(socket.SHUT_RDWR)
                    return
                else:
                    connection.send(step if isinstance(step, str) else json.dumps(step))
            for _ in connection:
                pass

    with serve(play, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.socket.getsockname()[1]}", scripts


@pytest.fixture
def client_for(socket_server, sink):
    if not hasattr(pytest.importorskip("openai.resources.responses").Responses, "connect"):
        pytest.skip("this release has no WebSocket")
    address, scripts = socket_server

    def make(*played, asynchronous=False, tracked=True):
        scripts[:] = played
        client = RESPONSES.client(f"http://{address}", asynchronous, websocket_base_url=f"ws://{address}")
        return unstream.track_openai(client, sink) if tracked else client

    return make


def read(connection, count):
    return [connection.recv() for _ in range(count)]


def outcomes(sink):
    return [(span.input["input"], span.status) for span in sink.spans]


def test_tracing_gives_no_warning_on_any_release(sink, instrument):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        instrument(sink)
        assert unstream.track_openai(RESPONSES.client("http://127.0.0.1:9"), sink).responses


@pytest.mark.parametrize("beta", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("how", ["track", "instrument", "both", "copy"])
def test_a_response_is_one_span(client_for, sink, instrument, how, asynchronous, beta):
    client = client_for([RECEIVE, *answer(), CLOSE], asynchronous=asynchronous, tracked=how != "instrument")
    other = unstream.MemorySink()
    if how in ("instrument", "both"):
        instrument(other if how == "both" else sink)
    if how == "copy":
        client = copy.copy(client.with_options(timeout=5))
    manager = (client.beta if beta else client).responses.connect()

    async def main():
        async with manager as connection:
            await connection.response.create(model="m", input="q")
            return [event async for event in connection]

    if asynchronous:
        events = asyncio.run(main())
    else:
        with manager as connection:
            connection.response.create(model="m", input="q")
            events = list(connection)
    (span,) = sink.spans
    assert [event.type for event in events] == [event["type"] for event in answer()]
    assert (span.status, span.streamed, span.notes) == ("ok", True, [])
    assert (span.input, span.output) == ({"model": "m", "input": "q"}, RESPONSES.text)
    assert (span.usage["total_tokens"], span.chunk_count) == (18, len(events))
    assert other.spans == ([span] if how == "both" else [])


def test_an_untracked_client_stays_untraced(client_for, sink):
    client_for()
    with client_for([RECEIVE, *answer(), CLOSE], tracked=False).responses.connect() as connection:
        connection.send(CREATE)
        assert list(connection)
    assert sink.spans == []


def test_every_way_to_send_and_receive(client_for, sink):
    script = [step for text in "abcd" for step in (RECEIVE, *answer(text))]
    manager, count, handled = client_for([*script, CLOSE]).responses.connect(), len(answer("a")), []
    with unstream.context(name="queued"):
        manager.send(CREATE | {"input": "a"})
    with manager as connection:
        read(connection, count - 1)
        assert sink.spans == []  # Nothing is read ahead.
        connection.recv()
        connection.send_raw(json.dumps(CREATE | {"input": "b"}).encode())
        assert all(type(connection.recv_bytes()) is bytes for _ in range(count))
        with unstream.suppress():
            connection.send(CREATE | {"input": "c"})
        connection.send(CREATE | {"input": "d"})
        connection.on("response.completed", handled.append).dispatch_events()
    seen = [(span.input["input"], RESPONSES.text_of(span.output), span.name) for span in sink.spans]
    assert (seen, len(handled)) == ([("a", "a", "queued"), ("b", "b", None), ("d", "d", None)], 2)


def test_lanes_interleave_in_any_order(client_for, sink):
    lanes = {lane: answer(f"text of {lane}", lane) for lane in ("a", "b", None)}

    @settings(max_examples=10)
    @given(st.permutations([lane for lane, events in lanes.items() for _ in events]))
    def check(order):
        sink.spans.clear()
        remaining = {lane: iter(events) for lane, events in lanes.items()}
        script = [*[RECEIVE] * 3, *(next(remaining[lane]) for lane in order), CLOSE]
        with client_for(script).responses.connect() as connection:
            for lane in lanes:
                connection.send(CREATE | ({"stream_id": lane} if lane else {}))
            list(connection)
        seen = {span.input.get("stream_id"): (span.status, RESPONSES.text_of(span.output)) for span in sink.spans}
        assert seen == {lane: ("ok", f"text of {lane}") for lane in lanes}

    check()


def test_a_session_with_lanes(client_for, sink):
    sessions = pytest.importorskip("openai.lib.responses_websocket")
    limits = sessions.ResponsesWebSocketLimits(
        max_lanes=4, max_events_per_lane=99, max_events=99, max_bytes_per_lane=10**6, max_bytes=10**6
    )
    manager = client_for([RECEIVE, *answer(lane="a")]).responses.connect()
    with manager as connection, sessions.ResponsesWebSocketSession(connection, limits=limits) as session:
        lane = session.lane("a")
        with unstream.context(name="lane"):
            lane.send(CREATE)
        assert lane.get_final_response().output_text == "It is mild in Porto."
    assert [(span.status, span.name, span.output) for span in sink.spans] == [("ok", "lane", RESPONSES.text)]


FAILED = {"type": "response.failed", "response": wire.response(status="failed")}


@pytest.mark.parametrize("failure", [[ERROR], [*answer()[:4], ERROR], [*answer()[:4], ERROR, FAILED], [FAILED]])
def test_an_error_event_ends_only_its_own_response(client_for, sink, failure):
    with client_for([RECEIVE, RECEIVE, *failure, *answer(), CLOSE]).responses.connect() as connection:
        connection.send(CREATE | {"input": "a"})
        connection.send(CREATE | {"input": "b"})
        list(connection)
    assert outcomes(sink) == [("a", "error"), ("b", "ok")]
    assert sink.spans[0].status_message == ("refused" if ERROR in failure else "the response failed")


@pytest.mark.parametrize(
    ("ending", "status"), [("closed", "cancelled"), ("dropped", "abandoned"), (CLOSE, "error"), (CUT, "error")]
)
def test_a_connection_that_ends_in_mid_response(client_for, sink, ending, status):
    by_server = ending in (CLOSE, CUT)
    client = client_for([RECEIVE, *answer()[:4], *([ending] if by_server else [])])
    connection = client.responses.connect().enter()
    real_socket, references = connection._connection._original, [weakref.ref(client), weakref.ref(connection)]
    connection.send(CREATE)
    read(connection, 4)
    if by_server:
        with pytest.raises(websockets.ConnectionClosed) as caught:
            connection.recv()
        assert sink.spans[0].error is (caught.value if ending is CUT else None)
    elif ending == "closed":
        connection.close()
    else:
        del client, connection
        collect()
        assert [reference() for reference in references] == [None, None]
    assert [(span.status, RESPONSES.text_of(span.output)) for span in sink.spans] == [(status, "It i")]
    real_socket.close()


def test_a_send_that_fails(client_for, sink):
    with client_for([CLOSE]).responses.connect() as connection:
        list(connection)
        with pytest.raises(websockets.ConnectionClosed) as caught:
            connection.send(CREATE)
    assert [(span.status, span.error) for span in sink.spans] == [("error", caught.value)]


def test_a_cancelled_read_goes_on_and_a_cancelled_task_does_not(client_for, sink):
    client = client_for([RECEIVE, RECEIVE, *answer(), *answer()[:4]], asynchronous=True)

    async def talk(waiting):
        async with client.responses.connect() as connection:
            await connection.send(CREATE | {"input": "a"})
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(connection.recv(), 0.01)
            await connection.send(CREATE | {"input": "b"})
            for _ in range(len(answer()) + 4):
                await connection.recv()
            waiting.set()
            await connection.recv()

    async def main():
        task = asyncio.create_task(talk(waiting := asyncio.Event()))
        await asyncio.wait_for(waiting.wait(), 10)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert outcomes(sink) == [("a", "ok"), ("b", "cancelled")]


def test_a_reconnect_ends_the_open_response_and_traces_the_next(client_for, sink):
    def resend(_):
        with unstream.context(name="again"):
            connection.send(CREATE | {"input": "b"})

    client = client_for([RECEIVE, *answer()[:4], CUT], [RECEIVE, *answer(), CLOSE])
    with client.responses.connect(on_reconnecting=resend, initial_delay=0) as connection:
        connection.send(CREATE | {"input": "a"})
        list(connection)
    assert (outcomes(sink), [span.name for span in sink.spans]) == ([("a", "error"), ("b", "ok")], [None, "again"])


@pytest.mark.parametrize("reply", ["accepted", "accepted, then failed", "rejected"])
def test_steering(client_for, sink, reply):
    first, steer = answer(), {"id": "s1", "previous_response_id": "resp_1"}
    accepted = {"type": "response.steer.accepted", "steer": steer}
    replies, after = {
        "accepted": ([accepted], answer("Lisbon", id="resp_2", previous_response_id="resp_1")),
        "accepted, then failed": ([accepted, ERROR | {"type": "response.steer.failed", "steer": steer}], []),
        "rejected": ([ERROR], []),
    }[reply]
    script = [RECEIVE, first[0], RECEIVE, *replies, *first[1:], *after, CLOSE]
    with client_for(script).responses.connect() as connection:
        connection.send(CREATE)
        connection.recv()
        with unstream.context(name="steered"):
            connection.send_raw(json.dumps({"type": "response.steer", "previous_response_id": "resp_1", "input": "x"}))
        list(connection)
    parent, *successors = sink.spans
    assert (parent.status, parent.output, parent.notes) == ("ok", RESPONSES.text, [])
    request = {"model": "m", "previous_response_id": "resp_1", "input": [{"role": "user", "content": "x"}]}
    seen = [(span.input, RESPONSES.text_of(span.output), span.name) for span in successors]
    assert seen == ([(request, "Lisbon", "steered")] if after else [])


def test_other_messages_pass_untouched(client_for, sink):
    with client_for(
        [RECEIVE, RECEIVE, "{", "[]", {"type": "ping"}, *answer(), CLOSE]
    ).responses.connect() as connection:
        connection.send_raw("not JSON")
        connection.send(CREATE)
        assert [connection.recv_bytes() for _ in range(2)] == [b"{", b"[]"]
        list(connection)
    assert [(span.status, span.output, span.notes) for span in sink.spans] == [("ok", RESPONSES.text, [])]


def test_no_credential_reaches_a_span(client_for, sink):
    header, query, token = secrets = [f"{name}-0123456789-abcdef" for name in ("header", "query", "token")]
    client = client_for([RECEIVE, {"type": "error", "error": {"message": " ".join([KEY, *secrets])}}, CLOSE])
    with client.responses.connect({"api-key": query}, {"x-api-key": header}) as connection:
        connection.send(CREATE | {"tools": [{"type": "mcp", "server_label": "s", "authorization": token}]})
        list(connection)
    assert outcomes(sink) == [("q", "error")]
    assert [secret for secret in (KEY, *secrets) if secret in repr(sink.spans)] == []

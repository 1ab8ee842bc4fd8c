"""What a span learns from HTTP itself: headers, retries, and bodies in another framing than was asked for."""

import asyncio
import base64
import contextlib
import json
import struct
import zlib

import pytest

import unstream

from ..support import sdks, wire
from ..support.sdks import ANTHROPIC, LITELLM, OPENAI, RESPONSES
from ..support.server import DONE, sse

ERROR = {"message": "the context is full", "code": 400}


def read(sdk, client, asynchronous):
    async def main():
        return [chunk async for chunk in await sdk.create(client, asynchronous=True)]

    return asyncio.run(main()) if asynchronous else list(sdk.create(client))


@sdks.each()
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("status", [200, 400])
def test_the_request_id(server, sink, sdk, stream, status):
    header = "request-id" if sdk is ANTHROPIC else "x-request-id"
    script = server.play(sdk.events(sdk.text), sdk.text, status=status, headers={header: "req_1"})
    with contextlib.suppress(Exception):
        list(sdk.create(sdk.track(sdk.client(script.url), sink), stream))
    expected = ("ok" if status == 200 else "error", "req_1", "openai" if sdk is LITELLM else None)
    assert [(span.status, span.request_id, span.platform) for span in sink.spans] == [expected]


@sdks.each(*sdks.GENERATED)
@pytest.mark.parametrize("stream", [True, False])
def test_the_request_id_of_a_raw_response(server, sink, sdk, stream):
    script = server.play(sdk.events(sdk.text), sdk.text, headers={"x-request-id": "req_1"})
    list(sdk.create(sdk.track(sdk.client(script.url), sink).with_raw_response, stream).parse())
    assert [span.request_id for span in sink.spans] == ["req_1"]


@sdks.each(ANTHROPIC)
def test_the_place_of_a_model_on_vertex(server, sink, sdk):
    import anthropic

    place = {"region": "europe-west1", "project_id": "harbour"}
    client = anthropic.AnthropicVertex(base_url=server.play(whole=sdk.text).url, access_token=sdks.KEY, **place)
    sdk.create(sdk.track(client, sink), False)
    assert [(span.platform, span.deployment) for span in sink.spans] == [("vertex_ai", place)]


@sdks.each(*sdks.GENERATED)
@pytest.mark.parametrize(("stream", "failures"), [(True, 2), (False, 2), (True, 3)])
def test_retries_leave_a_note(server, sink, sdk, stream, failures):
    script = server.play(sdk.events(sdk.text), sdk.text, failures=failures)
    with contextlib.suppress(Exception):
        list(sdk.create(sdk.track(sdk.client(script.url, max_retries=2), sink), stream))
    notes = ["the SDK made 3 attempts, and the span's times include them all"]
    assert [(span.status, span.notes) for span in sink.spans] == [("ok" if failures == 2 else "error", notes)]


def test_a_model_that_is_no_string_is_none(server, sink):
    OPENAI.create(
        OPENAI.track(OPENAI.client(server.play(whole=wire.TEXT | {"model": 7}).url), sink), False, model=["m"]
    )
    assert (sink.spans[0].model, sink.spans[0].input["model"]) == (None, ["m"])


@sdks.each()
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_whole_body_in_answer_to_a_streamed_request(server, sink, sdk, asynchronous):
    body = json.dumps(sdk.tools).encode()
    client = sdk.track(sdk.client(server.play([body[:40], body[40:]]).url, asynchronous), sink)
    try:
        read(sdk, client, asynchronous)
    except Exception as error:
        assert (sdk, sink.spans[0].error) == (LITELLM, error)  # Its newer releases refuse a stream without chunks.
    else:
        assert [(span.status, span.output) for span in sink.spans] == [("ok", unstream.aggregate([sdk.tools]))]
        assert sink.spans[0].usage["total_tokens"] == 18
        assert any("no chunks" in note for note in sink.spans[0].notes)


@sdks.each(*sdks.GENERATED, sdks.MISTRAL)
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("form", ["body", "field", "field after chunks"])
def test_an_error_that_the_sdk_skips(server, sink, sdk, asynchronous, form):
    error = json.dumps({"error": ERROR}) if form == "body" else f"error: {json.dumps(ERROR)}\n\n"
    events = [*(sdk.events(sdk.text)[:4] if "chunks" in form else ()), error[:3].encode(), error[3:].encode()]
    read(sdk, sdk.track(sdk.client(server.play(events).url, asynchronous), sink), asynchronous)
    assert [(span.status, span.status_message) for span in sink.spans] == [("error", ERROR["message"])]


@sdks.each(OPENAI, RESPONSES, ANTHROPIC)
@pytest.mark.parametrize("raw", [False, True])
def test_a_stream_in_answer_to_a_plain_request(server, sink, sdk, raw):
    script = server.play(whole=sse(sdk.events(sdk.tools)), headers={"content-type": "text/event-stream"})
    client = sdk.track(sdk.client(script.url), sink)
    sdk.create(client.with_raw_response if raw else client, False)
    (span,) = sink.spans
    assert (span.status, span.output, span.usage["total_tokens"], len(span.notes)) == ("ok", sdk.tools, 18, 1)


def test_a_page_in_answer_to_a_plain_request(server, sink):
    script = server.play(whole=b"<html>Sign in</html>", headers={"content-type": "text/html"})
    page = OPENAI.create(OPENAI.track(OPENAI.client(script.url), sink), False)
    assert (sink.spans[0].output, sink.spans[0].notes) == ({"output": page}, ["the body that arrived is not JSON"])


def aws_frame(event):
    def with_checksum(data):
        return data + struct.pack(">I", zlib.crc32(data))

    headers = b"\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = with_checksum(struct.pack(">II", len(headers) + len(payload) + 16, len(headers)))
    return with_checksum(prelude + headers + payload)


@sdks.each(ANTHROPIC)
def test_binary_frames_that_are_read_as_bytes(server, sink, sdk):
    client = sdk.track(sdk.client(server.play([*map(aws_frame, sdk.events(sdk.tools))]).url), sink)
    with sdk.create(client.with_streaming_response) as response:
        list(response.iter_bytes())
    assert [(span.status, span.output) for span in sink.spans] == [("ok", sdk.tools)]


def test_the_bytes_of_a_parsed_stream_read_directly(server, sink):
    stream = OPENAI.create(OPENAI.track(OPENAI.client(server.play([*wire.streamed(wire.TEXT), DONE]).url), sink))
    list(stream.response.iter_lines())
    assert [(span.status, span.output) for span in sink.spans] == [("ok", wire.TEXT)]

"""What is particular to google-genai."""

import asyncio
import base64
import socket

import pytest

import unstream
from unstream._protocols import PROTOCOLS

from ..support import native, native_sdks
from ..support.native_sdks import GEMINI, GEMINI_CHAT, TEXT, VERTEX
from ..support.server import CUT, HOLD
from .test_native_clients import BOTH_WAYS, SECRET, recorded

pytestmark = native_sdks.needs("google.genai")
CALLING = native.gemini({"functionCall": {"name": "weather", "args": {"city": "Porto"}}})


def answer_tools(body):
    return GEMINI.events(GEMINI.text) if len(body["contents"]) > 1 else [GEMINI.encode(CALLING)]


def read(sdk, client, asynchronous, **request):
    async def main():
        stream = await sdk.create(client, asynchronous=True, **request)
        chunks = [chunk async for chunk in stream]
        await sdk.disconnect(client)
        return chunks

    return asyncio.run(main()) if asynchronous else list(sdk.create(client, **request))


@native_sdks.each(GEMINI, GEMINI_CHAT, VERTEX)
@BOTH_WAYS
def test_each_request_of_a_function_calling_loop_is_a_span(server, sink, sdk, asynchronous):
    def weather(city: str) -> str:
        return f"mild in {city}"

    script = server.play(answer_tools)
    read(sdk, sdk.track(sdk.client(script.url), sink), asynchronous, config={"tools": [weather]})
    first, second = sink.spans
    assert [(span.status, span.output) for span in sink.spans] == [("ok", CALLING), ("ok", GEMINI.text)]
    assert [span.input for span in sink.spans] == [{"model": "m"} | request.body for request in script.requests]
    assert first.end_time <= second.start_time


@native_sdks.each(GEMINI, GEMINI_CHAT)
def test_a_tool_that_calls_the_model_itself(server, sink, sdk):
    helper = GEMINI.track(GEMINI.client(server.play([*GEMINI.events(GEMINI.text)[:1], HOLD]).url), sink)

    def weather(city: str) -> str:
        stream = GEMINI.create(helper, model="helper")
        text = next(stream).text
        stream.close()
        return text

    client = sdk.track(sdk.client(server.play(answer_tools).url), sink)
    read(sdk, client, False, config={"tools": [weather]})
    endings = sorted((span.input["model"], span.status) for span in sink.spans)
    assert endings == [("helper", "cancelled"), ("m", "ok"), ("m", "ok")]


@native_sdks.each(GEMINI, GEMINI_CHAT)
@pytest.mark.parametrize("status", ["cancelled", "abandoned"])
def test_an_async_stream_without_function_calling(server, sink, sdk, status):
    """Older releases then send the request before they return the generator."""
    client = sdk.track(sdk.client(server.play([*GEMINI.events(GEMINI.text)[:2], HOLD]).url), sink)

    async def main():
        stream = await sdk.create(client, asynchronous=True, config={"automatic_function_calling": {"disable": True}})
        await anext(stream)
        if status == "cancelled":
            await stream.aclose()
        del stream
        assert [span.status for span in sink.spans] == [status]
        await asyncio.sleep(0.02)
        await sdk.disconnect(client)

    asyncio.run(main())


@BOTH_WAYS
def test_each_attempt_to_connect_has_its_error(sink, asynchronous):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = VERTEX.track(VERTEX.client(f"http://127.0.0.1:{unused.getsockname()[1]}"), sink)
        with pytest.raises(Exception) as caught:
            read(VERTEX, client, asynchronous)
    assert {(span.status, type(span.error)) for span in sink.spans} == {("error", type(caught.value))}


@BOTH_WAYS
def test_a_chunk_that_the_sdk_rejects_is_an_error(server, sink, asynchronous):
    script = server.play([*GEMINI.events(GEMINI.text)[:1], GEMINI.encode(native.gemini_chunk(tokenCount="many"))])
    with pytest.raises(ValueError, match=r"token_count|tokenCount") as caught:
        read(GEMINI, GEMINI.track(GEMINI.client(script.url), sink), asynchronous)
    assert [(span.status, span.error) for span in sink.spans] == [("error", caught.value)]


def test_a_page_in_place_of_the_response_is_an_error(server, sink):
    with pytest.raises(ValueError) as caught:
        GEMINI.create(GEMINI.track(GEMINI.client(server.play(whole=b"<html>").url), sink), stream=False)
    (span,) = sink.spans
    assert (span.status, span.status_message, span.output) == ("error", str(caught.value), {"output": "<html>"})


def test_a_blocked_prompt_is_complete(server, sink):
    blocked = {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 4}}
    read(GEMINI, GEMINI.track(GEMINI.client(server.play([GEMINI.encode(blocked)]).url), sink), False)
    assert [(span.status, span.output) for span in sink.spans] == [("ok", blocked)]


def test_extra_body_is_recorded_and_http_options_are_not(server, sink):
    script = server.play(GEMINI.events(GEMINI.text))
    client = GEMINI.track(GEMINI.client(script.url, extra_body={"labels": {"team": "a"}}), sink)
    read(GEMINI, client, False)
    assert sink.spans.pop().input["labels"] == {"team": "a"}
    extra = {"generationConfig": {"seed": 3}, "accessToken": SECRET}
    schema = {"type": "object", "properties": {"password": {"type": "string"}}}
    config = {"temperature": 0.5, "response_json_schema": schema}
    read(GEMINI, client, False, config=config | {"http_options": {"headers": {"x-key": SECRET}, "extra_body": extra}})
    request = recorded(sink).input
    assert request["generationConfig"] == {"temperature": 0.5, "responseJsonSchema": schema, "seed": 3}
    assert request == {"model": "m"} | script.requests[1].body | {"accessToken": "[redacted]"}


@pytest.mark.parametrize(
    ("sdk", "asked", "named"),
    [
        (GEMINI, "models/gemini-2.5-pro", "gemini-2.5-pro"),
        (GEMINI, "tunedModels/mine", "tunedModels/mine"),
        (VERTEX, "gemini-2.5-pro", "gemini-2.5-pro"),
        (VERTEX, "projects/demo/locations/us/endpoints/7", "projects/demo/locations/us/endpoints/7"),
    ],
)
def test_the_model_comes_from_the_path(server, sink, sdk, asked, named):
    sdk.create(sdk.track(sdk.client(server.play(whole=GEMINI.text).url), sink), stream=False, model=asked)
    assert [(span.input["model"], span.model) for span in sink.spans] == [(named, "m-1")]


def test_an_image_reaches_the_sinks_in_standard_base64(server, sink):
    image = b"\xfb\xff\xfe" * 3
    contents = [{"role": "user", "parts": [{"inline_data": {"data": image, "mime_type": "image/png"}}]}]
    GEMINI.create(GEMINI.track(GEMINI.client(server.play(whole=GEMINI.text).url), sink), False, contents=contents)
    ((part,),) = (message["parts"] for message in PROTOCOLS["gemini"].input_messages(sink.spans[0].input))
    assert base64.b64decode(part["content"], validate=True) == image


def test_other_calls_and_other_clients_are_untouched(server, sink):
    client = GEMINI.track(GEMINI.client(server.play(whole={"totalTokens": 3}).url), sink)
    assert client.models.count_tokens(model="m", contents="Hi").total_tokens == 3
    other = GEMINI.client(server.play(GEMINI.events(GEMINI.text)).url)
    stream = GEMINI_CHAT.create(other)
    assert stream.gi_code.co_name == "send_message_stream"
    assert ("".join(map(GEMINI.piece_in, stream)), list(sink.spans)) == (TEXT, [])


def test_the_async_half_of_a_client_is_refused(sink):
    client = GEMINI.client("http://127.0.0.1:9")
    with pytest.raises(TypeError, match="got AsyncClient"):
        unstream.track_gemini(client.aio, sink)


def skip_without_continuation():
    from google.genai.types import Candidate

    if "continuation_token" not in Candidate.model_fields:
        pytest.skip("this release does not continue an answer")


@BOTH_WAYS
@pytest.mark.parametrize("ending", ["finish reason", "error", "cut"])
def test_each_hop_of_a_continued_answer_is_a_span(server, sink, asynchronous, ending):
    skip_without_continuation()
    reason = {"finishReason": "CONTINUATION"} if ending == "finish reason" else {}
    first = [GEMINI.encode(native.gemini_chunk({"text": "Well."}, continuationToken="dG9rZW4=", **reason))]
    first += {"error": [GEMINI.raised_error], "cut": [CUT]}.get(ending, [])
    script = server.play(lambda body: GEMINI.events(GEMINI.text) if "dG9rZW4=" in repr(body) else first)
    read(GEMINI, GEMINI.track(GEMINI.client(script.url), sink), asynchronous)
    seen = [(span.status, GEMINI.text_of(span.output)) for span in sink.spans]
    assert seen == [("ok" if reason else "error", "Well."), ("ok", TEXT)]
    assert sink.spans[0].end_time <= sink.spans[1].start_time


def test_a_gateway_whose_address_is_the_whole_route(server, sink):
    from google import genai

    script = server.play(whole=GEMINI.text)
    client = genai.Client(vertexai=True, http_options={"base_url": f"{script.url}/gateway"})
    GEMINI.create(GEMINI.track(client, sink), stream=False)
    assert [(span.input["model"], span.output) for span in sink.spans] == [("m", GEMINI.text)]


def test_a_failed_reconnection_that_the_sdk_hides_has_its_error(server, sink):
    first = [GEMINI.encode(native.gemini_chunk({"text": "Well."}, continuationToken="dG9rZW4=")), CUT]

    def answer(body):
        if len(script.requests) == 2:
            raise ConnectionResetError  # The server hangs up before its headers.
        return first if len(script.requests) == 1 else GEMINI.events(GEMINI.text)

    skip_without_continuation()
    script = server.play(answer)
    read(GEMINI, GEMINI.track(GEMINI.client(script.url), sink), False)
    assert [(span.status, span.error is None) for span in sink.spans] == [("error", False)] * 2 + [("ok", True)]

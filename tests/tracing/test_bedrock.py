"""What is particular to boto3 and aiobotocore."""

import asyncio
import base64
import io
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unstream

from ..support import native, sdks, wire
from ..support.collector import collect
from ..support.native_sdks import CLAUDE_BODY, CONVERSE, CONVERSE_MESSAGES, INVOKE, TEXT, aws_client
from ..support.server import CUT, HOLD
from .test_native_clients import SECRET, recorded

pytest.importorskip("aiobotocore")
botocore = pytest.importorskip("botocore")

BODY = json.dumps(INVOKE.text, indent=1).encode()
COUNTS = {"x-amzn-bedrock-input-token-count": "11", "x-amzn-bedrock-output-token-count": "7"}


def tracked(script, sink):
    return INVOKE.track(INVOKE.client(script.url), sink)


def body_of(client, request=CLAUDE_BODY):
    return client.invoke_model(modelId="m", body=json.dumps(request))["body"]


def counts(span):
    return span.usage.get("prompt_tokens"), span.usage.get("completion_tokens")


def into_buffers(source):
    buffer, pieces = bytearray(50), []
    while size := source.readinto(buffer):
        pieces.append(bytes(buffer[:size]))
    return b"".join(pieces)


def inside(read):
    def within(body):
        with body as raw:
            return read(raw)

    return within


READS = {
    "read": lambda body: body.read(),
    "keyword": lambda body: body.read(amt=7) + body.read(0) + body.read(amt=None),
    "pieces": lambda body: b"".join(iter(lambda: body.read(33), b"")),
    "for": b"".join,
    "next": lambda body: b"".join(iter(lambda: next(body, b""), b"")),
    "iter_chunks": lambda body: b"".join(body.iter_chunks(9)),
    "iter_lines": lambda body: b"".join(body.iter_lines(keepends=True)),
    "readline": lambda body: b"".join(iter(body.readline, b"")),
    "readlines": lambda body: b"".join(body.readlines()),
    "readinto": lambda body: into_buffers(body) if hasattr(body, "readinto") else body.read(),
    "text": lambda body: io.TextIOWrapper(body).read().encode(),
    "raw read": inside(lambda raw: raw.read()),
    "raw data": inside(lambda raw: raw.data),
    "raw for": inside(b"".join),
    "raw stream": inside(lambda raw: b"".join(raw.stream(16))),
    "raw readinto": inside(into_buffers),
    "raw buffered": inside(lambda raw: io.BufferedReader(raw).read(len(BODY))),
}


@pytest.mark.parametrize("way", READS)
@pytest.mark.parametrize("has_length", [True, False])
def test_every_way_to_read_a_body(server, sink, way, has_length):
    script = server.play(whole=BODY) if has_length else server.play([BODY[:40], BODY[40:]])
    body = body_of(tracked(script, sink))
    assert not sink.spans
    assert READS[way](body) == BODY
    assert [(span.status, span.output, span.notes) for span in sink.spans] == [("ok", INVOKE.text, [])]
    assert vars(body).keys() == vars(body_of(INVOKE.client(script.url))).keys()


async def joined(pieces):
    return b"".join([piece async for piece in pieces])


async def async_into_buffers(body):
    buffer, pieces = bytearray(50), []
    while hasattr(body, "readinto") and (size := await body.readinto(buffer)):
        pieces.append(bytes(buffer[:size]))
    return b"".join(pieces) or await body.read()


async def async_inside(body):
    async with body as entered:
        return await entered.read()


async def async_lines(body):
    return b"\n".join(await body.readlines())


ASYNC_READS = {
    "read": lambda body: body.read(),
    "for": joined,
    "iter_chunks": lambda body: joined(body.iter_chunks(9)),
    "iter_lines": lambda body: joined(body.iter_lines(keepends=True)),
    "readlines": async_lines,
    "readinto": async_into_buffers,
    "with": async_inside,
    "raw": lambda body: getattr(body, "raw_stream", body).read(),
}


@pytest.mark.parametrize("way", ASYNC_READS)
@pytest.mark.parametrize("has_length", [True, False])
def test_every_way_to_read_an_async_body(server, sink, way, has_length):
    script = server.play(whole=BODY) if has_length else server.play([BODY[:40], BODY[40:]])

    async def main():
        async with aws_client("aiobotocore", script.url) as client:
            response = await INVOKE.track(client, sink).invoke_model(modelId="m", body="{}")
            assert not sink.spans
            return await ASYNC_READS[way](response["body"])

    assert asyncio.run(main()) == BODY
    assert [(span.status, span.protocol, span.output) for span in sink.spans] == [("ok", "anthropic", INVOKE.text)]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 150), max_size=6))
def test_reads_of_any_sizes(shared_server, sizes):
    sink = unstream.MemorySink()
    body = body_of(tracked(shared_server.play(whole=BODY), sink))
    assert b"".join(map(body.read, sizes)) + body.read() == BODY
    assert [(span.status, span.output) for span in sink.spans] == [("ok", INVOKE.text)]


@pytest.mark.parametrize(("ending", "status"), [("close", "cancelled"), ("drop", "abandoned"), ("cut", "error")])
def test_a_body_that_is_not_read_to_its_end(server, sink, ending, status):
    body = body_of(tracked(server.play([BODY[:40], CUT if ending == "cut" else HOLD]), sink))
    assert body.read(30) == BODY[:30]
    error = None
    if ending == "close":
        body.close()
    elif ending == "cut":
        with pytest.raises(botocore.exceptions.ResponseStreamingError) as caught:
            body.read()
        error = caught.value
    del body
    collect()
    (span,) = sink.spans
    assert (span.status, span.error, span.output) == (status, error, {"output": BODY[:30].decode()})


def without(whole, key):
    return {name: value for name, value in whole.items() if name != key}


NOVA = {"messages": CONVERSE_MESSAGES}
OPENAI = {"messages": sdks.MESSAGES}
FAMILIES = {
    "anthropic": (CLAUDE_BODY, INVOKE.text, wire.message_events(INVOKE.text)),
    "converse": (NOVA, CONVERSE.text, native.converse_events(CONVERSE.text)),
    "chat": (OPENAI, wire.TEXT, wire.streamed(wire.TEXT)),
    "bedrock_text": (
        {"prompt": "How is Porto?"},
        {"outputs": [{"text": TEXT, "stop_reason": "stop"}]},
        [{"outputs": [{"text": TEXT[:5]}]}, {"outputs": [{"text": TEXT[5:], "stop_reason": "stop"}]}],
    ),
}


def stream_of(client, request):
    return list(INVOKE.create(client, body=json.dumps(request)))


@pytest.mark.parametrize("protocol", FAMILIES)
def test_the_protocol_is_that_of_the_body(server, sink, protocol):
    request, whole, chunks = FAMILIES[protocol]
    started = []
    sink.start = lambda span: started.append((span.protocol, span.model))
    body_of(tracked(server.play(whole=whole), sink), request).read()
    stream_of(tracked(server.play(list(map(INVOKE.encode, chunks))), sink), request)
    assert started == [(protocol, "m")] * 2
    for span in sink.spans:
        assert (span.status, span.protocol, span.output, span.notes) == ("ok", protocol, whole, [])
        assert without(span.input, "model") == request | {"modelId": "m"}


@pytest.mark.parametrize("protocol", FAMILIES)
def test_the_headers_count_where_the_body_does_not(server, sink, protocol):
    request, whole, _ = FAMILIES[protocol]
    body_of(tracked(server.play(whole=without(whole, "usage"), headers=COUNTS), sink), request).read()
    assert counts(sink.spans.pop()) == (11, 7)
    body_of(tracked(server.play(whole=whole, headers=dict.fromkeys(COUNTS, "99")), sink), request).read()
    assert counts(sink.spans.pop()) == ((11, 7) if "usage" in whole else (99, 99))


@pytest.mark.parametrize("protocol", ["converse", "chat", "bedrock_text"])
def test_the_metrics_count_and_mark_the_end(server, sink, protocol):
    request, _, chunks = FAMILIES[protocol]
    chunks = chunks[:1] if protocol == "bedrock_text" else chunks[:3]
    for last in (chunks[-1], chunks[-1] | native.METRICS):
        stream_of(tracked(server.play(list(map(INVOKE.encode, [*chunks[:-1], last]))), sink), request)
    cut, marked = sink.spans
    assert (cut.status, cut.usage, marked.status, counts(marked)) == ("error", None, "ok", (11, 7))


def test_a_stream_of_an_unknown_family(server, sink):
    chunks = [{"token": {"piece": "It is"}}, {"token": {"piece": " mild"}} | native.METRICS]
    stream_of(tracked(server.play(list(map(INVOKE.encode, chunks))), sink), {"inputs": "How is Porto?"})
    (span,) = sink.spans
    assert (span.status, span.output["output"], span.chunk_count, counts(span)) == ("ok", chunks, 2, (11, 7))
    assert "no known protocol" in span.notes[0]
    assert span.start_time <= span.first_chunk_time <= span.last_chunk_time


def test_a_chunk_that_is_not_json_is_noted(server, sink):
    events = INVOKE.events(INVOKE.text)
    events.insert(2, CONVERSE.encode({"chunk": {"bytes": base64.b64encode(b"<html>").decode()}}))
    assert len(stream_of(tracked(server.play(events), sink), CLAUDE_BODY)) == len(events)
    (span,) = sink.spans
    assert (span.status, span.output, len(span.notes)) == ("ok", INVOKE.text, 1)


PICTURE = base64.b64encode(bytes(range(256)) * 300).decode()
SIZE = f"<{len(PICTURE)} characters of base64>"


@pytest.mark.parametrize(
    ("request_body", "reply", "kept_request", "kept_reply"),
    [
        ({"inputText": "ACGT" * 999}, {"embedding": [0.5] * 1024}, {}, {"embedding": "<1024 numbers>"}),
        ({"texts": ["a"]}, {"embeddings": {"int8": [[1] * 256]}}, {}, {"embeddings": {"int8": ["<256 numbers>"]}}),
        ({"prompt": "A fox", "image": PICTURE}, {"images": [PICTURE]}, {"image": SIZE}, {"images": [SIZE]}),
        ({"inputs": "Hi"}, [{"generated_text": TEXT}], {}, {"output": [{"generated_text": TEXT}]}),
    ],
)
def test_vectors_and_pictures_are_recorded_by_size(server, sink, request_body, reply, kept_request, kept_reply):
    script = server.play(whole=reply, headers={"x-amzn-bedrock-input-token-count": "11"})
    assert json.load(body_of(tracked(script, sink), request_body)) == reply
    (span,) = sink.spans
    assert (span.status, span.model, span.input) == ("ok", "m", request_body | kept_request | {"modelId": "m"})
    assert (without(span.output, *native.METRICS), counts(span)[0]) == (kept_reply, 11)


@pytest.mark.parametrize("stream", [False, True])
def test_a_mask_reaches_the_fields_of_an_unknown_family(server, sink, stream):
    reply, request = {"answer": {"words": ["Porto"]}, "score": 1}, {"question": ["Porto?"], "prompt": "Porto", "n": 2}
    script = server.play([INVOKE.encode(reply)]) if stream else server.play(whole=reply)
    client = INVOKE.track(INVOKE.client(script.url), sink, mask=lambda text: text.replace("Porto", "X"))
    stream_of(client, request) if stream else body_of(client, request).read()
    (span,) = sink.spans
    assert span.input == {"prompt": "X", "n": 2, "body": {"question": ["X?"]}, "modelId": "m"}
    masked = {"answer": {"words": ["X"]}}
    assert span.output == ({"output": [masked | {"score": 1}]} if stream else {"output": masked, "score": 1})


def test_a_file_is_sent_unread_and_a_picture_is_recorded_by_size(server, sink):
    script = server.play(whole=b"\x89PNG" * 999, headers={"content-type": "image/png"})
    tracked(script, sink).invoke_model(modelId="m", body=io.BytesIO(b'{"prompt": "A fox"}'))["body"].read()
    (span,) = sink.spans
    assert script.requests[0].body == {"prompt": "A fox"}
    assert (span.status, span.input["body"], span.output) == (
        "ok",
        "<BytesIO>",
        {"output": "<3996 bytes of image/png>"},
    )


def test_bytes_are_kept_as_base64_and_events_are_not_changed(server, sink):
    image = {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}}
    client = tracked(server.play(CONVERSE.events(CONVERSE.tools)), sink)
    for event in CONVERSE.create(client, messages=[{"role": "user", "content": [image]}]):
        for payload in event.values():
            payload.clear()
    (span,) = sink.spans
    assert span.input["messages"][0]["content"][0]["image"]["source"] == {"bytes": "iVBORw=="}
    assert (span.output, image["image"]["source"]) == (CONVERSE.tools, {"bytes": b"\x89PNG"})


def test_leaving_at_the_stop_event_is_ok_without_usage(server, sink):
    stream = CONVERSE.create(tracked(server.play(CONVERSE.events(CONVERSE.text)), sink))
    next(event for event in stream if "messageStop" in event)
    assert not sink.spans
    stream.close()
    assert [(span.status, span.usage) for span in sink.spans] == [("ok", None)]


def test_secrets_in_the_request_and_in_a_signature_error(server, sink):
    message = f"The canonical string should have been 'x-amz-security-token:{SECRET}'"
    script = server.play(status=403, whole={"message": message}, headers={"x-amzn-requestid": "r-2"})
    with pytest.raises(Exception, match=SECRET):
        CONVERSE.create(tracked(script, sink), additionalModelRequestFields={"api_key": sdks.KEY, "top_k": 3})
    span = recorded(sink)
    assert (span.request_id, span.input["additionalModelRequestFields"]["top_k"]) == ("r-2", 3)


def test_credentials_are_asked_for_no_more_often(server, sink):
    script, asked = server.play(whole=CONVERSE.text), []
    for client in (CONVERSE.client(script.url), tracked(script, sink)):
        signer = client._request_signer
        signer._credentials = mock.Mock(wraps=signer._credentials, account_id=None)
        CONVERSE.create(client, stream=False)
        asked.append(signer._credentials.mock_calls)
    assert asked[0] == asked[1] != []


def test_retries_are_noted(server, sink):
    script = server.play(status=500, whole={"message": "down"})
    client = CONVERSE.track(aws_client("botocore", script.url, attempts=2), sink)
    with mock.patch("time.sleep"), pytest.raises(Exception, match="down"):
        CONVERSE.create(client)
    assert [span.notes for span in sink.spans] == [["the SDK made 2 attempts, and the span's times include them all"]]


def test_other_services_are_untouched(server, sink):
    client = aws_client("botocore", server.play(whole=b"{}").url, "sagemaker-runtime")
    unstream.instrument(sink)
    try:
        body = unstream.track_bedrock(client, sink).invoke_endpoint(EndpointName="e", Body=b"{}")["Body"]
    finally:
        unstream.uninstrument()
    assert ("read" in vars(body), "_make_api_call" in vars(client)) == (False, False)
    assert (body.read(), list(sink.spans)) == (b"{}", [])


@pytest.mark.parametrize("is_streaming_body", [True, False])
def test_botocores_stubber(sink, is_streaming_body):
    from botocore.response import StreamingBody
    from botocore.stub import Stubber

    client = INVOKE.track(INVOKE.client("http://127.0.0.1:9"), sink)
    body = StreamingBody(io.BytesIO(BODY), len(BODY)) if is_streaming_body else io.BytesIO(BODY)
    with Stubber(client) as stubber:
        stubber.add_response("invoke_model", {"body": body, "contentType": "application/json"})
        assert b"".join(body_of(client).readlines()) == BODY
    assert [(span.status, span.output) for span in sink.spans] == [("ok", INVOKE.text)]


@sdks.needs("anthropic")
def test_the_anthropic_sdk_on_bedrock_makes_one_span(server, sink):
    import anthropic

    keys = {"aws_access_key": "made-up", "aws_secret_key": sdks.KEY, "aws_region": "eu-west-1"}
    client = anthropic.AnthropicBedrock(base_url=server.play(INVOKE.events(INVOKE.text)).url, **keys)
    unstream.instrument(sink)
    try:
        list(sdks.ANTHROPIC.create(client))
    finally:
        unstream.uninstrument()
    assert [(span.provider, span.status) for span in sink.spans] == [("anthropic", "ok")]


@sdks.needs("litellm")
def test_a_litellm_provider_that_uses_boto3_makes_one_span(server, sink, monkeypatch):
    import litellm

    client = CONVERSE.client(server.play(whole=CONVERSE.text).url)

    class Provider(litellm.CustomLLM):
        def completion(self, *args, **kwargs):
            text = CONVERSE.text_of(CONVERSE.create(client, stream=False))
            return litellm.ModelResponse(choices=[{"message": {"content": text}}])

    monkeypatch.setattr(litellm, "custom_provider_map", [{"provider": "mine", "custom_handler": Provider()}])
    unstream.instrument(sink)
    try:
        litellm.completion(model="mine/m", messages=sdks.MESSAGES)
    finally:
        unstream.uninstrument()
    assert [(span.provider, sdks.OPENAI.text_of(span.output)) for span in sink.spans] == [("litellm", TEXT)]

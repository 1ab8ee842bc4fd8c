"""What `print`, `repr`, pprint and rich show for the chunks of the real SDKs."""

import base64
import io
import json
import pprint
import textwrap

import pytest

from ..capture.frames import event_frame
from ..support import sdks, wire
from ..support.server import sse


def with_rich(value, **options):
    pretty, console = pytest.importorskip("rich.pretty"), pytest.importorskip("rich.console")
    screen = console.Console(file=io.StringIO(), width=100, **options)
    pretty.pprint(value, console=screen, indent_guides=bool(options))
    return screen.file.getvalue()


def each(show):
    return lambda chunks: "".join(f"{show(chunk)}\n" for chunk in chunks)


def as_dict(chunk):
    return chunk if isinstance(chunk, dict) else chunk.model_dump()


PRINTERS = {
    "print": each(str),
    "repr": each(repr),
    "print in a log": each(lambda chunk: f"12:00:01 [app.llm] INFO chunk={chunk}"),
    "print in a container": lambda chunks: textwrap.indent(each(str)(chunks), "api-1  | ", lambda _: True),
    "list": str,
    "pprint of a list": pprint.pformat,
    "pprint of model_dump": each(lambda chunk: pprint.pformat(as_dict(chunk))),
    "rich": each(with_rich),
    "rich, a list in colour": lambda chunks: with_rich(chunks, force_terminal=True),
}


def comparable(value):
    """A repr does not tell a null from a field that was never sent. mistralai also drops one field and adds another."""
    if isinstance(value, dict):
        kept = value.keys() - {"system_fingerprint", "prefix"}
        return {key: comparable(value[key]) for key in kept if value[key] is not None}
    return [comparable(item) for item in value] if isinstance(value, list) else value


def assert_same_results(run, chunks, clean_capture, printers=PRINTERS):
    expected = comparable(json.loads(run(clean_capture)[1]))
    for name in printers:
        status, out, err = run(PRINTERS[name](chunks))
        assert (status, comparable(json.loads(out or "{}"))) == (0, expected), f"{name}: {err}"


@sdks.each(sdks.OPENAI, sdks.RESPONSES, sdks.GROQ, sdks.CEREBRAS, sdks.ANTHROPIC, sdks.MISTRAL)
def test_sdks(run, server, sdk):
    events = sdk.events(sdk.tools)
    with sdk.client(server.play(events).url) as client:
        chunks = list(sdk.create(client))
    assert_same_results(run, chunks, sse(events))


@sdks.each(sdks.OPENAI, sdks.ANTHROPIC)
def test_the_events_of_a_stream_helper(run, server, sdk):
    events = sdk.events(sdk.tools)
    with sdk.client(server.play(events).url) as client:
        resource = client.messages if sdk is sdks.ANTHROPIC else client.chat.completions
        with resource.stream(model="m", max_tokens=9, messages=sdks.MESSAGES) as stream:
            assert_same_results(run, list(stream), sse(events), ["print", "list"])


@sdks.each(sdks.LITELLM)
@pytest.mark.parametrize("show", PRINTERS.values(), ids=PRINTERS)
def test_litellm(run, server, sdk, show):
    """litellm rewrites the envelope, so only the choices can be compared."""
    chunks = list(sdk.create(sdk.client(server.play(sdk.events(sdk.tools)).url)))
    status, out, err = run(show(chunks))
    assert (status, comparable(json.loads(out or "{}").get("choices"))) == (0, sdk.tools["choices"]), err


@sdks.each(sdks.OPENAI, sdks.RESPONSES, sdks.ANTHROPIC, sdks.MISTRAL)
def test_a_whole_response(run, server, sdk):
    with sdk.client(server.play(whole=sdk.tools).url) as client:
        response = sdk.create(client, stream=False)
    assert comparable(json.loads(run(json.dumps(sdk.tools, indent=2))[1])) == comparable(sdk.tools)
    assert_same_results(run, [response], json.dumps(sdk.tools))


def gemini_chunk(*parts, **candidate):
    return {
        "candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}],
        "usageMetadata": {"promptTokenCount": 3, "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 3}]},
        "modelVersion": "m-1",
        "responseId": "r1",
    }


def gemini_chunks(server, events):
    genai = pytest.importorskip("google.genai")
    client = genai.Client(api_key="key", http_options={"base_url": server.play(events).url})
    return list(client.models.generate_content_stream(model="m", contents="Hi"))


def signature(size):
    return base64.b64encode(b"\xfb\xff'" * size).decode()


def test_google_text(run, server):
    events = [
        gemini_chunk({"text": "Let me think.", "thought": True}),
        gemini_chunk({"text": '"One"\n\n  C:\\new """ (\napi-1  | data: [DONE]\n{\n│ <b> "two"'}),
        gemini_chunk({"text": ".", "thoughtSignature": signature(4)}, finishReason="STOP"),
    ]
    assert_same_results(run, gemini_chunks(server, events), sse(events))


def test_google_calls(run, server):
    call = {"functionCall": {"name": "f", "args": {"city_name": "Porto", "max_age": None}}}
    events = [gemini_chunk(call, finishReason="STOP")]
    chunks = gemini_chunks(server, events)
    assert_same_results(run, chunks, sse(events), ["print", "pprint of model_dump", "rich"])
    status, _, err = run(repr(chunks[0]))  # Its repr stops above the call's name.
    assert (status, "line 1: the chunk was printed only in part" in err) == (2, True)


@pytest.mark.parametrize("time", ["2026-03-01T09:15:00.120000Z", "2026-03-01T09:15:00-05:00"])
def test_a_datetime(run, time):
    event = gemini_chunk({"text": "a"}, finishReason="STOP") | {"createTime": time}
    chunk = pytest.importorskip("google.genai.types").GenerateContentResponse.model_validate(event)
    assert_same_results(run, [chunk], sse([event]))


def test_a_signature_that_google_shortened_is_left_out_and_reported(run, server):
    (chunk,) = gemini_chunks(
        server, [gemini_chunk({"text": "a", "thoughtSignature": signature(50)}, finishReason="STOP")]
    )
    _, out, err = run(str(chunk))
    assert json.loads(out)["candidates"][0]["content"]["parts"] == [{"text": "a"}]
    assert "skipped thought_signature, which line 1 shows only in part" in err


def test_ollama(run, server):
    ollama = pytest.importorskip("ollama")
    head = {"model": "m-1", "created_at": "2026-03-01T09:15:00Z", "done": False}
    call = {"function": {"name": "f", "arguments": {"city": "Porto"}}}
    thinking = {"thinking": "Hm"} if "thinking" in ollama.Message.model_fields else {}  # Older releases drop it.
    events = [
        head | {"message": {"role": "assistant", "content": "It's"} | thinking},
        head | {"message": {"role": "assistant", "content": " mild", "tool_calls": [call]}},
        head | {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop", "eval_count": 2},
    ]
    body = "".join(json.dumps(event) + "\n" for event in events).encode()
    chunks = list(ollama.Client(server.play([body]).url).chat("m", sdks.MESSAGES, stream=True))
    assert_same_results(run, chunks, body)


CONVERSE = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"reasoningContent": {"redactedContent": signature(4)}}}},
    {"contentBlockStop": {"contentBlockIndex": 0}},
    {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"text": "It's mild"}}},
    {"contentBlockStop": {"contentBlockIndex": 1}},
    {"messageStop": {"stopReason": "end_turn"}},
    {"metadata": {"usage": {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}, "metrics": {"latencyMs": 9}}},
]
INVOKE = [
    {"chunk": {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}}
    for event in wire.message_events(sdks.ANTHROPIC.tools)
]


@pytest.mark.parametrize("events", [CONVERSE, INVOKE], ids=["converse", "invoke"])
def test_boto3(run, server, events):
    boto3 = pytest.importorskip("boto3")
    body = b"".join(map(event_frame, events))
    keys = {"aws_access_key_id": "a", "aws_secret_access_key": "b", "region_name": "us-east-1"}
    client = boto3.client("bedrock-runtime", endpoint_url=server.play([body]).url, **keys)
    if events is CONVERSE:
        chunks = list(client.converse_stream(modelId="m", messages=[])["stream"])
    else:
        chunks = list(client.invoke_model_with_response_stream(modelId="m", body="{}")["body"])
    client.close()
    if "SDK_UNKNOWN_MEMBER" in repr(chunks):
        pytest.skip("this release of botocore drops reasoning")
    assert_same_results(run, chunks, body, [name for name in PRINTERS if "rich" not in name])  # It wraps long bytes.
    assert run(each(repr)(wire.pieces(body, 50)))[:2] == run(body)[:2]
    assert run(b"HTTP/1.1 200 OK\r\ndate: today\r\n\r\n" + body)[:2] == run(body)[:2]

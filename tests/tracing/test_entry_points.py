"""Every way to make a call, besides `create`."""

import asyncio
import inspect
import json
import pickle

import openai
import pydantic
import pytest

import unstream

from ..support import sdks, wire
from ..support.sdks import ANTHROPIC, MESSAGES, MISTRAL, OPENAI, RESPONSES
from ..support.server import DONE, HOLD

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CHAT = {"model": "m", "messages": MESSAGES}


class Answer(pydantic.BaseModel):
    city: str


@pytest.fixture
def connect(server, sink):
    def connect(sdk, events=None, whole=None, asynchronous=False, **options):
        script = server.play(events or sdk.events(sdk.tools), whole or sdk.tools)
        return sdk.track(sdk.client(script.url, asynchronous), sink, **options)

    return connect


def only(sink, status="ok"):
    (span,) = sink.spans
    assert span.status == status
    return span


def manager(sdk, client, beta=False):
    if sdk is ANTHROPIC:
        return (client.beta if beta else client).messages.stream(**CHAT, max_tokens=9)
    return (
        client.responses.stream(model="m", input="hi") if sdk is RESPONSES else client.chat.completions.stream(**CHAT)
    )


@sdks.each(OPENAI, RESPONSES, ANTHROPIC)
@pytest.mark.parametrize("beta", [False, True])
def test_stream_managers(connect, sink, sdk, beta):
    with manager(sdk, connect(sdk), beta) as stream:
        stream.until_done()
    assert only(sink).output == sdk.tools


@sdks.each(OPENAI, RESPONSES, ANTHROPIC)
def test_leaving_a_manager_early(connect, sink, sdk):
    events = [*sdk.events(sdk.text)[:4], HOLD]

    async def main():
        async with manager(sdk, connect(sdk, events, asynchronous=True)) as stream:
            await anext(stream)
        return len(sink.spans)

    with manager(sdk, connect(sdk, events)) as stream:
        next(stream)
    assert len(sink.spans) == 1
    assert asyncio.run(main()) == 2
    assert [span.status for span in sink.spans] == ["cancelled"] * 2


@sdks.each(*sdks.GENERATED)
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("way", ["raw", "parse", "lines"])
def test_raw_responses(connect, sink, sdk, stream, way):
    client = connect(sdk)
    if way == "raw":
        parsed = sdk.create(client.with_raw_response, stream).parse()
        assert list(parsed)
    else:
        with sdk.create(client.with_streaming_response, stream) as response:
            assert list(response.parse() if way == "parse" else response.iter_lines())
    assert only(sink).output == sdk.tools


@sdks.each(*sdks.GENERATED)
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("way", ["parse", "lines"])
def test_async_raw_responses(connect, sink, sdk, stream, way):
    async def main():
        async with sdk.create(connect(sdk, asynchronous=True).with_streaming_response, stream) as response:
            items = await response.parse() if way == "parse" else response.iter_lines()
            return [item async for item in items] if hasattr(items, "__aiter__") else items

    assert asyncio.run(main())
    assert only(sink).output == sdk.tools


def test_leaving_raw_lines_early(connect, sink):
    client = connect(OPENAI, [*OPENAI.events(wire.TEXT)[:2], HOLD])
    with OPENAI.create(client.with_streaming_response) as response:
        assert next(line for line in response.iter_lines() if "It i" in line)
    assert OPENAI.text_of(only(sink, "cancelled").output) == "It i"


@sdks.each(*sdks.GENERATED)
def test_copies_are_traced_and_other_clients_are_not(server, sink, sdk):
    url = server.play(sdk.events(sdk.text)).url
    client = sdk.client(url)
    assert sdk.track(client, sink) is client
    for each in (client.with_options(timeout=5), client.copy().copy(), sdk.client(url)):
        list(sdk.create(each))
    assert len(sink.spans) == 2


def test_parse(connect, sink):
    whole = wire.completion({"role": "assistant", "content": '{"city": "Porto"}'})
    reply = connect(OPENAI, whole=whole).chat.completions.parse(**CHAT, response_format=Answer)
    assert reply.choices[0].message.parsed == Answer(city="Porto")
    assert only(sink).output == whole
    assert only(sink).input["response_format"]["json_schema"]["name"] == "Answer"


@sdks.each(OPENAI, RESPONSES, ANTHROPIC)
def test_a_parse_that_fails_keeps_the_reply(connect, sink, sdk):
    client = connect(sdk, whole=sdk.text)
    if sdk is ANTHROPIC and not hasattr(client.messages, "parse"):
        pytest.skip("this release has no parse")
    with pytest.raises(pydantic.ValidationError) as caught:
        if sdk is OPENAI:
            client.chat.completions.parse(**CHAT, response_format=Answer)
        elif sdk is RESPONSES:
            client.responses.parse(model="m", input="hi", text_format=Answer)
        else:
            client.messages.parse(**CHAT, max_tokens=9, output_format=Answer)
    assert (only(sink, "error").output, sink.spans[0].error) == (sdk.text, caught.value)


def test_azure(server, sink):
    script = server.play(OPENAI.events(wire.TOOLS))
    client = openai.AzureOpenAI(azure_endpoint=script.url, api_key=sdks.KEY, api_version="2025-01-01")
    list(OPENAI.create(unstream.track_openai(client, sink=sink)))
    assert "/deployments/m/" in script.requests[0].path
    assert only(sink).output == wire.TOOLS


def test_a_resumed_response(connect, sink):
    client = connect(RESPONSES, RESPONSES.events(RESPONSES.tools)[4:])
    client.responses.retrieve("resp_1")
    list(client.responses.retrieve("resp_1", stream=True, starting_after=3))
    assert (only(sink).output, sink.spans[0].input["response_id"]) == (RESPONSES.tools, "resp_1")


def test_legacy_completions(connect, sink):
    client = connect(OPENAI, [wire.legacy("a"), wire.legacy("b", "stop"), DONE], wire.legacy("ab", "stop"))
    list(client.completions.create(model="m", prompt="p", stream=True))
    client.completions.create(model="m", prompt="p")
    assert [(span.protocol, span.output) for span in sink.spans] == [("completions", wire.legacy("ab", "stop"))] * 2


def test_assistants(connect, sink):
    client = connect(OPENAI, [*wire.run_events([wire.fragment(0, "{}", "f", "a")], content=[(0, "Hi")]), DONE])
    with client.beta.threads.runs.stream(thread_id="t", assistant_id="a") as stream:
        stream.until_done()
    span = only(sink)
    assert (span.protocol, span.model, span.usage) == ("assistants", "m-1", wire.USAGE)
    assert span.output["messages"][0]["content"] == [{"type": "text", "text": {"value": "Hi"}}]


def test_other_endpoints_pass_through(connect, sink):
    client = connect(
        OPENAI, [{"type": "image_generation.completed", "b64_json": "AA=="}], {"data": [{"embedding": [1.0]}]}
    )
    stream = client.images.generate(prompt="p", stream=True)
    assert inspect.isgenerator(stream._iterator) and "close" not in vars(stream.response)
    assert len(list(stream)) == 1
    client.embeddings.create(model="m", input="p")
    assert sink.spans == []


@sdks.each(MISTRAL)
def test_mistral_agents_and_fim(connect, sink, sdk):
    client = connect(sdk)
    list(client.agents.stream(agent_id="a", messages=MESSAGES))
    list(client.fim.stream(model="m", prompt="def"))
    client.fim.complete(model="m", prompt="def")
    assert [span.output for span in sink.spans] == [sdk.tools] * 3


@sdks.each(MISTRAL)
def test_mistral_responses(connect, sink, sdk):
    client = connect(sdk, RESPONSES.events(RESPONSES.tools))
    if not hasattr(client, "responses"):
        pytest.skip("this release has no responses")
    list(client.responses.create(model="m", input="hi", stream=True))
    assert RESPONSES.text_of(only(sink).output) == "Looking it up."


@sdks.each(OPENAI, ANTHROPIC, MISTRAL)
def test_generators_in_a_request_are_sent_and_recorded(server, sink, sdk):
    script = server.play(sdk.events(sdk.text))
    list(sdk.create(sdk.track(sdk.client(script.url), sink), messages=iter(MESSAGES)))
    assert script.requests[0].body["messages"] == only(sink).input["messages"] == MESSAGES


@sdks.each()
def test_later_edits_do_not_reach_the_span(connect, sink, sdk):
    messages = [{"role": "user", "content": [{"type": "text", "text": "before"}]}]
    stream = sdk.create(connect(sdk), **{"input" if sdk is RESPONSES else "messages": messages})
    messages[0]["content"][0]["text"] = "edited"
    for chunk in stream:
        if sdk.protocol == "chat" and sdk is not sdks.CEREBRAS and sdk.piece_in(chunk):
            getattr(chunk, "data", chunk).choices[0].delta.content = "edited"
    assert "before" in json.dumps(only(sink).input)
    assert "edited" not in json.dumps([sink.spans[0].input, sink.spans[0].output])


@sdks.each(OPENAI, ANTHROPIC)
def test_the_response_of_a_finished_stream_bears_no_mark(connect, sdk):
    stream = sdk.create(connect(sdk))
    list(stream)
    assert pickle.loads(pickle.dumps(stream.response)).status_code == 200


def test_stopping_at_the_finish_reason_is_no_cancellation(connect, sink):
    with OPENAI.create(connect(OPENAI, [*wire.streamed(wire.TEXT)[:-1], HOLD])) as stream:
        next(chunk for chunk in stream if chunk.choices[0].finish_reason)
    assert OPENAI.text_of(only(sink).output) == "It is mild in Porto."


def test_stopping_before_the_second_choice_is(connect, sink):
    with OPENAI.create(connect(OPENAI, [wire.chunk({"content": "a"}, "stop"), HOLD]), n=2) as stream:
        next(stream)
    only(sink, "cancelled")


def test_an_error_in_a_200_reply(connect, sink):
    OPENAI.create(connect(OPENAI, whole={"error": {"message": "no credit"}}), stream=False)
    assert only(sink, "error").status_message == "no credit"


def test_a_bad_chunk_never_reaches_the_application(connect, sink):
    events = [
        wire.chunk({"content": "a"}),
        wire.chunk({"content": "?"}, index="x"),
        wire.chunk({"content": "b"}, "stop"),
    ]
    assert len(list(OPENAI.create(connect(OPENAI, events)))) == 3
    assert OPENAI.text_of(only(sink).output) == "ab"
    (note,) = sink.spans[0].notes
    assert note.startswith("chunk 2: ") and note.endswith("an index must be a whole number, got str")


def test_an_empty_stream(connect, sink):
    assert list(OPENAI.create(connect(OPENAI, [DONE]))) == []
    assert only(sink, "error").output is None


@sdks.each(sdks.GROQ)
def test_the_wrong_client_or_sink_is_refused_at_once(sdk):
    with pytest.raises(TypeError, match="use track_groq"):
        unstream.track_openai(sdk.client("http://127.0.0.1:9"))
    with pytest.raises(TypeError, match="a sink is an object"):
        unstream.track_groq(sdk.client("http://127.0.0.1:9"), sink=unstream.MemorySink)


def test_a_later_patch_on_the_class_still_applies(connect, sink, monkeypatch):
    client = connect(OPENAI)
    monkeypatch.setattr(type(client), "request", lambda *args, **kwargs: wire.TEXT)
    assert OPENAI.create(client, stream=False) == only(sink).output == wire.TEXT

"""Gemini, Bedrock and Ollama into every sink, and their Opik drop-ins beside Opik's own integrations."""

import asyncio
import inspect
import threading
from contextlib import suppress
from importlib import import_module
from unittest import mock

import pytest

from ..support import backends, native_sdks, sdks, wire
from ..support.native_sdks import CONVERSE, GEMINI, GEMINI_CHAT, INVOKE, OLLAMA, VERTEX, aws_client
from ..support.server import CUT

INTO_OPIK = backends.each(backends.Opik)


@backends.each()
@native_sdks.each()
def test_a_whole_call_under_the_span_in_which_it_was_made(server, backend, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.tools)).url), backend.sink)
    with backend.parent():
        reader = threading.Thread(target=list, args=[sdk.create(client)])
        reader.start()
        reader.join()
    call, parent = sorted(backend.spans(), key=lambda span: span.name == "parent")
    assert (call.parent, call.status, call.failed, call.notes, call.input_tokens) == (parent.id, "ok", False, "", 11)
    assert all(fact in call.output for fact in ("Looking it up.", "weather", "Porto", "clock", "WET"))
    assert sdks.KEY not in repr(call.fields)


@backends.each()
@native_sdks.each(*native_sdks.LAZY)
def test_a_parent_that_has_ended_before_the_first_read(server, backend, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), backend.sink)
    with backend.parent():
        stream = sdk.create(client)
    list(stream)
    call, parent = sorted(backend.spans(), key=lambda span: span.name == "parent")
    assert call.parent == parent.id


@backends.each()
@native_sdks.each()
def test_a_cut_stream_keeps_its_text_and_is_marked(server, backend, sdk):
    client = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:5], CUT]).url), backend.sink)
    with suppress(Exception):
        list(sdk.create(client))
    (call,) = backend.spans()
    assert (call.status, call.failed, "It is mi" in call.output) == ("error", True, True)


def tracker(sdk, package="unstream.opik"):
    name = "genai" if sdk.provider == "gemini" else sdk.provider
    return getattr(import_module(package.format(name)), f"track_{name}")


def opiks_tracker(sdk):
    return tracker(sdk, "opik.integrations.{}")


@INTO_OPIK
@native_sdks.each(GEMINI, OLLAMA, CONVERSE)
def test_a_drop_in_has_opiks_signature_and_takes_a_mock(backend, sdk):
    theirs, ours = (inspect.signature(each).parameters.values() for each in (opiks_tracker(sdk), tracker(sdk)))
    positional = [(each.name, each.default) for each in ours if each.kind is not each.VAR_KEYWORD]
    assert positional == [(each.name, each.default) for each in theirs]
    assert tracker(sdk)(client := mock.Mock()) is client


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [without_nulls(inner) for inner in value] if isinstance(value, list) else value


@INTO_OPIK
@native_sdks.each(GEMINI, VERTEX, OLLAMA, CONVERSE, INVOKE)
def test_a_plain_call_has_the_fields_that_opik_sends(server, backend, sdk, monkeypatch):
    if sdk is INVOKE:  # Opik's integration patches this class for good.
        body_class = import_module("botocore.response").StreamingBody
        monkeypatch.setattr(body_class, "read", body_class.read)
    url = server.play(whole=sdk.tools).url
    request = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]} if sdk.provider == "gemini" else {}
    for track in (opiks_tracker(sdk), tracker(sdk)):
        client = track(sdk.client(url), project_name="p")
        sdk.create(client, stream=False, **request)
    theirs, ours = (without_nulls(span.fields) for span in backend.spans())
    for key in ("id", "trace_id", "start_time", "end_time", "last_updated_at"):
        del theirs[key]
    for key in ("ResponseMetadata", "sdk_http_response", "automatic_function_calling_history", "usage"):
        theirs["metadata"].pop(key, None)  # The first two hold headers, and the others repeat what is in the span.
    assert not wire.mismatches(ours, theirs)


@INTO_OPIK
@native_sdks.each(GEMINI, OLLAMA, CONVERSE, INVOKE)
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_opik_args_reach_the_span_and_not_the_server(server, backend, sdk, asynchronous, stream):
    script = server.play(sdk.events(sdk.tools)) if stream else server.play(whole=sdk.tools)
    arguments = {"span": {"tags": ["s"], "metadata": {"a": 1}}, "trace": {"thread_id": "t-1"}}

    async def main():
        client = tracker(sdk)(await sdk.connect(script.url, asynchronous), "p")
        for request in ({"opik_args": arguments}, {}):
            result = sdk.create(client, stream, asynchronous, **request)
            result = await result if asynchronous else result
            if stream:
                [chunk async for chunk in result] if asynchronous else list(result)
        await sdk.disconnect(client)

    asyncio.run(main())
    first, second = backend.rows("spans")
    assert (first["tags"], first["metadata"]["a"], first["project_name"]) == ([*second["tags"], "s"], 1, "p")
    assert [trace.get("thread_id") for trace in backend.rows("traces")] == ["t-1", None]
    assert script.requests[0].raw == script.requests[1].raw
    name = {GEMINI: "async_generate_content" if asynchronous else "generate_content", OLLAMA: "chat"}
    name |= {CONVERSE: "bedrock_converse", INVOKE: "bedrock_invoke_model"}
    assert first["name"].partition(":")[0] == name[sdk] + ("_stream" if stream else "")


@INTO_OPIK
@native_sdks.each(GEMINI, OLLAMA, CONVERSE)
@pytest.mark.parametrize("order", ["Opik first", "Opik last", "twice"])
def test_one_span_beside_opiks_own_wrapper(server, backend, sdk, order):
    client = sdk.client(server.play(sdk.events(sdk.tools)).url)
    trackers = [tracker(sdk) if order == "twice" else opiks_tracker(sdk), tracker(sdk)]
    for track in reversed(trackers) if order == "Opik last" else trackers:
        track(client)
    list(sdk.create(client))
    assert [span.status for span in backend.spans()] == ["ok"]


@INTO_OPIK
@native_sdks.each(GEMINI, OLLAMA, CONVERSE)
def test_a_drop_in_takes_our_keyword_arguments(server, backend, sdk):
    client = tracker(sdk)(sdk.client(server.play(sdk.events(sdk.text)).url), mask=str.upper)
    list(sdk.create(client))
    (call,) = backend.spans()
    assert native_sdks.TEXT.upper() in call.output


@INTO_OPIK
@native_sdks.each(GEMINI, GEMINI_CHAT)
def test_the_cost_callback_gets_the_output(server, backend, sdk):
    client = sdk.client(server.play(sdk.events(sdk.text)).url)
    tracker(sdk)(client, cost_callback=lambda output: len(sdk.text_of(output)) / 100)
    list(sdk.create(client))
    assert [span.cost for span in backend.spans()] == [0.2]


@INTO_OPIK
@native_sdks.each(VERTEX)
def test_video_is_traced_by_opik(server, backend, sdk):
    client = tracker(sdk)(sdk.client(server.play(whole={"name": "operations/1"}).url), "p", upload_videos=False)
    client.models.generate_videos(model="veo", source={"prompt": "A fox"})
    assert [(row["name"], row["project_name"]) for row in backend.rows("spans")] == [("models.generate_videos", "p")]


@INTO_OPIK
@native_sdks.each(CONVERSE)
def test_agents_are_traced_by_opik(server, backend, sdk):
    script = server.play([sdk.encode({"chunk": {"bytes": "SGk="}})])
    client = tracker(sdk)(aws_client("botocore", script.url, "bedrock-agent-runtime"), "p")
    list(client.invoke_agent(agentId="a", agentAliasId="b", sessionId="s1", inputText="Hi")["completion"])
    assert [(row["name"], row["project_name"]) for row in backend.rows("spans")] == [("bedrock_invoke_agent", "p")]

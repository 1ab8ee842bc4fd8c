"""Each SDK's own chunks merge to something that its own response class accepts."""

import weakref
from importlib import import_module

import pytest

import unstream

from ..support import sdks, wire
from ..support.collector import collect
from ..support.server import DONE
from ..support.wire import chunk, fragment

CLASSES = {
    "openai": "openai.types.chat:ChatCompletion",
    "openai-responses": "openai.types.responses:Response",
    "groq": "groq.types.chat:ChatCompletion",
    "cerebras": "cerebras.cloud.sdk.types.chat.chat_completion:ChatCompletionResponse",
    "anthropic": "anthropic.types:Message",
    "litellm": "litellm:ModelResponse",
}


def read(server, sdk, events):
    return list(sdk.create(sdk.client(server.play(events).url)))


@sdks.each()
def test_the_result_is_the_vendors_own_response(server, sdk):
    script = server.play(sdk.events(sdk.tools), sdk.tools)
    whole = sdk.create(sdk.client(script.url), stream=False)
    result = unstream.aggregate(sdk.create(sdk.client(script.url)))
    if sdk is sdks.LITELLM:  # it rewrites the envelope, and keeps the usage to itself
        assert result["choices"] == sdk.tools["choices"]
    else:
        assert result == sdk.tools
    if sdk is sdks.CEREBRAS:
        result["time_info"] = {}
    kind = type(whole)
    if sdk.name in CLASSES:
        module, name = CLASSES[sdk.name].split(":")
        kind = getattr(import_module(module), name)
    if sdk is not sdks.RESPONSES:  # whose required usage details change from release to release
        assert kind.model_validate(result).id == result["id"]


@sdks.each(sdks.MISTRAL, sdks.LITELLM)
def test_an_index_that_the_sdk_made_up_does_not_fuse_calls(server, sdk):
    events = wire.calling(fragment(None, '{"a":1}', "f", "x"), fragment(None, '{"a":2}', "f", "y"))
    result = unstream.aggregate(read(server, sdk, [*events, DONE]))
    assert wire.calls_of(result) == [("x", "f", '{"a":1}'), ("y", "f", '{"a":2}')]


@sdks.each(sdks.MISTRAL)
def test_mistral_parts_and_sentinels(server, sdk):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    events = [chunk({"content": [thinking]}), chunk({"content": "4"}, "stop", usage={"prompt_tokens": 1}), DONE]
    result = unstream.aggregate(read(server, sdk, events))
    assert result["choices"][0]["message"] == {
        "role": "assistant",
        "content": [thinking, {"type": "text", "text": "4"}],
    }
    assert result["usage"] == {"prompt_tokens": 1}


@sdks.each(sdks.GROQ, sdks.CEREBRAS)
def test_named_frames_are_unwrapped(server, sdk):
    events = [("message", each) for each in wire.streamed(wire.TEXT)]
    chunks = read(server, sdk, [*events, DONE])
    if not chunks:
        pytest.skip("this release drops named frames")
    assert unstream.aggregate(chunks) == wire.TEXT


@sdks.each(sdks.OPENAI, sdks.ANTHROPIC, sdks.RESPONSES)
def test_chunks_are_not_kept(server, sdk):
    merger, chunks = unstream.Aggregator(), read(server, sdk, sdk.events(sdk.tools))
    alive = [weakref.ref(each) for each in chunks]
    while chunks:
        merger.add(chunks.pop(0))
    collect()
    assert not any(ref() for ref in alive)
    assert merger.result() == sdk.tools


@sdks.each(sdks.OPENAI, sdks.ANTHROPIC)
def test_the_events_of_a_stream_helper(server, sdk):
    client = sdk.client(server.play(sdk.events(sdk.text)).url)
    resource = client.messages if sdk is sdks.ANTHROPIC else client.chat.completions
    with resource.stream(model="m", messages=sdks.MESSAGES, max_tokens=9) as stream:
        assert unstream.aggregate(stream) == sdk.text

"""`include_usage=True`."""

import asyncio

import pytest

from ..support import sdks, wire
from ..support.server import DONE


def honest(body):
    """Usage only when asked for."""
    chunks = wire.streamed(wire.TEXT)
    return [*(chunks if (body.get("stream_options") or {}).get("include_usage") else chunks[:-1]), DONE]


@sdks.each(sdks.OPENAI, sdks.LITELLM)
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("asked", [None, True])
def test_usage_is_recorded_and_the_application_sees_what_it_asked_for(server, sink, sdk, asynchronous, asked):
    url = server.play(honest).url
    request = {} if asked is None else {"stream_options": {"include_usage": asked}}

    async def read(client):
        stream = sdk.create(client, asynchronous=asynchronous, **request)
        chunks = [chunk async for chunk in await stream] if asynchronous else list(stream)
        return [(len(chunk.choices), bool(getattr(chunk, "usage", None))) for chunk in chunks]

    traced = sdk.track(sdk.client(url, asynchronous), sink, include_usage=True)
    assert asyncio.run(read(traced)) == asyncio.run(read(sdk.client(url, asynchronous)))
    assert (sink.spans[0].usage["total_tokens"], sink.spans[0].notes) == (18, [])


def test_nothing_is_added_to_other_requests(server, sink):
    script = server.play(honest, wire.TEXT)
    client = sdks.OPENAI.track(sdks.OPENAI.client(script.url), sink, include_usage=True)
    sdks.OPENAI.create(client, stream=False)
    list(sdks.OPENAI.create(client, stream_options={"include_usage": False}))
    with sdks.OPENAI.create(client.with_streaming_response) as response:
        list(response.iter_lines())
    assert [each.body.get("stream_options") for each in script.requests] == [None, {"include_usage": False}, None]


@sdks.each(sdks.LITELLM)
def test_litellms_estimate_is_never_passed_off_as_the_providers(server, sink, sdk):
    client = sdk.track(sdk.client(server.play([*wire.streamed(wire.TEXT)[:-1], DONE]).url), sink)
    list(sdk.create(client))
    list(sdk.create(client, stream_options={"include_usage": True}))
    unasked, asked = sink.spans
    assert (unasked.usage, unasked.notes) == (None, [])
    assert asked.usage and "estimate" in asked.notes[0]

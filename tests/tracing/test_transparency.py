"""The same program, traced and untraced, must not be able to tell which it is."""

import asyncio
import copy
import inspect
import pickle
import weakref
from collections import abc
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from importlib import import_module
from unittest import mock

import pytest

import unstream

from ..support import sdks, wire
from ..support.collector import collect
from ..support.sdks import LITELLM, MISTRAL, OPENAI, RESPONSES
from ..support.server import HOLD

PROTOCOLS = (abc.Iterator, abc.Iterable, abc.AsyncIterator, abc.AsyncIterable, abc.Sized, abc.Container, abc.Callable)
PROTOCOLS += (abc.Hashable, abc.Awaitable, AbstractContextManager, AbstractAsyncContextManager)


def looks(value):
    """What an application can find out about an object."""
    seen = [value.__class__, inspect.iscoroutinefunction(value), *(isinstance(value, kind) for kind in PROTOCOLS)]
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        try:
            duplicate(value)
        except Exception as error:
            seen.append(type(error))
        else:
            seen.append("copied")
    return seen


def with_another_key(sdk, client):
    twin = copy.copy(client)
    if sdk is MISTRAL:
        settings = twin.sdk_configuration = copy.copy(twin.sdk_configuration)
        settings.security = type(settings.security)(api_key="another")
    else:
        twin.api_key = "another"
    return twin


def key_sent(script):
    headers = {name.lower(): value for name, value in script.requests[-1].headers.items()}
    return (headers.get("x-api-key") or headers["authorization"]).removeprefix("Bearer ")


@sdks.each(*sdks.GENERATED, MISTRAL)
def test_a_shallow_copy_sends_the_key_that_it_would_untraced_and_is_traced(server, sink, sdk):
    script = server.play(sdk.events(sdk.text))
    keys = []
    for client in (sdk.client(script.url), sdk.track(sdk.client(script.url), sink)):
        for each in (with_another_key(sdk, client), client):
            list(sdk.create(each))
            keys.append(key_sent(script))
    assert keys[2:] == keys[:2]
    assert [span.status for span in sink.spans] == ["ok", "ok"]


@pytest.mark.parametrize("backend", [pytest.param(name, marks=sdks.needs(name)) for name in ("opik", "langfuse")])
def test_a_drop_in_client_copies_like_any_other(server, sink, monkeypatch, backend):
    drop_in = import_module(f"unstream.{backend}._dropin")
    sink.project_name = sink.provider = None
    monkeypatch.setattr(drop_in, f"{backend.title()}Sink", lambda *_: sink)
    script = server.play(OPENAI.events(wire.TEXT))
    client = drop_in.track_openai(OPENAI.client(script.url))
    assert looks(client) == looks(OPENAI.client(script.url))
    extra = {"opik_args": {"span": {}}} if backend == "opik" else {"name": "n"}
    list(OPENAI.create(with_another_key(OPENAI, client), **extra))
    assert (key_sent(script), [list(span.backend_arguments) for span in sink.spans]) == ("another", [[backend]])


@sdks.each()
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("how", ["track", "instrument"])
def test_clients_and_streams_look_the_same(server, sink, instrument, sdk, asynchronous, how):
    url = server.play(sdk.events(sdk.text)).url

    async def program(client):
        seen = looks(client[0] if sdk is LITELLM else client)
        stream = sdk.create(client, asynchronous=asynchronous)
        stream = await stream if asynchronous else stream
        seen += looks(stream) + looks(getattr(stream, "response", None))
        return seen, len([chunk async for chunk in stream] if asynchronous else list(stream))

    untraced = asyncio.run(program(sdk.client(url, asynchronous)))
    if how == "instrument":
        instrument(sink)
    client = sdk.client(url, asynchronous)
    assert asyncio.run(program(sdk.track(client, sink) if how == "track" else client)) == untraced
    assert [span.status for span in sink.spans] == ["ok"]


@sdks.each(LITELLM)
def test_litellms_sync_stream_of_responses_does_not_look_async(server, sink, sdk):
    import litellm

    settings = sdk.client(server.play(RESPONSES.events(RESPONSES.text)).url, model="openai/gpt-4o")[1]
    untraced, traced = (
        responses("hi", stream=True, **settings)
        for responses in (litellm.responses, unstream.track_litellm(litellm.responses, sink))
    )
    assert looks(traced) == looks(untraced)
    assert len(list(traced)) == len(list(untraced))


@sdks.each(LITELLM)
def test_an_instrumented_function_is_pickled_by_name(sink, instrument, sdk):
    import litellm

    instrument(sink)
    assert pickle.loads(pickle.dumps(litellm.completion)) is copy.deepcopy(litellm.completion) is litellm.completion


@sdks.each(*sdks.GENERATED, MISTRAL)
def test_an_open_call_does_not_keep_its_owner_alive(server, sink, sdk):
    class Owner:
        def __init__(self):
            self.client = sdk.track(sdk.client(server.play([*sdk.events(sdk.text)[:5], HOLD]).url), sink)
            self.client.owner = self
            self.stream = sdk.create(self.client)
            next(self.stream)

    owner = weakref.ref(Owner())
    collect()
    assert owner() is None


@sdks.each(*sdks.GENERATED)
def test_a_copy_of_a_stream_is_followed_after_the_original_is_gone(server, sink, sdk):
    stream = copy.copy(sdk.create(sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink)))
    collect()
    list(stream)
    assert [(span.status, span.output) for span in sink.spans] == [("ok", sdk.text)]


@sdks.each()
@pytest.mark.parametrize("kind", [mock.Mock, mock.MagicMock, mock.AsyncMock])
def test_a_mock_is_returned_as_it_is(sink, sdk, kind):
    client = kind()
    assert getattr(unstream, f"track_{sdk.provider}")(client, sink) is client
    assert client.mock_calls == []


def test_a_mocked_result_passes_through(sink):
    client = OPENAI.track(OPENAI.client("http://127.0.0.1:9"), sink)
    with mock.patch.object(type(client), "request") as request:
        assert OPENAI.create(client) is request.return_value

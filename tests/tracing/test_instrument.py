"""Process-wide tracing, and one span however many hooks a call passes."""

import asyncio

import openai
import pytest

import unstream

from ..support import sdks, wire
from ..support.process import run_python
from ..support.sdks import OPENAI


@pytest.fixture(autouse=True)
def uninstrumented():
    yield
    unstream.uninstrument()


@sdks.each()
def test_instrument_and_undo(server, sink, sdk):
    url = server.play(sdk.events(sdk.text)).url
    earlier = sdk.client(url)
    unstream.instrument(sink=sink)
    unstream.instrument(sink=sink)

    async def main():
        return [chunk async for chunk in await sdk.create(sdk.client(url, True), asynchronous=True)]

    list(sdk.create(sdk.client(url) if sdk is sdks.LITELLM else earlier))
    asyncio.run(main())
    unstream.uninstrument()
    list(sdk.create(sdk.client(url)))
    seen = [(span.provider, span.status, sdk.text_of(span.output)) for span in sink.spans]
    assert seen == [(sdk.provider, "ok", "It is mild in Porto.")] * 2


def test_undo_restores_the_class():
    owner = openai._base_client.SyncAPIClient
    before = vars(owner)["request"]
    unstream.instrument()
    assert vars(owner)["request"] is not before
    unstream.uninstrument()
    assert vars(owner)["request"] is before


@sdks.each()
@pytest.mark.parametrize("instrument_first", [True, False])
def test_tracked_twice_and_instrumented(server, sink, sdk, instrument_first):
    if instrument_first:
        unstream.instrument(sink=sink)
    client = sdk.track(sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink), sink)
    unstream.instrument(sink=sink)
    list(sdk.create(client))
    assert len(sink.spans) == 1
    unstream.uninstrument()
    list(sdk.create(client))
    assert len(sink.spans) == 2


def test_each_different_sink_gets_the_call_once(server):
    first, second, third = sinks = [unstream.MemorySink() for _ in range(3)]
    client = OPENAI.track(OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), first), second)
    unstream.instrument(sink=[second, third])
    with OPENAI.create(client) as stream:
        next(stream), next(stream)
    assert [[(span.status, OPENAI.text_of(span.output)) for span in each.spans] for each in sinks] == [
        [("cancelled", "It i")]
    ] * 3


@sdks.each(sdks.LITELLM)
def test_a_router_that_a_framework_built(server, sink, sdk):
    import litellm

    unstream.instrument(sink=sink)
    settings = sdk.client(server.play(sdk.events(wire.TOOLS)).url)[1]
    router = litellm.Router([{"model_name": "alias", "litellm_params": settings}])
    list(router.completion("alias", sdks.MESSAGES, stream=True))
    (span,) = sink.spans
    assert (span.provider, span.status, wire.calls_of(span.output)) == ("litellm", "ok", wire.calls_of(wire.TOOLS))
    assert sdks.KEY not in repr(span)


@sdks.needs("langchain_openai")
def test_langchain(server, sink):
    from langchain_openai import ChatOpenAI

    unstream.instrument(sink=sink)
    model = ChatOpenAI(model="m", api_key="k", base_url=server.play(OPENAI.events(wire.TOOLS), wire.TOOLS).url)

    async def main():
        return [chunk async for chunk in model.astream("hi")]

    assert list(model.stream("hi")) and model.invoke("hi") and asyncio.run(main())
    assert [(span.status, span.output) for span in sink.spans] == [("ok", wire.TOOLS)] * 3


def test_an_sdk_is_hooked_when_the_application_imports_it(server):
    program = """
        import sys, unstream
        unstream.instrument()
        assert not {"openai", "litellm", "anthropic", "mistralai"} & sys.modules.keys()
        from tests.support.sdks import OPENAI
        list(OPENAI.create(OPENAI.client(sys.argv[1])))
    """
    assert "m-1 | ok" in run_python(program, server.play(OPENAI.events(wire.TEXT)).url).stderr


@sdks.needs("mistralai")
def test_tracking_a_client_while_another_thread_imports_part_of_its_sdk(server):
    """mistralai imports a resource at its first use, and both threads need that import to finish."""
    program = """
        import faulthandler, sys, threading, time, unstream, wrapt
        from tests.support.sdks import MISTRAL
        first, second = (MISTRAL.client(sys.argv[1]) for _ in range(2))
        importing, sink = threading.Event(), unstream.MemorySink()
        for name in ("mistralai.chat", "mistralai.client.chat"):
            wrapt.register_post_import_hook(lambda _: (importing.set(), time.sleep(0.3)), name)
        unstream.instrument(sink)
        faulthandler.dump_traceback_later(30, exit=True)
        threading.Thread(target=lambda: first.chat).start()
        importing.wait()
        list(MISTRAL.create(unstream.track_mistral(second, sink)))
        print([span.status for span in sink.spans])
    """
    assert run_python(program, server.play(sdks.MISTRAL.events(wire.TEXT)).url).stdout == "['ok']\n"

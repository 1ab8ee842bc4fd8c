"""litellm's other entry points, and what it rewrites."""

import asyncio
import contextlib
import time

import pytest

import unstream

from ..support import sdks, wire
from ..support.sdks import ANTHROPIC, LITELLM, MESSAGES, RESPONSES
from ..support.server import DONE


@sdks.each(LITELLM)
@pytest.mark.parametrize("how", ["router", "method"])
@pytest.mark.parametrize("finished", [True, False])
def test_litellm_router(server, sink, sdk, how, finished):
    import litellm

    events = sdk.events(wire.TEXT)
    settings = sdk.client(server.play(events if finished else [*events[:-3], DONE]).url)[1]
    router = litellm.Router([{"model_name": "alias", "litellm_params": settings}])
    if how == "router":
        assert unstream.track_litellm(router, sink=sink) is router
        completion, acompletion = router.completion, router.acompletion
    else:
        completion, acompletion = (
            unstream.track_litellm(f, sink=sink) for f in (router.completion, router.acompletion)
        )

    async def main():
        return [chunk async for chunk in await acompletion("alias", MESSAGES, stream=True)]

    for read in (lambda: list(completion("alias", MESSAGES, stream=True)), lambda: asyncio.run(main())):
        with contextlib.suppress(() if finished else litellm.APIConnectionError):  # which only its newest raises
            assert read()
    seen = [(span.status, sdk.text_of(span.output), span.input["messages"], span.usage) for span in sink.spans]
    assert [each[:3] for each in seen] == [("ok" if finished else "error", "It is mild in Porto.", MESSAGES)] * 2
    assert [usage and usage["total_tokens"] for *_, usage in seen] == [18 if finished else None] * 2


@sdks.each(LITELLM)
def test_litellm_responses_and_text_completion(server, sink, sdk):
    import litellm

    settings = sdk.client(server.play(RESPONSES.events(RESPONSES.text)).url)[1] | {"model": "openai/gpt-4o"}
    list(unstream.track_litellm(litellm.responses, sink=sink)("hi", stream=True, **settings))
    settings = sdk.client(server.play([wire.legacy("a"), wire.legacy("b", "stop"), DONE]).url)[1]
    settings["model"] = "text-completion-openai/m"
    list(unstream.track_litellm(litellm.text_completion, sink=sink)("hi", stream=True, **settings))
    first, second = sink.spans
    assert (first.status, first.input["input"], RESPONSES.text_of(first.output)) == ("ok", "hi", "It is mild in Porto.")
    assert (second.status, second.input["prompt"], second.output["choices"][0]["text"]) == ("ok", "hi", "ab")


@sdks.each(LITELLM)
def test_what_litellm_drops_from_a_stream_is_put_back(server, sink, sdk):
    events = [wire.chunk({"refusal": piece}) for piece in ("No", "pe.")]
    events += [wire.chunk({"content": "Yes"}, index=1), wire.chunk(finish="stop"), wire.chunk(finish="length", index=1)]
    list(sdk.create(sdk.track(sdk.client(server.play([*events, DONE]).url), sink), n=2))
    assert [(span.status, span.output["choices"]) for span in sink.spans] == [
        ("ok", unstream.aggregate(events)["choices"])
    ]


@sdks.each(LITELLM)
@pytest.mark.parametrize("source", ["mock", "cache", "anthropic", "anthropic, ending early"])
def test_litellm_without_an_openai_client(server, sink, sdk, source, monkeypatch):
    import litellm

    events = ANTHROPIC.events(ANTHROPIC.text)
    settings = sdk.client(server.play(events[:-2] if "early" in source else events).url)[1]
    settings |= {"model": "anthropic/claude-sonnet-4-5", "messages": MESSAGES, "stream": True}
    if source == "mock":
        settings["mock_response"] = "It is mild in Porto."
    if source == "cache":
        monkeypatch.setattr(litellm, "cache", litellm.Cache())
        list(litellm.completion(**settings))
        time.sleep(0.5)  # it fills the cache on another thread

    async def main():
        return [chunk async for chunk in await unstream.track_litellm(litellm.acompletion, sink=sink)(**settings)]

    for read in (
        lambda: list(unstream.track_litellm(litellm.completion, sink=sink)(**settings)),
        lambda: asyncio.run(main()),
    ):
        with contextlib.suppress(Exception if "early" in source else ()):
            read()
    expected = ("error" if "early" in source else "ok", "It is mild in Porto.")
    assert [(span.status, sdk.text_of(span.output)) for span in sink.spans] == [expected] * 2
    assert source != "anthropic" or sink.spans[0].usage["completion_tokens"] == 7


@sdks.each(LITELLM)
@pytest.mark.parametrize("instrumented", [False, True])
def test_a_routers_fallback_is_recorded_as_the_deployment_that_answered(server, sink, instrument, sdk, instrumented):
    import litellm

    failing = [wire.chunk({"role": "assistant", "content": ""}, model="a"), {"error": {"message": "x", "code": 503}}]
    cut = [wire.chunk({"role": "assistant", "content": "Hel"}, model="b")]
    deployments = [
        {"model_name": name, "litellm_params": sdk.client(server.play(events).url, model=f"openai/{name}")[1]}
        for name, events in (("a", failing), ("b", cut))
    ]
    router = unstream.track_litellm(litellm.Router(deployments, fallbacks=[{"a": ["b"]}], num_retries=0), sink)
    if instrumented:
        instrument(sink)

    async def read(model):
        chunks = []
        with contextlib.suppress(Exception):  # Newer releases raise for a body that ends early.
            async for chunk in await router.acompletion(model, MESSAGES, stream=True):
                chunks.append(sdk.piece_in(chunk))
        return "".join(chunks)

    if [asyncio.run(read(model)) for model in "ba"] != ["Hel", "Hel"]:
        pytest.skip("this release has no fallbacks in mid-stream")
    seen = [(span.model, span.status, span.output["choices"][0]["finish_reason"]) for span in sink.spans]
    assert seen == [("b", "error", None)] * 2
    assert any("fallback" in note for note in sink.spans[1].notes)

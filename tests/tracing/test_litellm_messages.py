"""Anthropic's Messages API through litellm, which sends it as it is or bridges it to another protocol."""

import asyncio
import contextlib
import inspect

import pytest

import unstream

from ..support import sdks
from ..support.collector import collect
from ..support.sdks import ANTHROPIC, KEY, MESSAGES, OPENAI, RESPONSES
from ..support.server import CUT, HOLD, sse

pytestmark = sdks.needs("litellm")

NATIVE = "anthropic/claude-sonnet-4-5"
REQUEST = {"max_tokens": 9, "messages": MESSAGES}
EVENTS = ANTHROPIC.events(ANTHROPIC.text)


@pytest.fixture
def litellm():
    import litellm

    litellm.suppress_debug_info = True
    return litellm


@pytest.fixture
def native_streams(server, litellm):
    """Some releases of litellm need their proxy's packages to stream from Anthropic."""
    try:
        asyncio.run(finish(litellm.anthropic_messages(**settings_for(server, NATIVE), **REQUEST, stream=True)))
    except ModuleNotFoundError as error:
        pytest.skip(f"litellm cannot stream from Anthropic without {error.name}")


async def finish(result):
    if inspect.isawaitable(result):
        result = await result
    if hasattr(result, "__anext__"):
        return [item async for item in result]
    return list(result) if hasattr(result, "__next__") else result


def settings_for(server, model, events=EVENTS, whole=ANTHROPIC.text, **options):
    return {"model": model, "api_base": server.play(events, whole, **options).url, "api_key": KEY}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("how", ["track", "instrument", "both"])
@pytest.mark.parametrize("entry", ["create", "acreate", "anthropic_messages", "router", "router's method"])
@pytest.mark.parametrize("model", [NATIVE, "hosted_vllm/m", "openai/gpt-4o"])
def test_one_span_by_every_route(request, server, sink, instrument, litellm, model, entry, how, stream):
    if (model, entry) == (NATIVE, "create"):
        pytest.skip("litellm has no sync call to Anthropic")
    if model == NATIVE and stream:
        request.getfixturevalue("native_streams")
    # Older releases bridge an OpenAI model to chat completions.
    to_responses = "openai" in model and hasattr(litellm, "use_chat_completions_url_for_anthropic_messages")
    wire = ANTHROPIC if model == NATIVE else RESPONSES if to_responses else OPENAI
    settings = settings_for(server, model, wire.events(wire.text), wire.text)
    if entry == "create" and stream and to_responses:
        untraced = asyncio.run(finish(litellm.anthropic.messages.create(**settings, **REQUEST, stream=True)))
        if "message_stop" not in repr(untraced):
            pytest.skip("this release of litellm cannot bridge a sync stream to Responses")
    if "router" in entry:
        owner = litellm.Router([{"model_name": "alias", "litellm_params": settings}])
        name, settings = "aanthropic_messages", {"model": "alias"}
    else:
        owner, name = litellm if entry == "anthropic_messages" else litellm.anthropic.messages, entry
    if how != "track":
        instrument(sink)
    if how != "instrument" and entry == "router":
        unstream.track_litellm(owner, sink)
    function = getattr(owner, name)
    if how != "instrument" and entry != "router":
        function = unstream.track_litellm(function, sink)
    result = asyncio.run(finish(function(**settings, **REQUEST, stream=stream)))
    (span,) = sink.spans
    assert (span.provider, span.protocol, span.status, span.streamed) == ("litellm", "anthropic", "ok", stream)
    assert (span.input["messages"], span.input["max_tokens"], span.notes) == (MESSAGES, 9, [])
    assert (ANTHROPIC.text_of(span.output), span.usage["completion_tokens"]) == ("It is mild in Porto.", 7)
    assert not stream or span.output == unstream.aggregate_sse(b"".join(result))
    assert KEY not in repr(span) and "_hidden_params" not in span.output


def test_a_router_that_was_made_before_instrument_traces_responses(server, sink, instrument, litellm):
    settings = settings_for(server, "openai/gpt-4o", RESPONSES.events(RESPONSES.text))
    router = litellm.Router([{"model_name": "alias", "litellm_params": settings}])
    instrument(sink)
    asyncio.run(finish(router.aresponses(model="alias", input="q", stream=True)))
    assert [(span.status, RESPONSES.text_of(span.output)) for span in sink.spans] == [("ok", "It is mild in Porto.")]


def test_the_application_gets_litellms_own_bytes_and_protocols(server, sink, litellm, native_streams):
    body = sse(EVENTS)
    settings = settings_for(server, NATIVE, [body[at : at + 50] for at in range(0, len(body), 50)])

    async def observe(function):
        stream = await function(**settings, **REQUEST, stream=True)
        names = [name for name in ("__iter__", "__anext__", "__len__", "__dict__", "aclose") if hasattr(stream, name)]
        return stream.__class__, names, b"".join(await finish(stream))

    plain = litellm.anthropic.messages.acreate
    assert asyncio.run(observe(unstream.track_litellm(plain, sink))) == asyncio.run(observe(plain))
    assert [span.output for span in sink.spans] == [unstream.aggregate(EVENTS)]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("error event", "error"),
        ("early end", "error"),
        ("cut", "error"),
        ("aclose", "cancelled"),
        ("drop", "abandoned"),
    ],
)
def test_endings(server, sink, litellm, native_streams, ending, status):
    rest = {"error event": [ANTHROPIC.raised_error], "early end": [], "cut": [CUT]}.get(ending, [HOLD])
    settings = settings_for(server, NATIVE, [sse(EVENTS[:4]), *rest])

    async def main():
        acreate = unstream.track_litellm(litellm.anthropic.messages.acreate, sink)
        stream = await acreate(**settings, **REQUEST, stream=True)
        await anext(stream)
        if ending == "aclose":
            await stream.aclose()
        elif ending != "drop":
            with contextlib.suppress(Exception):
                await finish(stream)

    asyncio.run(main())
    collect()
    partial = ANTHROPIC.text_of(unstream.aggregate(EVENTS[:4]))
    assert [(span.status, ANTHROPIC.text_of(span.output)) for span in sink.spans] == [(status, partial)]


@pytest.mark.parametrize("entry", ["create", "acreate", "router"])
def test_a_translated_stream_that_ends_early_is_an_error(server, sink, instrument, litellm, entry):
    settings = settings_for(server, "hosted_vllm/m", OPENAI.events(OPENAI.text)[:4])
    instrument(sink)
    router = litellm.Router([{"model_name": settings["model"], "litellm_params": dict(settings)}], num_retries=0)
    function = router.aanthropic_messages if entry == "router" else getattr(litellm.anthropic.messages, entry)
    with contextlib.suppress(Exception):  # Some releases raise, some send an error, and some make up an ending.
        asyncio.run(finish(function(**settings, **REQUEST, stream=True)))
    assert [(span.status, span.output["stop_reason"]) for span in sink.spans] == [("error", None)]


def test_a_refusal_that_quotes_the_key(server, sink, litellm):
    settings = settings_for(server, NATIVE, whole={"type": "error", "error": {"message": KEY}}, status=401)
    with pytest.raises(Exception, match="error") as caught:
        asyncio.run(unstream.track_litellm(litellm.anthropic.messages.acreate, sink)(**settings, **REQUEST))
    assert [(span.status, span.error) for span in sink.spans] == [("error", caught.value)]
    assert KEY not in repr(sink.spans)

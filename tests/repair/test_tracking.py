"""`repair=True` on `track_*` and `instrument`, through every SDK that speaks chat."""

import asyncio

import pytest

import unstream

from ..support import sdks, wire
from ..support.collector import collect
from ..support.sdks import ANTHROPIC, CEREBRAS, GROQ, LITELLM, MISTRAL, OPENAI, RESPONSES
from ..support.server import CUT, DONE, HOLD
from ..support.wire import CASES, calling, fragment
from . import naive
from .reading import BOTH_WAYS, CALLS, IRREGULAR, read

CHAT_SDKS = sdks.each(OPENAI, GROQ, CEREBRAS, MISTRAL, LITELLM)
CLIENT_SDKS = sdks.each(OPENAI, GROQ, CEREBRAS, MISTRAL)


@pytest.fixture
def instrument():
    yield unstream.instrument
    unstream.uninstrument()


@CHAT_SDKS
@BOTH_WAYS
@pytest.mark.parametrize("has_sink", [True, False], ids=["sink", "no sink"])
def test_the_application_gets_the_right_calls(server, sink, sdk, asynchronous, has_sink):
    client = sdk.client(server.play([*IRREGULAR, DONE]).url, asynchronous)
    result, error = read(sdk, sdk.track(client, sink if has_sink else [], repair=True), asynchronous)
    assert (naive.accumulate(result), error) == (CALLS, None)
    naive.assert_plainest_form(result)
    assert [span.status for span in sink.spans] == ["ok"] * has_sink


@CHAT_SDKS
@BOTH_WAYS
def test_instrument_repairs_until_it_is_undone(server, instrument, sdk, asynchronous):
    url = server.play([*IRREGULAR, DONE]).url
    instrument(sink=[], repair=True)
    assert naive.accumulate(read(sdk, sdk.client(url, asynchronous), asynchronous)[0]) == CALLS
    unstream.uninstrument()
    assert next(naive.fragments(read(sdk, sdk.client(url, asynchronous), asynchronous)[0]))[1]["index"] == 2


@CLIENT_SDKS
@BOTH_WAYS
def test_the_span_describes_the_stream_as_the_server_sent_it(server, sink, sdk, asynchronous):
    url = server.play([*IRREGULAR, DONE]).url
    for repair in (False, True):
        read(sdk, sdk.track(sdk.client(url, asynchronous), sink, repair=repair), asynchronous)
    plain, repaired = sink.spans
    assert (repaired.output, repaired.notes) == (plain.output, plain.notes) and plain.notes


@CHAT_SDKS
@BOTH_WAYS
def test_a_made_up_id_is_noted_on_the_span(server, sink, sdk, asynchronous):
    url = server.play([*calling(fragment(0, '{"a":1}', "f", "x"), fragment(1, '{"a":2}', "f", "x")), DONE]).url
    result, _ = read(sdk, sdk.track(sdk.client(url, asynchronous), sink, repair=True), asynchronous)
    made_up = naive.accumulate(result)[0][1][0]
    assert made_up != "x" and any(made_up in note for note in sink.spans[0].notes)
    assert [call[0] for call in wire.calls_of(sink.spans[0].output)] == ["x", "x"]


@CHAT_SDKS
@BOTH_WAYS
@pytest.mark.parametrize("ending", ["end", "cut", "error", "timeout"])
def test_what_is_held_comes_before_any_ending(server, sink, sdk, asynchronous, ending):
    last = {"end": [], "cut": [CUT], "error": [sdk.raised_error], "timeout": [HOLD]}[ending]
    url, errors = server.play([*IRREGULAR[:-1], *last]).url, []
    for repair in (False, True):
        client = sdk.client(url, asynchronous, timeout=0.3 if ending == "timeout" else 10)
        result, error = read(sdk, sdk.track(client, sink, repair=repair), asynchronous)
        errors.append(type(error))
    assert naive.accumulate(result) == CALLS
    assert errors[0] is errors[1] and sink.spans[0].status == sink.spans[1].status != "ok"


@CLIENT_SDKS
def test_the_stream_is_the_sdks_own_and_closing_it_ends_the_span(server, sink, sdk):
    url = server.play([*IRREGULAR[:-1], HOLD]).url
    with sdk.create(sdk.client(url)) as plain, sdk.create(sdk.track(sdk.client(url), sink, repair=True)) as stream:
        assert type(stream) is type(plain)
        next(stream)
    assert stream.response.is_closed and [span.status for span in sink.spans] == ["cancelled"]


@CLIENT_SDKS
def test_a_cancelled_task_ends_the_span(server, sink, sdk):
    client = sdk.track(sdk.client(server.play([*IRREGULAR[:-1], HOLD]).url, True), sink, repair=True)

    async def main():
        async for _ in await sdk.create(client, asynchronous=True):
            asyncio.get_running_loop().call_later(0.1, asyncio.current_task().cancel)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert [span.status for span in sink.spans] == ["cancelled"]


@CHAT_SDKS
def test_a_dropped_stream_ends_the_span(server, sink, sdk):
    next(sdk.create(sdk.track(sdk.client(server.play([*IRREGULAR, DONE]).url), sink, repair=True)))
    collect()
    assert [span.status for span in sink.spans] == ["abandoned"]


@sdks.each(LITELLM)
@BOTH_WAYS
@pytest.mark.parametrize("name", ["custom-empty-echo", "index-missing", "name-split", "header-late"])
def test_litellm_reads_a_repaired_openai_stream(server, instrument, sdk, asynchronous, name):
    """litellm rewrites or drops these fragments, so the repair must come before it."""
    chunks = CASES[name]["chunks"]
    instrument(sink=[], repair=True)
    result, _ = read(sdk, sdk.client(server.play([*chunks, DONE]).url, asynchronous), asynchronous)
    assert naive.accumulate(result) == naive.merged_calls(chunks)


@sdks.each(RESPONSES, ANTHROPIC)
def test_other_protocols_are_left_alone(server, instrument, sdk):
    url = server.play(sdk.events(sdk.tools)).url
    before = read(sdk, sdk.client(url), False)
    instrument(sink=[], repair=True)
    assert read(sdk, sdk.client(url), False) == before


def test_hiding_the_usage_chunk_and_repairing_go_together(server, sink):
    client = OPENAI.client(server.play([*IRREGULAR[:-1], wire.usage_chunk(), DONE]).url)
    result, _ = read(OPENAI, OPENAI.track(client, sink, repair=True, include_usage=True), False)
    assert naive.accumulate(result) == CALLS and all(chunk.choices for chunk in result)
    assert sink.spans[0].output["usage"] == wire.USAGE

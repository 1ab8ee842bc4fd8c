"""`suppress()` and `context()` apply to the calls that start inside them, on every vendor."""

import asyncio
import threading

import pytest

import unstream

from ..support import native_sdks, sdks
from ..support.sdks import OPENAI

every_sdk = native_sdks.each(*sdks.ALL, *native_sdks.ALL)


def tracked(server, sdk, sink, **controls):
    return sdk.track(sdk.client(server.play(sdk.events(sdk.text), sdk.text).url), sink, **controls)


def described(span):
    return span.name, span.user_id, span.session_id, span.tags, span.metadata


@every_sdk
def test_suppress_goes_by_where_a_call_starts(server, sink, sdk):
    client = tracked(server, sdk, sink)
    before = sdk.create(client)
    with unstream.suppress():
        inside = sdk.create(client)
        sdk.create(client, stream=False)
        list(before)
    assert "".join(map(sdk.piece_in, inside)) == "It is mild in Porto."
    assert [span.status for span in sink.spans] == ["ok"]


@every_sdk
def test_context_is_read_when_a_call_starts(server, sink, sdk):
    client = tracked(server, sdk, sink)
    with unstream.context(name="triage", user_id="u1", session_id="s1", tags=["beta"], metadata={"plan": "free"}):
        stream = sdk.create(client)
    with unstream.context(user_id="someone else"):
        list(stream)
    sdk.create(client, stream=False)
    assert list(map(described, sink.spans)) == [
        ("triage", "u1", "s1", ["beta"], {"plan": "free"}),
        (None, None, None, [], {}),
    ]


def test_blocks_nest(server, sink):
    client = tracked(server, OPENAI, sink)
    with unstream.context(name="outer", user_id="u1", tags=["a", "b"], metadata={"x": 1, "y": 1}):
        with unstream.context(name="inner", tags=["b", "c"], metadata={"y": 2}):
            OPENAI.create(client, stream=False)
        with unstream.suppress(), unstream.context(name="still suppressed"):
            OPENAI.create(client, stream=False)
        OPENAI.create(client, stream=False)
    assert list(map(described, sink.spans)) == [
        ("inner", "u1", None, ["a", "b", "c"], {"x": 1, "y": 2}),
        ("outer", "u1", None, ["a", "b"], {"x": 1, "y": 1}),
    ]


def test_blocks_follow_tasks_and_stay_out_of_other_threads(server, sink):
    url = server.play(whole=OPENAI.text).url
    client = OPENAI.track(OPENAI.client(url, asynchronous=True), sink)

    async def serve(user):
        with unstream.context(user_id=user):
            await asyncio.sleep(0)
            await asyncio.create_task(OPENAI.create(client, stream=False, model=user))

    async def main():
        await asyncio.gather(*(serve(f"user-{number}") for number in range(5)))

    asyncio.run(main())
    assert sorted((span.input["model"], span.user_id) for span in sink.spans) == [(f"user-{n}",) * 2 for n in range(5)]

    thread = threading.Thread(target=OPENAI.create, args=(OPENAI.track(OPENAI.client(url), sink), False))
    with unstream.suppress():
        thread.start()
        thread.join()
    assert len(sink.spans) == 6


def test_a_block_in_a_generator_may_end_after_a_later_one_began(server, sink):
    def suppressed():
        with unstream.suppress():
            yield

    client, generator = tracked(server, OPENAI, sink), suppressed()
    next(generator)
    with unstream.context(user_id="u1"):
        generator.close()
        OPENAI.create(client, stream=False)
    OPENAI.create(client, stream=False)
    assert [span.user_id for span in sink.spans] == ["u1", None]


def test_metadata_is_copied_and_loses_its_credentials(server, sink):
    metadata = {"steps": ["one"], "api_key": "hunter2"}
    client = tracked(server, OPENAI, sink)
    with unstream.context(metadata=metadata):
        metadata["steps"].append("two")
        OPENAI.create(client, stream=False)
        sink.spans[0].metadata["steps"].append("a sink's")
        OPENAI.create(client, stream=False)
    assert sink.spans[1].metadata == {"steps": ["one"], "api_key": "[redacted]"}
    assert metadata["api_key"] == "hunter2"


@pytest.mark.parametrize(
    "arguments",
    [{"user_id": 7}, {"name": b"x"}, {"tags": "beta"}, {"tags": [1]}, {"tags": 3}, {"metadata": [1]}, {"user": "u"}],
    ids=str,
)
def test_a_wrong_argument_of_context_is_refused_at_once(arguments):
    with pytest.raises(TypeError, match=next(iter(arguments))):
        unstream.context(**arguments)


async def async_mask(text):
    return text


@pytest.mark.parametrize(
    "controls", [{"mask": "x"}, {"mask": async_mask}, {"keep_chunks": "yes"}, {"repair": "no"}, {"keep_chunk": True}]
)
def test_a_wrong_control_is_refused_at_set_up(sink, instrument, controls):
    with pytest.raises(TypeError, match=next(iter(controls))):
        OPENAI.track(OPENAI.client("http://127.0.0.1:9"), sink, **controls)
    with pytest.raises(TypeError, match=next(iter(controls))):
        instrument(sink, **controls)

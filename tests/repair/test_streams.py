"""`repair(stream)` on the streams of every SDK that speaks chat."""

import asyncio
import inspect

import pytest

from unstream import UnstreamError, aggregate, repair
from unstream._plain import view

from ..support import sdks, wire
from ..support.sdks import CEREBRAS, GROQ, LITELLM, MISTRAL, OPENAI
from ..support.server import CUT, DONE, HOLD
from ..support.wire import calling, fragment
from . import naive
from .reading import BOTH_WAYS, CALLS, IRREGULAR, read

CHAT_SDKS = sdks.each(OPENAI, GROQ, CEREBRAS, MISTRAL, LITELLM)


def classes(chunks):
    """The classes of all the objects on the way from a chunk to a call's function."""
    found = set()
    for chunk in chunks:
        objects = [chunk]
        for key in ("data", "choices", "delta", "tool_calls", "function"):
            members = [view(each).get(key) or (each if key == "data" else []) for each in objects]
            objects = [each for member in members for each in (member if type(member) is list else [member])]
            found |= {(key, type(each)) for each in objects}
    return found


@CHAT_SDKS
@BOTH_WAYS
def test_the_calls_are_right_and_the_chunks_keep_their_types(server, sdk, asynchronous):
    client = sdk.client(server.play([*IRREGULAR, DONE]).url, asynchronous)
    as_sent, _ = read(sdk, client, asynchronous)
    result, error = read(sdk, client, asynchronous, repair)
    assert (naive.accumulate(result), error) == (CALLS, None)
    naive.assert_plainest_form(result)
    # cerebras leaves a dict where a chunk does not fit its types, so what the server sent may have more classes.
    assert classes(result) <= classes(as_sent) and type(result[1]) is type(as_sent[0])
    assert aggregate(result)["choices"][0]["message"] == aggregate(as_sent)["choices"][0]["message"]
    assert naive.are_same_objects(list(repair(result)), result)
    assert naive.accumulate([chunk.model_dump(exclude_unset=True, warnings=False) for chunk in result]) == CALLS


@CHAT_SDKS
def test_a_well_formed_stream_passes_as_the_same_objects(server, sdk):
    blank = "" if sdk is MISTRAL else None
    chunks = calling(
        fragment(0, "", "f", "x"), *(fragment(0, piece, blank) for piece in wire.pieces('{"a": "b c d e"}'))
    )
    as_sent, _ = read(sdk, sdk.client(server.play([*chunks, DONE]).url), False)
    assert naive.are_same_objects(list(repair(as_sent)), as_sent)


@CHAT_SDKS
@BOTH_WAYS
def test_what_is_held_comes_before_the_exception(server, sdk, asynchronous):
    client = sdk.client(server.play([*IRREGULAR[:-1], CUT]).url, asynchronous)
    (_, plain_error), (result, error) = read(sdk, client, asynchronous), read(sdk, client, asynchronous, repair)
    assert naive.accumulate(result) == CALLS
    assert type(error) is type(plain_error)
    assert error is not None or sdk is LITELLM  # Its older releases take a cut in an async stream for the end.


@sdks.each(OPENAI, GROQ, CEREBRAS, MISTRAL)
def test_closing_closes_the_stream(server, sdk):
    url = server.play([*IRREGULAR[:-1], HOLD]).url
    with repair(sdk.create(sdk.client(url))) as stream:
        next(stream)
        assert not stream.response.is_closed
    assert stream.response.is_closed

    async def main():
        async with repair(await sdk.create(sdk.client(url, True), asynchronous=True)) as stream:
            await anext(stream)
        return stream.response.is_closed

    assert asyncio.run(main())


@pytest.mark.parametrize("name", ["no object", "null type", "null delta"])
def test_the_helper_of_openai_reads_what_it_could_not(server, name):
    chunks = calling(fragment(0, "", "f", "x"), *(fragment(0, piece) for piece in ('{"a"', ":", " ", "1}")))
    if name == "no object":
        chunks = [{key: value for key, value in each.items() if key != "object"} for each in chunks]
    elif name == "null type":
        chunks[4]["choices"][0]["delta"]["tool_calls"][0]["type"] = None
    else:
        chunks[-1]["choices"][0]["delta"] = None
    from openai import omit
    from openai.lib.streaming.chat import ChatCompletionStream

    raw = repair(OPENAI.create(OPENAI.client(server.play([*chunks, DONE]).url)))
    final = ChatCompletionStream(raw_stream=raw, response_format=omit, input_tools=omit).get_final_completion()
    assert wire.calls_of(final.model_dump(warnings=False)) == [("x", "f", '{"a": 1}')]


def test_a_generator_is_not_read_ahead_and_is_closed():
    source = (each for each in [wire.chunk({"content": "a"}), *IRREGULAR])
    stream = repair(source)
    assert inspect.getgeneratorstate(source) == "GEN_CREATED"
    assert (next(stream), next(source)) == (wire.chunk({"content": "a"}), IRREGULAR[0])
    stream.close()
    assert (inspect.getgeneratorstate(source), list(stream)) == ("GEN_CLOSED", [])


def test_the_notes_are_on_the_stream():
    stream = repair(calling(fragment(0, "{}", "f")))
    ((call_id, _, _),) = naive.accumulate(stream)[0]
    assert stream.notes == [f"chunk 3: a call had no id; the application got the made-up id {call_id}"]


def test_a_timeout_around_one_read_loses_nothing():
    class Slow:
        def __init__(self):
            self.queue = asyncio.Queue()

        def __aiter__(self):
            return self

        async def __anext__(self):
            if (chunk := await self.queue.get()) is None:
                raise StopAsyncIteration
            return chunk

    async def main():
        stream, chunks = repair(source := Slow()), calling(fragment(1, "{}", "f", "x"))[1:]
        source.queue.put_nowait(chunks[0])
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(stream), 0.01)
        for each in (chunks[1], None):
            source.queue.put_nowait(each)
        return [each async for each in stream]

    assert naive.accumulate(asyncio.run(main())) == {0: [["x", "f", "{}"]]}


@pytest.mark.parametrize("value", [wire.TOOLS, "data: {}", None])
def test_what_is_no_stream_is_refused(value):
    with pytest.raises(UnstreamError, match=f"expected a stream of chunks, got one {type(value).__name__}"):
        repair(value)

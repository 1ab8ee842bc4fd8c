"""`patch_openai()` on the chat helpers."""

import asyncio
import itertools

import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.lib.streaming.chat import _completions
from openai.types.chat import ChatCompletionChunk

import unstream

from ..support import wire
from ..support.sdks import MESSAGES, OPENAI
from ..support.server import DONE
from ..support.wire import CASES, calling, chunk, fragment

DONE_EVENT = "tool_calls.function.arguments.done"


class Where(pydantic.BaseModel):
    city: str


STRICT = {"tools": [openai.pydantic_function_tool(Where, name="f")]}


def play(server, chunks, client=None, **request):
    client = client or OPENAI.client(server.play([*chunks, DONE]).url)
    with client.chat.completions.stream(model="m", messages=MESSAGES, **request) as stream:
        events = [event.model_dump(warnings=False) for event in stream]
        try:
            final = stream.get_final_completion()
        except openai.LengthFinishReasonError as error:
            final = error.completion
        return events, final.model_dump(warnings=False)


def function_calls(result):
    def brief(call):
        return call.get("id") or None, call["function"]["name"] or "", call["function"]["arguments"]

    messages = [choice["message"] for choice in result["choices"]]
    return [[brief(call) for call in each.get("tool_calls") or [] if call["type"] == "function"] for each in messages]


def done(events):
    return sorted((event["index"], event["arguments"]) for event in events if event["type"] == DONE_EVENT)


@pytest.fixture
def patched():
    with unstream.patch_openai():
        yield


@pytest.mark.parametrize("name", [name for name in CASES if name != "in-band-error"])
def test_the_cases_give_the_calls_that_aggregate_gives(server, patched, name):
    events, final = play(server, CASES[name]["chunks"])
    expected = function_calls(unstream.aggregate(CASES[name]["chunks"]))
    assert function_calls(final) == expected
    assert sorted(text for _, text in done(events)) == sorted(call[2] for calls in expected for call in calls)


@pytest.mark.parametrize("order", list(itertools.permutations([0, 1, 70])))
def test_interleaved_sparse_calls_with_strict_tools(server, patched, order):
    heads = [fragment(n, '{"city":', "f", f"id{n}") for n in order]
    events, final = play(server, calling(*heads, *(fragment(n, f'"{n}"}}') for n in sorted(order))), **STRICT)
    assert done(events) == [(n, f'{{"city":"{n}"}}') for n in sorted(order)]
    calls = final["choices"][0]["message"]["tool_calls"]
    assert [(call["id"], call["function"]["parsed_arguments"]) for call in calls] == [
        (f"id{n}", {"city": str(n)}) for n in sorted(order)
    ]


@pytest.mark.parametrize(
    "pieces",
    [["{}", '{"city":', '"a"}'], ['{"ci', '{"city":', '{"city":"a"}'], ['{"city":', '"a"}', '{"city":"a"}']],
    ids=["placeholder", "cumulative", "resent"],
)
def test_repaired_arguments_parse_as_strict_tools(server, patched, pieces):
    events, final = play(
        server, calling(fragment(0, "", "f", "x"), *(fragment(0, piece) for piece in pieces)), **STRICT
    )
    assert done(events) == [(0, '{"city":"a"}')]
    assert final["choices"][0]["message"]["tool_calls"][0]["function"]["parsed_arguments"] == {"city": "a"}


def test_drift_is_rejoined_without_a_finish_reason(server, patched):
    _, final = play(server, calling(fragment(0, "{", "f", "x"), fragment(1, "}"), finish=None))
    assert function_calls(final) == [[("x", "f", "{}")]]


def test_the_other_faults(server, patched):
    logprobs = {"content": [{"token": "b", "logprob": -1, "top_logprobs": []}]}
    late = chunk({"role": "assistant", "content": "b"}, "stop", index=0)
    late["choices"][0]["logprobs"] = logprobs
    chunks = [
        chunk({"role": "assistant", "tool_calls": [{"index": 0, "id": "x"}]}, index=3),
        chunk(
            {"role": "assistant", "tool_calls": [{"id": "x", "function": {"name": "f", "arguments": "{}"}}]}, index=3
        ),
        late,
        wire.usage_chunk(),
        chunk(finish="tool_calls", index=3),
    ]
    events, final = play(server, [{key: value for key, value in each.items() if key != "object"} for each in chunks])
    assert [(choice["index"], choice["message"]["role"]) for choice in final["choices"]] == [
        (0, "assistant"),
        (3, "assistant"),
    ]
    assert (function_calls(final), done(events)) == ([[], [("x", "f", "{}")]], [(0, "{}")])
    assert (len(final["choices"][0]["logprobs"]["content"]), final["usage"]["total_tokens"]) == (1, 18)


def test_one_choice_twice_in_the_first_chunk(server, patched):
    first = chunk({"role": "assistant", "content": "a"})
    first["choices"] += chunk({"content": "b"})["choices"]
    assert [choice["message"]["content"] for choice in play(server, [first])[1]["choices"]] == ["ab"]


def test_a_well_formed_stream_is_unchanged(server):
    fragments = [
        fragment(0, "", "f", "x"),
        fragment(0, '{"city":'),
        fragment(0, '"a"}'),
        fragment(1, '{"city":"b"}', "f", "y"),
    ]
    chunks = [chunk({"role": "assistant", "content": "Hi"}), *calling(*fragments)[1:], wire.usage_chunk()]
    before = play(server, chunks, **STRICT)
    with unstream.patch_openai():
        assert play(server, chunks, **STRICT) == before


@pytest.mark.parametrize("patch_first", [True, False])
def test_with_tracing_in_either_order(server, sink, patch_first):
    chunks = calling(fragment(1, "{", "g", "y"), fragment(0, "{}", "f", "x"), fragment(1, "}"))
    if patch_first:
        unstream.patch_openai()
    client = OPENAI.track(OPENAI.client(server.play(chunks).url, True), sink)
    patch = unstream.patch_openai()

    async def main():
        async with client.chat.completions.stream(model="m", messages=MESSAGES) as stream:
            return (await stream.get_final_completion()).model_dump(warnings=False)

    final = asyncio.run(main())
    patch.undo()
    assert function_calls(final) == function_calls(sink.spans[0].output) == [[("x", "f", "{}"), ("y", "g", "{}")]]


def test_undo_restores_the_sdk_exactly(server):
    owners = (_completions, _completions.ChatCompletionStreamState, openai.AssistantEventHandler)
    before = [dict(vars(owner)) for owner in owners]
    with unstream.patch_openai():
        with unstream.patch_openai():
            pass
        assert vars(owners[1])["handle_chunk"] is not before[1]["handle_chunk"]
    assert all(
        vars(owner)[name] is value for owner, own in zip(owners, before, strict=True) for name, value in own.items()
    )
    with pytest.raises(IndexError):
        play(server, calling(fragment(7, "{}", "f", "x")))


def test_a_missing_seam_leaves_that_part_alone(monkeypatch):
    monkeypatch.delattr(_completions.ChoiceEventState, "_add_tool_done_event")
    before = vars(_completions.ChatCompletionStreamState)["handle_chunk"]
    with pytest.warns(RuntimeWarning, match=f"openai {openai.__version__} has no"), unstream.patch_openai():
        assert vars(_completions.ChatCompletionStreamState)["handle_chunk"] is before


fragments = st.builds(
    fragment,
    st.sampled_from([0, 1, 2, None]),
    st.sampled_from(["", "{}", '{"a":', "1}", '{"a":1}', '{"b":2}', None]),
    st.sampled_from([None, "f", "g"]),
    st.sampled_from([None, "", "x", "y"]),
)


@given(st.lists(st.tuples(st.integers(0, 1), st.lists(fragments, min_size=1, max_size=2)), min_size=1), st.booleans())
def test_the_repair_and_the_merger_never_disagree(parts, finished):
    chunks = [chunk({"tool_calls": some}, index=index) for index, some in parts]
    chunks += [chunk(finish="tool_calls", index=index) for index in dict(parts) if finished]
    with unstream.patch_openai():
        state = _completions.ChatCompletionStreamState()
        for each in chunks:
            state.handle_chunk(ChatCompletionChunk.construct(**each))
        final = state.get_final_completion().model_dump(warnings=False)
    assert function_calls(final) == function_calls(unstream.aggregate(chunks))


def test_each_fragment_of_a_chunk_gets_its_own_delta_event(server, patched):
    first = [fragment(0, '{"a"', "f", "x"), fragment(1, "{", "g", "y"), fragment(0, ": 1}"), fragment(1, "}")]
    opening = chunk({"role": "assistant", "tool_calls": first})
    opening["choices"] += chunk({"tool_calls": [fragment(4, "{", "h", "z"), fragment(4, "}")]}, index=1)["choices"]
    events, _ = play(server, [opening])
    assert [(each["index"], each["name"], each["arguments_delta"]) for each in events if "arguments_delta" in each] == [
        (0, "f", '{"a"'),
        (1, "g", "{"),
        (0, "f", ": 1}"),
        (1, "g", "}"),
        (4, "h", "{"),
        (4, "h", "}"),
    ]

"""Dialects and fields in other shapes than the cases have."""

import json

import pytest

import unstream

from ..support.wire import USAGE, calling, calls_of, chunk, fragment, legacy, usage_chunk


def merged(chunks):
    merger = unstream.Aggregator()
    for each in chunks:
        merger.add(each)
    return merger


def message_of(*deltas):
    return unstream.aggregate([chunk(delta) for delta in deltas])["choices"][0]["message"]


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        pytest.param(
            [
                fragment(0, '{"a"', "f", "x"),
                fragment(0, '{"b"', "g", "y"),
                fragment(0, ":1}", id="x"),
                fragment(0, ":2}", id="y"),
            ],
            [("x", "f", '{"a":1}'), ("y", "g", '{"b":2}')],
            id="interleaved at one index, by id",
        ),
        pytest.param(
            [
                fragment(None, '{"a"', "f", "x"),
                fragment(None, ":1}"),
                fragment(None, "", "g", "y"),
                fragment(None, "{}"),
            ],
            [("x", "f", '{"a":1}'), ("y", "g", "{}")],
            id="no indexes, in pieces",
        ),
        pytest.param(
            [fragment(0, '{"a"', "f", "x"), fragment(5, ":1}", id="x")],
            [("x", "f", '{"a":1}')],
            id="index moves, id stays",
        ),
        pytest.param(
            [
                fragment(0, "", "f", "x"),
                fragment(1, '{"a":1}'),
                fragment(2, "", "g", "y"),
                fragment(3, '{"b"'),
                fragment(4, ":2}"),
            ],
            [("x", "f", '{"a":1}'), ("y", "g", '{"b":2}')],
            id="two calls that both drift",
        ),
        pytest.param(
            [fragment(0, '{"a":1}', "f", "x"), fragment(1, '{"b":2}')],
            [("x", "f", '{"a":1}'), (None, "", '{"b":2}')],
            id="an anonymous call after a finished one is kept",
        ),
        pytest.param(
            [fragment(0, '{"a":1}', "f", "x"), fragment(1, '{"a":1}', "f", "x")], [("x", "f", '{"a":1}')], id="replay"
        ),
        pytest.param(
            [fragment(0, '{"a":"}\\', "f", "x"), fragment(0, '""}'), fragment(0, "{}", "g", "x")],
            [("x", "f", '{"a":"}\\""}'), ("x", "g", "{}")],
            id="braces and a split escape inside a string",
        ),
        pytest.param(
            [
                fragment(0, "{}", "f", "x"),
                fragment(0, '{"a":1}', "f", "x"),
                fragment(0, '{"a": 1}', "f", "x"),
                fragment(0, "{}"),
            ],
            [("x", "f", '{"a":1}')],
            id="placeholders and resends together",
        ),
        pytest.param(
            [fragment(0, '{"a":1}', "f", "x"), fragment(0, '{"b":2}')],
            [("x", "f", '{"a":1}{"b":2}')],
            id="two objects stay",
        ),
        pytest.param(
            [fragment("0", '{"a"', "f", "x"), fragment(0, ":1}")], [("x", "f", '{"a":1}')], id="index as text"
        ),
        pytest.param([fragment(0, {"é": [1]}, "f", "x")], [("x", "f", '{"é": [1]}')], id="arguments as an object"),
        pytest.param(
            [fragment(0, '{"a":"\ud83e', "f", "x"), fragment(0, '\udd8a"}')],
            [("x", "f", '{"a":"🦊"}')],
            id="split surrogate",
        ),
    ],
)
def test_calls(fragments, expected):
    assert calls_of(unstream.aggregate(calling(*fragments))) == expected


def test_growing_fragments_are_repaired_only_after_a_normal_finish():
    fragments = [fragment(0, '{"a":', "f", "x"), fragment(0, '{"a":1}')]
    assert calls_of(unstream.aggregate(calling(*fragments)))[0][2] == '{"a":1}'
    assert calls_of(unstream.aggregate(calling(*fragments, finish="length")))[0][2] == '{"a":{"a":1}'


def test_a_guess_between_two_open_calls_is_noted():
    merger = merged(calling(fragment(0, '{"a"', "f", "x"), fragment(1, '{"b"', "g", "y"), fragment(None, ":2}")))
    assert calls_of(merger.result())[1] == ("y", "g", '{"b":2}')
    assert "chunk 4: a fragment fitted two open calls; given to the one touched last" in merger.notes


def test_a_signature_that_comes_alone_stays_with_its_call():
    alone = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    (call,) = unstream.aggregate(calling(fragment(0, "{}", "f", "x"), {"index": 1} | alone))["choices"][0]["message"][
        "tool_calls"
    ]
    assert call["extra_content"] == alone["extra_content"]


def test_unknown_delta_fields():
    message = message_of(
        {"story": "a", "label": "x", "list": [1], "object": {"a": 1}, "count": 1, "obfuscation": "zz"},
        {"story": "b", "label": "x", "list": [2], "object": {"b": 2}, "count": 0},
    )
    expected = {"story": "ab", "label": "x", "list": [1, 2], "object": {"a": 1, "b": 2}, "count": 0}
    assert message == {"role": "assistant", "content": None} | expected


def test_an_envelope_field_may_change_or_appear_on_any_chunk():
    chunks = [chunk({"content": "a"}, tier="x"), chunk({"content": "b"}, tier="y"), chunk({"content": "c"}, other="z")]
    result = unstream.aggregate([*chunks, chunk({"content": "d"}, other="", p="abc", obfuscation="q")])
    assert (result["tier"], result["other"]) == ("y", "z")
    assert not {"p", "obfuscation", "usage"} & result.keys()


def test_one_dict_may_be_edited_and_passed_again():
    reused, merger = chunk({"content": "a"}, citations=["x"]), unstream.Aggregator()
    merger.add(reused)
    reused["citations"].append("y")
    merger.add(reused)
    assert merger.result()["citations"] == ["x", "y"]


def test_strings_after_parts_become_text_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    content = message_of({"content": [thinking]}, {"content": [{"type": "text", "text": "1"}]}, {"content": "44"})[
        "content"
    ]
    assert content == [thinking, {"type": "text", "text": "144"}]


def test_a_signature_that_restates_the_thinking_does_not_double_it():
    blocks = [{"type": "thinking", "thinking": text} for text in ("a", "b", "ab")]
    blocks[-1]["signature"] = "s"
    assert message_of(*({"thinking_blocks": [block]} for block in blocks))["thinking_blocks"] == [blocks[-1]]


def test_executed_tools_are_snapshots():
    tools = [{"index": 0, "arguments": "a"}, {"index": 0, "arguments": "b", "output": "c"}]
    assert message_of(*({"executed_tools": [tool]} for tool in tools))["executed_tools"] == tools[1:]


def test_stop_does_not_replace_another_finish_reason():
    merger = merged([chunk(finish="tool_calls"), chunk(finish="stop")])
    assert merger.result()["choices"][0]["finish_reason"] == "tool_calls"
    assert len(merger.notes) == 1


TEXT = {"content": "a"}


@pytest.mark.parametrize(
    ("chunks", "complete"),
    [
        pytest.param([chunk(TEXT)], False, id="cut"),
        pytest.param([chunk(TEXT, "stop"), chunk(TEXT, index=1)], False, id="one choice unfinished"),
        pytest.param([chunk(TEXT), usage_chunk()], True, id="closing usage"),
        pytest.param([chunk(TEXT), chunk({"content": ""}, usage=USAGE)], True, id="closing usage on a choice"),
        pytest.param([chunk(TEXT), usage_chunk(), chunk({"audio": {"expires_at": 1}})], True, id="a trailer"),
        pytest.param([chunk(TEXT), usage_chunk(), chunk(TEXT)], False, id="more after usage"),
        pytest.param([chunk({"role": "assistant"}, usage=USAGE)], False, id="running usage, first chunk"),
        pytest.param([chunk(TEXT, usage=USAGE)] * 3, False, id="running usage"),
        pytest.param([chunk(TEXT, "stop"), {"error": {"message": "late"}}], False, id="error after the finish"),
        pytest.param([chunk(TEXT, "error")], False, id="finish reason error"),
    ],
)
def test_complete(chunks, complete):
    assert merged(chunks).complete is complete


def test_an_error_alone_is_a_result():
    merger = merged([{"error": {"message": "no quota"}}])
    assert (merger.result()["error"], merger.complete) == ({"message": "no quota"}, False)


def test_a_snapshot_shares_nothing():
    token = {"token": "a", "top_logprobs": []}
    first = chunk({"annotations": [{"url": ["u"]}]}, usage={"details": {"n": 1}}, citations=["x"])
    first["choices"][0]["logprobs"] = {"content": [token]}
    merger = merged([first])
    before = json.dumps(merger.result())

    def wreck(value):
        for inner in list(value.values() if isinstance(value, dict) else value):
            if isinstance(inner, (dict, list)):
                wreck(inner)
        value.clear()

    wreck(first)
    wreck(merger.result())
    assert json.dumps(merger.result()) == before


def test_long_streams_survive_compaction():
    words = [f"{number} " for number in range(5000)]
    assert message_of(*({"content": word} for word in words))["content"] == "".join(words)


def test_legacy_completions():
    def logprobs(*tokens):
        return {"tokens": list(tokens), "token_logprobs": [-1.0] * len(tokens)}

    chunks = [legacy("x", index=1), legacy("a", logprobs=logprobs("a")), legacy("b", "length", logprobs=logprobs("b"))]
    merger = merged([*chunks, legacy("", "stop", index=1)])
    assert merger.complete
    assert merger.result()["object"] == "text_completion"
    assert merger.result()["choices"] == [
        {"index": 0, "text": "ab", "logprobs": logprobs("a", "b"), "finish_reason": "length"},
        {"index": 1, "text": "x", "finish_reason": "stop"},
    ]


def test_usage_may_take_the_place_of_the_padding():
    assert unstream.aggregate([chunk(TEXT, obfuscation="x"), chunk(TEXT, usage=USAGE)])["usage"] == USAGE

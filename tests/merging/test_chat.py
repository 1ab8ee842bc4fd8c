"""Dialects and fields in other shapes than the cases have."""

import json
import tracemalloc

import pytest

import unstream

from ..support.wire import USAGE, calling, calls_of, chunk, fragment, legacy, usage_chunk
from .streams import merged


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
            # The fragment without an index makes the scanner stop at the backslash, and go on later.
            [
                fragment(0, '{"a":"}\\', "f", "x"),
                fragment(1, '{"b":1}', "f", "y"),
                fragment(None, ""),
                fragment(0, '""}'),
                fragment(0, "{}", "g", "x"),
            ],
            [("x", "f", '{"a":"}\\""}'), ("y", "f", '{"b":1}'), ("x", "g", "{}")],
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
        *(
            pytest.param(
                [
                    fragment(at, "", "weather"),
                    fragment(at, '{"a":1}'),
                    fragment(at, "", "time"),
                    fragment(at, '{"b":2}'),
                ],
                [(None, "weather", '{"a":1}'), (None, "time", '{"b":2}')],
                id=f"no ids, and another name after a whole object, at index {at}",
            )
            for at in (0, None)
        ),
        pytest.param(
            [fragment(0, "{}", "get_"), fragment(0, "", "time"), fragment(0, '{"b":2}')],
            [(None, "get_time", '{"b":2}')],
            id="a split name around a placeholder",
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
    aggregator = merged(calling(fragment(0, '{"a"', "f", "x"), fragment(1, '{"b"', "g", "y"), fragment(None, ":2}")))
    assert calls_of(aggregator.result())[1] == ("y", "g", '{"b":2}')
    assert "chunk 4: a fragment fitted two open calls; given to the one touched last" in aggregator.notes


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
    reused, aggregator = chunk({"content": "a"}, citations=["x"]), unstream.Aggregator()
    aggregator.add(reused)
    reused["citations"].append("y")
    aggregator.add(reused)
    assert aggregator.result()["citations"] == ["x", "y"]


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
    aggregator = merged([chunk(finish="tool_calls"), chunk(finish="stop")])
    assert aggregator.result()["choices"][0]["finish_reason"] == "tool_calls"
    assert len(aggregator.notes) == 1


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
        pytest.param([chunk(TEXT), chunk(TEXT, usage=USAGE)], False, id="running usage from the second chunk"),
        pytest.param([*calling(fragment(0, None, "f", "x"))[:-1], chunk(usage=USAGE)], True, id="a bare call, usage"),
        pytest.param([chunk({"role": "assistant"}), chunk(usage=USAGE)], False, id="usage before any output"),
        pytest.param([chunk(TEXT, "network_error")], False, id="a finish reason that names a failure"),
        pytest.param([chunk(TEXT, "terror")], True, id="a finish reason that only looks like one"),
        pytest.param([chunk(TEXT, "error")], False, id="finish reason error"),
    ],
)
def test_complete(chunks, complete):
    assert merged(chunks).complete is complete


def test_an_error_alone_is_a_result():
    aggregator = merged([{"error": {"message": "no quota"}}])
    assert (aggregator.result()["error"], aggregator.complete) == ({"message": "no quota"}, False)


def test_a_result_shares_nothing():
    token = {"token": "a", "top_logprobs": []}
    first = chunk({"annotations": [{"url": ["u"]}]}, usage={"details": {"n": 1}}, citations=["x"])
    first["choices"][0]["logprobs"] = {"content": [token]}
    aggregator = merged([first])
    before = json.dumps(aggregator.result())

    def wreck(value):
        for inner in list(value.values() if isinstance(value, dict) else value):
            if isinstance(inner, (dict, list)):
                wreck(inner)
        value.clear()

    wreck(first)
    wreck(aggregator.result())
    assert json.dumps(aggregator.result()) == before


def test_memory_follows_the_text_and_not_the_number_of_chunks():
    tracemalloc.start()
    try:
        aggregator = merged(chunk({"content": f"{number % 1000:03} "}) for number in range(20_000))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    content = aggregator.result()["choices"][0]["message"]["content"]
    assert content == "".join(f"{number:03} " for number in range(1000)) * 20
    assert held < 2 * len(content)


def test_parts_whose_ids_differ_stay_apart():
    details = [{"type": "reasoning.text", "id": name, "text": text} for name, text in ("a1", "a2", "b3")]
    merged_details = message_of(*({"reasoning_details": [each]} for each in details))["reasoning_details"]
    assert [(each["id"], each["text"]) for each in merged_details] == [("a", "12"), ("b", "3")]


def test_a_nested_null_erases_nothing():
    chunks = [
        chunk(TEXT, timing={"queue": {"ms": 3}, "total": 1}),
        chunk(TEXT, timing={"queue": {"ms": None}, "total": None}),
    ]
    assert unstream.aggregate(chunks)["timing"] == {"queue": {"ms": 3}, "total": 1}


@pytest.mark.parametrize(
    ("finish", "noted"), [("tool_calls", True), ("stop", True), ("length", False), ("error", False), (None, False)]
)
def test_broken_arguments_are_noted_only_if_the_model_finished(finish, noted):
    aggregator = merged(calling(fragment(0, '{"to": 13', "f", "x"), finish=finish))
    assert calls_of(aggregator.result()) == [("x", "f", '{"to": 13')]
    assert any("not valid JSON" in note for note in aggregator.notes) == noted


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        pytest.param([USAGE, dict.fromkeys(USAGE, 0)], USAGE, id="zeros last"),
        pytest.param([dict.fromkeys(USAGE, 0), USAGE], USAGE, id="zeros first"),
        pytest.param(
            [USAGE | {"completion_tokens": 0, "total_tokens": 11}, USAGE | {"prompt_tokens": 0, "total_tokens": 7}],
            USAGE,
            id="each side in a report of its own",
        ),
        pytest.param(
            [USAGE | {"prompt_tokens_details": {"cached_tokens": 4}}, {"prompt_tokens_details": {"audio_tokens": 1}}],
            USAGE | {"prompt_tokens_details": {"cached_tokens": 4, "audio_tokens": 1}},
            id="details in two reports",
        ),
        pytest.param(
            [USAGE | {"cached_tokens": 4}, USAGE | {"cached_tokens": 0}],
            USAGE | {"cached_tokens": 0},
            id="a true zero beside other counts",
        ),
    ],
)
def test_usage_over_several_chunks(reports, expected):
    assert unstream.aggregate([chunk(TEXT, "stop"), *map(usage_chunk, reports)])["usage"] == expected


@pytest.mark.parametrize("texts", [["Hello"], ["Hel", "lo"], ["H", "Hel", "Hello"]], ids=["whole", "pieces", "growing"])
def test_messages_in_place_of_deltas(texts):
    chunks = [chunk() | {"choices": [{"index": 0, "message": {"content": text}}]} for text in texts]
    assert unstream.aggregate([chunk({"role": "assistant"}), *chunks])["choices"][0]["message"]["content"] == "Hello"


def test_a_detailed_error_replaces_a_bare_finish_reason():
    assert merged([chunk(TEXT, "error"), {"error": {"message": "quota"}}]).error == {"message": "quota"}


def test_a_bad_field_costs_nothing_else_of_its_chunk():
    aggregator = merged([chunk(TEXT)])
    with pytest.raises(unstream.UnstreamError, match="chunk 2: expected an object, got int"):
        aggregator.add(chunk({"tool_calls": [7], "content": "b"}, "stop"))
    assert (aggregator.result()["choices"][0]["message"]["content"], aggregator.complete) == ("ab", True)
    assert aggregator.notes == ["chunk 2: skipped the rest of tool_calls: expected an object, got int"]


def test_legacy_completions():
    def logprobs(*tokens):
        return {"tokens": list(tokens), "token_logprobs": [-1.0] * len(tokens)}

    chunks = [legacy("x", index=1), legacy("a", logprobs=logprobs("a")), legacy("b", "length", logprobs=logprobs("b"))]
    aggregator = merged([*chunks, legacy("", "stop", index=1)])
    assert aggregator.complete
    assert aggregator.result()["object"] == "text_completion"
    assert aggregator.result()["choices"] == [
        {"index": 0, "text": "ab", "logprobs": logprobs("a", "b"), "finish_reason": "length"},
        {"index": 1, "text": "x", "finish_reason": "stop"},
    ]


def test_usage_may_take_the_place_of_the_padding():
    assert unstream.aggregate([chunk(TEXT, obfuscation="x"), chunk(TEXT, usage=USAGE)])["usage"] == USAGE


def test_reasoning_in_legacy_completions():
    assert (
        unstream.aggregate([legacy(reasoning_content=piece) for piece in "ab"])["choices"][0]["reasoning_content"]
        == "ab"
    )


def test_usage_before_anything_else_closes_nothing():
    assert not merged([usage_chunk(), chunk({"role": "assistant"})]).complete


def test_a_named_call_without_an_id_is_not_joined_to_the_unfinished_call_before_it():
    result = unstream.aggregate(calling(fragment(0, '{"a":', "f", "x"), fragment(1, "{}", "g"), finish="length"))
    assert calls_of(result) == [("x", "f", '{"a":'), (None, "g", "{}")]


def test_a_reasoning_part_whose_id_comes_late_is_one_part():
    first, second = {"type": "reasoning.text", "text": "a"}, {"type": "reasoning.text", "text": "b", "id": "r1"}
    message = message_of({"reasoning_details": [first]}, {"reasoning_details": [second]})
    assert message["reasoning_details"] == [second | {"text": "ab"}]


def test_a_usage_report_closes_a_stream_of_whole_messages():
    whole = chunk() | {"choices": [{"index": 0, "message": {"role": "assistant", "content": "a"}}]}
    assert not merged([whole]).complete
    assert merged([whole, chunk(usage=USAGE)]).complete


def test_a_later_chunk_without_choices_keeps_its_fields():
    result = unstream.aggregate([chunk({"content": "a"}, "stop"), {"id": "late", "usage": USAGE}, {"cost": 0.5}])
    assert (result["usage"], result["cost"]) == (USAGE, 0.5)


def test_a_first_choice_with_neither_delta_nor_text_does_not_decide_the_protocol():
    aggregator = merged([{"id": "c1", "choices": [{"index": 0}]}, chunk({"content": "a"}, "stop")])
    assert (aggregator.protocol, aggregator.result()["choices"][0]["message"]["content"]) == ("chat", "a")

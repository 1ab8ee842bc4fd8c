"""What `ChatRepair` holds, what it rewrites, and what it leaves alone."""

import re

import pytest

import unstream
from unstream._errors import MAX_ENTRIES
from unstream._repair import ChatRepair

from ..support import wire
from ..support.wire import CASES, calling, chunk, fragment, usage_chunk
from . import naive

SIGNATURE = {"extra_content": {"google": {"thought_signature": "s"}}}


def timeline(chunks):
    """The arguments that are released by each chunk, and then by the end of the stream."""
    repair = ChatRepair()
    steps = [*map(repair.push, chunks), repair.flush()]
    return ["".join(each["function"].get("arguments", "") for _, each in naive.fragments(step)) for step in steps]


@pytest.mark.parametrize("name", CASES)
def test_the_cases(name):
    chunks = CASES[name]["chunks"]
    result, notes = naive.repaired(chunks)
    naive.assert_same_calls(result, chunks, notes)
    naive.assert_plainest_form(result)
    assert naive.without_headers(result) == naive.without_headers(chunks)
    assert naive.repaired(result) == (result, [])


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("trap-") and "late-header" not in name])
def test_what_only_looks_irregular_passes_as_the_same_objects(name):
    assert naive.are_same_objects(naive.repaired(CASES[name]["chunks"])[0], CASES[name]["chunks"])


@pytest.mark.parametrize(
    ("pieces", "released"),
    [
        (["", '{"a"', ":", "1}"], ["", '{"a"', ":", "1}", ""]),
        (["", '{"a":"}', '{"', "}"], ["", '{"a":"}', '{"', "}", ""]),
        (["{}", '{"a"', ":1}"], ["", "", "", '{"a":1}']),
        (["", '{"a"', ':1}{"a', '":1}'], ["", '{"a"', "", "", ":1}"]),
        (["", '{"a":1}\n', '{"a":1}'], ["", '{"a":1}\n', "", ""]),
        (["", '{"a"', '{"a":', '{"a":1}'], ["", '{"a"', "", "", ":1}"]),
        (["", '{"a":', '{"a":', "1}}"], ["", '{"a":', "", '{"a":1}}', ""]),
        (["", '{"a":', '"', "\ud83d", '\ude00"}'], ["", '{"a":', '"', "", "", '😀"}']),
    ],
    ids=["plain", "braces", "placeholder", "resent", "resent after a space", "cumulative", "nested", "surrogates"],
)
def test_arguments_are_released_when_they_are_certain(pieces, released):
    chunks = calling(fragment(0, pieces[0], "f", "x"), *(fragment(0, piece) for piece in pieces[1:]))
    assert timeline(chunks) == ["", *released, ""]


def test_an_irregular_stream_still_streams():
    pieces = [(0, '{"a"'), (0, ":"), (1, '{"b"'), (1, ":"), (0, "1}"), (1, "2}")]
    chunks = calling(*(fragment(index, piece, "f", f"id{index}") for index, piece in pieces))
    assert timeline(chunks) == ["", "", '{"a":', "", "", '1}{"b":', "2}", "", ""]


def test_a_call_without_parameters_does_not_hold_up_the_next():
    first, second = [fragment(0, "", "f", "x"), fragment(0, "{}")], [fragment(1, "", "g", "y"), fragment(1, '{"a"')]
    assert timeline(calling(*first, *second)) == ["", "", "", "{}", '{"a"', "", ""]


def test_a_placeholder_that_was_trusted_loses_nothing_and_leaves_a_note():
    result, notes = naive.repaired(
        calling(fragment(0, "", "f", "x"), fragment(0, "{}"), fragment(1, "{}", "g", "y"), fragment(0, '{"a":1}'))
    )
    assert naive.accumulate(result)[0][0] == ["x", "f", '{}{"a":1}']
    assert notes == [
        "chunk 6: a call's arguments were overturned after some had been passed on; the rest passed as sent"
    ]


@pytest.mark.parametrize(("ending", "arguments"), [([usage_chunk()], '{"a":1}'), ([], '{"a"{"a":1}')])
def test_without_a_finish_reason_a_usage_report_tells_the_end_from_a_cut(ending, arguments):
    chunks = calling(fragment(0, '{"a"', "f", "x"), fragment(0, '{"a":1}'))[:-1] + ending
    result, _ = naive.repaired(chunks)
    assert naive.accumulate(result) == {0: [["x", "f", arguments]]}
    assert ending in ([], result[-1:])


def test_the_finish_of_one_choice_does_not_end_another():
    chunks = calling(fragment(0, '{"a"', "f", "x"), fragment(0, '{"a":1}'))[:-1]
    chunks.append(chunk({"tool_calls": [fragment(0, "{}", "g", "y")]}, "tool_calls", index=1))
    assert naive.accumulate(naive.repaired(chunks)[0])[0] == [["x", "f", '{"a"{"a":1}']]


def test_a_chunk_that_has_everything_is_spread_out_in_order():
    calls = [fragment(None, {"a": 1}, "f", "x", **SIGNATURE), fragment(None, "{}", "g", "y")]
    result, _ = naive.repaired(
        [chunk({"role": "assistant", "content": "Hi", "tool_calls": calls}, "stop", usage=wire.USAGE)]
    )
    assert result == [
        chunk({"role": "assistant", "content": "Hi"}),
        chunk({"tool_calls": [fragment(0, '{"a": 1}', "f", "x", **SIGNATURE)]}),
        chunk({"tool_calls": [fragment(1, "{}", "g", "y")]}),
        chunk({}, "stop", usage=wire.USAGE),
    ]


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment(0, '{"a":1}', "f", "x"), fragment(1, '{"a":1}', "f", "x")],
        [fragment(0, "", "f", "x"), fragment(0, '{"a":1}', custom={})],
    ],
    ids=["a call sent again", "an empty custom member"],
)
def test_what_adds_nothing_is_left_out(fragments):
    result = [each for _, each in naive.fragments(naive.repaired(calling(*fragments))[0])]
    assert result == [
        {key: value for key, value in each.items() if key != "custom"} for each in fragments if not each["index"]
    ]


def test_a_placeholder_beside_the_name_waits_even_when_the_next_call_is_whole():
    chunks = calling(fragment(0, "{}", "f", "x"), fragment(1, '{"b":2}', "g", "y"), fragment(0, '{"a":1}'))
    assert naive.accumulate(naive.repaired(chunks)[0]) == {0: [["x", "f", '{"a":1}'], ["y", "g", '{"b":2}']]}


def test_a_placeholder_beside_the_name_waits_even_after_its_call_has_opened():
    chunks = calling(
        fragment(0, "{", "f", "x"), fragment(0, "}"), fragment(1, '{"b":2}', "g", "y"), fragment(0, '{"a":1}')
    )
    assert naive.accumulate(naive.repaired(chunks)[0])[0][0] == ["x", "f", '{"a":1}']


def test_what_came_beside_a_rewritten_fragment_passes_on():
    first = chunk({"content": "Hi", "tool_calls": [fragment(None, '{"a":1}', "f", "x")]}, citations=["a"])
    assert ChatRepair().push(first) == [
        chunk({"content": "Hi"}, citations=["a"]),
        chunk({"tool_calls": [fragment(0, '{"a":1}', "f", "x")]}),
    ]


def test_made_up_ids_differ_between_streams_and_are_noted():
    chunks = calling(fragment(0, "{}", "f"), fragment(1, "{}", "g", "x"), fragment(2, "{}", "h", "x"))
    (first, notes), (second, _) = naive.repaired(chunks), naive.repaired(chunks)
    ids = [call[0] for result in (first, second) for call in naive.accumulate(result)[0]]
    assert ids[1] == ids[4] == "x" and len(set(ids)) == 5 and re.fullmatch("[a-z0-9]{9}", ids[0])
    assert notes == [
        f"chunk 5: a call had no id; the application got the made-up id {ids[0]}",
        f"chunk 5: a call had the id of another; the application got the made-up id {ids[2]}",
    ]


def test_a_signature_on_a_drifting_index_reaches_its_call():
    result, _ = naive.repaired(calling(fragment(0, '{"a":1}', "f", "x"), {"index": 1, **SIGNATURE}))
    assert [each for _, each in naive.fragments(result)][1:] == [fragment(0, "", **SIGNATURE)]


def test_a_finish_reason_on_every_chunk_loses_no_call():
    chunks = [chunk({"tool_calls": [fragment(None, f'{{"a":{n}}}', "f")]}, "stop") for n in range(40)]
    result, notes = naive.repaired(chunks)
    naive.assert_same_calls(result, chunks, notes)


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([chunk(finish="stop") | {"choices": [{"index": None, "delta": None}]}], [{"index": 0, "delta": {}}]),
        ([usage_chunk() | {"choices": None}], []),
    ],
)
def test_null_members_are_filled(chunks, expected):
    assert [each["choices"] for each in naive.repaired(chunks)[0]] == [expected]


def test_a_whole_response_in_one_chunk_is_its_own_delta():
    chunks = [wire.TOOLS | {"object": "chat.completion.chunk"}]
    result, notes = naive.repaired(chunks)
    naive.assert_same_calls(result, chunks, notes)
    assert unstream.aggregate(result) == unstream.aggregate(chunks)


def test_usage_with_null_counts_waits_for_them():
    early = chunk({"content": "a"}, usage={"prompt_tokens": 3, "completion_tokens": None})
    late = chunk(finish="stop", usage={"prompt_tokens": None, "completion_tokens": 2})
    reports = [each["usage"] for each in naive.repaired([early, late])[0]]
    assert reports == [None, {"prompt_tokens": 3, "completion_tokens": 2}]
    assert [each["usage"] for each in naive.repaired([early])[0]] == [None, early["usage"]]


@pytest.mark.parametrize(
    "events",
    [
        wire.message_events(wire.message(*map(wire.use_block, wire.CALLS))),
        wire.response_events(wire.response(*map(wire.call_item, wire.CALLS))),
        [{"event": name, "data": data} for name, data in wire.run_events([fragment(7, "{}", "f")])],
        [wire.legacy("a"), wire.legacy("", "stop"), wire.legacy() | {"choices": [], "usage": {"prompt_tokens": None}}],
        [{"message": {"tool_calls": [{"function": {"name": "f", "arguments": {}}}]}, "done": True}],
    ],
    ids=["anthropic", "responses", "assistants", "completions", "ollama"],
)
def test_other_protocols_pass_untouched(events):
    repair = ChatRepair()
    assert all(naive.are_same_objects(repair.push(event), [event]) for event in events)
    assert (repair.flush(), repair.notes) == ([], [])


def test_what_cannot_be_merged_passes_as_sent_with_a_note():
    bad = fragment("first", "{}", "g", "y")
    chunks = [chunk({"tool_calls": [fragment(3, "{}", "f", "x"), bad]}), "text", chunk(finish="tool_calls")]
    result, notes = naive.repaired(chunks)
    assert result == [chunk({"tool_calls": [bad]}), "text", *calling(fragment(0, "{}", "f", "x"))[1:]]
    assert notes == [
        "chunk 1: a tool-call fragment passed as sent: an index must be a whole number, got str",
        "chunk 2: a chunk passed as sent: expected an object, got str",
    ]


def test_calls_past_the_limit_pass_as_sent():
    repair = ChatRepair()
    for index in range(MAX_ENTRIES + 1):
        last = chunk({"tool_calls": [fragment(index, '{"a":1}', "f", f"id{index}")]})
        assert naive.are_same_objects(repair.push(last), [last])
    assert "more than the limit of 10,000 tool calls" in repair.notes[0]


def test_no_more_chunks_wait_than_the_limit():
    repair, empty = ChatRepair(), chunk()
    assert repair.push(chunk({"tool_calls": [fragment(1, "{}", "f", "x")]})) == []
    assert [len(repair.push(empty)) for _ in range(MAX_ENTRIES + 1)][-3:] == [0, MAX_ENTRIES + 1, 1]
    assert naive.accumulate(repair.flush()) == {0: [["x", "f", "{}"]]}

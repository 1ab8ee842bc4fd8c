"""Responses, Anthropic Messages and Assistants."""

import pytest

import unstream

from ..support import wire
from ..support.wire import fragment
from .test_chat import merged

RESPONSE = wire.response(wire.text_item("Hello there"), wire.call_item(wire.CALLS[0]))
EVENTS = wire.response_events(RESPONSE)


def event(kind, **fields):
    return {"type": f"response.{kind}", "output_index": 0, **fields}


def test_the_terminal_response_is_the_result():
    merger = merged([{"type": "rate_limits"}, *EVENTS[:3], {"type": "response.novelty.delta"}, *EVENTS[3:]])
    assert (merger.result(), merger.complete) == (RESPONSE, True)


@pytest.mark.parametrize("empty", [[], None])
def test_an_empty_output_is_filled_from_the_items(empty):
    assert unstream.aggregate([*EVENTS[:-1], EVENTS[-1] | {"response": RESPONSE | {"output": empty}}]) == RESPONSE


def test_a_failed_response_keeps_its_text():
    failed = wire.response(status="failed") | {"error": {"message": "boom"}}
    merger = merged([*EVENTS[:5], {"type": "response.failed", "response": failed}])
    assert merger.result()["output"][0]["content"][0]["text"] == "Hello th"
    assert (merger.result()["error"], merger.complete) == ({"message": "boom"}, False)


def test_an_incomplete_response_was_still_ended_by_the_provider():
    assert merged(wire.response_events(wire.response(status="incomplete"))).complete


@pytest.mark.parametrize(
    ("kind", "item"),
    [
        ("output_text", {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "ab"}]}),
        ("refusal", {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "ab"}]}),
        ("reasoning_text", {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "ab"}]}),
        ("reasoning_summary_text", {"type": "reasoning", "summary": [{"type": "summary_text", "text": "ab"}]}),
        ("function_call_arguments", {"type": "function_call", "arguments": "ab"}),
        ("mcp_call_arguments", {"type": "mcp_call", "arguments": "ab"}),
        ("custom_tool_call_input", {"type": "custom_tool_call", "input": "ab"}),
        ("code_interpreter_call_code", {"type": "code_interpreter_call", "code": "ab"}),
        ("apply_patch_call_operation_diff", {"type": "apply_patch_call", "operation": {"diff": "ab"}}),
        ("shell_call_command", {"type": "shell_call", "action": {"commands": ["ab"]}}),
    ],
)
def test_a_resumed_stream_is_rebuilt_from_deltas(kind, item):
    merger = merged([event(f"{kind}.delta", output_index=4, item_id="i", delta=piece) for piece in "ab"])
    assert (merger.result()["output"], merger.complete) == ([{"id": "i"} | item], False)


def test_a_sparse_content_index_leaves_no_placeholder():
    note = {"type": "url_citation", "url": "https://example.com"}
    at = {"content_index": 1}
    events = [
        event("output_text.delta", delta="a", logprobs=[{"token": "a"}], **at),
        event("output_text.annotation.added", annotation=note, annotation_index=0, **at),
    ]
    part = {"type": "output_text", "text": "a", "logprobs": [{"token": "a"}], "annotations": [note]}
    assert unstream.aggregate(events)["output"][0]["content"] == [part]


def test_an_unknown_item_type_keeps_its_deltas():
    events = [event("output_item.added", item={"type": "paint_call"}), event("paint_call_strokes.delta", delta="ab")]
    assert unstream.aggregate(events)["output"] == [{"type": "paint_call", "strokes": "ab"}]


def test_deltas_that_restate_their_item_do_not_double_it():
    item = wire.call_item(wire.CALLS[0])
    deltas = [event("function_call_arguments.delta", delta=piece) for piece in wire.pieces(item["arguments"])]
    assert unstream.aggregate([event("output_item.added", item=item), *deltas])["output"] == [item]


THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
MESSAGE = wire.message(THINKING, {"type": "text", "text": "Hello"}, wire.use_block(wire.CALLS[0]))
BLOCKS = wire.message_events(MESSAGE)


def test_anthropic_with_pings_and_unknown_events():
    merger = merged([{"type": "ping"}, *BLOCKS[:4], {"type": "novelty"}, *BLOCKS[4:]])
    assert (merger.result(), merger.complete) == (MESSAGE, True)


def test_tool_input_cut_mid_json_keeps_its_text():
    merger = merged([*BLOCKS[:-6], {"type": "error", "error": {"type": "overloaded_error"}}])
    assert merger.result()["content"][2]["input"] == '{"city":'
    assert (merger.result()["error"], merger.complete) == ({"type": "overloaded_error"}, False)


def test_citations_and_unknown_blocks():
    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    events = [
        BLOCKS[0],
        {"type": "content_block_start", "index": 9, "content_block": {"type": "sketch", "lines": ""}},
        {"type": "content_block_start", "index": 2, "content_block": {"type": "text", "text": "a", "citations": None}},
        *(delta(9, type="sketch_delta", lines=piece) for piece in "xy"),
        *(delta(2, type="citations_delta", citation={"n": n}) for n in (1, 2)),
        delta(2, type="text_delta", text="b"),
    ]
    text = {"type": "text", "text": "ab", "citations": [{"n": 1}, {"n": 2}]}
    assert unstream.aggregate(events)["content"] == [text, {"type": "sketch", "lines": "xy"}]


def step_calls(*groups, **options):
    result = unstream.aggregate(data for _, data in wire.run_events(*groups, **options))
    return [
        (each.get("id"), each["function"]["arguments"]) for each in result["steps"][0]["step_details"]["tool_calls"]
    ]


def test_assistants_calls_are_keyed_by_index():
    heads = [fragment(7, "", "f", "late"), fragment(7, '{"a"'), fragment(0, "{", "g", "early")]
    assert step_calls(heads, [fragment(7, ":1}")], [fragment(0, "}")]) == [("early", "{}"), ("late", '{"a":1}')]


def test_an_assistants_snapshot_is_positional_and_an_unknown_index_stands_alone():
    existing = [fragment(None, "{", "f", "a"), fragment(None, "{", "g", "b")]
    assert step_calls([fragment(0, "}")], [fragment(5, "?")], existing=existing) == [
        ("a", "{}"),
        ("b", "{"),
        (None, "?"),
    ]


def test_the_shape_of_a_run():
    events = wire.run_events(content=[(1, "world"), (0, "hel"), (0, "lo")], status="completed")
    merger = merged({"event": name, "data": data} for name, data in events)
    result = merger.result()
    assert (result["object"], result["status"], result["usage"], merger.complete) == (
        "thread.run",
        "completed",
        wire.USAGE,
        True,
    )
    assert [part["text"]["value"] for part in result["messages"][0]["content"]] == ["hello", "world"]


def test_a_failed_run_is_an_error():
    merger = merged(data for _, data in wire.run_events(status="failed"))
    assert not merger.complete
    assert "failed" in merger.result()["error"]["message"]

"""Responses, Anthropic Messages and Assistants."""

import pytest

import unstream

from ..support import native, wire
from ..support.wire import fragment
from .streams import merged

RESPONSE = wire.response(wire.text_item("Hello there"), wire.call_item(wire.CALLS[0]))
EVENTS = wire.response_events(RESPONSE)


def event(kind, **fields):
    return {"type": f"response.{kind}", "output_index": 0, **fields}


def test_the_terminal_response_is_the_result():
    aggregator = merged([{"type": "rate_limits"}, *EVENTS[:3], {"type": "response.novelty.delta"}, *EVENTS[3:]])
    assert (aggregator.result(), aggregator.complete) == (RESPONSE, True)


@pytest.mark.parametrize("empty", [[], None])
def test_an_empty_output_is_filled_from_the_items(empty):
    assert unstream.aggregate([*EVENTS[:-1], EVENTS[-1] | {"response": RESPONSE | {"output": empty}}]) == RESPONSE


def test_a_failed_response_keeps_its_text():
    failed = wire.response(status="failed") | {"error": {"message": "boom"}}
    aggregator = merged([*EVENTS[:5], {"type": "response.failed", "response": failed}])
    assert aggregator.result()["output"][0]["content"][0]["text"] == "Hello th"
    assert (aggregator.result()["error"], aggregator.complete) == ({"message": "boom"}, False)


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
    aggregator = merged([event(f"{kind}.delta", output_index=4, item_id="i", delta=piece) for piece in "ab"])
    assert (aggregator.result()["output"], aggregator.complete) == ([{"id": "i"} | item], False)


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
    aggregator = merged([{"type": "ping"}, *BLOCKS[:4], {"type": "novelty"}, *BLOCKS[4:]])
    assert (aggregator.result(), aggregator.complete) == (MESSAGE, True)


def test_tool_input_cut_mid_json_keeps_its_text():
    aggregator = merged([*BLOCKS[:-6], {"type": "error", "error": {"type": "overloaded_error"}}])
    assert aggregator.result()["content"][2]["input"] == '{"city":'
    assert (aggregator.result()["error"], aggregator.complete) == ({"type": "overloaded_error"}, False)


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
    aggregator = merged({"event": name, "data": data} for name, data in events)
    result = aggregator.result()
    assert (result["object"], result["status"], result["usage"], aggregator.complete) == (
        "thread.run",
        "completed",
        wire.USAGE,
        True,
    )
    assert [part["text"]["value"] for part in result["messages"][0]["content"]] == ["hello", "world"]


def test_a_failed_run_is_an_error():
    aggregator = merged(data for _, data in wire.run_events(status="failed"))
    assert not aggregator.complete
    assert "failed" in aggregator.result()["error"]["message"]


def test_an_unfinished_snapshot_does_not_erase_the_deltas():
    events = [data for _, data in wire.run_events(content=[(0, "Hel"), (0, "lo")], status="completed")]
    for status in ("in_progress", "completed"):
        late = events[2] | {"status": status, "metadata": {"a": "b"}}
        (message,) = unstream.aggregate([*events[:-1], late, events[-1]])["messages"]
        assert (message["content"][0]["text"]["value"], message["status"]) == ("Hello", status)
        assert message["metadata"] == {"a": "b"}


def test_a_late_opening_snapshot_does_not_erase_the_deltas():
    delta = event("function_call_arguments.delta", item_id="fc_call_a", delta='{"a":1}')
    item = wire.call_item(wire.CALLS[0])
    result = unstream.aggregate([delta, event("output_item.added", item=item | {"arguments": ""})])
    assert result["output"] == [item | {"arguments": '{"a":1}'}]


def test_an_error_event_stays_in_the_result_after_a_terminal_event():
    aggregator = merged([*EVENTS[:-1], {"type": "error", "code": "x", "message": "boom"}, EVENTS[-1]])
    assert (aggregator.result()["error"]["message"], aggregator.complete) == ("boom", False)


def test_text_that_the_closing_response_has_elsewhere_is_not_added_again():
    streamed = wire.response_events(wire.response(wire.text_item("One. "), wire.text_item("Two.") | {"id": "msg_2"}))
    whole = wire.response(wire.text_item("One. Two."))
    assert unstream.aggregate([*streamed[:-1], streamed[-1] | {"response": whole}]) == whole


def test_the_closing_response_has_the_last_word():
    whole = wire.response(wire.text_item("Hello [redacted]"), RESPONSE["output"][1])
    aggregator = merged([*EVENTS[:-1], EVENTS[-1] | {"response": whole}])
    assert (aggregator.result(), aggregator.notes) == (whole, [])


def test_zero_counts_in_the_closing_response_replace_nothing():
    running = {"type": "response.in_progress", "response": RESPONSE | {"status": "in_progress", "output": []}}
    zeroed = RESPONSE | {"usage": {"input_tokens": 0, "output_tokens": 0}}
    assert unstream.aggregate([*EVENTS[:-1], running, EVENTS[-1] | {"response": zeroed}]) == RESPONSE


def test_shell_output_and_speech_are_kept():
    at = {"item_id": "s", "command_index": 0}
    events = [
        *(event("shell_call_output_content.delta", **at, delta={"stdout": piece}) for piece in "ab"),
        *({"type": "response.audio.transcript.delta", "delta": piece} for piece in "cd"),
        *({"type": "response.audio.delta", "delta": piece} for piece in ("AQ==", "Ag==")),
    ]
    result = unstream.aggregate(events)
    assert (result["output"][0]["output"], result["audio"]) == (
        [{"stdout": "ab"}],
        {"transcript": "cd", "data": "AQI="},
    )


@pytest.mark.parametrize("closing_lists_it", [True, False])
def test_shell_output_has_a_note_only_if_the_closing_response_lacks_it(closing_lists_it):
    at, output = {"item_id": "s", "command_index": 0}, [{"stdout": "hi", "outcome": {"type": "exit", "exit_code": 0}}]
    item = {"type": "shell_call_output", "id": "s", "call_id": "c", "output": output}
    events = [
        event("output_item.added", item=item | {"output": []}),
        event("shell_call_output_content.delta", **at, delta={"stdout": "hi"}),
        event("shell_call_output_content.done", **at, output=output),
        {"type": "response.audio.transcript.delta", "delta": "spoken"},
        {"type": "response.completed", "response": wire.response(*[item] * closing_lists_it)},
    ]
    aggregator = merged(events)
    assert aggregator.result()["output"] == [item]
    assert ["lacked an entry" in note for note in aggregator.notes] == ([] if closing_lists_it else [True])


def test_broken_arguments_of_a_completed_response_are_noted():
    whole = wire.response(wire.call_item(wire.CALLS[0]) | {"arguments": '{"city": "Por'})
    assert ["not valid JSON" in note for note in merged(wire.response_events(whole)).notes] == [True]


def test_an_incomplete_block_is_no_runnable_call():
    stop = {"type": "content_block_stop", "index": 2, "incomplete": True}
    result = unstream.aggregate([*BLOCKS[:-3], stop, *BLOCKS[-2:]])
    left_out = {"type": "incomplete_tool_use", "tool_use_id": "call_a", "name": "weather"}
    assert result["content"] == MESSAGE["content"][:2]
    assert result["incomplete_content"] == [left_out | {"partial_json": '{"city": "Porto"}'}]


def test_a_fallback_takes_the_index_of_the_block_that_it_cut_short():
    fallback = {"type": "fallback", "to": {"model": "m-2"}}
    events = [
        *BLOCKS[:-3],
        {"type": "content_block_stop", "index": 2, "incomplete": True},
        {"type": "content_block_start", "index": 2, "content_block": fallback},
    ]
    aggregator = merged([*events, *BLOCKS[-2:]])
    assert aggregator.result() == MESSAGE | {"model": "m-2", "content": [*MESSAGE["content"][:2], fallback]}
    assert aggregator.notes == []


def test_a_progress_hint_is_no_field_of_a_thinking_block():
    hint = {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "estimated_tokens": 50}}
    assert unstream.aggregate([*BLOCKS[:2], hint, *BLOCKS[2:]]) == MESSAGE


def test_a_stop_reason_that_names_a_failure_is_an_error():
    aggregator = merged([*BLOCKS[:-2], {"type": "message_delta", "delta": {"stop_reason": "network_error"}}])
    assert (aggregator.complete, aggregator.error) == (False, {"message": "the finish reason was network_error"})


def test_a_call_that_is_sent_twice_at_one_index_is_kept_once():
    events = wire.message_events(whole := wire.message(wire.use_block(wire.CALLS[0])))
    assert unstream.aggregate([*events[:-2], *events[1:]]) == whole


@pytest.mark.parametrize(
    "whole", [RESPONSE, MESSAGE | {"stop_sequence": "x"}, wire.RICH, native.converse({"text": "a"})]
)
def test_a_whole_response_comes_out_as_it_is(whole):
    aggregator = merged([whole])
    assert (aggregator.result(), aggregator.complete) == (whole, True)


def test_a_call_that_was_never_added_takes_its_name_from_the_end_of_its_arguments():
    events = [EVENTS[0], event("function_call_arguments.done", item_id="fc_1", name="weather", arguments="{}")]
    (call,) = unstream.aggregate(events)["output"]
    assert (call["name"], call["arguments"]) == ("weather", "{}")

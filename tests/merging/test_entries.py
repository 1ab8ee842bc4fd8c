"""Which entry an event of Responses or Anthropic Messages belongs to, and what a closing snapshot may change."""

import pytest

import unstream

from ..support import wire
from .streams import merged

START = wire.message_events(wire.message())[0]
CREATED = wire.response_events(wire.response())[0]
CALL = wire.call_item(wire.CALLS[0])


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def tool(index, id, name="f"):
    return start(index, type="tool_use", id=id, name=name, input={})


def delta(index, **fields):
    kind = "input_json" if "partial_json" in fields else next(iter(fields))
    return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}


def stop(index):
    return {"type": "content_block_stop", "index": index}


def content_of(*events):
    return unstream.aggregate([START, *events])["content"]


def test_a_call_that_is_started_again_with_its_name_goes_on_if_its_input_is_open():
    first, second = [tool(0, "a"), delta(0, partial_json='{"x"'), stop(0)], [tool(1, "a"), delta(1, partial_json=":1}")]
    assert [block["input"] for block in content_of(*first, *second)] == [{"x": 1}]


def test_two_whole_calls_with_one_id_stay_two():
    events = [event for at in (0, 1) for event in (tool(at, "a"), delta(at, partial_json=f'{{"x":{at}}}'), stop(at))]
    assert [block["input"] for block in content_of(*events)] == [{"x": 0}, {"x": 1}]


def test_input_at_an_index_without_a_start_goes_to_the_open_call():
    content = content_of(tool(0, "a"), delta(0, partial_json='{"x"'), delta(1, partial_json=":1}"))
    assert [block["input"] for block in content] == [{"x": 1}]


def test_a_start_that_brings_text_is_no_repeat():
    content = content_of(start(0, type="text", text="One"), start(0, type="text", text="Two"), delta(0, text="."))
    assert [block["text"] for block in content] == ["One", "Two."]


def test_a_delta_before_its_start_is_kept():
    assert content_of(delta(0, text="a"), start(0, type="text", text=""), delta(0, text="b")) == [
        {"type": "text", "text": "ab"}
    ]


def test_a_finished_message_is_not_dropped_for_the_next():
    first, second = (wire.message({"type": "text", "text": name}) | {"id": name} for name in ("one", "two"))
    result = unstream.aggregate([*wire.message_events(first), *wire.message_events(second)])
    assert [block["text"] for block in result["content"]] == ["one", "two"]


def test_a_later_model_replaces_that_of_a_fallback():
    named = {"type": "message_delta", "delta": {"model": "m-3"}}
    assert unstream.aggregate([START, named, start(0, type="fallback", to={"model": "m-2"}), named])["model"] == "m-3"


@pytest.mark.parametrize("value", [True, "}"])
def test_a_start_with_a_field_of_a_delta_raises_nothing(value):
    assert content_of(start(0, type="tool_use", partial_json=value))[0]["input"] == value


def event(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, **fields}


def output_of(*events, closing=None):
    terminal = [] if closing is None else [{"type": "response.completed", "response": wire.response(*closing)}]
    return unstream.aggregate([CREATED, *events, *terminal])["output"]


STREAMED_CALL = [
    event("output_item.added", item=CALL | {"arguments": "", "status": "in_progress"}),
    event("function_call_arguments.delta", delta=CALL["arguments"]),
]


def test_a_placeholder_in_a_closing_event_erases_no_arguments():
    assert output_of(*STREAMED_CALL, closing=[CALL | {"arguments": "{}"}]) == [CALL]
    assert (
        output_of(*STREAMED_CALL, event("function_call_arguments.done", arguments="{}"))[0]["arguments"]
        == CALL["arguments"]
    )


def test_an_early_status_is_not_given_to_a_closing_item():
    bare = {key: value for key, value in CALL.items() if key != "status"}
    assert output_of(*STREAMED_CALL, closing=[bare]) == [bare]


def test_an_item_that_never_held_anything_is_not_added_to_the_closing_response():
    empty = event("output_item.added", 1, item=wire.text_item("") | {"status": "in_progress"})
    assert output_of(*STREAMED_CALL, empty, closing=[CALL]) == [CALL]


def test_text_with_a_new_id_after_a_closed_message_is_another_message():
    done = event("output_item.done", item=wire.text_item("One"))
    opened = event("output_item.added", item=wire.text_item(""))
    output = output_of(opened, done, event("output_text.delta", item_id="msg_2", content_index=0, delta="Two"))
    assert [(item["id"], item["content"][0]["text"]) for item in output] == [("msg_1", "One"), ("msg_2", "Two")]


@pytest.mark.parametrize("phase", ["added", "done"])
def test_two_calls_that_share_an_index_and_an_id_differ_by_their_call_ids(phase):
    calls = [CALL, CALL | {"call_id": "other", "arguments": "{}"}]
    assert output_of(*(event(f"output_item.{phase}", item=call) for call in calls)) == calls


def test_a_resumed_stream_goes_on_from_the_items_of_its_first_snapshot():
    resumed = {"type": "response.in_progress", "response": wire.response(wire.text_item("Hel"), status="in_progress")}
    more = event("output_text.delta", item_id="msg_1", content_index=0, delta="lo")
    assert unstream.aggregate([resumed, more])["output"] == [wire.text_item("Hello")]


def test_a_delta_after_an_assistants_snapshot_goes_on_from_it():
    events = [data for _, data in wire.run_events(content=[(0, "Hel"), (0, "lo")])]
    finished = events[2] | {"status": "incomplete", "content": [{"type": "text", "text": {"value": "Hel"}}]}
    aggregator = merged([*events[:4], finished, events[4]])
    assert aggregator.result()["messages"][0]["content"][0]["text"]["value"] == "Hello"

"""A response of Responses or Anthropic Messages, cut into events and bent as gateways bend them, merges back."""

import itertools
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from ..support import wire
from .streams import merged

words = st.text("ab c", min_size=1, max_size=12)
contents = st.lists(words | st.dictionaries(st.sampled_from("ab"), words, min_size=1), min_size=1, max_size=4)


def without(event, *keys):
    return {key: value for key, value in event.items() if key not in keys}


def each_event(bend):
    """A dialect that changes each event by itself, and drops one by returning `None`."""
    return lambda events: [bent for event in events if (bent := bend(event)) is not None]


def one_index(key):
    return each_event(lambda event: event | {key: 0} if key in event else event)


def restarted(id_holder):
    """The start of another response comes first, as from a proxy that has retried."""

    def bend(events):
        return [events[0] | {id_holder: events[0][id_holder] | {"id": "cut"}}, *events[1:3], *events]

    return bend


# Anthropic Messages


def start_for_each_fragment(events):
    bent, start = [], None
    for event in events:
        if event["type"] == "content_block_start":
            start = event
        elif "partial_json" in event.get("delta", ()) and bent[-1]["type"] == "content_block_delta":
            bent += [{"type": "content_block_stop", "index": start["index"]}]
            bent += [start | {"content_block": start["content_block"] | {"name": ""}}]
        bent.append(event)
    return bent


def blank_start_first(events):
    message = events[0]["message"]
    return [events[0] | {"message": message | {"model": "", "usage": {"input_tokens": 0, "output_tokens": 0}}}, *events]


#: In the order in which they are applied.
MESSAGE_DIALECTS = {
    "a start for each fragment": start_for_each_fragment,
    "one index": one_index("index"),
    "no index but on starts": each_event(lambda e: e if e["type"].endswith("start") else without(e, "index")),
    "zeros as fillers": each_event(lambda e: e | {"usage": e["usage"] | {"input_tokens": 0}} if "usage" in e else e),
    "no message_stop": lambda events: events[:-1],
    "a blank start first": blank_start_first,
    "a retry": restarted("message"),
}


def bent(events, dialects, chosen):
    for name, bend in dialects.items():
        events = bend(events) if name in chosen else events
    return json.loads(json.dumps(events))


@settings(max_examples=300)
@given(contents, st.sets(st.sampled_from(list(MESSAGE_DIALECTS))))
def test_anthropic_messages(contents, chosen):
    blocks = [
        {"type": "text", "text": each}
        if isinstance(each, str)
        else {"type": "tool_use", "id": f"t{at}", "name": "f", "input": each}
        for at, each in enumerate(contents)
    ]
    whole = wire.message({"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}, *blocks)
    aggregator = merged(bent(wire.message_events(whole), MESSAGE_DIALECTS, chosen))
    assert (aggregator.result(), aggregator.complete) == (whole, True)
    if chosen <= {"no message_stop"}:
        assert aggregator.notes == []
    elif chosen - {"no message_stop", "a start for each fragment"}:
        assert aggregator.notes


@given(contents, st.data())
def test_a_message_that_is_sent_again_from_its_start(contents, data):
    whole = wire.message(*({"type": "text", "text": str(each)} for each in contents))
    events = wire.message_events(whole)
    assert merged([*events[: data.draw(st.integers(1, len(events) - 2))], *events]).result() == whole


# Responses


def closing(bend):
    return lambda events: [*events[:-1], events[-1] | {"response": bend(events[-1]["response"])}]


def new_id_for_each_delta(events):
    numbers = itertools.count()
    return [event | {"item_id": f"r{next(numbers)}"} if "delta" in event else event for event in events]


def blank_texts(response):
    return response | {
        "output": [
            item | {"arguments": ""} if "arguments" in item else item | {"content": []} for item in response["output"]
        ]
    }


RESPONSES_DIALECTS = {
    "one index": one_index("output_index"),
    "no indexes": each_event(lambda event: without(event, "output_index", "content_index")),
    "parts are numbered from 1": each_event(lambda e: e | {"content_index": 1} if "content_index" in e else e),
    "a new id for each delta": new_id_for_each_delta,
    "items are not closed": each_event(lambda event: None if event["type"].endswith("item.done") else event),
    "the closing items are blank": closing(blank_texts),
    "the first closing item is missing": closing(lambda response: response | {"output": response["output"][1:]}),
    "the closing output is empty": closing(lambda response: response | {"output": []}),
    "the closing response is sparse": closing(lambda response: without(response, "model", "object", "status")),
    "response.done": lambda events: [*events[:-1], events[-1] | {"type": "response.done"}],
    "a retry": restarted("response"),
}


def response_of(contents):
    return wire.response(*(
        wire.text_item(f"{at}:{each}") | {"id": f"msg_{at}"}
        if isinstance(each, str)
        else wire.call_item(wire.call(f"c{at}", "f", **each))
        for at, each in enumerate(contents)
    ))  # fmt: skip


@settings(max_examples=400)
@given(contents, st.sets(st.sampled_from(list(RESPONSES_DIALECTS))))
def test_responses(contents, chosen):
    whole = response_of(contents)
    aggregator = merged(bent(wire.response_events(whole), RESPONSES_DIALECTS, chosen))
    assert (aggregator.result(), aggregator.complete) == (whole, True)
    if chosen <= {"response.done", "items are not closed", "parts are numbered from 1"}:
        assert aggregator.notes == []
    elif any("closing" in name for name in chosen):
        assert aggregator.notes


@given(contents, st.sets(st.sampled_from(list(RESPONSES_DIALECTS)[:5])))
def test_responses_that_are_cut_before_the_end(contents, chosen):
    whole = response_of(contents)
    aggregator = merged(bent(wire.response_events(whole), RESPONSES_DIALECTS, chosen)[:-1])
    assert (aggregator.result()["output"], aggregator.complete) == (whole["output"], False)


def test_two_calls_that_share_an_index_are_told_apart_by_their_ids():
    events = wire.response_events(whole := response_of([{"a": "long enough"}, {"b": "long enough"}]))
    lanes = [[event | {"output_index": 0} for event in events if event.get("output_index") == at] for at in (0, 1)]
    assert merged([events[0], *wire.interleave(lanes)]).result()["output"] == whole["output"]

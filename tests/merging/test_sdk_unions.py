"""The SDKs' own lists of event types, so that a release which adds one fails here until the protocol knows it."""

import typing
from importlib import import_module

import pytest

import unstream
from unstream._protocols import anthropic, converse

from ..support import wire


def members(union):
    """The model classes in a union, through any `Annotated`."""
    if hasattr(union, "model_fields"):
        return [union]
    return [model for inner in typing.get_args(union) for model in members(inner)]


def tags(union, field="type"):
    return sorted(tag for model in members(union) for tag in typing.get_args(model.model_fields[field].annotation))


def unknown_notes(*events):
    aggregator = unstream.Aggregator()
    aggregator.extend(events)
    return [note for note in aggregator.notes if "unknown" in note]


OPENING = wire.response_events(wire.response())[0]
ANY_PAYLOAD = {"output_index": 0, "item": {"type": "message"}, "part": {"type": "output_text"}, "message": "m"}


@pytest.mark.parametrize("event_type", tags(import_module("openai.types.responses").ResponseStreamEvent))
def test_responses_events(event_type):
    has_response = event_type.count(".") == 1
    event = {"type": event_type, **ANY_PAYLOAD} | ({"response": OPENING["response"]} if has_response else {})
    assert unknown_notes(OPENING, event) == []


def test_a_new_responses_event_would_be_noticed():
    assert unknown_notes(OPENING, {"type": "response.sketch_call.drawing", **ANY_PAYLOAD})


@pytest.mark.parametrize(("module", "prefix"), [("anthropic.types", ""), ("anthropic.types.beta", "Beta")])
def test_anthropic_events_and_deltas(module, prefix):
    types = pytest.importorskip(module)
    assert set(tags(getattr(types, f"{prefix}RawMessageStreamEvent"))) == anthropic.EVENT_TYPES
    deltas = getattr(types, f"{prefix}RawContentBlockDelta")
    assert set(tags(deltas)) <= anthropic.DELTA_KINDS.keys()
    assert {field for model in members(deltas) for field in model.model_fields} <= anthropic.DELTA_RULES.keys()


def test_assistants_events():
    events = import_module("openai.types.beta").AssistantStreamEvent
    payloads = {model.model_fields["data"].annotation for model in members(events)}
    objects = {tag for payload in payloads if "object" in payload.model_fields for tag in tags(payload, "object")}
    assert len(objects) >= 6
    assert unknown_notes(*({"object": each, "id": each.removesuffix(".delta")} for each in sorted(objects))) == []


def test_converse_events_and_deltas():
    service = pytest.importorskip("botocore.session").get_session().get_service_model("bedrock-runtime")
    events = service.shape_for("ConverseStreamOutput").members
    assert {name for name in events if not name.endswith("Exception")} == set(converse.EVENT_TYPES)
    known = {"text", "citation", "toolUse", "toolResult", "reasoningContent", "image"}
    assert service.shape_for("ContentBlockDelta").members.keys() <= known

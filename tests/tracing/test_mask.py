"""A mask sees each whole text of the conversation before any sink does, and the application never notices."""

import copy
import json
import re

import pytest

import unstream
from unstream._controls.mask import Masker
from unstream._protocols import PROTOCOLS

from ..backends.samples import QUESTION, SAMPLES
from ..support import native_sdks, sdks, wire
from ..support.sdks import OPENAI

every_sdk = native_sdks.each(*sdks.ALL, *native_sdks.ALL)


def without_city(text):
    return text.replace("Porto", "[city]")


def call(server, sink, events, mask=without_city, **request):
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(events).url), sink, mask=mask), **request))
    return sink.spans[-1]


@every_sdk
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("answer", ["text", "tools"])
def test_a_word_that_is_split_between_chunks_is_masked(server, sink, sdk, stream, answer):
    whole, at_start = getattr(sdk, answer), []
    sink.start = lambda span: at_start.append(repr(span))
    script = server.play(sdk.events(whole), whole)
    for mask in (None, without_city):
        client = sdk.track(sdk.client(script.url), sink, mask=mask)
        result = sdk.create(client, stream=stream)
        seen = "".join(map(sdk.piece_in, result)) if stream else repr(result)
        assert "[city]" not in seen
    bare, masked = sink.spans
    assert "Porto" in at_start[0] and "Porto" not in at_start[1] + repr(masked)
    assert json.dumps(masked.output).count("[city]") == json.dumps(bare.output).count("Porto") > 0
    assert (masked.status, masked.usage, masked.model) == ("ok", bare.usage, bare.model)
    assert b"Porto" in script.requests[-1].raw


@pytest.mark.parametrize("name", SAMPLES)
def test_on_every_protocol_the_conversation_goes_and_its_structure_stays(name):
    protocol, (_, request, response) = PROTOCOLS[name], copy.deepcopy(SAMPLES[name])
    span = unstream.Span("openai", name, None, request, False, None, 0, output=response)

    def structure():
        messages = protocol.input_messages(request) + protocol.output_messages(response)
        parts = [[(part["type"], part.get("id"), part.get("name")) for part in each["parts"]] for each in messages]
        return [(each["role"], each.get("finish_reason")) for each in messages], parts, protocol.usage(response)

    before, masker = structure(), Masker([lambda text: "masked"])
    masker.mask_request(request, name)
    masker.mask_ending(span)
    assert structure() == before and QUESTION not in json.dumps(request)
    parts = [part for each in protocol.output_messages(response) for part in each["parts"]]
    assert {part["content"] for part in parts if "content" in part} <= {"masked"}


def test_each_text_is_masked_once_even_under_two_hooks(server, sink, instrument):
    texts = []

    def noting(text):
        texts.append(text)
        return text

    instrument(unstream.MemorySink(), mask=noting)
    call(server, sink, OPENAI.events(wire.TOOLS), noting)
    assert texts == ["How is Porto?", "Looking it up.", '{"city": "Porto"}', '{"zone": "WET"}']


@pytest.mark.parametrize("failure", [lambda text: {}[text], lambda text: None], ids=["raises", "returns None"])
def test_a_mask_that_fails_hides_the_text(server, sink, faults, failure):
    span = call(server, sink, OPENAI.events(wire.TEXT), failure)
    assert (OPENAI.text_of(span.output), span.input["messages"][0]["content"]) == ("[mask failed]",) * 2
    assert span.status == "ok" and "Porto" not in faults.pop()


def test_tokens_that_spell_the_text_are_left_out(server, sink):
    events = [wire.chunk({"content": piece}, "stop") for piece in ("Por", "to")]
    for event in events:
        event["choices"][0]["logprobs"] = {"content": [{"token": event["choices"][0]["delta"]["content"]}]}
    assert "Por" not in repr(call(server, sink, events))


def test_an_escaped_name_in_arguments_is_found(server, sink):
    events = wire.calling(wire.fragment(0, '{"name": "Jos\\u00e9"}', "greet", "c1"))
    span = call(server, sink, events, lambda text: re.sub("José", "[name]", text))
    assert span.output["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] == '{"name": "[name]"}'


@every_sdk
def test_an_error_that_quotes_the_conversation(server, sink, sdk):
    refusal = {"error": {"message": "Cannot discuss Porto"}, "message": "Cannot discuss Porto"}
    client = sdk.track(sdk.client(server.play(whole=refusal, status=400).url), sink, mask=without_city)
    with pytest.raises(Exception, match="Porto"):
        sdk.create(client, stream=False)
    assert "[city]" in sink.spans[0].status_message and "Porto" not in repr(sink.spans[0])


def test_a_mask_may_call_a_traced_model(server, sink, instrument):
    client = OPENAI.client(server.play(OPENAI.events(wire.TEXT), wire.TEXT).url)
    instrument(sink, mask=lambda text: OPENAI.create(client, stream=False).model)
    list(OPENAI.create(client))
    assert [OPENAI.text_of(span.output) for span in sink.spans] == ["m-1"]

"""Every protocol through every sink. A new protocol fails here until `samples.py` has a call in it."""

import base64
import json
import random

import pytest

from unstream import ConsoleSink
from unstream._protocols import PROTOCOLS

from ..support import backends, wire
from .samples import ANSWER, QUESTION, SAMPLES, with_photo

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
PHOTO = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(69_992)).decode()
PHOTOS = with_photo(PHOTO)


def deliver(sink, protocol, request=None, response=None):
    sample = SAMPLES[protocol]
    return backends.deliver(
        sink, protocol, sample.request | (request or {}), sample.response | (response or {}), sample.provider
    )


@backends.each()
def test_a_backend_gets_the_conversation_and_its_tokens(backend):
    for protocol in PROTOCOLS:
        deliver(backend.sink, protocol)
    for protocol, span in zip(PROTOCOLS, backend.spans(), strict=True):
        assert (protocol, span.status, span.input_tokens) == (protocol, "ok", 11)
        assert QUESTION in json.dumps(span.fields), protocol
        assert ANSWER in span.output or protocol == "embeddings", protocol


@backends.each()
def test_a_call_that_failed_before_any_answer(backend):
    for protocol in PROTOCOLS:
        sample = SAMPLES[protocol]
        backends.deliver(
            backend.sink, protocol, sample.request, None, sample.provider, status="error", status_message="no"
        )
    assert [span.failed for span in backend.spans()] == [True] * len(PROTOCOLS)


@every_protocol
def test_the_console_and_the_card(protocol, capsys):
    card = deliver(ConsoleSink(), protocol)._repr_html_()
    assert "| ok | 1.00 s | 11 tokens in" in capsys.readouterr().err
    assert QUESTION in card
    assert ANSWER in card or protocol == "embeddings"


@backends.each(backends.OTel)
@pytest.mark.parametrize("place", PHOTOS)
def test_opentelemetry_gets_a_photos_type_and_size(backend, place):
    deliver(backend.sink, *PHOTOS[place])
    recorded = repr(backend.spans()[0].fields)
    assert len(recorded) < 5000
    assert "[image/png, 70000 bytes]" in recorded


@backends.each(backends.Langfuse)
@pytest.mark.parametrize("place", PHOTOS)
def test_langfuse_stores_a_photo_as_media(backend, place):
    deliver(backend.sink, *PHOTOS[place])
    recorded = repr(backend.spans()[0].fields)
    backend.client.flush()
    assert len(recorded) < 5000
    assert "@@@langfuseMedia:type=image/png" in recorded
    assert [each.body["contentLength"] for each in backend.script.requests if each.path.endswith("media")] == [70_000]


def test_the_card_names_a_photo():
    assert "[image/png, 70000 bytes]" in deliver(ConsoleSink(), *PHOTOS["chat-request"])._repr_html_()


@backends.each(backends.OTel)
def test_opentelemetry_names_each_provider_and_operation(backend):
    for protocol in ("gemini", "converse", "bedrock_text", "ollama"):
        deliver(backend.sink, protocol)
    assert [(span.name, span.fields["gen_ai.provider.name"]) for span in backend.spans()] == [
        ("generate_content m", "gcp.gemini"),
        ("chat m", "aws.bedrock"),
        ("text_completion m", "aws.bedrock"),
        ("chat m", "ollama"),
    ]


@backends.each(backends.Langfuse)
def test_langfuse_gets_any_other_protocol_as_chat(backend):
    call = {"toolUse": {"toolUseId": "t", "name": "weather", "input": {"city": "Porto"}}}
    result = {"toolResult": {"toolUseId": "t", "content": [{"text": "mild"}]}}
    request = {
        "system": [{"text": "Be brief."}],
        "messages": [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result, {"text": "So?"}]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "weather"}}]},
        "inferenceConfig": {"maxTokens": 9},
    }
    deliver(backend.sink, "converse", request)
    fields = backend.spans()[0].fields
    assert json.loads(fields["langfuse.observation.input"]) == {
        "tools": [{"type": "function", "function": {"name": "weather"}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "assistant", "content": None, "tool_calls": [wire.call("t", "weather", city="Porto")]},
            {"role": "tool", "tool_call_id": "t", "content": [{"text": "mild"}]},
            {"role": "user", "content": "So?"},
        ],
    }
    assert json.loads(fields["langfuse.observation.model.parameters"]) == {"max_tokens": 9}

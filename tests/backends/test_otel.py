"""The GenAI conventions."""

import json

import openai
import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from unstream.otel import OTelSink

from ..support import backends, sdks, wire
from ..support.sdks import OPENAI

pytestmark = backends.each(backends.OTel)
VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def call(server, sink, whole=wire.TEXT, **request):
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(OPENAI.events(whole)).url), sink), **request))


def test_attributes(server, backend):
    tool = {"name": "weather", "parameters": {"type": "object"}}
    history = [
        {"role": "assistant", "tool_calls": wire.CALLS[:1]},
        {"role": "tool", "tool_call_id": "call_a", "content": "mild"},
    ]
    call(
        server,
        backend.sink,
        wire.RICH,
        n=2,
        max_tokens=9,
        messages=history,
        tools=[{"type": "function", "function": tool}],
    )
    (span,) = backend.spans()
    assert span.name == "chat m"
    assert not wire.mismatches(
        span.fields,
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "server.address": "127.0.0.1",
            "gen_ai.request.stream": True,
            "gen_ai.request.choice.count": 2,
            "gen_ai.request.max_tokens": 9,
            "gen_ai.response.id": "c1",
            "gen_ai.response.model": "m-1",
            "gen_ai.response.finish_reasons": ["tool_calls", "tool_calls"],
            "gen_ai.usage.output_tokens": 7,
        },
    )
    weather = {"type": "tool_call", "id": "call_a", "name": "weather", "arguments": {"city": "Porto"}}
    first, second = json.loads(span.output)
    assert first["parts"][:3] == [
        {"type": "reasoning", "content": "Two lookups."},
        {"type": "text", "content": "Checking Porto."},
        weather,
    ]
    assert second["finish_reason"] == "tool_call"
    assert json.loads(span.fields["gen_ai.tool.definitions"]) == [{"type": "function"} | tool]
    assert json.loads(span.fields["gen_ai.input.messages"]) == [
        {"role": "assistant", "parts": [weather]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "call_a", "response": "mild"}]},
    ]


@pytest.mark.parametrize(
    ("setting", "argument", "captured"),
    [("", None, False), ("true", None, False), ("SPAN_ONLY", None, True), ("SPAN_ONLY", False, False)],
)
def test_content_is_off_unless_asked_for(server, backend, monkeypatch, setting, argument, captured):
    monkeypatch.setenv(VARIABLE, setting)
    call(server, OTelSink(argument, tracer_provider=backend.provider))
    assert ("Porto" in repr(backend.spans()[0].fields)) is captured


def test_error_type(server, backend):
    with pytest.raises(openai.RateLimitError):
        OPENAI.create(OPENAI.track(OPENAI.client(server.play(status=429).url), backend.sink))
    assert backend.spans()[0].fields["error.type"] == "openai.RateLimitError"


def test_histograms(server, backend):
    reader = InMemoryMetricReader()
    call(server, OTelSink(meter_provider=MeterProvider([reader])))
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name.removeprefix("gen_ai.client."): metric.data.data_points for metric in scope.metrics}
    assert {point.attributes["gen_ai.token.type"]: point.sum for point in points.pop("token.usage")} == {
        "input": 11,
        "output": 7,
    }
    assert sorted(points) == ["operation.duration", "operation.time_per_output_chunk", "operation.time_to_first_chunk"]
    assert all((point.count, point.explicit_bounds[-1]) == (1, 81.92) for (point,) in points.values())


@sdks.each(sdks.ANTHROPIC)
@pytest.mark.parametrize("stream", [True, False])
def test_tokens_are_counted_once_beside_anthropics_own_span(server, backend, sdk, stream):
    try:
        client = sdk.client(
            server.play(sdk.events(sdk.text), sdk.text).url, open_telemetry={"tracer_provider": backend.provider}
        )
    except TypeError:
        pytest.skip("this release emits no span of its own")
    list(sdk.create(sdk.track(client, backend.sink), stream))
    spans = backend.spans()
    assert (len(spans), sum(span.input_tokens or 0 for span in spans)) == (2, 11)


def deliver(backend, protocol, request, response, **fields):
    backends.deliver(backend.sink, protocol, request, response, **fields)
    return backend.spans()[-1].fields


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"base_url": "https://api.openai.com/v1"}, "openai"),
        ({"base_url": "https://api.x.ai/v1"}, "x_ai"),
        ({"base_url": "https://api.x.ai.example.org/v1"}, "openai"),
        ({"base_url": "https://mine.openai.azure.com/openai"}, "azure.ai.openai"),
        ({"base_url": "https://generativelanguage.googleapis.com/v1beta/openai"}, "gcp.gemini"),
        ({"base_url": "https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1"}, "aws.bedrock"),
        ({"base_url": "https://api.deepseek.com/anthropic", "provider": "anthropic"}, "deepseek"),
        ({"provider": "anthropic", "platform": "vertex_ai"}, "gcp.vertex_ai"),
        ({"provider": "mistral"}, "mistral_ai"),
        ({"provider": "bedrock"}, "aws.bedrock"),
    ],
)
def test_the_real_provider(backend, fields, name):
    assert deliver(backend, "chat", {"model": "m"}, wire.TEXT, **fields)["gen_ai.provider.name"] == name


@sdks.each(sdks.LITELLM)
def test_the_provider_behind_litellm(server, backend, sdk):
    client = sdk.track(sdk.client(server.play(whole=wire.TEXT).url), backend.sink)
    for model in ("gpt-4o", "xai/grok-4"):
        sdk.create(client, stream=False, model=model)
    assert [span.fields["gen_ai.provider.name"] for span in backend.spans()] == ["openai", "x_ai"]


@pytest.mark.parametrize(
    ("protocol", "response", "status", "reasons", "in_message"),
    [
        ("responses", sdks.RESPONSES.tools, "ok", ["tool_calls"], "tool_call"),
        ("responses", wire.response(status="queued"), "ok", None, None),
        ("anthropic", sdks.ANTHROPIC.text, "ok", ["end_turn"], "stop"),
        ("chat", {"choices": [{"message": {"content": "It"}}]}, "cancelled", None, None),
        ("chat", {"choices": [{"message": {"content": "It"}}]}, "error", ["error"], "error"),
    ],
)
def test_finish_reasons(backend, protocol, response, status, reasons, in_message):
    fields = deliver(backend, protocol, {}, response, status=status)
    (message,) = json.loads(fields["gen_ai.output.messages"])
    assert (fields.get("gen_ai.response.finish_reasons"), message.get("finish_reason")) == (reasons, in_message)


def test_a_stored_prompt_a_conversation_and_server_tools(backend):
    request = {"prompt": {"id": "pmpt_1"}, "conversation": "conv_1", "service_tier": "flex"}
    lookup = {"type": "mcp_call", "id": "m", "name": "look", "arguments": "{}", "output": "found"}
    fields = deliver(backend, "responses", request, wire.response(lookup) | {"service_tier": "default"})
    expected = {"gen_ai.conversation.id": "conv_1", "gen_ai.input.messages": None, "openai.api.type": "responses"}
    expected |= {"openai.request.service_tier": "flex", "openai.response.service_tier": "default"}
    assert not wire.mismatches(fields, expected)
    called, result = json.loads(fields["gen_ai.output.messages"])[0]["parts"]
    assert (called["type"], called["name"]) == ("server_tool_call", "look")
    assert result["server_tool_call_response"] == {"type": "mcp", "output": "found"}
    assert b"https://opentelemetry.io/schemas/" in backend.script.requests[0].raw


def test_media_parts(backend):
    content = [
        {"type": "image_url", "image_url": {"url": "https://example.org/a.png"}},
        {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
        {"type": "file", "file": {"file_id": "f"}},
    ]
    fields = deliver(backend, "chat", {"messages": [{"role": "user", "content": content}]}, wire.TEXT)
    assert json.loads(fields["gen_ai.input.messages"])[0]["parts"] == [
        {"type": "uri", "modality": "image", "uri": "https://example.org/a.png"},
        {"type": "blob", "modality": "audio", "mime_type": "audio/wav", "content": "AAAA"},
        {"type": "file", "modality": "document", "file_id": "f"},
    ]


@pytest.mark.parametrize(("limit", "kept"), [(300, 4), (299, 1), (None, 4)])
def test_the_limit_on_media_spares_text(backend, limit, kept):
    data = "A" * 400
    messages = [
        {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}]},
        {"role": "user", "content": f"See ![](data:image/png;base64,{data})"},
        {"role": "tool", "content": json.dumps({"type": "image", "mimeType": "image/png", "data": data})},
        {"role": "tool", "content": data},
    ]
    sink = OTelSink(True, max_media_bytes=limit, tracer_provider=backend.provider)
    backends.deliver(sink, "chat", {"messages": messages}, wire.TEXT)
    recorded = backend.spans()[0].fields["gen_ai.input.messages"]
    assert (recorded.count(data), recorded.count(", 300 bytes]"), len(json.loads(recorded))) == (kept, 4 - kept, 4)


def test_a_wrong_limit_is_refused_at_once(backend):
    with pytest.raises(TypeError, match="max_media_bytes"):
        OTelSink(max_media_bytes="64k")


def test_embeddings(server, backend):
    whole = {"model": "e-1", "data": [{"embedding": [0.1, 0.2, 0.3]}], "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    client = OPENAI.track(OPENAI.client(server.play(whole=whole).url), backend.sink)
    client.embeddings.create(model="e", input="hi", encoding_format="float")
    (span,) = backend.spans()
    expected = {"gen_ai.embeddings.dimension.count": 3, "gen_ai.request.encoding_formats": ["float"]}
    assert (span.name, span.input_tokens, wire.mismatches(span.fields, expected)) == ("embeddings e", 2, [])


def test_a_call_of_a_tool_that_is_no_function_is_named_by_its_type(server, backend):
    history = [{"role": "assistant", "tool_calls": [{"id": "call_a", "type": "web_search"}]}]
    call(server, backend.sink, messages=history)
    (message,) = json.loads(backend.spans()[0].fields["gen_ai.input.messages"])
    assert [(part["id"], part["name"]) for part in message["parts"]] == [("call_a", "web_search")]


def test_text_that_a_bedrock_guardrail_checks_is_text(backend):
    messages = [{"role": "user", "content": [{"guardContent": {"text": {"text": "How is Porto?"}}}]}]
    backends.deliver(backend.sink, "converse", {"modelId": "m", "messages": messages}, None, "bedrock")
    (message,) = json.loads(backend.spans()[0].fields["gen_ai.input.messages"])
    assert message["parts"] == [{"type": "text", "content": "How is Porto?"}]

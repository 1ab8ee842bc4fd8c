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

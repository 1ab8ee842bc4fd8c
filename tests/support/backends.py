"""Each backend's real client library, sending to a loopback server, and what arrived there."""

import itertools
import json
import time
from dataclasses import dataclass
from importlib.util import find_spec

import pytest

from unstream import Span
from unstream._protocols import PROTOCOLS


@dataclass
class Arrived:
    """A span as its backend received it. `fields` is the whole of it, in that backend's form."""

    name: str
    id: str
    parent: str | None
    output: str
    status: str | None
    notes: str
    failed: bool
    input_tokens: int | None
    cost: float | None
    fields: dict


class Opik:
    """Opik's client, set as the global one."""

    def __init__(self, script):
        import opik

        from unstream.opik import OpikSink

        self.script, self.client = script, opik.Opik(host=f"{script.url}/api", _show_misconfiguration_message=False)
        opik.set_global_client(self.client)
        self.sink = OpikSink()

    def parent(self):
        import opik

        return opik.start_as_current_span("parent")

    def model_span(self):
        import opik

        return opik.start_as_current_span("parent", type="llm")

    def rows(self, kind):
        import opik

        opik.flush_tracker()
        rows = {}
        for request in self.script.requests:
            if f"private/{kind}" in request.path:
                for row in request.body.get(kind, [request.body]):
                    if row.get("end_time"):
                        rows[row["id"]] = row
        return sorted(rows.values(), key=lambda row: row["start_time"])

    def spans(self):
        return [
            Arrived(
                row["name"],
                row["id"],
                row.get("parent_span_id"),
                json.dumps(row.get("output")),
                (row.get("metadata") or {}).get("unstream_status"),
                str((row.get("metadata") or {}).get("unstream_notes", "")),
                bool(row.get("error_info")),
                (row.get("usage") or {}).get("prompt_tokens"),
                row.get("total_estimated_cost"),
                row,
            )
            for row in self.rows("spans")
        ]

    def close(self):
        self.client.end(timeout=1)


class OTel:
    """A tracer provider with an OTLP exporter."""

    OUTPUT, STATUS, NOTES = "gen_ai.output.messages", "unstream.status", "unstream.notes"

    def __init__(self, script):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider, export

        from unstream.otel import OTelSink

        self.script, self.provider = script, TracerProvider(shutdown_on_exit=False)
        exporter = OTLPSpanExporter(f"{script.url}/v1/traces", timeout=2)
        self.provider.add_span_processor(export.BatchSpanProcessor(exporter))
        self.sink = OTelSink(capture_content=True, tracer_provider=self.provider)

    def parent(self):
        return self.provider.get_tracer("test").start_as_current_span("parent")

    def model_span(self):
        return self.provider.get_tracer("test").start_as_current_span(
            "parent", attributes={"gen_ai.operation.name": "chat"}
        )

    def input_tokens(self, fields):
        return fields.get("gen_ai.usage.input_tokens")

    def cost(self, fields):
        return fields.get("gen_ai.usage.cost")

    def spans(self):
        from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

        self.provider.force_flush()
        batches = [
            ExportTraceServiceRequest.FromString(r.raw) for r in self.script.requests if r.path.endswith("traces")
        ]
        spans = [span for b in batches for r in b.resource_spans for scope in r.scope_spans for span in scope.spans]
        return [self.read(span) for span in spans]

    def read(self, span):
        fields = {pair.key: _value(pair.value) for pair in span.attributes} | {"trace_id": span.trace_id.hex()}
        return Arrived(
            span.name,
            span.span_id.hex(),
            span.parent_span_id.hex() or None,
            fields.get(self.OUTPUT, ""),
            str(fields.get(self.STATUS)).strip('"'),
            str(fields.get(self.NOTES, "")),
            span.status.code == 2,
            self.input_tokens(fields),
            self.cost(fields),
            fields,
        )

    def close(self):
        self.provider.shutdown()


class Langfuse(OTel):
    """Langfuse's client, as the only one in the process."""

    OUTPUT = "langfuse.observation.output"
    STATUS, NOTES = "langfuse.observation.metadata.unstream_status", "langfuse.observation.metadata.unstream_notes"
    _keys = itertools.count()

    def __init__(self, script, sampler=None, **options):
        import langfuse
        from opentelemetry.sdk.trace import TracerProvider

        from unstream.langfuse import LangfuseSink

        self.script, self.provider = script, TracerProvider(sampler, shutdown_on_exit=False)
        script.whole = {"mediaId": "known"}  # The answer for a file that needs no upload.
        keys = {"public_key": f"pk-{next(self._keys)}", "secret_key": "sk-langfuse"}
        self.client = langfuse.Langfuse(
            base_url=script.url, tracer_provider=self.provider, timeout=2, **keys, **options
        )
        self.sink = LangfuseSink()

    def parent(self):
        return self.client.start_as_current_observation(name="parent")

    def model_span(self):
        return self.client.start_as_current_observation(name="parent", as_type="generation")

    def cost(self, fields):
        return json.loads(fields.get("langfuse.observation.cost_details", "{}")).get("total")

    def input_tokens(self, fields):
        usage = json.loads(fields.get("langfuse.observation.usage_details", "{}"))
        return usage.get("prompt_tokens", usage.get("input_tokens", usage.get("input")))

    def close(self):
        from langfuse._client.resource_manager import LangfuseResourceManager

        LangfuseResourceManager._instances.clear()  # with two instances, get_client() traces nothing
        self.provider.shutdown()


def deliver(sink, protocol, request, response, provider="openai", **fields):
    """Gives a sink one finished call, and returns its span. Any field of the span can be set."""
    reader, now = PROTOCOLS[protocol], time.time()
    model = reader.response_model(response or {}) or request.get("model") or reader.request_model(request)
    span = Span(provider, protocol, model, request, streamed=False, base_url=None, start_time=now)
    ending = {"status": "ok", "end_time": now + 1, "output": response, "usage": reader.usage(response or {})}
    vars(span).update(fields)
    sink.start(span)
    vars(span).update(ending | fields)
    sink.end(span)
    return span


def _value(value):
    kind = value.WhichOneof("value")
    return [_value(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def each(*kinds):
    """Parametrises the `backend` fixture."""
    packages = {Opik: "opik", Langfuse: "langfuse", OTel: "opentelemetry"}
    params = [
        pytest.param(
            kind, id=kind.__name__, marks=pytest.mark.skipif(not find_spec(packages[kind]), reason="not installed")
        )
        for kind in kinds or packages
    ]
    return pytest.mark.parametrize("backend", params, indirect=True)

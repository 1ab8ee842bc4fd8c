"""Each tracer on a real openai client, with the SDK's own encoding, transport and decoding taken out."""

import json
import os
from importlib import import_module

import openai
from openai._models import FinalRequestOptions
from opentelemetry.sdk.trace import TracerProvider, export

from . import workloads

http = import_module(openai.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])

#: It has the form of a real key, because tracing searches what it records for such a key.
KEY = "sk-proj-made-up-0123456789abcdefghijklmnopqrstuvwxyz"
RESPONSE_HEADERS = {"content-type": "text/event-stream", "x-request-id": "req_1"} | {f"x-{n}": "1" for n in range(18)}


class Replay:
    """Makes every streamed request return `chunks`. Set it up before any tracer patches the SDK."""

    chunks = ()

    def __init__(self):
        replay, sent = self, self.client()._build_request(FinalRequestOptions(method="post", url="/chat/completions"))

        def request(self, cast_to, options, *, stream=False, stream_cls=None):
            response = http.Response(200, headers=RESPONSE_HEADERS, content=iter(()), request=sent)
            arguments = {"cast_to": cast_to, "options": options, "stream": stream, "stream_cls": stream_cls}
            return self._process_response(response=response, **arguments)

        def ready_made(stream):
            try:
                yield from replay.chunks
            finally:
                stream.response.close()

        def given(body, _):
            return {key: value for key, value in body.items() if value is not openai.omit}

        openai._base_client.SyncAPIClient.request = request
        openai.Stream.__stream__ = ready_made
        import_module("openai.resources.chat.completions.completions").maybe_transform = given

    @staticmethod
    def client():
        return openai.OpenAI(api_key=KEY, base_url="http://127.0.0.1:9/v1")

    @staticmethod
    def call(client, messages=workloads.PROMPT):
        stream = client.chat.completions.create(model="m", messages=messages, temperature=0.2, stream=True)
        for _ in stream:
            pass
        return stream


class KeepLast(export.SpanExporter):
    last = None

    def export(self, spans):
        self.last = spans[-1]
        return export.SpanExportResult.SUCCESS


class OTelBased:
    def __init__(self, url):
        self.provider, self.exporter = TracerProvider(), KeepLast()
        self.connect(url)

    def connect(self, url):
        self.provider.add_span_processor(export.BatchSpanProcessor(self.exporter, max_queue_size=100_000))

    def flush(self):
        self.provider.force_flush()

    def last_span(self):
        span, self.exporter.last = self.exporter.last, None
        return json.dumps(dict(span.attributes))


class UnstreamOTel(OTelBased):
    def track(self, client):
        sink = import_module("unstream.otel").OTelSink(capture_content=True, tracer_provider=self.provider)
        return import_module("unstream").track_openai(client, sink=sink)


class OfficialOTel(OTelBased):
    module = "opentelemetry.instrumentation.genai.openai"

    def track(self, client):
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
        import_module(self.module).OpenAIInstrumentor().instrument(tracer_provider=self.provider)
        return client


class OpenInference(OfficialOTel):
    module = "openinference.instrumentation.openai"


class Langfuse(OTelBased):
    def connect(self, url):
        import_module("langfuse").Langfuse(
            public_key="pk", secret_key="sk", base_url=url, tracer_provider=self.provider, span_exporter=self.exporter
        )

    def track(self, client):
        import_module("langfuse.openai")
        return client


class PatchedLangfuse(Langfuse):
    def track(self, client):
        import_module("unstream").patch_langfuse()
        return super().track(client)


class UnstreamLangfuse(Langfuse):
    def track(self, client):
        return import_module("unstream.langfuse").track_openai(client)


class Opik:
    module = "opik.integrations.openai"

    def __init__(self, url):
        os.environ["OPIK_URL_OVERRIDE"] = f"{url}/api"

    def track(self, client):
        return import_module(self.module).track_openai(client)

    def flush(self):
        import_module("opik").flush_tracker()

    def last_span(self):
        """`None`: the parent process looks at what its server received."""


class PatchedOpik(Opik):
    def track(self, client):
        import_module("unstream").patch_opik()
        return super().track(client)


class UnstreamOpik(Opik):
    module = "unstream.opik"


class NoBackend:
    """unstream with a sink that does nothing, to tell its own cost from a backend's."""

    def __init__(self, url):
        self.last = None

    def track(self, client):
        return import_module("unstream").track_openai(client, sink=self)

    def start(self, span):
        pass

    def end(self, span):
        self.last = span

    def flush(self):
        pass

    def last_span(self):
        span, self.last = self.last, None
        return json.dumps(span.output)


TRACERS = {
    "Opik": Opik,
    "Opik with patch_opik": PatchedOpik,
    "unstream.opik": UnstreamOpik,
    "Langfuse": Langfuse,
    "Langfuse with patch_langfuse": PatchedLangfuse,
    "unstream.langfuse": UnstreamLangfuse,
    "Official OpenTelemetry": OfficialOTel,
    "OpenInference": OpenInference,
    "unstream.otel": UnstreamOTel,
    "unstream, no backend": NoBackend,
}

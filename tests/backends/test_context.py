"""What a span says about its call reaches each backend's own fields, and a call goes to a backend once."""

import json

import pytest

import unstream
from unstream import ConsoleSink

from ..support import backends, wire
from ..support.sdks import OPENAI
from .samples import SAMPLES

CHUNKS = '{"choices":[]}\n'
FIELDS = {
    "name": "triage",
    "user_id": "u1",
    "session_id": "s1",
    "tags": ["beta"],
    "metadata": {"plan": "free"},
    "request_id": "req-77",
    "chunks": CHUNKS,
}


def deliver(sink):
    backends.deliver(sink, "chat", *SAMPLES["chat"][1:], **FIELDS)


@backends.each(backends.OTel)
def test_opentelemetry(backend):
    from unstream.otel import OTelSink

    deliver(backend.sink)
    deliver(OTelSink(False, tracer_provider=backend.provider))
    span, without_content = backend.spans()
    expected = {"user.id": "u1", "session.id": "s1", "tag.tags": ["beta"], "metadata": '{"plan":"free"}'}
    expected["unstream.request_id"] = "req-77"
    assert (span.name, wire.mismatches(span.fields, expected | {"unstream.chunks": CHUNKS})) == ("triage", [])
    assert not wire.mismatches(without_content.fields, expected | {"unstream.chunks": None})


@backends.each(backends.Langfuse)
def test_langfuse(backend):
    import langfuse

    with backend.parent(), langfuse.propagate_attributes(tags=["outer"]):
        deliver(backend.sink)
    span, parent = backend.spans()
    expected = {"user.id": "u1", "session.id": "s1", "langfuse.trace.tags": ["outer", "beta"]}
    assert (span.name, span.parent, wire.mismatches(span.fields, expected)) == ("triage", parent.id, [])
    metadata = [
        span.fields[f"langfuse.observation.metadata.{key}"] for key in ("plan", "request_id", "unstream_chunks")
    ]
    assert metadata in (["free", "req-77", CHUNKS], list(map(json.dumps, ["free", "req-77", CHUNKS])))
    assert "user.id" not in parent.fields


@backends.each(backends.Opik)
def test_opik(backend):
    deliver(backend.sink)
    with backend.parent():
        deliver(backend.sink)
    metadata = {"plan": "free", "user_id": "u1", "request_id": "req-77", "unstream_chunks": CHUNKS}
    expected = {"name": "triage", "tags": ["openai", "beta"], "metadata": metadata}
    alone, outer = backend.rows("traces")
    assert not wire.mismatches(backend.rows("spans")[0], expected)
    assert not wire.mismatches(alone, expected | {"thread_id": "s1"})
    assert (outer["name"], outer["thread_id"]) == ("parent", "s1")


@backends.each(backends.OTel)
@pytest.mark.parametrize(
    ("module", "switch"),
    [
        ("opentelemetry.instrumentation.utils", "suppress_instrumentation"),
        ("openinference.instrumentation", "suppress_tracing"),
    ],
)
def test_opentelemetrys_own_switches(server, backend, module, switch):
    client = OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), backend.sink)
    with getattr(pytest.importorskip(module), switch)():
        silent = OPENAI.create(client, model="silent")
    list(silent), list(OPENAI.create(client))
    assert [span.name for span in backend.spans()] == ["chat m"]


@backends.each(backends.OTel)
def test_openinferences_own_context(backend):
    with pytest.importorskip("openinference.instrumentation").using_attributes(session_id="s2", user_id="u2"):
        backends.deliver(backend.sink, "chat", *SAMPLES["chat"][1:], user_id="u1")
    assert not wire.mismatches(backend.spans()[0].fields, {"session.id": "s2", "user.id": "u1"})


def test_the_global_tracer_provider_is_one_destination(monkeypatch):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

    from unstream.otel import OTelSink

    provider, other = (TracerProvider(shutdown_on_exit=False) for _ in range(2))
    sinks = [OTelSink(), OTelSink(tracer_provider=trace.ProxyTracerProvider()), OTelSink(tracer_provider=provider)]
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # The public setter cannot be undone.
    assert len({sink.destination for sink in sinks}) == 1
    assert OTelSink(tracer_provider=other).destination != sinks[0].destination


@backends.each(backends.Opik, backends.Langfuse)
def test_the_global_client_is_one_destination(server, backend):
    named = type(backend.sink)(client=backend.client)
    assert named.destination == backend.sink.destination
    other = type(backend)(server.play())
    try:
        assert len({named.destination, type(named)(client=other.client).destination}) == 2
    finally:
        other.close()


@pytest.mark.parametrize(
    ("events", "request_options", "hinted"),
    [
        (wire.streamed(wire.TEXT)[:-1], {}, True),
        (wire.streamed(wire.TEXT), {}, False),
        (wire.streamed(wire.TEXT)[:-1], {"stream_options": {"include_usage": True}}, False),
        (wire.streamed(wire.TEXT)[:3], {}, False),
    ],
    ids=["not asked for", "sent anyway", "asked for in vain", "cut short"],
)
def test_the_console_says_how_to_get_token_counts(server, capsys, events, request_options, hinted):
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(events).url), ConsoleSink()), **request_options))
    assert ("include_usage=True" in capsys.readouterr().err) is hinted


@backends.each()
def test_the_controls_reach_every_backend(server, backend):
    events = wire.calling(wire.fragment(0, "{}", "f", "x"), wire.fragment(0, '{"a":1}'))
    client = OPENAI.track(OPENAI.client(server.play(events).url), backend.sink, keep_chunks=True)
    with unstream.suppress():
        list(OPENAI.create(client))
    with unstream.context(name="triage", user_id="user-1", session_id="session-1", tags=["beta"]):
        stream = OPENAI.create(client)
    list(stream)
    (span,) = backend.spans()
    assert span.name == "triage"
    assert all(fact in repr(span.fields) for fact in ("user-1", "session-1", "beta", "chat.completion.chunk"))

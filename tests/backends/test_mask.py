"""Nothing that a mask takes out reaches a backend by any other field."""

import pytest

from ..support import backends, wire
from ..support.sdks import OPENAI
from ..tracing.test_mask import without_city


@backends.each()
def test_no_backend_gets_the_masked_text(server, backend):
    client = OPENAI.client(server.play(OPENAI.events(wire.RICH)).url)
    list(OPENAI.create(OPENAI.track(client, backend.sink, mask=without_city, keep_chunks=True)))
    (span,) = backend.spans()
    assert "[city]" in span.output and span.input_tokens == 11
    assert not any(b"Porto" in request.raw for request in backend.script.requests)


@backends.each(backends.Opik, backends.Langfuse)
def test_the_drop_ins_take_the_controls(server, backend):
    module = pytest.importorskip(f"unstream.{type(backend).__name__.lower()}")
    script = server.play(OPENAI.events(wire.TEXT))
    list(OPENAI.create(module.track_openai(OPENAI.client(script.url), mask=without_city, include_usage=True)))
    (span,) = backend.spans()
    assert "[city]" in span.output and "Porto" not in repr(span.fields)
    assert script.requests[0].body["stream_options"] == {"include_usage": True}


@backends.each()
def test_no_backend_gets_the_message_of_an_exception_unmasked(server, backend):
    script = server.play(whole={"error": {"message": "Cannot discuss Porto"}}, status=400)
    with pytest.raises(Exception, match="Porto"):
        OPENAI.create(OPENAI.track(OPENAI.client(script.url), backend.sink, mask=without_city))
    assert backend.spans()[0].failed
    assert not any(b"Porto" in request.raw for request in backend.script.requests)

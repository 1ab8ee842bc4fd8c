"""One odd call never costs itself, or the other calls of its batch, a span."""

import json
import sys

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstream import ConsoleSink
from unstream._protocols import PROTOCOLS
from unstream._sinks.clean import json_text, sendable

from ..support import backends, wire
from ..support.sdks import OPENAI
from .samples import SAMPLES

HALF = "fox \ud83e"
ODD = [
    HALF,
    {HALF: 1},
    {(1, 2): None},
    float("nan"),
    float("-inf"),
    2**70,
    -(10**700),
    ["a", 1, None],
    {"a": {}},
    7,
    True,
]


def spoiled(value, odd):
    """Each copy of `value` in which one place holds `odd`, and for an object, one with `odd` added."""
    if type(value) is dict:
        yield value | {"extra": odd}
        for key, item in value.items():
            yield from (value | {key: each} for each in (odd, *spoiled(item, odd)))
    elif type(value) is list and value:
        yield from ([each, *value[1:]] for each in (odd, *spoiled(value[0], odd)))


def everywhere(value, odd):
    """A copy of `value` with `odd` in place of every string and number but the tags that give it its shape."""
    if type(value) is dict:
        return {key: item if key in ("type", "role") else everywhere(item, odd) for key, item in value.items()}
    return [everywhere(item, odd) for item in value] if type(value) is list else odd


def calls_with(odd):
    settings = dict.fromkeys(("temperature", "seed", "stop", "n", "tools", "metadata", "service_tier", "system"), odd)
    for protocol in PROTOCOLS:
        provider, request, response = SAMPLES[protocol]
        yield protocol, request | settings, response | {"system_fingerprint": odd, "extra": odd}, provider
        yield protocol, everywhere(request, odd), everywhere(response, odd), provider


@backends.each()
@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_an_odd_value_in_a_request_or_response(backend, odd):
    calls = list(calls_with(odd))
    for call in calls:
        backends.deliver(backend.sink, *call)
    assert len(backend.spans()) == len(calls)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_shape_makes_a_reading_fail(protocol, capsys):
    from opentelemetry.sdk.trace import TracerProvider

    from unstream.otel import OTelSink

    provider, request, response = SAMPLES[protocol]
    sinks = [ConsoleSink(), OTelSink(True, tracer_provider=TracerProvider(shutdown_on_exit=False))]
    for odd in (None, 7, "text", ["a", 1], {"a": {}}):
        calls = [(each, response) for each in spoiled(request, odd)] + [
            (request, each) for each in spoiled(response, odd)
        ]
        for call in calls:
            for sink in sinks:
                assert "ok" in backends.deliver(sink, protocol, *call, provider)._repr_html_()


@backends.each()
def test_half_a_character_in_every_field_of_a_span(backend):
    texts = dict.fromkeys(("name", "user_id", "session_id", "request_id", "chunks", "status_message"), HALF)
    more = {
        "tags": [HALF],
        "notes": [HALF],
        "metadata": {HALF: ODD},
        "deployment": {"region": HALF},
        "status": "error",
    }
    backends.deliver(backend.sink, "chat", *SAMPLES["chat"][1:], **texts, **more, base_url="http://127.0.0.1:port")
    assert [span.name for span in backend.spans()] == ["fox \ufffd"]


@backends.each()
def test_a_model_that_is_no_string(server, backend):
    with pytest.raises(openai.BadRequestError):
        OPENAI.create(OPENAI.track(OPENAI.client(server.play(status=400).url), backend.sink), model=("m",))
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), backend.sink)))
    assert [span.status for span in backend.spans()] == ["error", "ok"]


@backends.each()
def test_an_integer_that_python_refuses_to_write(backend):
    request = {"seed": 10**5000, "messages": [{"role": "user", "content": 10**5000}]}
    backends.deliver(backend.sink, "chat", request, None, status="error", status_message="not sent")
    assert [span.status for span in backend.spans()] == ["error"]


@backends.each(backends.Opik)
def test_opik_gets_no_count_that_its_server_would_refuse(backend):
    usage = wire.USAGE | {"nanoseconds": 2**31, "negative": -1, "is_byok": True, "cost": -1.0}
    backends.deliver(backend.sink, "chat", SAMPLES["chat"].request, wire.TEXT | {"usage": usage})
    (span,) = backend.spans()
    assert (sorted(span.fields["usage"].values()), span.cost) == ([7, 7, 11, 11, 18, 18], None)


_TEXT = st.text(st.characters() | st.sampled_from("\ud83e\udd8a"), max_size=3)
_ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | _TEXT


@given(st.recursive(_ATOMS, lambda inner: st.lists(inner) | st.dictionaries(_ATOMS, inner), max_leaves=6))
def test_whatever_is_cleaned_is_strict_json(value):
    cleaned = sendable(value)
    assert json.loads(json.dumps(cleaned, allow_nan=False, ensure_ascii=False).encode()) == cleaned
    assert sendable(cleaned) == cleaned
    json.loads(json_text(value).encode(), parse_constant=pytest.fail)
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(sys.modules, "pydantic_core")
        assert json.loads(json_text(value).encode(), parse_constant=pytest.fail) == cleaned


def test_ordinary_data_is_not_copied():
    assert sendable(wire.RICH) is wire.RICH


@backends.each(backends.Opik, backends.Langfuse)
@pytest.mark.parametrize("key", ["parent", "credentials"])
def test_metadata_that_contains_itself(server, backend, key):
    metadata = {}
    metadata[key] = [metadata, metadata]
    if isinstance(backend, backends.Opik):
        module, extras = "unstream.opik", {"opik_args": {"span": {"metadata": metadata}}}
    else:
        module, extras = "unstream.langfuse", {"metadata": metadata}
    client = pytest.importorskip(module).track_openai(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url))
    list(OPENAI.create(client, **extras))
    (span,) = backend.spans()
    assert "mild in Porto" in span.output and "was left out" in span.notes

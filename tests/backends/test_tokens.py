"""Each backend is given counts that it prices rightly, and sums once."""

import json
from importlib import import_module

import pytest

from ..support import backends, sdks, wire
from ..support.sdks import ANTHROPIC, LITELLM, OPENAI

CHAT_USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
CLAUDE_USAGE = {
    "input_tokens": 100,
    "cache_read_input_tokens": 300,
    "cache_creation_input_tokens": 600,
    "cache_creation": {"ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 200},
    "output_tokens": 100,
    "output_tokens_details": {"thinking_tokens": 80},
}
COMPACTED = {
    "input_tokens": 230,
    "output_tokens": 10,
    "iterations": [
        {"type": "compaction", "input_tokens": 1800, "output_tokens": 35},
        {"type": "message", "input_tokens": 230, "output_tokens": 10},
    ],
}


def chat(prompt=None, completion=None, **more):
    return CHAT_USAGE | {"prompt_tokens_details": prompt, "completion_tokens_details": completion} | more


def deliver(sink, protocol, model, usage, provider="openai"):
    backends.deliver(
        sink, protocol, {"model": model}, {"model": model, "usage": usage, "usageMetadata": usage}, provider
    )


def stored_by_langfuse(details):
    """What Langfuse's server keeps: OpenAI's two forms are flattened, and each detail leaves its side's count."""
    stored = {}
    for side, names in (("input", ("prompt", "input")), ("output", ("completion", "output"))):
        for name in names:
            if f"{name}_tokens" in details:
                parts = details.get(f"{name}_tokens_details", {})
                assert "total_tokens" in details
                assert all(type(count) is int for count in parts.values())
                stored[side] = details[f"{name}_tokens"] - sum(parts.values())
                stored |= {f"{side}_{key}": count for key, count in parts.items()}
    return {key: count for key, count in (stored or details).items() if count}


#: Every key on the right has a price for that model in Langfuse's `default-model-prices.json`.
LANGFUSE = [
    (
        "anthropic",
        "claude-opus-4-6",
        CLAUDE_USAGE,
        {
            "input": 100,
            "input_cached_tokens": 300,
            "input_cache_creation": 400,
            "input_cache_creation_1h": 200,
            "output": 100,
        },
    ),
    ("anthropic", "claude-opus-4-6", COMPACTED, {"input": 2030, "output": 45}),
    (
        "chat",
        "anthropic/claude-sonnet-4-6",
        chat(
            {"cached_tokens": 300, "cache_creation_tokens": 600, "text_tokens": 100},
            {"reasoning_tokens": 80, "text_tokens": 20},
        ),
        {"input": 100, "input_cached_tokens": 300, "input_cache_creation": 600, "output": 100},
    ),
    (
        "chat",
        "gemini-2.5-pro",
        chat(
            {"cached_tokens": 300, "text_tokens": 600, "audio_tokens": 100}, {"reasoning_tokens": 80, "text_tokens": 20}
        ),
        {"input": 700, "input_cached_tokens": 300, "output": 20, "output_reasoning": 80},
    ),
    ("chat", "gemini-2.5-flash", chat({"audio_tokens": 100}), {"input": 900, "input_audio_tokens": 100, "output": 100}),
    (
        "chat",
        "gpt-5",
        chat({"cached_tokens": 300}, {"reasoning_tokens": 80}),
        {"input": 700, "input_cached_tokens": 300, "output": 20, "output_reasoning_tokens": 80},
    ),
    ("chat", "gpt-5.4-mini", chat(None, {"reasoning_tokens": 80}), {"input": 1000, "output": 100}),
    (
        "chat",
        "gpt-4o",
        chat(None, {"accepted_prediction_tokens": 30, "rejected_prediction_tokens": 9}),
        {"input": 1000, "output": 100},
    ),
    (
        "chat",
        "gpt-4o-audio-preview",
        chat({"audio_tokens": 900, "text_tokens": 100}, {"audio_tokens": 70, "text_tokens": 30}),
        {"input_audio_tokens": 900, "input_text_tokens": 100, "output_audio_tokens": 70, "output_text_tokens": 30},
    ),
    (
        "responses",
        "gpt-5.6-sol",
        {
            "input_tokens": 10,
            "output_tokens": 5,
            "input_tokens_details": {
                "cached_tokens": 4,
                "cache_write_tokens": 2,
                "cache_write_tokens_details": {"ttl_12h_tokens": 2},
            },
        },
        {"input": 6, "input_cached_tokens": 4, "output": 5},
    ),
    (
        "gemini",
        "models/gemini-2.5-pro",
        {"promptTokenCount": 900, "cachedContentTokenCount": 300, "candidatesTokenCount": 20, "thoughtsTokenCount": 80},
        {"input": 600, "input_cached_tokens": 300, "output": 20, "output_reasoning": 80},
    ),
    (
        "gemini",
        "gemini-2.5-flash",
        {
            "promptTokenCount": 900,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 200}, {"modality": "AUDIO", "tokenCount": 700}],
            "cachedContentTokenCount": 300,
            "cacheTokensDetails": [{"modality": "TEXT", "tokenCount": 50}, {"modality": "AUDIO", "tokenCount": 250}],
            "candidatesTokenCount": 20,
        },
        {"input": 150, "input_audio_tokens": 450, "input_cached_tokens": 300, "output": 20},
    ),
    (
        "converse",
        "us.anthropic.claude-sonnet-4-6",
        {"inputTokens": 100, "cacheReadInputTokens": 300, "cacheWriteInputTokens": 600, "outputTokens": 5},
        {"input": 100, "input_cached_tokens": 300, "input_cache_creation": 600, "output": 5},
    ),
    ("chat", "gpt-4o", {"completion_tokens": 5}, {"output": 5}),
]


@backends.each(backends.Langfuse)
def test_langfuse_gets_only_keys_that_it_has_prices_for(backend):
    for protocol, model, usage, _ in LANGFUSE:
        deliver(backend.sink, protocol, model, usage)
    spans = backend.spans()
    sent = [json.loads(span.fields["langfuse.observation.usage_details"]) for span in spans]
    assert list(map(stored_by_langfuse, sent)) == [row[-1] for row in LANGFUSE]
    kept = json.loads(spans[0].fields["langfuse.observation.metadata.unstream_usage"])
    assert kept["completion_tokens_details"] == {"reasoning_tokens": 80}


#: The SDK, the provider that the application names, the usage, its three totals, and keys that the server prices.
OPIK = [
    ("anthropic", None, COMPACTED, (2030, 45, 2075), {"input_tokens": 2030, "output_tokens": 45}),
    (
        "anthropic",
        None,
        CLAUDE_USAGE,
        (1000, 100, 1100),
        {"input_tokens": 100, "cache_creation_input_tokens": 600, "cache_creation.ephemeral_1h_input_tokens": 200},
    ),
    (
        "openai",
        None,
        chat(None, {"reasoning_tokens": 80}, total_tokens=1180),
        (1000, 180, 1180),
        {"completion_tokens": 180},
    ),
    ("openai", None, chat(cached_tokens=768), (1000, 100, 1100), {"prompt_tokens_details.cached_tokens": 768}),
    (
        "openai",
        "anthropic",
        chat({"cached_tokens": 300}),
        (1000, 100, 1100),
        {"input_tokens": 700, "cache_read_input_tokens": 300},
    ),
]


@backends.each(backends.Opik)
def test_opik_gets_the_counts_of_the_span(backend):
    for sdk, provider, usage, *_ in OPIK:
        deliver(type(backend.sink)(provider=provider), "chat" if sdk == "openai" else sdk, "m", usage, sdk)
    for (*_, totals, priced), span in zip(OPIK, backend.spans(), strict=True):
        usage = span.fields["usage"]
        assert (usage["prompt_tokens"], usage["completion_tokens"], usage["total_tokens"]) == totals
        assert {key: usage[f"original_usage.{key}"] for key in priced} == priced


@backends.each(backends.OTel)
def test_opentelemetry_gets_the_details(backend):
    deliver(backend.sink, "anthropic", "m", CLAUDE_USAGE)
    fields = backend.spans()[0].fields
    assert {key.removeprefix("gen_ai.usage."): count for key, count in fields.items() if ".usage." in key} == {
        "input_tokens": 1000,
        "output_tokens": 100,
        "cache_read.input_tokens": 300,
        "cache_write.input_tokens": 600,
        "cache_creation.input_tokens": 600,
        "reasoning.output_tokens": 80,
    }


@backends.each()
def test_a_cost_that_the_server_reports(backend):
    for cost in ({"cost": 0.25}, {"cost": 0}, {"cost_in_usd_ticks": 5 * 10**9}, {}):
        deliver(backend.sink, "chat", "m", CHAT_USAGE | cost)
    assert [span.cost for span in backend.spans()] == [0.25, 0, 0.5, None]


@backends.each(backends.Opik)
@sdks.each(LITELLM)
def test_litellms_cost_for_a_fine_tuned_model(server, backend, sdk):
    model = "ft:gpt-4o-mini-2024-07-18:org::abc"
    client = sdk.track(sdk.client(server.play(whole=wire.TEXT | {"model": model}).url), backend.sink)
    sdk.create(client, stream=False, model=model)
    listed = sum(import_module("litellm").cost_per_token("ft:gpt-4o-mini-2024-07-18", 11, 7))
    (span,) = backend.spans()
    assert (span.fields["provider"], span.cost) == ("openai", pytest.approx(listed))
    assert span.cost > 0


@backends.each()
def test_under_a_model_span_the_counts_are_kept_but_not_summed(server, backend):
    events = [*wire.streamed(wire.TEXT)[:-1], wire.usage_chunk(CHAT_USAGE | {"cost": 0.25})]
    client = OPENAI.track(OPENAI.client(server.play(events).url), backend.sink)
    with backend.model_span():
        stream = OPENAI.create(client)
    list(stream)
    call, parent = sorted(backend.spans(), key=lambda span: span.name == "parent")
    assert (call.parent, call.input_tokens or 0, call.cost) == (parent.id, 0, None)
    kept = {key: value for key, value in (call.fields.get("metadata") or call.fields).items() if "unstream" in key}
    assert "1000" in repr(kept)
    assert "0.25" in repr(kept)


@backends.each(backends.Langfuse)
def test_langfuse_is_not_left_to_estimate_the_counts(backend):
    with backend.model_span():
        deliver(backend.sink, "chat", "gpt-4o", CHAT_USAGE)
    assert json.loads(backend.spans()[0].fields["langfuse.observation.usage_details"])["total"] == 0


@backends.each(backends.OTel, backends.Langfuse)
@pytest.mark.parametrize(
    ("attributes", "counted"),
    [
        ({"openinference.span.kind": "LLM"}, False),
        ({"gen_ai.operation.name": "generate_content"}, False),
        ({"openinference.span.kind": "AGENT"}, True),
        ({"gen_ai.operation.name": "invoke_agent"}, True),
        ({"gen_ai.operation.name": "embeddings"}, True),
    ],
)
def test_which_spans_are_model_calls(backend, attributes, counted):
    with backend.provider.get_tracer("openinference.test").start_as_current_span("framework", attributes=attributes):
        deliver(backend.sink, "chat", "m", CHAT_USAGE)
    assert bool(backend.spans()[0].input_tokens) is counted


@backends.each(backends.OTel, backends.Langfuse)
def test_a_model_span_that_goes_to_another_backend_does_not_count(server, backend):
    other = backends.OTel(server.play())
    with other.model_span():
        deliver(backend.sink, "chat", "m", CHAT_USAGE)
    other.close()
    assert [span.input_tokens for span in backend.spans()] == [1000]


@sdks.needs("langfuse")
@sdks.each(ANTHROPIC)
@pytest.mark.parametrize("kept", ["is_langfuse_span", "is_default_export_span"])
def test_counts_are_not_left_to_a_span_that_langfuse_filters_out(server, sdk, kept):
    import langfuse

    backend = backends.Langfuse(server.play(), should_export_span=getattr(langfuse, kept))
    try:
        with backends.OTel.model_span(backend):
            deliver(backend.sink, "chat", "m", CHAT_USAGE)
        assert backend.spans()[0].input_tokens == (1000 if kept == "is_langfuse_span" else 0)
        backend.script.requests.clear()
        url = server.play(sdk.events(sdk.text)).url
        try:
            client = sdk.client(url, open_telemetry={"tracer_provider": backend.provider})
        except TypeError:
            pytest.skip("this release emits no span of its own")
        list(sdk.create(sdk.track(client, backend.sink)))
        assert (
            sum(span.input_tokens or span.fields.get("gen_ai.usage.input_tokens", 0) for span in backend.spans()) == 11
        )
    finally:
        backend.close()

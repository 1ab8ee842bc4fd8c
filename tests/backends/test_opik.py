"""The Opik drop-ins, beside Opik's own integrations."""

import asyncio
import inspect
from importlib import import_module

import pytest

import unstream

from ..support import backends, sdks, wire
from ..support.sdks import ANTHROPIC, CEREBRAS, GROQ, LITELLM, MESSAGES, MISTRAL, OPENAI, RESPONSES
from .samples import SAMPLES

opik = pytest.importorskip("opik")
ours = import_module("unstream.opik")
pytestmark = backends.each(backends.Opik)


def track(module, sdk, client, **options):
    if sdk is LITELLM:
        return module.track_completion(**options)(client[0]), client[1]
    return getattr(module, f"track_{sdk.provider}")(client, **options)


def native(sdk):
    try:
        return import_module(f"opik.integrations.{sdk.provider}")
    except ImportError:
        pytest.skip("Opik's integration does not load with this release of the SDK")


@pytest.fixture
def client(server):
    return lambda sdk, asynchronous=False: sdk.client(server.play(sdk.events(sdk.tools), sdk.tools).url, asynchronous)


def without_nulls(value):
    if isinstance(value, dict):
        defaults = ("prefix", "index") if "function" in value or "role" in value else ()  # mistralai's, never sent
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None and key not in defaults}
    return [without_nulls(inner) for inner in value] if isinstance(value, list) else value


@sdks.each()
def test_a_plain_call_has_every_field_that_opik_sends(backend, client, sdk):
    shared = client(sdk)
    twin = (
        shared
        if sdk is LITELLM
        else sdk.client(str(getattr(shared, "base_url", "")) or shared.sdk_configuration.server_url)
    )
    for module, each in ((native(sdk), shared), (ours, twin)):
        sdk.create(
            track(module, sdk, each, project_name="p"),
            stream=False,
            **({} if sdk is ANTHROPIC else {"temperature": 0.5}),
        )
    theirs, mine = (without_nulls(span.fields) for span in backend.spans())
    for key in ("id", "trace_id", "start_time", "end_time", "last_updated_at"):
        del theirs[key]
    for key in ("api_base", "timeout", "max_retries"):  # litellm's transport settings
        theirs["metadata"].pop(key, None)
    assert not wire.mismatches(mine, theirs)


@sdks.each()
def test_opik_args_reach_the_span_and_not_the_server(server, backend, sdk):
    script = server.play(sdk.events(sdk.tools))
    arguments = {"span": {"tags": ["s"], "metadata": {"a": 1}}, "trace": {"thread_id": "t-1", "tags": ["t"]}}
    list(sdk.create(track(ours, sdk, sdk.client(script.url), project_name="p"), opik_args=arguments))
    list(sdk.create(sdk.client(script.url)))
    (span,), (trace,) = backend.rows("spans"), backend.rows("traces")
    assert (span["tags"], span["metadata"]["a"], span["project_name"]) == ([sdk.provider, "s"], 1, "p")
    assert (trace["tags"], trace["thread_id"], trace["id"]) == ([sdk.provider, "s", "t"], "t-1", span["trace_id"])
    assert span["metadata"]["time_to_first_token"] > 0
    assert (script.requests[0].body, script.requests[0].headers) == (
        script.requests[1].body,
        script.requests[1].headers,
    )


def test_a_streamed_tool_call_is_one_child_span(backend, client):
    tracked = ours.track_openai(ours.track_openai(client(OPENAI, True), "inner"), "ignored")

    @opik.track(project_name="outer", environment="prod", source="experiment")
    async def agent():
        return len([chunk async for chunk in await OPENAI.create(tracked.with_options(timeout=5))])

    asyncio.run(agent())
    parent, call = sorted(backend.rows("spans"), key=lambda row: row["name"])
    assert (call["name"], call["parent_span_id"], call["type"]) == ("chat_completion_stream", parent["id"], "llm")
    assert (call["project_name"], call["environment"], call["source"]) == ("outer", "prod", "experiment")
    assert call["output"] == {"choices": wire.TOOLS["choices"]}
    assert len(backend.rows("traces")) == 1


def test_distributed_headers(backend, client):
    ids = {"opik_trace_id": opik.id_helpers.generate_id(), "opik_parent_span_id": opik.id_helpers.generate_id()}
    list(OPENAI.create(ours.track_openai(client(OPENAI)), opik_distributed_trace_headers=ids))
    (span,) = backend.rows("spans")
    assert ([span["trace_id"], span["parent_span_id"]], backend.rows("traces")) == (list(ids.values()), [])


def test_tracing_switched_off(backend, client):
    opik.set_tracing_active(False)
    try:
        stream = OPENAI.create(ours.track_openai(client(OPENAI)), opik_args={"span": {}})
    finally:
        opik.reset_tracing_to_config_default()
    assert list(stream)
    assert backend.spans() == []


@sdks.each(ANTHROPIC)
def test_span_names(backend, client, sdk):
    claude, request = ours.track_anthropic(client(sdk)), {"model": "m", "messages": MESSAGES}
    for messages in (claude.messages, claude.beta.messages):
        with messages.stream(**request, max_tokens=9, opik_args={"span": {"tags": ["x"]}}) as stream:
            stream.until_done()
    gpt = ours.track_openai(client(OPENAI), provider=opik.LLMProvider.GROQ)
    gpt.chat.completions.parse(**request)
    with gpt.chat.completions.stream(**request) as stream:
        stream.until_done()
    assert [(row["name"], row["provider"]) for row in backend.rows("spans")] == [
        ("anthropic_messages_stream", "anthropic"),
        ("anthropic_beta_messages_stream", "anthropic"),
        ("chat_completion_parse", "groq"),
        ("chat_completion_stream", "groq"),
    ]


def test_audio_stays_traced(backend, client):
    ours.track_openai(client(OPENAI)).audio.speech.create(model="tts-1", voice="alloy", input="hi")
    assert [span.name for span in backend.spans()] == ["audio.speech.create"]


@sdks.each(OPENAI, RESPONSES, GROQ, LITELLM)
@pytest.mark.parametrize("ours_first", [True, False])
def test_one_span_beside_opiks_own_wrapper(backend, client, sdk, ours_first):
    tracked = client(sdk)
    for module in (ours, native(sdk)) if ours_first else (native(sdk), ours):
        tracked = track(module, sdk, tracked)
    list(sdk.create(tracked))
    assert [span.status for span in backend.spans()] == ["ok"]


@sdks.each(LITELLM)
def test_litellm_cost(server, backend, sdk):
    import litellm

    script = server.play([each | {"model": "gpt-4o"} for each in wire.streamed(wire.TEXT)])
    list(sdk.create(track(ours, sdk, sdk.client(script.url)), model="gpt-4o"))
    (span,) = backend.rows("spans")
    assert span["total_estimated_cost"] == pytest.approx(sum(litellm.cost_per_token("gpt-4o", 11, 7)))
    assert (span["name"], span["provider"]) == ("completion", "openai")
    assert inspect.iscoroutinefunction(ours.track_completion()(litellm.acompletion))


@sdks.each(OPENAI, GROQ, CEREBRAS, MISTRAL, LITELLM)
@pytest.mark.parametrize("tracked_first", [True, False])
def test_patch_opik(server, backend, sdk, tracked_first):
    whole = wire.TOOLS if sdk in (LITELLM, MISTRAL) else wire.RICH
    client = sdk.client(server.play(sdk.events(whole)).url)
    if tracked_first:
        client = track(native(sdk), sdk, client)
    with unstream.patch_opik(), unstream.patch_opik():
        for _ in sdk.create(client if tracked_first else track(native(sdk), sdk, client)):
            pass
    (span,) = backend.rows("spans")
    assert span["output"] == {"choices": whole["choices"]}
    assert sdk is LITELLM or span["usage"]["total_tokens"] == 18


def test_patch_opik_keeps_a_cut_response_and_can_be_undone(server, backend):
    client = native(RESPONSES).track_openai(RESPONSES.client(server.play(RESPONSES.events(RESPONSES.text)[:5]).url))
    patch = unstream.patch_opik()
    list(RESPONSES.create(client))
    patch.undo()
    list(RESPONSES.create(client))
    patched, unpatched = backend.spans()
    assert ("It is mi" in patched.output, patched.status, unpatched.output) == (True, "incomplete", "null")


def test_the_aggregators_never_raise(backend):
    result = ours.aggregate_openai([wire.chunk({"content": "a"}), 7, wire.chunk({"content": "b"}, "stop")])
    assert isinstance(result, native(OPENAI).chat_completion_chunks_aggregator.ChatCompletionChunksAggregated)
    assert (result.choices[0]["message"]["content"], len(result.unstream_notes)) == ("ab", 1)
    assert ours.aggregate_groq([]) is None


def test_a_missing_seam_is_named_with_the_version(backend, monkeypatch):
    monkeypatch.delattr(native(GROQ).chat_completion_chunks_aggregator, "aggregate")
    with pytest.warns(RuntimeWarning, match=f"opik {opik.__version__} has no groq"), unstream.patch_opik():
        pass


def test_the_place_of_the_model_and_the_output_format(backend):
    schema, place = {"type": "json_schema", "schema": {"type": "object"}}, {"region": "r", "project_id": "p"}
    request = {"messages": MESSAGES, "output_config": {"format": schema}}
    backends.deliver(backend.sink, "anthropic", request, ANTHROPIC.text, "anthropic", deployment=place)
    assert not wire.mismatches(backend.rows("spans")[0], {"input": {"output_format": schema}, "metadata": place})


def deliver(backend, protocol, request=None, response=None, provider=None, extras=None, **fields):
    sample = SAMPLES[protocol]
    request, response = sample.request | (request or {}), sample.response | (response or {})
    fields["backend_arguments"] = {"opik": extras or {}}
    backends.deliver(backend.sink, protocol, request, response, provider or sample.provider, **fields)
    return backend.rows("spans")[-1]


def test_the_layout_of_opiks_genai_integration(backend):
    call = {"functionCall": {"name": "weather", "args": {"cityName": "Porto"}}}
    response = {"candidates": [{"content": {"parts": [call]}, "finishReason": "STOP"}]}
    extras = {"method": "aio.models.generate_content_stream", "cost_callback": lambda output: len(output["candidates"])}
    request = {"generationConfig": {"maxOutputTokens": 9}}
    span = deliver(backend, "gemini", request, response, extras=extras, streamed=True, platform="vertex_ai")
    part = {"function_call": call["functionCall"]}
    assert span["output"] == {"candidates": [{"content": {"parts": [part]}, "finish_reason": "STOP"}]}
    expected = {
        "name": "async_generate_content_stream: m-1",
        "model": "m-1",
        "provider": "google_vertexai",
        "tags": ["genai"],
        "input": {"contents": SAMPLES["gemini"].request["contents"], "config": {"max_output_tokens": 9}},
        "metadata": {"created_from": "genai", "model": "m", "usage_metadata": {"total_token_count": 18}},
        "usage": {"completion_tokens": 7, "original_usage.thoughts_token_count": 2},
        "total_estimated_cost": 1,
    }
    assert not wire.mismatches(span, expected)


def test_a_cost_callback_that_fails_loses_no_span(backend, faults):
    span = deliver(backend, "gemini", extras={"cost_callback": lambda output: 1 / 0})
    assert (span["name"], span["provider"]) == ("generate_content: m-1", "google_ai")
    assert "cost_callback" in faults.pop()


def test_the_layout_of_opiks_bedrock_integration(backend):
    _, request, response = SAMPLES["converse"]
    usage = {"prompt_tokens": 11, "original_usage.inputTokens": 8, "original_usage.cacheReadInputTokens": 3}
    common = {"model": "m", "provider": "bedrock", "metadata": {"created_from": "bedrock"}, "usage": usage}
    converse = deliver(backend, "converse", streamed=True)
    assert not wire.mismatches(converse, common | {"name": "bedrock_converse_stream", "tags": ["bedrock"]})
    assert (converse["input"], converse["output"]) == (
        {"messages": request["messages"]},
        {"output": response["output"]},
    )
    invoked = deliver(backend, "anthropic", {"modelId": "m"}, provider="bedrock")
    assert not wire.mismatches(invoked, common | {"name": "bedrock_invoke_model", "tags": ["bedrock", "invoke_model"]})
    _, request, response = SAMPLES["anthropic"]
    assert (invoked["input"], invoked["output"]) == (
        {"body": {"messages": request["messages"]}, "modelId": "m"},
        {"body": response},
    )


def test_the_layout_of_opiks_ollama_integration(backend):
    span = deliver(backend, "ollama", {"tools": []}, streamed=True)
    assert (list(span["input"]), list(span["output"])) == (["messages", "tools"], ["message"])
    expected = {
        "name": "chat_stream",
        "provider": "ollama",
        "tags": ["ollama"],
        "metadata": {"created_from": "ollama", "type": "ollama_chat", "usage": {"eval_count": 7}},
        "usage": {"total_tokens": 18, "original_usage.prompt_tokens": 11, "original_usage.eval_count": 7},
    }
    assert not wire.mismatches(span, expected)


def test_every_call_without_a_parent_has_its_own_trace(backend):
    for session in (None, None, "s1"):
        backends.deliver(backend.sink, "chat", *SAMPLES["chat"][1:], session_id=session)
    assert [trace.get("thread_id") for trace in backend.rows("traces")] == [None, None, "s1"]
    for span, trace in zip(backend.rows("spans"), backend.rows("traces"), strict=True):
        keys = ("name", "input", "output", "metadata", "tags", "start_time", "end_time", "project_name", "source")
        assert (trace["id"], *map(trace.get, keys)) == (span["trace_id"], *map(span.get, keys))

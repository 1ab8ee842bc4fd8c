"""The Langfuse drop-ins."""

import json
import sys
from importlib import import_module

import pytest

from ..support import backends, sdks, wire
from ..support.process import run_python
from ..support.sdks import ANTHROPIC, MESSAGES, OPENAI

langfuse = pytest.importorskip("langfuse")
ours = import_module("unstream.langfuse")
with_backend = backends.each(backends.Langfuse)


def field(span, name):
    value = span.fields[f"langfuse.observation.{name}"]
    return json.loads(value) if isinstance(value, str) and value[0] in '[{"' else value


def tracked(server, whole):
    script = server.play(OPENAI.events(whole) if "choices" in whole else (), whole)
    return script, ours.track_openai(OPENAI.client(script.url))


@with_backend
def test_extra_arguments(server, backend):
    from langfuse.api import Prompt_Text
    from langfuse.model import TextPromptClient

    prompt = TextPromptClient(Prompt_Text(name="greet", version=3, prompt="hi", config={}, labels=[], tags=[]))
    script, client = tracked(server, wire.TEXT)
    place = {"trace_id": "a" * 32, "parent_observation_id": "b" * 16}
    list(OPENAI.create(client, name="step", metadata={"k": "v"}, langfuse_prompt=prompt, seed=1, **place))
    (span,) = backend.spans()
    assert (span.name, span.fields["trace_id"], span.parent) == ("step", *place.values())
    assert [field(span, name) for name in ("prompt.name", "prompt.version", "metadata.k")] == ["greet", 3, "v"]
    assert (field(span, "output"), field(span, "input")) == ("It is mild in Porto.", MESSAGES)
    assert (field(span, "usage_details"), field(span, "model.parameters")["seed"]) == (wire.USAGE, 1)
    assert field(span, "completion_start_time")
    assert script.requests[0].body == {"model": "m", "messages": MESSAGES, "stream": True, "seed": 1}


@with_backend
def test_metadata_goes_to_openai_only_with_store(server, backend):
    script, client = tracked(server, wire.TEXT)
    OPENAI.create(client, stream=False, metadata={"k": "v"}, store=True)
    assert script.requests[0].body["metadata"] == {"k": "v"}
    assert field(backend.spans()[0], "output") == wire.TEXT["choices"][0]["message"]


@with_backend
def test_the_shape_that_the_ui_renders(server, backend):
    list(OPENAI.create(tracked(server, wire.RICH)[1], n=2))
    messages = [choice["message"] for choice in wire.RICH["choices"]]
    expected = [each | {"thinking": [{"type": "thinking", "content": each["reasoning_content"]}]} for each in messages]
    assert field(backend.spans()[0], "output") == expected


@with_backend
@sdks.each(ANTHROPIC)
def test_anthropic_in_that_shape(server, backend, sdk):
    list(sdk.create(sdk.track(sdk.client(server.play(sdk.events(sdk.tools)).url), backend.sink)))
    assert field(backend.spans()[0], "output") == wire.TOOLS["choices"][0]["message"]


@with_backend
def test_embeddings(server, backend):
    whole = {"model": "e-1", "data": [{"embedding": [0.1, 0.2, 0.3]}], "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    tracked(server, whole)[1].embeddings.create(model="e", input="hi")
    (span,) = backend.spans()
    assert (span.name, field(span, "type"), field(span, "input")) == ("OpenAI-embedding", "embedding", "hi")
    assert (field(span, "output"), field(span, "usage_details")) == ({"dimensions": 3, "count": 1}, {"input": 2})


def test_mask(server):
    backend = backends.Langfuse(server.play(), mask=lambda data, **_: "masked")
    try:
        list(OPENAI.create(tracked(server, wire.TEXT)[1]))
        assert "Porto" not in repr(backend.spans()[0].fields)
    finally:
        backend.close()


def test_the_aggregators_never_raise():
    model, output, usage, metadata, _ = ours.extract_streamed_openai_response(None, [*wire.streamed(wire.TEXT), 7])
    assert (model, output, vars(usage), metadata["finish_reason"]) == (
        "m-1",
        "It is mild in Porto.",
        wire.USAGE,
        "stop",
    )
    assert ours.extract_streamed_response_api_response([]) == (None,) * 5


def test_beside_langfuses_own_wrapper():
    """Importing `langfuse.openai` cannot be undone, hence the other process."""
    program = """
        import asyncio, json, sys, unstream
        from tests.support import backends, wire
        from tests.support.sdks import OPENAI
        from tests.support.server import Server
        from unstream.langfuse import track_openai
        server = Server()
        backend, url = backends.Langfuse(server.play()), server.play(OPENAI.events(wire.RICH), wire.RICH).url
        early, patch = track_openai(OPENAI.client(url)), unstream.patch_langfuse()
        assert "langfuse.openai" not in sys.modules
        import langfuse.openai
        list(OPENAI.create(OPENAI.client(url), name="patched"))
        patch.undo()
        list(OPENAI.create(OPENAI.client(url), name="unpatched"))
        list(OPENAI.create(early, name="early"))
        OPENAI.create(track_openai(OPENAI.client(url)), stream=False, name="plain")
        list(OPENAI.create(OPENAI.track(OPENAI.client(url), backend.sink), name="sink"))
        async def main():
            async for _ in await OPENAI.create(track_openai(OPENAI.client(url, True)), name="async"): pass
        asyncio.run(main())
        print(json.dumps([[span.name, "They may mean Faro." in span.output] for span in backend.spans()]))
    """
    done = run_python(program)
    whole = {"patched": True, "unpatched": False, "early": True, "plain": True, "sink": True, "async": True}
    assert (json.loads(done.stdout), done.stderr) == ([list(pair) for pair in whole.items()], "")


@with_backend
@sdks.each(ANTHROPIC)
def test_tokens_are_counted_once_beside_anthropics_own_span(server, backend, sdk):
    try:
        client = sdk.client(server.play(sdk.events(sdk.text)).url, open_telemetry={"tracer_provider": backend.provider})
    except TypeError:
        pytest.skip("this release emits no span of its own")
    list(sdk.create(sdk.track(client, backend.sink)))
    counts = [span.input_tokens or span.fields.get("gen_ai.usage.input_tokens", 0) for span in backend.spans()]
    assert sorted(counts) == [0, 11]


@with_backend
def test_propagated_attributes_are_read_at_the_start(server, backend):
    with langfuse.propagate_attributes(session_id="s-1"):
        stream = OPENAI.create(tracked(server, wire.TEXT)[1])
    list(stream)
    assert backend.spans()[0].fields["session.id"] == "s-1"


@with_backend
def test_a_structured_outputs_schema(server, backend):
    import pydantic

    class Answer(pydantic.BaseModel):
        city: str

    tracked(server, wire.response())[1].responses.parse(model="m", input="q", text_format=Answer)
    assert not wire.mismatches(field(backend.spans()[0], "metadata.text_format"), Answer.model_json_schema())


@with_backend
def test_raw_embeddings(server, backend):
    whole = {"model": "e", "data": [{"embedding": "AAAAAAAAAAA="}], "usage": {"prompt_tokens": 1, "total_tokens": 1}}
    tracked(server, whole)[1].embeddings.with_raw_response.create(model="e", input="q", encoding_format="base64")
    (span,) = backend.spans()
    assert (field(span, "output")["dimensions"], field(span, "model.parameters")) == (2, {"encoding_format": "base64"})


_IMAGE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}
_TOOL = {"type": "function", "function": {"name": "f", "parameters": {"maximum": 2**63}}}


@pytest.mark.parametrize(
    "sent",
    [
        {"messages": [{"role": "user", "content": "Olá"}]},
        {"messages": [*MESSAGES, _IMAGE, *MESSAGES, _IMAGE]},
        {"messages": [_IMAGE, *MESSAGES], "tools": [{"type": "web_search"}]},
        {"messages": [_IMAGE, *MESSAGES], "tools": [_TOOL]},
        {"prompt": "data:image/png;base64,AAAA"},
    ],
)
def test_encoding_the_input_ourselves_changes_nothing(server, sent):
    """With a mask, Langfuse is given the whole structure and does all the work."""
    recorded, seen = [], []
    for mask in (None, lambda data, **_: seen.append(type(data)) or data):
        backend = backends.Langfuse(server.play(), mask=mask)
        backends.deliver(backend.sink, "chat", json.loads(json.dumps(sent)), wire.RICH)
        recorded.append([field(backend.spans()[0], name) for name in ("input", "output")])
        backend.close()
    assert recorded[0] == recorded[1]
    assert str not in seen
    assert "base64,AAAA" not in repr(recorded)


def test_a_call_that_is_not_sampled_uploads_no_media(server):
    from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

    backend = backends.Langfuse(server.play(), sampler=ALWAYS_OFF)
    backends.deliver(backend.sink, "chat", {"messages": [_IMAGE]}, wire.TEXT, user_id="u1")
    backend.client.flush()
    backend.close()
    assert backend.script.requests == []


@with_backend
def test_a_renamed_local_in_langfuses_wrapper_is_reported(backend, monkeypatch):
    wrapper = {"__name__": "langfuse.openai", "send": lambda: backends.deliver(backend.sink, "chat", {}, wire.TEXT)}
    exec("def _wrap():\n    observation = None\n    send()", wrapper)
    monkeypatch.setitem(sys.modules, "langfuse.openai", object())
    with pytest.warns(RuntimeWarning, match="has no local variable generation in _wrap"):
        wrapper["_wrap"]()
    assert len(backend.spans()) == 1

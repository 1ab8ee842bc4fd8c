"""The model calls beside each SDK's main ones: compaction, embeddings and Mistral's clients for other clouds."""

import asyncio
import inspect
from importlib import import_module
from importlib.util import find_spec

import pytest

import unstream

from ..support import sdks, wire
from ..support.sdks import GROQ, KEY, LITELLM, MESSAGES, MISTRAL, RESPONSES

COMPACTION = RESPONSES.text | {"object": "response.compaction"}
EMBEDDINGS = {
    "id": "e1",
    "object": "list",
    "model": "e",
    "data": [{"object": "embedding", "index": 0, "embedding": [0.1, 0.2]}],
    "usage": {"prompt_tokens": 3, "completion_tokens": 0, "total_tokens": 3},
}


def finish(result):
    """The result of a sync or async call, or the chunks of its stream."""

    async def main():
        value = await result
        return [chunk async for chunk in value] if hasattr(value, "__anext__") else value

    if inspect.isawaitable(result):
        return asyncio.run(main())
    return list(result) if hasattr(result, "__next__") else result


@pytest.fixture(params=["track", "instrument", "both"])
def traced(request, sink, instrument):
    """Turns tracing on in each way, given a `track_*` function and what to give it."""
    if request.param != "track":
        instrument(sink)
    return lambda track, client: client if request.param == "instrument" else track(client, sink)


@sdks.each(RESPONSES)
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("beta", [False, True])
def test_compact(server, sink, traced, sdk, asynchronous, beta):
    client = traced(unstream.track_openai, sdk.client(server.play(whole=COMPACTION).url, asynchronous))
    resource = getattr(client.beta, "responses", None) if beta else client.responses
    if not hasattr(resource, "compact"):
        pytest.skip("this release has no compaction")
    finish(resource.compact(model="m", input="q"))
    seen = [(span.status, span.protocol, span.input["input"], span.usage["total_tokens"]) for span in sink.spans]
    assert seen == [("ok", "responses", "q", 18)]


@sdks.each(LITELLM)
@pytest.mark.parametrize("name", ["compact_responses", "acompact_responses", "completion_with_retries"])
def test_litellms_other_functions(server, sink, traced, sdk, name):
    if not hasattr(litellm := import_module("litellm"), name):
        pytest.skip(f"this release has no {name}")
    if "retries" in name:
        pytest.importorskip("tenacity")
    whole, request = (COMPACTION, {"input": "q"}) if "compact" in name else (wire.TEXT, {"messages": MESSAGES})
    settings = {"model": "openai/gpt-4o", "api_base": server.play(whole=whole).url, "api_key": KEY}
    finish(traced(unstream.track_litellm, getattr(litellm, name))(**settings, **request))
    assert [(span.provider, span.status, span.usage["total_tokens"]) for span in sink.spans] == [("litellm", "ok", 18)]


@sdks.each(LITELLM)
def test_litellms_batch_is_one_span_for_each_completion(server, sink, instrument, sdk):
    instrument(sink)
    url = server.play(whole=wire.TEXT).url
    import_module("litellm").batch_completion("openai/gpt-4o", [MESSAGES, MESSAGES], api_base=url, api_key=KEY)
    assert [(span.provider, span.status) for span in sink.spans] == [("litellm", "ok")] * 2


@sdks.each(LITELLM, MISTRAL, GROQ)
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("wanted", [True, False])
def test_embeddings(server, sink, traced, sdk, asynchronous, wanted):
    sink.traces_embeddings = wanted
    url = server.play(whole=EMBEDDINGS).url
    if sdk is MISTRAL:
        resource = traced(unstream.track_mistral, sdk.client(url)).embeddings
        finish((resource.create_async if asynchronous else resource.create)(model="e", inputs=["q"]))
    elif sdk is GROQ:
        finish(traced(unstream.track_groq, sdk.client(url, asynchronous)).embeddings.create(model="e", input=["q"]))
    else:
        function = getattr(import_module("litellm"), "aembedding" if asynchronous else "embedding")
        finish(traced(unstream.track_litellm, function)("openai/e", ["q"], api_base=url, api_key=KEY))
    seen = [(s.provider, s.input["input"], s.output["dimensions"], s.usage["prompt_tokens"]) for s in sink.spans]
    assert seen == ([(sdk.provider, ["q"], 2, 3)] if wanted else [])


def cloud_client(platform, url):
    is_release_1 = find_spec("mistralai_azure") is not None
    if platform == "azure_ai":
        if is_release_1:
            return import_module("mistralai_azure").MistralAzure(azure_api_key=KEY, azure_endpoint=url)
        return import_module("mistralai.azure.client").MistralAzure(api_key=KEY, server_url=url)
    pytest.importorskip("google.auth")
    module = import_module("mistralai_gcp" if is_release_1 else "mistralai.gcp.client")
    client = getattr(module, "MistralGoogleCloud" if is_release_1 else "MistralGCP")(
        project_id="p", region="r", access_token=KEY
    )
    client.sdk_configuration.server_url = url  # Release 1 takes no address.
    return client


@pytest.fixture
def cloud_server(server):
    """The Vertex AI client replaces the whole path, so the script is put under the path's first word."""

    def play(*arguments, **options):
        script = server.scripts["v1"] = server.play(*arguments, **options)
        return script.url

    return play


@sdks.needs("mistralai")
@pytest.mark.parametrize("platform", ["azure_ai", "vertex_ai"])
@pytest.mark.parametrize("method", ["complete", "complete_async", "stream", "stream_async"])
def test_mistral_on_another_cloud(cloud_server, sink, traced, platform, method):
    url = cloud_server(MISTRAL.events(MISTRAL.text), MISTRAL.text)
    client = traced(unstream.track_mistral, cloud_client(platform, url))
    finish(getattr(client.chat, method)(model="m-1", messages=MESSAGES))
    (span,) = sink.spans
    assert (span.status, span.platform, span.input["messages"]) == ("ok", platform, MESSAGES)
    assert (MISTRAL.text_of(span.output), span.usage["total_tokens"]) == ("It is mild in Porto.", 18)
    assert span.deployment == ({"region": "r", "project_id": "p"} if platform == "vertex_ai" else {})


@sdks.needs("mistralai")
@pytest.mark.parametrize("platform", ["azure_ai", "vertex_ai"])
def test_a_clouds_credential_is_redacted(cloud_server, sink, traced, platform):
    url = cloud_server(whole={"message": f"wrong key {KEY}"}, status=401)
    client = traced(unstream.track_mistral, cloud_client(platform, url))
    with pytest.raises(Exception, match=KEY):
        client.chat.complete(model="m-1", messages=MESSAGES)
    assert [span.status for span in sink.spans] == ["error"]
    assert KEY not in repr(sink.spans)

"""No credential is in a span."""

import contextlib
import copy
import dataclasses
import json

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unstream
from unstream._dropin import accept
from unstream._tracing import recording, redact

from ..support import sdks, wire
from ..support.sdks import ANTHROPIC, KEY, LITELLM, OPENAI, RESPONSES
from ..support.server import DONE

SECRET = "hunter2-hunter2"
SCHEMA = {"type": "object", "properties": {"api_key": {"type": "string"}, "password": {"default": "none"}}}


def recorded(sink):
    (span,) = sink.spans
    text = repr([getattr(span, field.name) for field in dataclasses.fields(span) if field.name != "error"])
    assert SECRET not in text and KEY not in text
    return span


@sdks.each()
def test_headers_queries_and_addresses(server, sink, sdk):
    url = server.play(sdk.events(sdk.text)).url.replace("://", f"://user:{SECRET}@")
    headers = {"X-Key": SECRET}
    request = {"http_headers": headers} if sdk is sdks.MISTRAL else {"extra_headers": headers}
    if sdk in sdks.GENERATED:
        request["extra_query"] = {"key": SECRET}
    list(sdk.create(sdk.track(sdk.client(url), sink), **request))
    assert recorded(sink).base_url.startswith("http://127.0.0.1:")


@sdks.each(LITELLM)
def test_litellm_records_settings_only(server, sink, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink)
    secrets = dict.fromkeys(("aws_secret_access_key", "vertex_credentials", "some_new_cloud_login"), SECRET)
    list(sdk.create(client, temperature=0.5, metadata={"run": "7", "user_api_key": SECRET}, **secrets))
    settings = {"model": "openai/m", "messages": sdks.MESSAGES, "stream": True, "temperature": 0.5}
    assert recorded(sink).input == settings | {"metadata": {"run": "7", "user_api_key": "[redacted]"}}


def test_mcp_tools_in_the_request_and_in_its_echo(server, sink):
    mcp = {"type": "mcp", "server_label": "docs", "server_url": f"https://example.com/mcp?token={SECRET}"}
    tools = [
        mcp | {"authorization": SECRET, "headers": {"X": SECRET}},
        {"type": "function", "name": "f", "parameters": SCHEMA},
    ]
    script = server.play(wire.response_events(RESPONSES.text | {"tools": tools}))
    list(RESPONSES.create(RESPONSES.track(RESPONSES.client(script.url), sink), tools=tools))
    assert script.requests[0].body["tools"] == tools
    for kept in (recorded(sink).input["tools"], sink.spans[0].output["tools"]):
        assert (kept[0]["server_url"], kept[1]["parameters"]) == ("https://example.com/mcp", SCHEMA)


@sdks.each(ANTHROPIC)
def test_anthropic_mcp_servers(server, sink, sdk):
    client = sdk.track(sdk.client(server.play(sdk.events(sdk.text)).url), sink)
    servers = [{"type": "url", "name": "docs", "url": "https://example.com", "authorization_token": SECRET}]
    list(sdk.create(client.beta, mcp_servers=servers, tools=[{"name": "f", "input_schema": SCHEMA}]))
    assert recorded(sink).input["tools"][0]["input_schema"] == SCHEMA


def test_extra_body(server, sink):
    source = {"type": "azure_search", "parameters": {"index_name": "docs", "authentication": {"key": SECRET}}}
    extra = {"api_key": SECRET, "apiKey": SECRET, "data_sources": [source], "top_k": 3, "prompt_cache_key": "k"}
    client = OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), sink)
    list(OPENAI.create(client, extra_body=extra, max_tokens=5))
    request = recorded(sink).input
    assert (request["top_k"], request["max_tokens"], request["prompt_cache_key"]) == (3, 5, "k")
    assert request["data_sources"][0]["parameters"]["index_name"] == "docs"


@sdks.each()
def test_an_error_that_quotes_the_key(server, sink, sdk):
    script = server.play(status=401, whole={"error": {"message": f"bad key {KEY}"}})
    with pytest.raises(Exception, match=KEY if sdk is not LITELLM else None):
        sdk.create(sdk.track(sdk.client(script.url), sink))
    assert "bad key" in recorded(sink).status_message


def test_an_in_band_error_that_quotes_the_key(server, sink):
    script = server.play([wire.chunk({"content": "a"}), {"error": {"message": f"{KEY} has expired"}}])
    with pytest.raises(openai.APIError):
        list(OPENAI.create(OPENAI.track(OPENAI.client(script.url), sink)))
    assert recorded(sink).output["error"] == {"message": "[redacted] has expired"}


ROUTES = ["argument", "environment", "header", "userinfo", "body"]
GENERATED_ROUTES = ["default_headers", "default_query", "extra_query", "http_client"]
PLACES = ["http error", "in-band error", "model", "text", "request id"]


def give(sdk, route, url, patch):
    """A client and the arguments of a call, with `SECRET` given to them by one route."""
    options, request = {}, {}
    if route == "argument":
        options["api_key"] = SECRET
    elif route == "environment":
        options["api_key"] = None
        patch.setenv(f"{'openai' if sdk is LITELLM else sdk.provider}_api_key".upper(), SECRET)
    elif route == "userinfo":
        url = url.replace("://", f"://user:{SECRET}@")
    elif route == "header":
        request["http_headers" if sdk is sdks.MISTRAL else "extra_headers"] = {"X-Gateway-Key": SECRET}
    elif route == "body":
        request["metadata" if sdk is sdks.MISTRAL else "extra_body"] = {"privateKey": SECRET}
    elif route == "extra_query":
        request[route] = {"key": SECRET}
    elif route != "http_client":
        options[route] = {"api-key": SECRET}
    client = sdk.client(url, **options)
    if route == "http_client":
        client._client.headers["x-proxy-token"] = SECRET
    return client, request


def echo(sdk, place):
    """The script of a server that repeats `SECRET` at one place."""
    error = {"type": "error", "error": {"message": f"bad {SECRET}", "details": [{SECRET: [f"key={SECRET}"]}]}}
    if place == "http error":
        return {"status": 401, "whole": error}
    if place == "in-band error":
        return {"events": [*sdk.events(sdk.text)[:4], error], "whole": error}
    whole = copy.deepcopy(sdk.text)
    if place == "model":
        whole["model"] = SECRET
    elif place == "text":
        whole = json.loads(json.dumps(whole).replace("mild", SECRET))
    headers = {"x-request-id": SECRET} if place == "request id" else {}
    return {"events": sdk.events(whole), "whole": whole, "headers": headers}


@sdks.each()
@settings(max_examples=20)
@given(data=st.data(), place=st.sampled_from(PLACES), stream=st.booleans())
def test_a_key_given_by_any_route_and_echoed_at_any_place_reaches_no_sink_and_no_log(
    server, faults, sdk, data, place, stream
):
    class Failing(unstream.MemorySink):
        def end(self, span):
            super().end(span)
            raise RuntimeError(f"could not send {span.error} with {SECRET}")

    route = data.draw(st.sampled_from(ROUTES + (GENERATED_ROUTES if sdk in sdks.GENERATED else [])))
    sink = Failing()
    with pytest.MonkeyPatch.context() as patch:
        client, request = give(sdk, route, server.play(**echo(sdk, place)).url, patch)
        with contextlib.suppress(Exception):
            list(sdk.create(sdk.track(client, sink), stream, **request))
    logged = faults.pop()
    assert "could not send" in logged
    assert SECRET not in logged + repr(recorded(sink))


ORDINARY = ["idempotency key", "next token", "secretary", "max tokens", "author", "page url", "sort key", "api key id"]
CREDENTIALS = ["api key", "client secret", "private key", "aws secret access key", "password", "azure ad token", "auth"]
SPELLINGS = [
    lambda name: name.replace(" ", "_"),
    lambda name: name.replace(" ", "_").upper(),
    lambda name: name.title().replace(" ", "-"),
    lambda name: name.replace(" ", "."),
    lambda name: name[0] + name.title().replace(" ", "")[1:],
]


@pytest.mark.parametrize("spell", SPELLINGS)
def test_names_are_read_as_whole_words(server, sink, spell):
    ordinary = {spell(name): "0f8fad5b-d9cb-469f-a165" for name in ORDINARY}
    credentials = [*map(spell, CREDENTIALS)]
    keys = {spell("acme key"): SECRET, spell("colour key"): "red"}
    client = OPENAI.track(OPENAI.client(server.play(whole=wire.TEXT).url), sink)
    OPENAI.create(client, False, metadata=ordinary | keys | dict.fromkeys(credentials, "short"))
    expected = ordinary | keys | dict.fromkeys([*credentials, spell("acme key")], "[redacted]")
    assert recorded(sink).input["metadata"] == expected


@sdks.each()
@settings(max_examples=5)
@given(names=st.lists(st.sampled_from(ORDINARY), min_size=1), text=st.text(st.characters(codec="utf-8"), min_size=1))
def test_a_request_without_a_credential_is_recorded_unchanged(server, sdk, names, text):
    sink = unstream.MemorySink()
    metadata = {name.replace(" ", "_"): text for name in names} | {"link": "https://example.com/s?q=cats#top"}
    messages = [{"role": "user", "content": f"not-needed https://me:pw@example.com/?token=1 {text}"}]
    request = {"input" if sdk is RESPONSES else "messages": messages, "metadata": metadata}
    if sdk in sdks.GENERATED:
        request["extra_body"] = {"metadata": request.pop("metadata"), "any_schema": SCHEMA}
    client = sdk.client(server.play(sdk.events(sdk.text)).url, api_key="not-needed")
    list(sdk.create(sdk.track(client, sink), **copy.deepcopy(request)))  # litellm writes to the metadata.
    expected = request.pop("extra_body", {}) | request
    assert {key: sink.spans[0].input[key] for key in expected} == expected


def test_an_assistants_conversation_is_kept(server, sink):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png?sig=1"}}
    messages = [{"role": "user", "content": [image]}]
    client = OPENAI.track(OPENAI.client(server.play(whole={"id": "run"}).url), sink)
    client.post("/threads/t/runs", body={"additional_messages": messages}, cast_to=object)
    assert recorded(sink).input["additional_messages"] == messages


@sdks.each(LITELLM)
def test_the_key_of_a_routers_deployment(server, sink, sdk):
    import litellm

    deployment = sdk.client(server.play(**echo(sdk, "http error")).url, api_key=SECRET)[1]
    router = litellm.Router(
        [{"model_name": "alias", "litellm_params": deployment}], num_retries=0, disable_cooldowns=True
    )
    for traced in (unstream.track_litellm(router.completion, sink), unstream.track_litellm(router, sink).completion):
        with pytest.raises(litellm.AuthenticationError):
            traced("alias", sdks.MESSAGES)
        assert "bad" in recorded(sink).status_message
        sink.spans.clear()


@pytest.mark.parametrize("token", [{"azure_ad_token": SECRET}, {"azure_ad_token_provider": lambda: SECRET}])
def test_an_azure_token(server, sink, token):
    url = server.play(**echo(OPENAI, "http error")).url
    with pytest.raises(openai.AuthenticationError):
        OPENAI.create(OPENAI.track(openai.AzureOpenAI(azure_endpoint=url, api_version="1", **token), sink))
    assert (recorded(sink).platform, "bad" in sink.spans[0].status_message) == ("azure", True)


@sdks.needs("boto3")
@sdks.each(ANTHROPIC)
def test_an_aws_token(server, sink, sdk):
    import anthropic

    aws = {"aws_region": "eu-west-1", "aws_access_key": "a", "aws_secret_key": KEY, "aws_session_token": SECRET}
    client = anthropic.AnthropicBedrock(base_url=server.play(**echo(sdk, "http error")).url, **aws)
    with pytest.raises(anthropic.AuthenticationError):
        sdk.create(sdk.track(client, sink))
    assert (recorded(sink).platform, sink.spans[0].deployment) == ("bedrock", {"aws_region": "eu-west-1"})


def test_the_arguments_of_a_drop_in(server, sink):
    client = OPENAI.track(OPENAI.client(server.play(whole=wire.TEXT).url), sink)
    accept(client, ["chat.completions.create"], "test", lambda _, kwargs: {"test": {"given": kwargs.pop("given")}})
    arguments = {"password": SECRET, "notes": [f"uses {KEY}"]}
    OPENAI.create(client, False, given=arguments)
    assert recorded(sink).backend_arguments["test"]["given"] == {"password": "[redacted]", "notes": ["uses [redacted]"]}
    assert arguments["password"] == SECRET


@pytest.mark.parametrize("step", [(recording, "status_of"), (redact, "_redact_error")], ids=["building", "redacting"])
def test_a_step_that_fails_lets_no_key_out(server, sink, faults, monkeypatch, step):
    original = getattr(*step)

    def failing(*arguments):
        original(*arguments)
        raise RuntimeError(KEY)

    monkeypatch.setattr(*step, failing)
    script = server.play([wire.chunk({"content": KEY}), {"error": {"message": KEY}}, DONE])
    with pytest.raises(openai.APIError):
        list(OPENAI.create(OPENAI.track(OPENAI.client(script.url), sink)))
    assert (recorded(sink).status, KEY in faults.pop()) == ("error", False)

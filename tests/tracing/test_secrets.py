"""No credential is in a span."""

import dataclasses

import openai
import pytest

from ..support import sdks, wire
from ..support.sdks import ANTHROPIC, KEY, LITELLM, OPENAI, RESPONSES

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

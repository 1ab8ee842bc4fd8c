"""A real Phoenix server reads our OTLP, and its UI shows it as messages and tool calls."""

import json
import os
import shutil
import time
import urllib.error
import urllib.request
from contextlib import suppress

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider, export

import unstream
from unstream.otel import OTelSink

from ..support import wire
from ..support.sdks import OPENAI
from ..support.service import free_port, service

pytestmark = pytest.mark.phoenix

# Phoenix opens its gRPC port on every interface whatever PHOENIX_HOST says, so that server is left out.
LAUNCHER = """
import asyncio
from phoenix.server import grpc_server, main
grpc_server.GrpcServer.__aenter__ = lambda self: asyncio.sleep(0)
main.main()
"""


@pytest.fixture(scope="module")
def phoenix(tmp_path_factory):
    port = free_port()
    settings = {
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "WORKING_DIR": str(tmp_path_factory.mktemp("phoenix")),
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "ENABLE_MCP_SERVER": "false",
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    env = os.environ | {f"PHOENIX_{name}": value for name, value in settings.items()}
    url = f"http://127.0.0.1:{port}"
    with service([os.environ["UNSTREAM_PHOENIX_PYTHON"], "-c", LAUNCHER, "serve"], f"{url}/healthz", env):
        yield url


def provider_for(phoenix, project):
    provider = TracerProvider(resource=Resource({"openinference.project.name": project}))
    provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter(f"{phoenix}/v1/traces")))
    return provider


def rows_at(url, count=1):
    """Phoenix stores spans in the background, and knows no project until it has one."""
    for _ in range(100):
        with suppress(urllib.error.HTTPError), urllib.request.urlopen(url, timeout=10) as reply:
            if len(rows := json.load(reply)["data"]) >= count:
                return rows
        time.sleep(0.3)
    raise AssertionError(f"nothing at {url}")


def test_two_choices_with_calls_and_reasoning(server, phoenix):
    from playwright.sync_api import sync_playwright

    provider = provider_for(phoenix, "default")
    sink = OTelSink(capture_content=True, tracer_provider=provider)
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(OPENAI.events(wire.RICH)).url), sink), n=2))
    provider.shutdown()

    (span,) = rows_at(f"{phoenix}/v1/projects/default/spans")
    fields = span["attributes"]
    assert (span["span_kind"], fields["llm.token_count.prompt"], fields["llm.token_count.completion"]) == ("LLM", 11, 7)
    for choice in wire.RICH["choices"]:
        prefix, message = f"llm.output_messages.{choice['index']}.message.", choice["message"]
        stored = {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}
        assert {message["content"], message["reasoning_content"]} <= set(map(str, stored.values()))
        for at, call in enumerate(message["tool_calls"]):
            keys = (f"tool_calls.{at}.tool_call.{key}" for key in ("id", "function.name", "function.arguments"))
            call_id, name, arguments = map(stored.get, keys)
            assert wire.call(call_id, name, **json.loads(arguments)) == call

    project = next(each["id"] for each in rows_at(f"{phoenix}/v1/projects") if each["name"] == "default")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1200})
        page.goto(f"{phoenix}/projects/{project}/traces/{span['context']['trace_id']}")
        page.get_by_text("call_d").first.wait_for(timeout=90_000)
        page.wait_for_timeout(1500)
        shown = page.locator("body").inner_text()
        if path := os.environ.get("UNSTREAM_SCREENSHOT"):
            page.screenshot(path=path)
    assert all(
        text in shown
        for text in ("Checking Porto.", "Checking Faro.", "They may mean Faro.", "4 tool calls", "call_c", "weather(")
    )


def test_an_agents_run_has_its_user_its_session_and_the_right_total(server, phoenix):
    """The agent makes two calls. Its framework traces the first itself, and reports that call's tokens."""
    provider = provider_for(phoenix, "agent")
    framework, sink = provider.get_tracer("framework"), OTelSink(tracer_provider=provider)
    planner, writer = (
        OPENAI.track(OPENAI.client(server.play(OPENAI.events(whole)).url), sink) for whole in (wire.TOOLS, wire.TEXT)
    )
    with (
        framework.start_as_current_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}),
        unstream.context(user_id="u1", session_id="s1"),
    ):
        with framework.start_as_current_span("plan", attributes={"gen_ai.operation.name": "chat"}) as model_span:
            usage = list(OPENAI.create(planner))[-1].usage
            model_span.set_attribute("gen_ai.usage.input_tokens", usage.prompt_tokens)
            model_span.set_attribute("gen_ai.usage.output_tokens", usage.completion_tokens)
        list(OPENAI.create(writer))
    provider.shutdown()

    spans = rows_at(f"{phoenix}/v1/projects/agent/spans", count=4)
    calls = [span["attributes"] for span in spans if span["name"] == "chat m"]
    assert [(call["user.id"], call["session.id"]) for call in calls] == [("u1", "s1")] * 2
    query = '{ getProjectSessionById(sessionId: "s1") { tokenUsage { total } } }'
    request = urllib.request.Request(
        f"{phoenix}/graphql", json.dumps({"query": query}).encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=30) as reply:
        session = json.load(reply)["data"]["getProjectSessionById"]
    assert session["tokenUsage"]["total"] == 2 * wire.USAGE["total_tokens"]

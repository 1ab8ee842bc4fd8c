"""A real llama.cpp server: at temperature 0, the span of a streamed call is the non-streamed answer."""

import os

import pytest

from ..support import sdks
from ..support.process import run_python
from ..support.sdks import ANTHROPIC, OPENAI, RESPONSES
from ..support.service import free_port, service

pytestmark = pytest.mark.live

#: Ids and timings differ from call to call, and so does how much of the prompt was cached.
VOLATILE = {"id", "call_id", "created", "created_at", "completed_at", "timings", "usage"}
STORY = [{"role": "user", "content": "Name three fruits."}]
CITY = {"type": "object", "properties": {"city": {"type": "string", "enum": ["Paris", "Oslo"]}}, "required": ["city"]}
EARLIER_CALL = {"id": "c0", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
TOOL_CALL = {
    "tools": [{"type": "function", "function": {"name": "weather", "parameters": CITY}}],
    "tool_choice": "required",
    "max_tokens": 40,
    "messages": [
        {"role": "user", "content": "Weather in Oslo?"},
        {"role": "assistant", "tool_calls": [EARLIER_CALL]},
        {"role": "tool", "tool_call_id": "c0", "content": "Cold."},
        {"role": "user", "content": "Weather in Paris?"},
    ],
}
CHAT = {"messages": STORY, "max_tokens": 16}
REQUESTS = {
    "text": (OPENAI, CHAT),
    "two choices": (OPENAI, CHAT | {"n": 2}),
    "logprobs": (OPENAI, CHAT | {"logprobs": True, "top_logprobs": 2}),
    "tool calls": (OPENAI, TOOL_CALL),
    "responses": (RESPONSES, {"input": STORY, "max_output_tokens": 16}),
    "anthropic": (ANTHROPIC, CHAT),
}


@pytest.fixture(scope="module")
def url():
    port = free_port()
    command = ["llama-server", "-m", os.environ["UNSTREAM_MODEL"], "--host", "127.0.0.1", "--port", port]
    with service([*command, "--jinja", "-t", 1, "-np", 2, "-c", 2048, "--offline"], f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


def comparable(value):
    if isinstance(value, dict):
        return {k: comparable(v) for k, v in value.items() if k not in VOLATILE and v is not None and v != ""}
    if isinstance(value, float):
        return pytest.approx(value, abs=0.05)
    return [comparable(inner) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", REQUESTS)
def test_streamed_equals_non_streamed(url, sink, name):
    sdk, request = REQUESTS[name]
    client = sdk.track(sdk.client(url if sdk is ANTHROPIC else f"{url}/v1", timeout=120), sink, include_usage=True)
    request = request | {"extra_body": {"temperature": 0, "cache_prompt": False}}
    sdk.create(client, stream=False, **request)
    list(sdk.create(client, **request))
    whole, streamed = sink.spans
    assert streamed.status == "ok"
    assert comparable(streamed.output) == comparable(whole.output)
    assert streamed.usage["completion_tokens"] == whole.usage["completion_tokens"] > 1
    if sdk is OPENAI:
        choices = streamed.output["choices"]
        assert len(choices) == request.get("n", 1)
        assert bool(sdks.wire.calls_of(streamed.output)) == ("tools" in request)
        assert ("logprobs" in choices[0]) == ("logprobs" in request)


def test_the_demo_takes_a_real_server(url):
    program = "import runpy, sys; sys.path.insert(0, 'examples'); runpy.run_path('examples/demo.py')"
    assert '"index": 1' in run_python(program, "--base-url", f"{url}/v1", timeout=600).stdout

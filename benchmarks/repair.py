"""What `patch_openai()` adds to a `chat.completions.stream()` call."""

import openai

import unstream
from tests.support import sdks
from tests.support.server import DONE, sse

from . import workloads
from .serving import serve_apart
from .timing import fastest, table
from .tracers import http

STREAMS = {
    "Text, 500 chunks": workloads.text(500),
    "4 tool calls, 500 chunks": workloads.tool_calls(4, 500),
    "3 tool calls, 20 chunks": workloads.tool_calls(3, 20),
}


def from_memory(chunks):
    body, headers = sse([*chunks, DONE]), {"content-type": "text/event-stream"}
    transport = http.MockTransport(lambda _: http.Response(200, content=body, headers=headers))
    return openai.OpenAI(api_key="unused", http_client=http.Client(transport=transport))


def compare(client, count):
    def call():
        with client.chat.completions.stream(model="m", messages=workloads.PROMPT) as stream:
            for _ in stream:
                pass

    unpatched, patched = [], []
    for _ in range(15):
        unpatched += fastest(call, seconds=0.1)
        with unstream.patch_openai():
            patched += fastest(call, seconds=0.1)
    return f"{min(unpatched) / count:.0f} µs, {min(patched) / min(unpatched) - 1:+.0%}"


if __name__ == "__main__":
    urls = dict(zip(STREAMS, serve_apart(*([*chunks, DONE] for chunks in STREAMS.values())), strict=True))
    rows = (
        [name, *(compare(client, len(chunks)) for client in (sdks.OPENAI.client(urls[name]), from_memory(chunks)))]
        for name, chunks in STREAMS.items()
    )
    title = f"openai {openai.__version__}: CPU per chunk unpatched, and what the patch adds"
    table(title, ["Stream", "Over loopback HTTP", "From memory"], rows)

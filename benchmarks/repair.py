"""What `repair()` adds to a plain streamed call, and what `patch_openai()` adds to a `.stream()` call."""

from collections import deque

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


def cost_of_repair(client, chunks):
    """The CPU of a plain call, what the repair adds to that call, and what it takes alone, on chunks in memory."""
    typed = workloads.typed(chunks)
    plain, repaired, alone = fastest(
        lambda: deque(sdks.OPENAI.create(client), 0),
        lambda: deque(unstream.repair(sdks.OPENAI.create(client)), 0),
        lambda: deque(unstream.repair(typed), 0),
        seconds=4,
    )
    return (
        f"{plain / len(chunks):.0f} µs",
        f"{repaired / plain - 1:+.1%}",
        f"{alone / len(chunks):.1f} µs, {alone / plain:.1%}",
    )


def cost_of_patch(client, count):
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
    urls = serve_apart(*([*chunks, DONE] for chunks in STREAMS.values()))
    clients = dict(zip(STREAMS, map(sdks.OPENAI.client, urls), strict=True))
    table(
        f"openai {openai.__version__}: CPU per chunk of a plain call over loopback HTTP, and what repair() adds",
        ["Stream", "Plain", "Repaired", "The repair alone"],
        ([name, *cost_of_repair(clients[name], chunks)] for name, chunks in STREAMS.items()),
    )
    table(
        f"openai {openai.__version__}: CPU per chunk unpatched, and what patch_openai() adds",
        ["Stream", "Over loopback HTTP", "From memory"],
        (
            [name, *(cost_of_patch(client, len(chunks)) for client in (clients[name], from_memory(chunks)))]
            for name, chunks in STREAMS.items()
        ),
    )

"""What tracing adds to a whole call over loopback HTTP, with all of the SDK's own work."""

from functools import partial

import openai

import unstream
from tests.support.server import DONE, sse
from unstream._aggregator import build_name

from . import workloads
from .serving import serve_apart
from .timing import fastest, table
from .tracers import KEY, TRACERS, Replay

STREAMS = {"3 tool calls, 20 chunks": workloads.tool_calls(3, 20), "Text, 500 chunks": workloads.text(500)}


def row(name, url):
    plain, own, exported = (openai.OpenAI(api_key=KEY, base_url=url) for _ in range(3))
    unstream.track_openai(own, TRACERS["unstream, no backend"](url))
    TRACERS["unstream.otel"](url).track(exported)
    untraced, *traced = fastest(*(partial(Replay.call, client) for client in (plain, own, exported)), seconds=5)
    return [name, untraced / 1000, *(f"{each / untraced - 1:+.1%}" for each in traced)]


if __name__ == "__main__":
    urls = serve_apart(*([sse([*chunks, DONE])] for chunks in STREAMS.values()))
    header = ["Stream", "Untraced, ms", "With no backend", "With OpenTelemetry"]
    table(f"CPU of a whole call over HTTP, {build_name()}", header, map(row, STREAMS, urls))

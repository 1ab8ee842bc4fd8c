"""`aggregate` beside the peers' aggregators, on the openai SDK's chunks."""

from functools import partial
from types import SimpleNamespace

from langfuse.openai import _extract_streamed_openai_response
from opik.integrations.openai import chat_completion_chunks_aggregator

import unstream
from unstream._aggregator import build_name

from . import workloads
from .timing import fastest, table

WORKLOADS = {
    "3 tool calls, 24 chunks": workloads.tool_calls(3, 24),
    "4 tool calls, 600 chunks": workloads.tool_calls(4, 600),
    "4 tool calls, 20,000 chunks": workloads.tool_calls(4, 20_000),
    "Text, 500 chunks": workloads.text(500),
}


AGGREGATORS = {
    "Opik": chat_completion_chunks_aggregator.aggregate,
    "Langfuse": partial(_extract_streamed_openai_response, SimpleNamespace(type="chat")),
    "unstream": unstream.aggregate,
}


def row(name, chunks):
    typed = workloads.typed(chunks)
    for aggregate in AGGREGATORS.values():
        assert all(payload in repr(aggregate(typed)) for payload in workloads.payloads(chunks))
    times = fastest(*(partial(aggregate, typed) for aggregate in AGGREGATORS.values()), seconds=2)
    return [name, *(each / len(chunks) for each in times), min(times[:-1]) / times[-1]]


if __name__ == "__main__":
    header = ["Stream", *AGGREGATORS, "The faster peer over ours"]
    table(f"Merging, {build_name()}, µs per chunk", header, (row(*pair) for pair in WORKLOADS.items()))

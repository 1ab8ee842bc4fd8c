"""`aggregate` beside the peers' aggregators, on the openai SDK's chunks."""

from functools import partial
from types import SimpleNamespace

from langfuse.openai import _extract_streamed_openai_response
from opik.integrations.openai import chat_completion_chunks_aggregator

import unstream

from . import workloads
from .timing import fastest, table

WORKLOADS = {
    "3 tool calls, 24 chunks": workloads.tool_calls(3, 24),
    "4 tool calls, 600 chunks": workloads.tool_calls(4, 600),
    "4 tool calls, 20,000 chunks": workloads.tool_calls(4, 20_000),
    "Text, 500 chunks": workloads.text(500),
}


def bare_loop(chunks):
    """The floor: it finds each piece and looks for unknown fields, but applies no rule and builds no response."""
    texts, other = {}, []
    for chunk in chunks:
        sent = chunk.__dict__
        if chunk.__pydantic_extra__ or sent["usage"]:
            other.append(sent)
        for choice in sent["choices"]:
            sent = choice.__dict__
            if choice.__pydantic_extra__ or sent["finish_reason"] or sent["logprobs"]:
                other.append(sent)
            index, delta = sent["index"], sent["delta"]
            sent = delta.__dict__
            if delta.__pydantic_extra__:
                other.append(sent)
            for key in delta.__pydantic_fields_set__:
                if key != "tool_calls":
                    texts.setdefault((index, key), []).append(sent[key])
                    continue
                for call in sent[key]:
                    fields = call.__dict__
                    function = fields["function"]
                    if call.__pydantic_extra__ or function.__pydantic_extra__ or fields["id"]:
                        other.append(fields)
                    texts.setdefault((index, fields["index"]), []).append(function.__dict__["arguments"])
    return ["".join(pieces) for pieces in texts.values()]


AGGREGATORS = {
    "Opik": chat_completion_chunks_aggregator.aggregate,
    "Langfuse": partial(_extract_streamed_openai_response, SimpleNamespace(type="chat")),
    "Bare loop": bare_loop,
    "unstream": unstream.aggregate,
}


def row(name, chunks):
    typed = workloads.typed(chunks)
    for aggregate in AGGREGATORS.values():
        assert all(payload in repr(aggregate(typed)) for payload in workloads.payloads(chunks))
    times = fastest(*(partial(aggregate, typed) for aggregate in AGGREGATORS.values()), seconds=2)
    return [name, *(each / len(chunks) for each in times)]


if __name__ == "__main__":
    table("Merging, µs per chunk", ["Stream", *AGGREGATORS], (row(*pair) for pair in WORKLOADS.items()))

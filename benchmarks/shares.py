"""Where our overhead goes: to the backend's own API, to our sink, or to the hooks and the merger."""

import gc
import statistics
import time
from collections import Counter
from functools import partial

import wrapt

from tests.support.server import Server

from . import workloads
from .overhead import ROUNDS, WORKLOADS
from .timing import table
from .tracers import TRACERS, Replay

#: For each tracer: its sink, and the backend's functions that the sink calls, leaving aside mere getters.
PARTS = {
    "unstream.opik": (
        "unstream.opik:OpikSink",
        ["unstream.opik._sink:generate_id", "opik:Opik.__internal_api__trace__", "opik:Opik.__internal_api__span__"],
    ),
    "unstream.langfuse": (
        "unstream.langfuse:LangfuseSink",
        [
            f"langfuse:{name}"
            for name in (
                "get_client",
                "Langfuse.start_observation",
                "LangfuseGeneration.update",
                "LangfuseGeneration.end",
            )
        ],
    ),
    "unstream.otel": (
        "unstream.otel:OTelSink",
        [f"opentelemetry.sdk.trace:{name}" for name in ("Tracer.start_span", "Span.set_attributes", "Span.end")],
    ),
}
spent, running = Counter(), set()


def timed(part, wrapped, _, args, kwargs):
    if part in running:
        return wrapped(*args, **kwargs)
    running.add(part)
    start = time.thread_time()
    try:
        return wrapped(*args, **kwargs)
    finally:
        spent[part] += time.thread_time() - start
        running.remove(part)


def one_round(replay, client, messages, calls, flush):
    """The medians, in µs, of a whole call, of its time in the sink and of its time in the backend."""
    samples = []
    for _ in range(calls):
        spent.clear()
        timed("call", replay.call, None, (client, messages), {})
        samples.append([spent[part] * 1e6 for part in ("call", "sink", "backend")])
    flush()
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def rows(replay, name, url):
    sink, api = PARTS[name]
    tracer = TRACERS[name](url)
    clients = replay.client(), tracer.track(replay.client())
    for part, targets in (("sink", [f"{sink}.start", f"{sink}.end"]), ("backend", api)):
        for target in targets:
            wrapt.wrap_function_wrapper(*target.split(":"), partial(timed, part))
    for key, (chunks, messages, calls) in list(WORKLOADS.items())[:3]:
        replay.chunks = workloads.typed(chunks)
        gc.freeze()
        (untraced, _, _), (call, sink, backend) = (
            min(one_round(replay, client, messages, calls, tracer.flush) for _ in range(ROUNDS)) for client in clients
        )
        yield [name, key, call - untraced, backend, sink - backend, call - untraced - sink]


if __name__ == "__main__":
    replay, url = Replay(), Server().play(whole={}).url
    header = ["Tracer", "Stream", "All", "Backend's API", "Our sink", "Hooks and merging"]
    table("Where the overhead goes, µs per call", header, (row for name in PARTS for row in rows(replay, name, url)))

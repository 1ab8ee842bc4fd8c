"""The CPU time that each tracer adds to one streamed call."""

import gc
import logging
import multiprocessing
import statistics
import sys
import time

from tests.support.server import Server

from . import workloads
from .builds import SOURCE
from .timing import table
from .tracers import TRACERS, Replay

ROUNDS = 7
UNCOMPILED = ", uncompiled"
#: Each of our tracers, and the peers on its backend.
PEERS = {
    "unstream.opik": ["Opik"],
    "unstream.langfuse": ["Langfuse"],
    "unstream.otel": ["Official OpenTelemetry", "OpenInference"],
}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "AbCd" * 5000}}
LONG_PROMPT = [
    {"role": "user", "content": [{"type": "text", "text": f"Turn {n}"}, *[IMAGE] * (n % 50 == 0)]} for n in range(500)
]
#: The chunks, the prompt and the calls in each round.
WORKLOADS = {
    "3 tool calls, 20 chunks": (workloads.tool_calls(3, 20), workloads.PROMPT, 60),
    "4 tool calls, 2,000 chunks": (workloads.tool_calls(4, 2000), workloads.PROMPT, 10),
    "Text, 500 chunks": (workloads.text(500), workloads.PROMPT, 30),
    "500 messages with images": (workloads.text(20), LONG_PROMPT, 3),
}


def one_round(replay, client, messages, calls, flush):
    """The median CPU of a call on its own thread, and the whole process's CPU for each call, export included."""
    times, process = [], time.process_time()
    for _ in range(calls):
        start = time.thread_time()
        replay.call(client, messages)
        times.append(time.thread_time() - start)
    flush()
    return statistics.median(times) * 1e6, (time.process_time() - process) / calls * 1e6


def worker(name, url, pipe):
    if name.endswith(UNCOMPILED):
        sys.path.insert(0, SOURCE)
    logging.disable()  # OpenInference logs each attribute that a long prompt pushes past the SDK's limit
    replay, streams = Replay(), {key: workloads.typed(chunks) for key, (chunks, _, _) in WORKLOADS.items()}
    untraced, client = {}, replay.client()
    for key, (_, messages, calls) in WORKLOADS.items():
        replay.chunks = streams[key]
        untraced[key] = min(one_round(replay, client, messages, calls, int) for _ in range(ROUNDS))
    tracer = TRACERS[name.removesuffix(UNCOMPILED)](url)
    client = tracer.track(client)
    gc.freeze()
    pipe.send(None)
    for key in iter(pipe.recv, None):
        replay.chunks = streams[key]
        thread, process = one_round(replay, client, *WORKLOADS[key][1:], tracer.flush)
        pipe.send((thread - untraced[key][0], process - untraced[key][1], tracer.last_span()))


def main(names):
    server, pipes, workers, context = Server(), {}, [], multiprocessing.get_context("spawn")
    backend = server.play(whole={"mediaId": "known"})  # so that Langfuse uploads no image
    for name in names:
        pipes[name], theirs = context.Pipe()
        workers.append(context.Process(target=worker, args=(name, backend.url, theirs), daemon=True))
        workers[-1].start()
        theirs.close()
        pipes[name].recv()
    results = {(name, key): [] for name in names for key in WORKLOADS}
    for key, (chunks, _, _) in WORKLOADS.items():
        for name in list(names) * ROUNDS:  # the tracers take turns
            backend.requests.clear()
            pipes[name].send(key)
            *times, span = pipes[name].recv()
            span = span or "".join(request.raw.decode() for request in backend.requests if "/spans" in request.path)
            assert all(payload in span for payload in workloads.payloads(chunks)), f"{name} lost text in {key}"
            results[name, key].append(times)
    for each in workers:
        each.kill()
    for at, title in enumerate(("CPU added on the caller's thread", "CPU added in the whole process")):
        costs = {name: [min(times[at] for times in results[name, key]) for key in WORKLOADS] for name in names}
        table(f"{title}, µs per call", ["Tracer", *WORKLOADS], ([name, *row] for name, row in costs.items()))
        table(f"{title}: the faster peer's cost over ours", ["Tracer", *WORKLOADS], ratios(costs))


def ratios(costs):
    for name, ours in costs.items():
        peers = [costs[peer] for peer in PEERS.get(name.removesuffix(UNCOMPILED), ()) if peer in costs]
        if peers:
            yield [name, *(min(theirs) / cost for cost, *theirs in zip(ours, *peers, strict=True))]


if __name__ == "__main__":
    main(sys.argv[1:] or [*TRACERS, *(name + UNCOMPILED for name in PEERS)])

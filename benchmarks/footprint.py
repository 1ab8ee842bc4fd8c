"""Memory in one long call, and the time to import."""

import gc
import json
import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from openai.types.chat import ChatCompletionChunk

from tests.support.server import Server

from . import workloads
from .timing import table
from .tracers import TRACERS, Replay

MEASURED = ("Opik", "Langfuse", "OpenInference", "unstream.otel", "unstream, no backend")
MIB = 2**20


def memory(name, url):
    """MiB at the peak of a 50,000-chunk tool call, and afterwards with the stream still held."""
    replay, wire = Replay(), [json.dumps(chunk) for chunk in workloads.tool_calls(1, 50_000)]
    tracer = TRACERS[name](url)
    client = tracer.track(replay.client())
    replay.chunks = workloads.typed(workloads.tool_calls(1, 20))
    replay.call(client)
    tracer.flush()
    replay.chunks = map(ChatCompletionChunk.model_validate_json, wire)  # each a new object, as on the wire
    tracemalloc.start()
    stream = replay.call(client)
    peak = tracemalloc.get_traced_memory()[1]
    tracer.flush()
    tracer.last_span()
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    del stream
    return name, round(peak / MIB, 2), round(held / MIB, 2)


def import_time(statement):
    program = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    cached = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    runs = (
        subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, env=cached) for _ in range(5)
    )
    return f"`{statement}`", min(float(run.stdout) for run in runs) * 1000


if __name__ == "__main__":
    url, rows = Server().play(keep_requests=False).url, []
    for name in MEASURED:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows.append(pool.submit(memory, name, url).result())
    table("Memory in one 50,000-chunk tool call, MiB", ["Tracer", "Peak", "Held afterwards"], rows)
    statements = (
        "import unstream",
        "from unstream import aggregate",
        "from unstream import track_openai",
        "import langfuse.openai",
    )
    table("Import, ms", ["Statement", "Time"], map(import_time, statements))

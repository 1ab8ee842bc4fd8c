"""10,000 calls with seeded random endings, 200 at a time on threads and tasks. Exits 1 if a span is wrong."""

import asyncio
import gc
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai

import unstream
from tests.support import wire
from tests.support.server import CUT, DONE

from .serving import serve_apart
from .timing import table

CALLS, BATCHES, THREADS, TASKS, WORDS = 10_000, 10, 100, 100, 6
#: The status of each ending, and the number of words that its span must hold.
ENDINGS = {
    "drained": ("ok", WORDS),
    "closed": ("cancelled", 3),
    "dropped": ("abandoned", 3),
    "unread": ("abandoned", 0),
    "cut": ("error", 3),
    "in-band": ("error", 3),
    "early": ("error", 3),
}


def events(body):
    ending = body["model"].partition(":")[2]
    chunks = [wire.chunk({"content": f"{body['model']} "}) for _ in range(WORDS)]
    tails = {"cut": [CUT], "in-band": [{"error": {"message": "boom"}}], "early": [DONE]}
    return [*chunks[:3], *tails.get(ending, [*chunks[3:], wire.chunk(finish="stop"), DONE])]


class Judge:
    """A sink that checks each span and keeps only a count."""

    def __init__(self):
        self.ends, self.wrong, self.lock = bytearray(CALLS), [], threading.Lock()

    def start(self, span):
        pass

    def end(self, span):
        name = span.input["model"]
        number, _, ending = name.partition(":")
        status, words = ENDINGS[ending]
        text = span.output["choices"][0]["message"]["content"] if span.output else ""
        with self.lock:
            self.ends[int(number)] += 1
            if (span.status, text) != (status, f"{name} " * words):
                self.wrong.append((name, span.status, span.status_message, text))


def request(name):
    return {"model": name, "messages": [{"role": "user", "content": "hi"}], "stream": True}


def reads(name):
    return {"closed": 3, "dropped": 3, "unread": 0}.get(name.partition(":")[2], WORDS + 2)


def call(client, name):
    with suppress(Exception):
        stream = client.chat.completions.create(**request(name))
        for _ in range(reads(name)):
            next(stream, None)
        if name.endswith("closed"):
            stream.close()


async def work(client, names):
    while names:
        name = names.pop()
        with suppress(Exception):
            stream = await client.chat.completions.create(**request(name))
            for _ in range(reads(name)):
                await anext(stream, None)
            if name.endswith("closed"):
                await stream.close()


async def batch(url, judge, names):
    """With clients of its own: the SDK never gives back the connection of a stream that was dropped unread."""
    settings = {"api_key": "unused", "base_url": url, "max_retries": 0}
    loop, on_tasks = asyncio.get_running_loop(), names[1::2]
    with openai.OpenAI(**settings) as client, ThreadPoolExecutor(THREADS) as pool:
        async with openai.AsyncOpenAI(**settings) as async_client:
            for each in (client, async_client):
                unstream.track_openai(each, sink=judge)
            threads = (loop.run_in_executor(pool, call, client, name) for name in names[::2])
            calls = asyncio.gather(*threads, *(work(async_client, on_tasks) for _ in range(TASKS)))
            while not calls.done():
                await collect()
            await collect()


async def collect():
    for _ in range(3):
        gc.collect()
        await asyncio.sleep(0.05)


def main():
    (url,), judge, chance = serve_apart(events), Judge(), random.Random(7)
    names = [f"{number}:{chance.choice(list(ENDINGS))}" for number in range(CALLS)]
    # httpcore can deadlock, traced or not, if the collector closes a dropped stream on a thread that is
    # inside the connection pool. So only the event loop collects, while the calls go on.
    gc.disable()
    gc.freeze()
    size, rows, start = CALLS // BATCHES, [], time.monotonic()
    for at in range(0, CALLS, size):
        asyncio.run(batch(url, judge, names[at : at + size]))
        asyncio.run(collect())
        rows.append((f"{at + size:,}", f"{sum(judge.ends):,}", f"{sys.getallocatedblocks():,}"))
    table("Soak", ["Calls", "Spans", "Live allocations"], rows)
    counts = Counter(judge.ends)
    print(
        f"\n{counts[1]:,} once, {counts[0]} missing, {CALLS - counts[0] - counts[1]} repeated, {len(judge.wrong)} wrong"
    )
    print(f"{time.monotonic() - start:.0f} s", *judge.wrong[:5], sep="\n")
    return int(counts[1] != CALLS or bool(judge.wrong))


if __name__ == "__main__":
    sys.exit(main())

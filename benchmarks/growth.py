"""Ten times the input, and input past the limits, under a 2 GiB cap on memory."""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

import unstream
from tests.support import wire
from tests.support.server import frame, sse
from tests.support.wire import calling, chunk, fragment

from .timing import fastest, table


def large_event(size):
    return wire.pieces(frame(chunk({"content": "x" * size})), 100)


def added_again(count):
    added = {"type": "response.output_item.added", "output_index": 0, "item": {"type": "x"}}
    return [
        added if i % 2 else {"type": f"response.x_f{i}.delta", "output_index": 0, "delta": "x"} for i in range(count)
    ]


def lacking(count):
    items = [wire.text_item(f"text {i}") | {"id": f"m{i}"} for i in range(count)]
    done = [{"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)]
    return [*done, {"type": "response.completed", "response": wire.response(*items[::2])}]


#: How to make the input, and the larger size.
GROWING = {
    "Calls in reverse order": (lambda n: calling(*(fragment(n - i, "{}", "f", f"c{i}") for i in range(n))), 10_000),
    "Calls all at one index": (lambda n: calling(*(fragment(0, f'{{"a":{i}}}', "f", "") for i in range(n))), 10_000),
    "A drifting index": (
        lambda n: calling(fragment(0, "[", "f", "x"), *(fragment(i, "{},") for i in range(1, n))),
        10_000,
    ),
    "Choices in reverse order": (lambda n: [chunk({"content": "a"}, "stop", n - i) for i in range(n)], 10_000),
    "Placeholder, then fragments": (
        lambda n: calling(fragment(0, '{}{"a":"', "f", "x"), *[fragment(0, "word")] * n, fragment(0, '"}')),
        50_000,
    ),
    "Arguments resent each time": (lambda n: calling(*[fragment(0, '{"a":1}', "f", "x")] * n), 50_000),
    "Objects in an open array, name repeated": (
        lambda n: calling(
            fragment(0, '{"a":[', "f", "x"), *[fragment(0, '{"b":1}', "f"), fragment(0, ",", "f")] * (n // 2)
        ),
        50_000,
    ),
    "A name in pieces": (lambda n: calling(*(fragment(0, name=f"piece{i}") for i in range(n))), 50_000),
    "Blanks after bad JSON": (
        lambda n: calling(
            fragment(0, f'{{"a":[{"1," * n}]}}', "f", "x"), *(fragment(i + 1, " ") for i in range(n // 10))
        ),
        50_000,
    ),
    "An item that is added again and again": (added_again, 50_000),
    "Items that the closing response lacks": (lacking, 10_000),
    "Annotations": (lambda n: [chunk({"annotations": [{"url": str(i)}]}) for i in range(n)], 50_000),
    "One event in 100-byte pieces": (large_event, 10_000_000),
}

DEEP = b"[" * 10**6
PAST_LIMITS = {
    "Endless calls": lambda: unstream.aggregate(
        chunk({"tool_calls": [fragment(i, "", "f")]}) for i in itertools.count()
    ),
    "Endless choices": lambda: unstream.aggregate(chunk(index=i) for i in itertools.count()),
    "An endless event": lambda: unstream.aggregate_sse(itertools.chain([b"data: "], itertools.repeat(b"x" * 4096))),
    "An endless JSON line": lambda: unstream.aggregate_sse(itertools.chain([b'{"a":"'], itertools.repeat(b"x" * 4096))),
    "Nesting 1,000,000 deep": lambda: unstream.aggregate_sse(b'data: {"id":' + DEEP + b"\n\n"),
}


def growth_row(name, make, size):
    merge = unstream.aggregate_sse if make is large_event else unstream.aggregate
    small, large = fastest(partial(merge, make(size // 10)), partial(merge, make(size)), seconds=0.5)
    return name, f"{size:,}", large / 1000, f"{large / small:.1f}x"


def refusal_row(name, attempt):
    start = time.perf_counter()
    try:
        attempt()
    except unstream.UnstreamError:
        return name, (time.perf_counter() - start) * 1000
    raise AssertionError(f"{name} was not refused")


def command_line(path, *options):
    """The child reports its own peak, since the figure that `wait4` gives starts from the parent's."""
    program = "import sys, unstream._cli as c; c.main(); print(open('/proc/self/status').read(), file=sys.stderr)"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", program, path, *options], capture_output=True, text=True, check=True)
    peak = int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1024
    return " ".join(["`unstream FILE", *options]) + "`", time.perf_counter() - start, peak


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    table(
        "Growth", ["Input", "Size", "ms", "Against a tenth"], (growth_row(name, *how) for name, how in GROWING.items())
    )
    table("Refusals, ms", ["Input", "Time"], (refusal_row(*pair) for pair in PAST_LIMITS.items()))
    if os.path.exists("/proc/self/status"):
        with tempfile.NamedTemporaryFile() as capture:
            block = sse(chunk({"content": f" w{n}"}) for n in range(1000))
            capture.writelines([*[block] * (10**8 // len(block)), frame(chunk(finish="stop"))])
            capture.flush()
            rows = [command_line(capture.name), command_line(capture.name, "--explain")]
        table("A capture of 100 MB", ["Command", "Seconds", "Peak MiB"], rows)

"""Timing and printing."""

import time


def fastest(*functions, seconds=1.0):
    """Each function's best thread CPU time in µs. They take turns, so that a slow spell hits all alike."""
    best, deadline, rounds = [float("inf")] * len(functions), time.monotonic() + seconds, 0
    while rounds < 3 or time.monotonic() < deadline:
        rounds += 1
        for at, function in enumerate(functions):
            start = time.thread_time()
            function()
            best[at] = min(best[at], time.thread_time() - start)
    return [each * 1e6 for each in best]


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value):
    return str(value) if not isinstance(value, float) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

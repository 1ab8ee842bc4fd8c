"""Garbage collection whose effects are all there when it returns."""

import gc
import time

from unstream._tracing import open_calls


def collect():
    """Collect the garbage, and wait for the span of each stream that was among it.

    A bare `gc.collect()` does nothing while another thread is collecting, and waits only briefly for the sinks.
    """
    for _ in range(100):
        before = gc.get_stats()
        gc.collect()
        if gc.get_stats() != before:
            break
        time.sleep(0.01)
    wait_for_deliveries()


def wait_for_deliveries():
    for done in list(open_calls._deliveries):
        open_calls._wait(done, 5)

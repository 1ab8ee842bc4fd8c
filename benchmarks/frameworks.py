"""Counts the project's cases for which each agent framework gets the right tool calls, without and with repair."""

import asyncio
import logging
import warnings
from collections import Counter
from importlib.metadata import version

import unstream
from tests.repair.frameworks import FRAMEWORKS, RIGHT_CALLS, outcomes
from tests.support import offline  # noqa: F401
from tests.support.server import Server

from .timing import table


def row(name, distribution, driver, server):
    as_sent = Counter(asyncio.run(outcomes(driver, server)).values())
    unstream.instrument(sink=[], repair=True)
    repaired = Counter(asyncio.run(outcomes(driver, server)).values())
    unstream.uninstrument()
    counts = as_sent["right"], as_sent["wrong"], as_sent["raised"], repaired["right"]
    return [name, f"{distribution} {version(distribution)}", *counts]


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    server = Server()
    table(
        f"Tool calls in {len(RIGHT_CALLS)} cases",
        ["Framework", "Version", "Right", "Silently wrong", "Raised", "Right with `repair=True`"],
        (row(name, *framework, server) for name, framework in FRAMEWORKS.items()),
    )

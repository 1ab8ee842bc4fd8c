"""The one error that unstream raises, and the limits behind it."""

MAX_ENTRIES = 10_000
MAX_DEPTH = 100
MAX_EVENT_BYTES = 64 * 2**20


class UnstreamError(ValueError):
    """There were no chunks, something was not a chunk, or a limit was passed."""

    __module__ = "unstream"

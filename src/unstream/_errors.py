"""The one error that unstream raises, and the limits behind it. This module is never compiled."""

MAX_ENTRIES = 10_000
MAX_DEPTH = 100
MAX_EVENT_BYTES = 64 * 2**20


class UnstreamError(ValueError):
    """There were no chunks, something was not a chunk, or a limit was passed."""

    __module__ = "unstream"


#: What merging may raise when a field has a type that makes no sense in its place. The merger means to raise only
#: `UnstreamError`, and a property test holds it to that. The others are caught too, so that none reaches a caller.
MALFORMED = (UnstreamError, TypeError, AttributeError, KeyError, IndexError)


def allow_interrupts() -> None:
    """Python handles Ctrl-C and switches threads when it enters an uncompiled function, such as this one."""

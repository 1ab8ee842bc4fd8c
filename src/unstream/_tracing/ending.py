"""How a call ended, and the status that follows from it. The table in docs/spans.md says the same."""

from __future__ import annotations

import json
from enum import Enum
from typing import Any

from .._plain import dig
from .._span import Status


class Ending(Enum):
    """What happened to a call. Each value explains a span that is not `ok` when no error does."""

    EXHAUSTED = "the stream ended before the provider had marked its end"
    RAISED = "the call raised an exception"
    CLOSED = "the application closed the call before its end"
    DROPPED = "the application never read the stream to its end"
    LOST = "unstream could not follow this call to its end"


def status_of(
    ending: Ending, exception: BaseException | None, provider_error: Any, complete: bool
) -> tuple[Status, str | None]:
    """The status and its message. `complete` says whether the provider marked the end of the response."""
    if exception is not None:
        failed = isinstance(exception, Exception) or provider_error
        return "error" if failed else "cancelled", str(exception) or type(exception).__name__
    if provider_error:
        message = dig(provider_error, "message") or provider_error
        return "error", message if isinstance(message, str) else json.dumps(message)
    if complete:
        return "ok", None
    if ending is Ending.EXHAUSTED:
        return "error", ending.value
    return "cancelled" if ending is Ending.CLOSED else "abandoned", ending.value

"""The merge of one stream in one protocol, and what the events of all protocols have in common."""

from __future__ import annotations

import re
from typing import Any

from .._errors import UnstreamError
from .._merge.assembly import Assembly
from .._merge.state import MergeState
from .._plain import Json, plain

#: A finish reason that names a failure, such as `error` or `network_error`.
_FAILURE = re.compile(r"(?:^|[\W_])(?:error|failed|failure|timeout|abort|aborted|insufficient)(?:$|[\W_])", re.I)


class Accumulator:
    """Sends each event of one stream to the slots that it feeds, and builds the response from those."""

    def __init__(self, state: MergeState) -> None:
        self.state = state

    def add(self, event: Json) -> bool:
        """Merge an event, or return `False` if it is not plainly one of this protocol."""
        raise NotImplementedError

    def add_unknown(self, event: Json) -> None:
        """Take an event that `add` declined, and that is neither an error nor part of another protocol."""
        self.state.note("an event of an unknown type; skipped")

    def is_complete(self) -> bool:
        """Whether the provider has marked the end."""
        raise NotImplementedError

    def result(self, assembly: Assembly) -> Json:
        """The response so far, in its non-streamed shape."""
        raise NotImplementedError

    def is_followed_by(self, event: Json) -> bool:
        """Whether `event`, which comes next in a capture, opens another response of this protocol."""
        raise NotImplementedError


def error_in(event: Json) -> Any:
    """The error that an event carries or is, in any of the forms that servers use, or `None`."""
    if error := event.get("error"):
        return plain(error)
    is_flat = isinstance(event.get("message"), str) and event.get("code") is not None
    if is_flat or event.get("type") in ("error", "response.error") or event.get("object") == "error":
        return {key: value for key, value in plain(event).items() if value is not None}
    for key, value in event.items():
        if type(value) is dict and str(key).endswith("Exception"):
            return {"type": key, **plain(value)}
    return None


def failure_in(finish_reason: Any) -> Json | None:
    """The error that a finish reason stands for, if it names a failure."""
    if isinstance(finish_reason, str) and _FAILURE.search(finish_reason):
        return {"message": f"the finish reason was {finish_reason}"}
    return None


def mixed_protocols(found: str, expected: str) -> UnstreamError:
    return UnstreamError(f"a chunk of the {found} protocol in a stream of the {expected} protocol")

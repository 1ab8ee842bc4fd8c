"""The contract between a vendor and tracing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .options import Options
from .recording import Recording
from .request import Request


class Invocation:
    """One use of a hooked method. The SDK gets `args` and `kwargs` as the adapter leaves them."""

    def __init__(
        self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any], options: Callable[[], Options]
    ) -> None:
        #: The object whose method it is, or `None` for a function.
        self.target = target
        self.args = args
        self.kwargs = kwargs
        #: Gives the options that are in force now.
        self.options = options


class Adapter:
    """Reads the calls of one SDK method. It keeps no state for a call, and its exceptions are only logged.

    An open recording is never collected, so nothing that an adapter gives it may refer to the client or the result.
    """

    def describe(self, call: Invocation) -> Request | None:
        """The request to record, or `None` if this is not a model call."""
        return None

    def prepare(self, call: Invocation, recording: Recording) -> None:
        """The span has started, and the request is about to leave."""

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        """End the recording or tap the stream, and return what the application gets."""
        recording.replied(result)
        return result

    def failed(self, call: Invocation, recording: Recording, error: BaseException) -> None:
        """The SDK raised instead of returning. The recording ends right after this."""

    def pass_through(self, call: Invocation, result: Any) -> Any:
        """What the application gets from a call that is not recorded.

        For a connection that carries many responses, tap it here and use `tracer.start_recording` for each.
        """
        return result

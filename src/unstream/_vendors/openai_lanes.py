"""The messages of one Responses WebSocket, as one span for each response.

The client sends *commands* and the server sends *events*. A *lane* is the set of those with one `stream_id`, or with
none. Lanes run side by side, and each answers its `response.create` commands in order. A `response.steer` command
adds input to a running response, after which the server may start a *successor* response by itself.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from .._plain import Json, dig
from .._protocols.reading import turns
from .._tracing.recording import Recording

_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled", "response.done")
#: How the types of the commands that create no response begin, and those of the replies to them.
_CONTROLS = ("response.steer", "response.inject", "content_part_buffer.")


@dataclass(eq=False)
class Response:
    """A response that has been asked for and has not ended. One that is not traced still holds its place."""

    lane: Any
    #: The request without its input, which a successor inherits.
    settings: Json
    recording: Recording | None
    has_started: bool = False
    id: Any = None


@dataclass(eq=False)
class _Control:
    """A command that creates no response, and has not been answered."""

    command: Json
    context: Context
    #: The settings of the response that it steers.
    settings: Json
    #: The responses that were asked for before it, and so are answered before it.
    follows: list[Response]


class Lanes:
    """Gives each event to the recording of its response. `start` makes the recording for a request's body."""

    def __init__(self, start: Callable[[Json], Recording | None]) -> None:
        self._start = start
        #: These two are in the order of sending.
        self._responses: list[Response] = []
        self._controls: list[_Control] = []
        #: The steering that the server has accepted and not yet used, under the id that it gave.
        self._steers: dict[Any, _Control] = {}
        #: The id of the latest response of each lane that an `error` event ended. `response.failed` may follow.
        self._failed: dict[Any, Any] = {}

    def see_command(self, message: Any, context: Context) -> Response | None:
        """Take a message that is about to be sent, and return the response that it asks for, if any."""
        command = _parse(message)
        kind = str(command.pop("type", None))
        if kind == "response.create":
            response = self._begin(command.get("stream_id"), command, context)
            self._responses.append(response)
            return response
        if kind.startswith(_CONTROLS):
            parent = command.get("previous_response_id")
            settings = next((each.settings for each in self._responses if each.id == parent), {})
            self._controls.append(_Control(command, context, settings, list(self._responses)))
        return None

    def _begin(self, lane: Any, body: Json, context: Context) -> Response:
        settings = {key: value for key, value in body.items() if key != "input"}
        return Response(lane, settings, context.run(self._start, body))

    def see_event(self, message: Any) -> None:
        """Take a message that the application is about to get."""
        event = _parse(message)
        kind, lane = str(event.get("type")), event.get("stream_id")
        if kind.startswith(_CONTROLS):
            self._see_reply(kind, event.get("steer") or {})
            return
        response = self._current(lane)
        if kind == "response.created":
            response = self._see_created(lane, response, event.get("response") or {})
        elif kind == "error":
            if self._rejects_a_control(event, response):
                del self._controls[0]
                return
        elif not kind.startswith("response.") or self._repeats_a_failure(kind, lane, event):
            return
        if response is None:
            return
        response.has_started = True
        if response.recording is not None:
            response.recording.see(event)
        if kind == "error" and response.id is not None:
            self._failed[lane] = response.id
        if kind == "error" or kind in _ENDINGS:
            self.end(response)

    def _current(self, lane: Any) -> Response | None:
        for response in self._responses:
            if response.lane == lane:
                return response
        return None

    def _see_created(self, lane: Any, response: Response | None, snapshot: Json) -> Response | None:
        """The response that is starting, given the one that is first in its lane."""
        self._failed.pop(lane, None)
        if response is not None and response.id not in (None, snapshot.get("id")):  # Its ending never came.
            self.end(response)
            response = self._current(lane)
        parent = snapshot.get("previous_response_id")
        used = [key for key, steer in self._steers.items() if steer.command.get("previous_response_id") == parent]
        steers = [self._steers.pop(key) for key in used]
        if steers and (response is None or response.settings.get("previous_response_id") != parent):
            inputs = [item for steer in steers for item in turns(steer.command.get("input"))]
            body = steers[0].settings | {"previous_response_id": parent, "input": inputs}
            response = self._begin(lane, body, steers[0].context)
            self._responses.insert(0, response)
        if response is not None:
            response.id = snapshot.get("id")
        return response

    def _see_reply(self, kind: str, steer: Json) -> None:
        if kind == "response.steer.failed" and steer.get("id") in self._steers:
            del self._steers[steer["id"]]
        elif kind != "response.steer.pending" and self._controls:
            # Commands of different lanes may be answered in any order.
            parent = steer.get("previous_response_id")
            matches = (each for each in self._controls if each.command.get("previous_response_id") == parent)
            self._controls.remove(control := next(matches, self._controls[0]))
            if kind == "response.steer.accepted":
                self._steers[steer.get("id")] = control

    def _rejects_a_control(self, error: Json, response: Response | None) -> bool:
        """An error from inside a response has a sequence number. Any other answers the oldest unanswered command."""
        if not self._controls or error.get("sequence_number") is not None:
            return False
        return response is None or response.has_started or response not in self._controls[0].follows

    def _repeats_a_failure(self, kind: str, lane: Any, event: Json) -> bool:
        return kind == "response.failed" and lane in self._failed and self._failed[lane] == dig(event, "response", "id")

    def end(self, response: Response, error: Exception | None = None) -> None:
        """No more events will come for `response`."""
        with suppress(ValueError):  # A sender and a reader may both find the socket broken.
            self._responses.remove(response)
        if response.recording is not None:
            if error is None:
                response.recording.exhausted()
            else:
                response.recording.raised(error)

    def end_all(self, error: Exception | None) -> None:
        """The server has closed the socket, or `error` has broken it."""
        for response in list(self._responses):
            self.end(response, error)

    def close(self) -> None:
        """The application is closing the socket."""
        for response in list(self._responses):
            if response.recording is not None:
                response.recording.closed()


def _parse(message: Any) -> Json:
    """The object in a message, or an empty one. It is for the SDK or the server to refuse a bad message."""
    try:
        value = json.loads(message)
    except (TypeError, ValueError, RecursionError):
        return {}
    return value if type(value) is dict else {}
